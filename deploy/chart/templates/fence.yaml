{{- if not .Values.shadow }}
{{- $name := printf "%s-fence" .Release.Name }}
{{- $labels := include "podplan.labels" (list . "controller") }}
{{- $user := printf "system:serviceaccount:%s:%s" .Values.kruiseNamespace (.Values.kruiseAccount | default "kruise-manager") }}
# Keeps OpenKruise's workload controllers off the workloads that podplan has adopted. The controller adds a validation for
# each of those, so without any it denies nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  # A fault must refuse nobody's pods. The controller notices one by its probe, and stops writing.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [pods, pods/status, pods/resize, persistentvolumeclaims]
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [controllerrevisions]}
      - apiGroups: [apps.kruise.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [clonesets, clonesets/status, statefulsets, statefulsets/status, daemonsets, daemonsets/status, imagepulljobs]
      - {apiGroups: [policy.kruise.io], apiVersions: ["*"], operations: [UPDATE], resources: [podunavailablebudgets/status]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [leases], resourceNames: [podplan-fence]}
  matchConditions:
    - name: openkruise-or-probe
      expression: request.userInfo.username == {{ quote $user }} || request.resource.resource == "leases"
  variables:
    - {name: before, expression: "oldObject == null ? object : oldObject"}
    - {name: after, expression: "object == null ? oldObject : object"}
    - name: owners
      expression: variables.before.metadata.?ownerReferences.orValue([]) + variables.after.metadata.?ownerReferences.orValue([])
    # The claim of an ordinal may have no owner, or its pod.
    - name: claims
      expression: |-
        request.kind.kind == "PersistentVolumeClaim" && request.name.matches("-[0-9]+$")
          && !variables.owners.exists(owner, owner.kind == "CloneSet")
          ? [request.namespace + "/claims/" + request.name.substring(0, request.name.lastIndexOf("-"))] : []
    # The pods for whose updates a budget is being spent.
    - name: charged
      expression: |-
        request.kind.kind != "PodUnavailableBudget" ? [] : object.?status.?unavailablePods.orValue({})
          .filter(pod, pod.contains("-") && !(pod in oldObject.?status.?unavailablePods.orValue({})))
          .map(pod, request.namespace + "/pods/" + pod.substring(0, pod.lastIndexOf("-")))
    # What a write is about.
    - name: keys
      expression: |-
        variables.owners.map(owner, string(owner.uid)) + [string(variables.before.metadata.?uid.orValue(""))]
          + variables.claims + variables.charged
    # All of OpenKruise's controllers share one account. Those of workloads are told from the others by what they change.
    - name: marks
      expression: |-
        [variables.before, variables.after].map(pod, [
          dyn(["controller-revision-hash", "pod-template-hash", "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index",
            "lifecycle.apps.kruise.io/state", "apps.kruise.io/specified-delete"].map(key, pod.metadata.?labels[?key].orValue("?"))),
          dyn(["apps.kruise.io/inplace-update-state", "apps.kruise.io/inplace-update-grace", "lifecycle.apps.kruise.io/timestamp"]
            .map(key, pod.metadata.?annotations[?key].orValue("?"))),
          dyn(pod.metadata.?ownerReferences.orValue([]).map(owner, owner.uid)),
          dyn(pod.?status.?conditions.orValue([]).filter(it, it.type == "InPlaceUpdateReady").map(it, it.status)),
          dyn(["preUpdateHook", "preDeleteHook"].map(hook,
            pod.?status.?conditions.orValue([]).exists(it, it.type == "KruisePodReady" && it.?message.orValue("").contains(hook))))
        ])
    - name: isOthers
      expression: |-
        request.kind.kind != "Pod"
          ? request.resource.resource.endsWith("sets") && request.?subResource.orValue("") == ""
            && variables.owners.exists(owner, owner.kind == "UnitedDeployment")
          : request.operation == "DELETE"
            ? oldObject.spec.?nodeName.orValue("") == ""
              && "apps.kruise.io/matched-workloadspread" in oldObject.metadata.?annotations.orValue({})
            : request.operation == "UPDATE" && request.?subResource.orValue("") != "resize"
              && variables.marks[0] == variables.marks[1]
              && (object.spec != oldObject.spec || object.?status != oldObject.?status
                || ["labels", "annotations", "finalizers"].exists(key, object.metadata[?key] != oldObject.metadata[?key]))
  # A policy needs this or a validation. It adds nothing to the audit log.
  auditAnnotations:
    - {key: none, valueExpression: "null"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
