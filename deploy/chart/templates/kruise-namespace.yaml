{{- $name := .Values.kruiseNamespace }}
{{- if and .Values.createKruiseNamespace (not .Values.shadow) (ne $name .Release.Namespace) }}
{{- if not (lookup "v1" "Namespace" "" $name) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name }}
  annotations:
    # It holds SidecarSets' revisions, which outlive the release.
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
