{{- if not .Values.shadow }}
# Helm creates this before it deletes anything. The controller's webhook refuses it while a workload is held, and
# otherwise removes the Rollouts' finalizers.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-uninstall
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podplan.labels" (list . "controller") | nindent 4 }}
    podplan/uninstall: "true"
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
