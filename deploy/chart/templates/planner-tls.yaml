{{- $own := .Values.planner.tls }}
{{- if ne (empty $own.serverSecret) (empty $own.clientSecret) }}
{{- fail "set both planner.tls.serverSecret and planner.tls.clientSecret, or neither" }}
{{- end }}
{{- if and (eq .Values.layout "service") (not $own.serverSecret) }}
{{- $name := printf "%s-planner" .Release.Name }}
{{- $data := dict }}
{{- range $side := list "server" "client" }}
{{- $_ := set $data $side (lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" $name $side)).data }}
{{- end }}
{{- /* The authority's key is not kept, so if either certificate is missing both are made anew. */}}
{{- if not (and $data.server $data.client) }}
{{- $days := 3650 }}
{{- $authority := genCA (printf "%s-ca" $name) $days }}
{{- range $side, $hosts := dict "server" (list (include "podplan.plannerHost" .)) "client" (list (printf "%s-controller" .Release.Name)) }}
{{- $signed := genSignedCert (printf "podplan-%s" $side) nil $hosts $days $authority }}
{{- $_ := set $data $side (dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key)) }}
{{- end }}
{{- end }}
{{- range $side, $files := $data }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-{{ $side }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "podplan.labels" (list $ "planner") | nindent 4 }}
type: kubernetes.io/tls
data: {{- toYaml $files | nindent 2 }}
{{- end }}
{{- end }}
