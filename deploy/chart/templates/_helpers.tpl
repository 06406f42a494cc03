{{/* The next three take (list $ COMPONENT), where the component is "controller" or "planner". */}}
{{- define "podplan.selector" -}}
app.kubernetes.io/name: podplan
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "podplan.labels" -}}
{{ include "podplan.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "podplan.podSettings" -}}
{{- $root := first . }}
{{- $own := get $root.Values (last .) -}}
# Service links would add PODPLAN_* variables, which the planner reads as flags.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "podplan.selector" . | nindent 8 }}
{{- if or (eq (last .) "planner") (eq $root.Values.layout "sidecar") }}
{{- $drain := $root.Values.planner.drain }}
terminationGracePeriodSeconds: {{ add $drain.delaySeconds $drain.timeoutSeconds 5 | max 30 }}
{{- end }}
imagePullSecrets: {{ toJson $root.Values.imagePullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- with $own.priorityClassName | default (ternary "" $root.Release.Name $root.Values.shadow) }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "podplan.containerSettings" -}}
{{- $root := first . }}
{{- $own := get $root.Values (last .) -}}
image: {{ printf "%s:%v" $own.image.repository ($own.image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $own.image.pullPolicy }}
resources: {{ eq (last .) "planner" | ternary (include "podplan.plannerResources" $root) (toJson $own.resources) }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "podplan.plannerHost" -}}
{{ .Release.Name }}-planner.{{ .Release.Namespace }}.svc
{{- end }}

{{/* "true" if the controller issues the certificates for mTLS with the planner. */}}
{{- define "podplan.issuesPlannerSecrets" -}}
{{- if and (eq .Values.layout "service") (not .Values.planner.tls.serverSecret) }}true{{ end }}
{{- end }}

{{/* A Kubernetes quantity of memory, in MiB. */}}
{{- define "podplan.mebibytes" -}}
{{- $unit := regexFind "[kKMGT]i?$" (toString .) }}
{{- $bytes := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- divf (mulf (trimSuffix $unit (toString .)) (get $bytes $unit)) 1048576 | int64 }}
{{- end }}

{{/* Planning takes up to three times the bytes in flight, and a call that is alone may be as large as any request. */}}
{{- define "podplan.plannerResources" -}}
{{- $limits := .Values.planner.limits }}
{{- $large := max $limits.largeInFlightMiB $limits.requestMiB }}
{{- $admissions := max $limits.admissionInFlightMiB $limits.requestMiB }}
{{- $needed := add $large $admissions $limits.smallInFlightMiB | mul 3 | add 64 }}
{{- $resources := deepCopy (.Values.planner.resources | default dict) }}
{{- with ($resources.limits).memory }}
{{- if lt (include "podplan.mebibytes" . | int64) $needed }}
{{- fail (printf "planner.limits can need %dMi of memory: raise planner.resources.limits.memory, or lower them" $needed) }}
{{- end }}
{{- end }}
{{- /* The default request may be above a small limit that the user has set. */}}
{{- with ($resources.limits).memory }}
{{- if gt (include "podplan.mebibytes" (($resources.requests).memory | default 0) | int64) (include "podplan.mebibytes" . | int64) }}
{{- $_ := set $resources.requests "memory" . }}
{{- end }}
{{- end }}
{{- $requested := include "podplan.mebibytes" (($resources.requests).memory | default 0) }}
{{- merge $resources (dict "limits" (dict "memory" (printf "%dMi" (max $needed $requested)))) | toJson }}
{{- end }}

{{- define "podplan.plannerEnv" -}}
{{- $env := list }}
{{- $traces := .Values.planner.traces }}
{{- if $traces.endpoint }}
{{- $env = list
  (dict "name" "OTEL_EXPORTER_OTLP_ENDPOINT" "value" $traces.endpoint)
  (dict "name" "OTEL_TRACES_SAMPLER" "value" "parentbased_traceidratio")
  (dict "name" "OTEL_TRACES_SAMPLER_ARG" "value" (toString $traces.sampleRatio)) }}
{{- with $traces.headersSecret }}
{{- $secret := dict "secretKeyRef" (dict "name" . "key" "headers") }}
{{- $env = append $env (dict "name" "OTEL_EXPORTER_OTLP_HEADERS" "valueFrom" $secret) }}
{{- end }}
{{- end }}
{{- concat $env (.Values.planner.extraEnv | default list) | default list | toJson }}
{{- end }}

{{- define "podplan.plannerContainer" -}}
{{- $planner := .Values.planner -}}
name: planner
{{ include "podplan.containerSettings" (list . "planner") }}
args:
  {{- if eq .Values.layout "sidecar" }}
  - --listen=unix:/run/podplan/planner.sock
  {{- else }}
  - --listen=0.0.0.0:50051
  - --tls-cert=/etc/podplan/tls/tls.crt
  - --tls-key=/etc/podplan/tls/tls.key
  - --tls-client-ca=/etc/podplan/tls/ca.crt
  {{- end }}
  # The kubelet's gRPC probes speak neither TLS nor Unix sockets.
  - --health-listen=0.0.0.0:50052
  {{- if $planner.metrics.enabled }}
  - --metrics-listen=0.0.0.0:{{ int $planner.metrics.port }}
  {{- end }}
  - --log-level={{ $planner.logLevel }}
  - --log-format={{ $planner.logFormat }}
  {{- with $planner.workers }}
  - --workers={{ int . }}
  {{- end }}
  - --max-request-bytes={{ int $planner.limits.requestMiB }}MiB
  - --max-pods={{ int $planner.limits.pods }}
  - --max-large-bytes-in-flight={{ int $planner.limits.largeInFlightMiB }}MiB
  - --max-admission-bytes-in-flight={{ int $planner.limits.admissionInFlightMiB }}MiB
  - --max-small-bytes-in-flight={{ int $planner.limits.smallInFlightMiB }}MiB
  - --drain-delay={{ int $planner.drain.delaySeconds }}s
  - --drain-timeout={{ int $planner.drain.timeoutSeconds }}s
  {{- range $planner.extraArgs }}
  - {{ quote . }}
  {{- end }}
env: {{ include "podplan.plannerEnv" . }}
ports:
  {{- if eq .Values.layout "service" }}
  - {name: grpc, containerPort: 50051}
  {{- end }}
  - {name: grpc-health, containerPort: 50052}
  {{- if $planner.metrics.enabled }}
  - {name: planner-metrics, containerPort: {{ int $planner.metrics.port }}}
  {{- end }}
readinessProbe:
  grpc: {port: 50052}
  periodSeconds: 5
  timeoutSeconds: 3
livenessProbe:
  grpc: {port: 50052}
  timeoutSeconds: 5
  failureThreshold: 6
volumeMounts:
  {{- if eq .Values.layout "sidecar" }}
  - {name: socket, mountPath: /run/podplan}
  {{- else }}
  - {name: tls, mountPath: /etc/podplan/tls, readOnly: true}
  {{- end }}
{{- end }}
