apiVersion: v1
kind: Service
metadata: {name: podplan-webhook}
spec:
  publishNotReadyAddresses: true
  selector: {podplan/webhook: "true"}
  ports: [{name: https, port: 443, targetPort: webhook}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: podplan}
webhooks:
  {{- range $name, $path := dict "pods" "/mutate-pod" "workloads" "/mutate-workload" }}
  - name: {{ $name }}.podplan.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: podplan-webhook, namespace: podplan-system, path: {{ $path }}}
    # No old controller runs in the test, so nothing may be sent to it.
    objectSelector: {matchLabels: {never: "true"}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  {{- end }}
