{{- $component := list . "controller" }}
{{- $name := .Release.Name }}
{{- if hasKey .Values.options "kruise-namespace" }}
{{- fail "set kruiseNamespace, not options.kruise-namespace: the lease is looked for there too" }}
{{- end }}
{{- $replicas := ternary 1 (int .Values.controller.replicas) .Values.shadow }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "podplan.labels" $component | nindent 8 }}
        podplan/webhook: {{ not .Values.shadow | quote }}
      annotations: {{ toJson (merge (dict "kubectl.kubernetes.io/default-container" "controller") .Values.controller.podAnnotations) }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "podplan.podSettings" $component | nindent 6 }}
      containers:
        - name: controller
          {{- include "podplan.containerSettings" $component | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --kruise-namespace={{ .Values.kruiseNamespace }}
            - --health-listen=:8081
            - --metrics-listen=:8080
            - --debug-listen=127.0.0.1:8082
            {{- if eq .Values.layout "sidecar" }}
            - --planner=unix:///run/podplan/planner.sock
            {{- else }}
            - --planner=dns:///{{ include "podplan.plannerHost" . }}:50051
            - --planner-server-name={{ include "podplan.plannerHost" . }}
            - --planner-ca=/etc/podplan/tls/ca.crt
            - --planner-cert=/etc/podplan/tls/tls.crt
            - --planner-key=/etc/podplan/tls/tls.key
            {{- end }}
            {{- if .Values.shadow }}
            - --shadow
            - --leader-elect=false
            - --webhook-listen=
            {{- else }}
            - --webhook-listen=:9443
            {{- $hosts := list (printf "%s-webhook.%s.svc" $name .Release.Namespace) }}
            {{- with .Values.webhook.url }}
            {{- $hosts = append $hosts (urlParse .).hostname }}
            {{- end }}
            - --webhook-hosts={{ join "," $hosts }}
            - --webhook-secret={{ $name }}-webhook
            - --webhook-config={{ $name }}
            {{- end }}
            {{- if .Values.ignoreKruiseLease }}
            - --ignore-kruise-lease
            {{- end }}
            {{- range $option, $value := merge (dict "kruise-namespace" .Values.kruiseNamespace) .Values.options }}
            - {{ printf "--option=%s=%v" $option $value | quote }}
            {{- end }}
            {{- range .Values.controller.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
            {{- if not .Values.shadow }}
            - {name: webhook, containerPort: 9443}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if and (eq .Values.layout "service") (not .Values.shadow) (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
          # The webhook answers until the API server has stopped sending to this pod.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          volumeMounts:
            {{- if eq .Values.layout "sidecar" }}
            - {name: socket, mountPath: /run/podplan}
        # Not an init container: a planner that cannot start must not keep the webhook from starting.
        - {{ include "podplan.plannerContainer" . | indent 10 | trim }}
      volumes:
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
            {{- else }}
            - {name: tls, mountPath: /etc/podplan/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.planner.tls.clientSecret | default (printf "%s-planner-client" $name) }}
            defaultMode: 0440
            {{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
{{- end }}
