{{- if eq .Values.layout "service" }}
{{- $component := list . "planner" }}
{{- $name := printf "%s-planner" .Release.Name }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  # No replicas: an upgrade must not undo what the autoscaler chose.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "podplan.labels" $component | nindent 8 }}
      annotations: {{ toJson .Values.planner.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      {{- include "podplan.podSettings" $component | nindent 6 }}
      containers:
        - {{ include "podplan.plannerContainer" . | indent 10 | trim }}
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.planner.tls.serverSecret | default (printf "%s-server" $name) }}
            defaultMode: 0440
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  # Headless, so that clients see every replica and balance calls, not connections.
  clusterIP: None
  selector: {{- include "podplan.selector" $component | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ .Values.planner.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.planner.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .Values.planner.autoscaling.targetCPUUtilization }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podplan.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "podplan.selector" $component | nindent 6 }}
{{- end }}
