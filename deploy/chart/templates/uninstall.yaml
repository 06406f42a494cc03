# Helm creates this before it takes the webhooks away. They refuse it while a workload is held, and otherwise remove the
# Rollouts' finalizers.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-uninstall
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podplan.labels" (list . "controller") | nindent 4 }}
    podplan/uninstall: "true"
  annotations:
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- if .Values.shadow }}
    helm.sh/hook: pre-upgrade
    {{- else }}
    helm.sh/hook: pre-delete
    # The refusal ends with this.
    podplan/advice: >-
      Helm now takes the release for uninstalling. To keep it and upgrade it instead, first run:
      helm rollback {{ .Release.Name }} {{ .Release.Revision }} --namespace {{ .Release.Namespace }}
    {{- end }}
