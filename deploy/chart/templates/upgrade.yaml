{{/* What the chart of the first release made, and its pods need until the new ones have replaced them. */}}

{{/* Its two webhooks, which a new controller replaces with its own just before it turns ready. */}}
{{- define "podplan.fixedWebhooks" -}}
{{- $kept := list }}
{{- range (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" .Release.Name).webhooks }}
{{- if has .name (list "pods.podplan.internal" "workloads.podplan.internal") }}
{{- $kept = append $kept (set . "clientConfig" (omit .clientConfig "caBundle")) }}
{{- end }}
{{- end }}
{{- toJson $kept }}
{{- end }}

{{- $service := lookup "v1" "Service" .Release.Namespace (printf "%s-webhook" .Release.Name) }}
{{- if and $service (not .Values.shadow) (ne (include "podplan.fixedWebhooks" .) "[]") }}
---
apiVersion: v1
kind: Service
metadata: {{ pick $service.metadata "name" "namespace" "labels" | toJson }}
spec: {{ pick $service.spec "selector" "ports" "publishNotReadyAddresses" | toJson }}
{{- end }}

{{- /* Its certificates for mTLS. The controller uses them for as long as they work. */}}
{{- if include "podplan.issuesPlannerSecrets" . }}
{{- range $side := list "server" "client" }}
{{- $secret := lookup "v1" "Secret" $.Release.Namespace (printf "%s-planner-%s" $.Release.Name $side) }}
{{- if and $secret (not $secret.metadata.ownerReferences) }}
---
apiVersion: v1
kind: Secret
metadata: {{ pick $secret.metadata "name" "namespace" "labels" | toJson }}
type: {{ $secret.type }}
data: {{ toJson $secret.data }}
{{- end }}
{{- end }}
{{- end }}
