{{- $labels := include "podplan.labels" (list . "controller") }}
{{- $name := .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
rules:
  # What plans read.
  {{- include "podplan.readRules" . | nindent 2 }}
  {{- range .Values.controller.extraReads }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
  # Whether OpenKruise or Kruise Rollouts is installed. Not in a Role, because their namespaces may not exist.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kruise-manager, 71ddec2c.kruise.io]
    verbs: [get]
  {{- if not .Values.shadow }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [kruise-mutating-webhook-configuration, kruise-rollout-mutating-webhook-configuration]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies]
    resourceNames: [{{ $name }}-fence]
    verbs: [get, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicybindings]
    resourceNames: [{{ $name }}-fence]
    verbs: [patch]
  # What plans write.
  {{- include "podplan.writeRules" . | nindent 2 }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch, update]
  # To serve both API versions, and to move objects to the stored one.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions, customresourcedefinitions/status]
    resourceNames: {{- include "podplan.definitions" . | nindent 6 }}
    verbs: [get, patch, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
{{- if or (not .Values.shadow) (include "podplan.issuesPlannerSecrets" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-webhook]
    verbs: [get, update]
  # A creation cannot be limited to a name.
  {{- if not .Values.shadow }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podplan-controller]
    verbs: [get, update]
  {{- end }}
  {{- if include "podplan.issuesPlannerSecrets" . }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Some clusters ask for the right to delete an object before it may get an owner.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-planner-server, {{ $name }}-planner-client]
    verbs: [get, update, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
