{{- if not .Values.shadow }}
{{- $name := printf "%s-held-deployments" .Release.Name }}
{{- $labels := include "podplan.labels" (list . "controller") }}
# A held Deployment is paused and Recreate, since Kubernetes leaves no other alone. Resuming it like that would stop all
# its pods at once. The API server checks this itself, so it holds while podplan is down, and it outlasts the release.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {rollouts.kruise.io/controlled-by-advanced-deployment-controller: "true"}
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE]}
  variables:
    # Empty for a Deployment that was Recreate before it was held.
    - name: limits
      expression: |-
        oldObject.metadata.?annotations[?"rollouts.kruise.io/deployment-strategy"].orValue("")
          .find('"rollingUpdate":[{]["a-zA-Z0-9:,%]*[}]')
  validations:
    - expression: |-
        variables.limits == "" || !oldObject.spec.?paused.orValue(false) || oldObject.spec.strategy.type != "Recreate" ||
        object.spec.?paused.orValue(false) || object.spec.strategy.type != "Recreate"
      messageExpression: |-
        "it is held for a Rollout with the strategy Recreate, so resuming it would stop all its pods. " +
        "To finish the release without podplan, resume it with its own limits: " +
        "kubectl -n " + request.namespace + " patch deployment " + request.name + " -p '" +
        '{"spec":{"paused":false,"strategy":{"type":"RollingUpdate",' + variables.limits + "}}}'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
