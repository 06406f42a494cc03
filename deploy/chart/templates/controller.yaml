{{- $prometheus := .Values.prometheus | default dict }}
{{- $component := list . "controller" }}
{{- $name := .Release.Name }}
{{- if hasKey .Values.options "kruise-namespace" }}
{{- fail "set kruiseNamespace, not options.kruise-namespace: the lease is looked for there too" }}
{{- end }}
{{- if hasKey .Values.options "route-providers" }}
{{- fail "set routes.gateway, routes.ingress or routes.istio, not options.route-providers: they grant the rights too" }}
{{- end }}
{{- if ne (empty .Values.planner.tls.serverSecret) (empty .Values.planner.tls.clientSecret) }}
{{- fail "set both planner.tls.serverSecret and planner.tls.clientSecret, or neither" }}
{{- end }}
{{- $plannerSecret := eq .Values.layout "service" | ternary .Values.planner.tls.clientSecret "" }}
{{- $clientCA := .Values.shadow | ternary "" .Values.webhook.clientCASecret }}
{{- $replicas := ternary 1 (int .Values.controller.replicas) .Values.shadow }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  # The Service leads to a pod only a moment after it turns ready. Until then `helm --wait` must not return.
  minReadySeconds: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "podplan.labels" $component | nindent 8 }}
        podplan/admission: {{ not .Values.shadow | quote }}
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
            {{- if $plannerSecret }}
            - --planner-ca=/etc/podplan/tls/ca.crt
            - --planner-cert=/etc/podplan/tls/tls.crt
            - --planner-key=/etc/podplan/tls/tls.key
            {{- else }}
            - --planner-secrets={{ $name }}-planner
            {{- end }}
            {{- end }}
            - --webhook-secret={{ $name }}-webhook
            {{- if .Values.shadow }}
            - --shadow
            - --leader-elect=false
            - --webhook-listen=
            {{- else }}
            - --webhook-listen=:9443
            {{- $hosts := list (printf "%s-admission.%s.svc" $name .Release.Namespace) }}
            {{- with .Values.webhook.url }}
            {{- $hosts = append $hosts (urlParse .).hostname }}
            {{- end }}
            - --webhook-hosts={{ join "," $hosts }}
            - --webhook-config={{ $name }}
            - --drain-delay={{ dig "drainSeconds" 5 .Values.controller | int }}s
            {{- if $clientCA }}
            - --webhook-client-ca=/etc/podplan/client-ca/ca.crt
            {{- end }}
            {{- end }}
            {{- with $prometheus.url }}
            - {{ printf "--prometheus=%s" . | quote }}
            {{- end }}
            {{- if $prometheus.tokenSecret }}
            - --prometheus-token-file=/etc/podplan/prometheus-token/token
            {{- end }}
            {{- if $prometheus.caSecret }}
            - --prometheus-ca=/etc/podplan/prometheus-ca/ca.crt
            {{- end }}
            {{- if .Values.ignoreKruiseLease }}
            - --ignore-kruise-lease
            {{- end }}
            {{- $providers := list }}
            {{- range $provider, $isOn := .Values.routes }}
            {{- $providers = $isOn | ternary (append $providers $provider) $providers }}
            {{- end }}
            {{- range $option, $value := merge (dict "kruise-namespace" .Values.kruiseNamespace) .Values.options }}
            - {{ printf "--option=%s=%v" $option $value | quote }}
            {{- end }}
            - --option=route-providers={{ join "," $providers }}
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
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            {{- if eq .Values.layout "sidecar" }}
            - {name: socket, mountPath: /run/podplan}
            {{- end }}
            {{- if $plannerSecret }}
            - {name: tls, mountPath: /etc/podplan/tls, readOnly: true}
            {{- end }}
            {{- if $clientCA }}
            - {name: client-ca, mountPath: /etc/podplan/client-ca, readOnly: true}
            {{- end }}
            {{- if $prometheus.tokenSecret }}
            - {name: prometheus-token, mountPath: /etc/podplan/prometheus-token, readOnly: true}
            {{- end }}
            {{- if $prometheus.caSecret }}
            - {name: prometheus-ca, mountPath: /etc/podplan/prometheus-ca, readOnly: true}
            {{- end }}
        {{- if eq .Values.layout "sidecar" }}
        - {{ include "podplan.plannerContainer" . | indent 10 | trim }}
        {{- end }}
      volumes:
        {{- if eq .Values.layout "sidecar" }}
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- end }}
        {{- with $plannerSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $clientCA }}
        - name: client-ca
          secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- with $prometheus.tokenSecret }}
        - name: prometheus-token
          secret: {secretName: {{ quote . }}, defaultMode: 0440, items: [{key: token, path: token}]}
        {{- end }}
        {{- with $prometheus.caSecret }}
        - name: prometheus-ca
          secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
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
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
{{- end }}
