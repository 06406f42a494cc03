{{- if and .Values.planner.metrics.enabled .Values.planner.metrics.podMonitor.enabled }}
{{- $host := eq .Values.layout "sidecar" | ternary "controller" "planner" }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-planner
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podplan.labels" (list . "planner") | nindent 4 }}
    {{- range $name, $value := .Values.planner.metrics.podMonitor.labels }}
    {{ quote $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "podplan.selector" (list . $host) | nindent 6 }}
  podMetricsEndpoints:
    - port: planner-metrics
{{- end }}
