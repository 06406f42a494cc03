{{- /* An upgrade with --reuse-values may have no such key. */}}
{{- $policy := .Values.networkPolicy | default dict }}
{{- if dig "enabled" true $policy }}
{{- $component := list . "controller" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
  # The kubelet's probes need no rule.
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 8080}
        {{- if and (eq .Values.layout "sidecar") .Values.planner.metrics.enabled }}
        - {port: {{ int .Values.planner.metrics.port }}}
        {{- end }}
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{port: 9443}]
      {{- with $policy.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}
