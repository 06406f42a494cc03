{{- if not .Values.shadow }}
# The pods that podplan admits must not be able to crowd it out.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "podplan.labels" (list . "controller") | nindent 4 }}
value: 1000000000
description: The podplan controller and planner, without which selected pods cannot be created.
{{- end }}
