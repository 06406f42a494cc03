{{- define "podplan.webhookSettings" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
# No caBundle: the controller fills it in, and an upgrade leaves it alone.
clientConfig:
  {{- with $root.Values.webhook.url }}
  url: {{ printf "%s%s" (trimSuffix "/" .) (last $) | quote }}
  {{- else }}
  service:
    name: {{ $root.Release.Name }}-webhook
    namespace: {{ $root.Release.Namespace }}
    path: {{ last . }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list "kube-system" $root.Release.Namespace) $root.Values.webhook.excludeNamespaces | uniq | toJson }}
{{- end }}

{{- if not .Values.shadow }}
{{- $component := list . "controller" }}
# The controller fills and renews it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  {{- if eq .Values.layout "sidecar" }}
  # A crashed planner makes its pod unready, but the controller there still admits the pods that need no plan.
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "podplan.selector" $component | nindent 4 }}
    # Leaves out a pod that is still in shadow mode.
    podplan/webhook: "true"
  ports:
    - {name: https, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
webhooks:
  - name: pods.podplan.internal
    {{- include "podplan.webhookSettings" (list . "/mutate-pod") | nindent 4 }}
    failurePolicy: {{ .Values.webhook.podFailurePolicy }}
    # It writes reservations. A second call for one pod has a new request id, and could reserve twice.
    sideEffects: NoneOnDryRun
    reinvocationPolicy: Never
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
  # An edit that slipped past would be rolled out whole. So this one always fails closed, has no object selector or
  # match condition, and is called again if a later webhook changes the template.
  - name: workloads.podplan.internal
    {{- include "podplan.webhookSettings" (list . "/mutate-workload") | nindent 4 }}
    failurePolicy: Fail
    sideEffects: None
    reinvocationPolicy: IfNeeded
    rules:
      {{- include "podplan.editRules" . | nindent 6 }}
{{- end }}
