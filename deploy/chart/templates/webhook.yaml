{{- $component := list . "controller" }}
{{- $labels := include "podplan.labels" $component }}
{{- if or (not .Values.shadow) (include "podplan.issuesPlannerSecrets" .) }}
# The controller fills and renews it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
type: Opaque
{{- end }}
{{- if not .Values.shadow }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-admission
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    {{- include "podplan.selector" $component | nindent 4 }}
    # Leaves out a pod that is still in shadow mode.
    podplan/admission: "true"
  ports:
    - {name: https, port: 443, targetPort: webhook}
---
# Both configurations are empty until a controller can answer, so an image that cannot be pulled harms nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  labels: {{- $labels | nindent 4 }}
webhooks: {{ include "podplan.fixedWebhooks" . }}
---
{{- $address := dict "service" (dict "name" (printf "%s-admission" .Release.Name) "namespace" .Release.Namespace "port" 443) }}
{{- with .Values.webhook.url }}
{{- $address = dict "url" . }}
{{- end }}
{{- $excluded := concat (list "kube-system" .Release.Namespace .Values.kruiseNamespace) .Values.webhook.excludeNamespaces | uniq }}
{{- $selector := dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded)) }}
{{- $settings := pick .Values.webhook "podFailurePolicy" "timeoutSeconds" | merge (dict "clientConfig" $address "namespaceSelector" $selector) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  labels: {{- $labels | nindent 4 }}
  annotations:
    # The controller makes the entries of both configurations from these.
    podplan/settings: {{ toJson $settings | quote }}
webhooks: []
{{- end }}
