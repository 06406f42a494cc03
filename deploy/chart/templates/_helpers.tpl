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
imagePullSecrets: {{ toJson $root.Values.imagePullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- with $own.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "podplan.containerSettings" -}}
{{- $root := first . }}
{{- $own := get $root.Values (last .) -}}
image: {{ printf "%s:%v" $own.image.repository ($own.image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $own.image.pullPolicy }}
resources: {{ toJson $own.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "podplan.plannerHost" -}}
{{ .Release.Name }}-planner.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "podplan.plannerContainer" -}}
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
  - --log-level={{ .Values.planner.logLevel }}
  {{- range .Values.planner.extraArgs }}
  - {{ quote . }}
  {{- end }}
env: {{ toJson .Values.planner.extraEnv }}
ports:
  {{- if eq .Values.layout "service" }}
  - {name: grpc, containerPort: 50051}
  {{- end }}
  - {name: grpc-health, containerPort: 50052}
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
