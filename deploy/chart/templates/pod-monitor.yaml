{{- if and .Values.planner.metrics.enabled .Values.planner.metrics.podMonitor.enabled }}
{{- range $component := list "controller" "planner" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $.Release.Name }}-{{ $component }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "podplan.labels" (list $ $component) | nindent 4 }}
    {{- range $name, $value := $.Values.planner.metrics.podMonitor.labels }}
    {{ quote $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "podplan.selector" (list $ (eq $.Values.layout "sidecar" | ternary "controller" $component)) | nindent 6 }}
  podMetricsEndpoints:
    {{- if eq $component "planner" }}
    - port: planner-metrics
    {{- else }}
    - port: metrics
      # The label `namespace` is the subject's.
      honorLabels: true
    {{- end }}
{{- end }}
{{- end }}
