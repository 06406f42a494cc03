# sidecar: each controller pod has its own planner, on a Unix socket.
# service: the planner is a Deployment of its own, with mTLS, a headless Service and an autoscaler.
layout: sidecar

# Only report what podplan would do: read-only rights, one controller pod, and no webhook.
shadow: false

# Defaults for every plan, by the names in docs/options.md, such as `count-terminating: true`.
options: {}

# Where SidecarSets' revisions, the ConfigMap kruise-configuration and OpenKruise's lease are.
kruiseNamespace: kruise-system
# Create that namespace if it is missing. Uninstalling leaves it.
createKruiseNamespace: true
# The ServiceAccount there that OpenKruise's manager runs under. The fence around adopted workloads is for it.
kruiseAccount: kruise-manager
# Write even while OpenKruise or Kruise Rollouts is installed. Two writers of one workload can break its limits.
ignoreKruiseLease: false

# The routes that Rollouts may shift. Each gives the controller rights over Services and over its own kinds.
routes:
  # Gateway API's HTTPRoutes.
  gateway: false
  # Ingresses of ingress-nginx, Higress, MSE and Alibaba Cloud's ALB.
  ingress: false
  # Istio's VirtualServices and DestinationRules.
  istio: false

# What the metric checks of releases query. Whoever can annotate a workload can have a query run there.
prometheus:
  # Such as http://prometheus.monitoring:9090. Empty: a release that has a check waits, and says why.
  url: ""
  # Secrets whose key `token` is sent as a bearer token, and whose `ca.crt` signed its certificate.
  tokenSecret: ""
  caSecret: ""

imagePullSecrets: []

controller:
  image:
    repository: podplan-controller
    # Empty: the chart's appVersion. Quote a tag that looks like a number, or use --set-string.
    tag: ""
    pullPolicy: IfNotPresent
  # One leads, and all answer the webhook.
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  # A stopping pod answers the webhooks for this long. In the sidecar layout, keep it below planner.drain.delaySeconds.
  drainSeconds: 5
  extraArgs: []
  podAnnotations: {}
  # Empty: the chart's own class, which is above every other but Kubernetes' system classes.
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  # More to read, for WorkloadSpreads over custom workloads, such as `{apiGroups: [shop.example], resources: [fleets]}`.
  extraReads: []

planner:
  image:
    repository: podplan-server
    tag: ""
    pullPolicy: IfNotPresent
  logLevel: info
  # text or json.
  logFormat: text
  # Threads for large plans. Empty: one for each core of the CPU limit, or of the node.
  workers: null
  # docs/server.md explains each. Its other flags go into extraArgs.
  limits:
    requestMiB: 512
    pods: 250000
    largeInFlightMiB: 512
    admissionInFlightMiB: 128
    smallInFlightMiB: 64
  # A stopping planner reports itself unready and serves on for the delay. Calls in flight then get the timeout.
  drain:
    delaySeconds: 10
    timeoutSeconds: 15
  # Prometheus metrics, on the container port planner-metrics.
  metrics:
    enabled: true
    port: 9464
    # For the Prometheus Operator, whose CRDs must be installed. It covers the controller too.
    podMonitor:
      enabled: false
      labels: {}
  # Other OTEL_* variables go into extraEnv.
  traces:
    # The collector's OTLP/gRPC port, such as http://collector.monitoring:4317. Empty: no traces.
    endpoint: ""
    # The share of calls to trace, among those whose caller has not decided.
    sampleRatio: 1
    # A Secret whose key `headers` is sent to the collector, written as NAME=VALUE,NAME=VALUE.
    headersSecret: ""
  # Without a memory limit here, the chart sets the one that `limits` can need. It refuses a lower one.
  # The request covers a workload or a SidecarSet of about 30,000 pods.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  extraArgs: []
  extraEnv: []
  # The rest applies to the service layout.
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  autoscaling:
    minReplicas: 2
    maxReplicas: 8
    # Percent of the CPU request.
    targetCPUUtilization: 70
  # Secrets of your own, each with tls.crt, tls.key and ca.crt. Name both, or neither: then the controller issues them.
  tls:
    serverSecret: ""
    clientSecret: ""

webhook:
  # For a controller outside the cluster: https://HOST:PORT, called instead of the Service.
  url: ""
  # No pod is injected, spread or guarded in these, nor in kube-system, kruiseNamespace and the release's own.
  excludeNamespaces: []
  # While no controller answers, Fail refuses the new pods that something selects, and Ignore admits them as they are.
  podFailurePolicy: Fail
  timeoutSeconds: 10
  # A Secret whose ca.crt signed the API server's client certificate for webhooks. Other callers are then refused.
  clientCASecret: ""

# Who may connect to the controller's pods. Each list holds peers of a NetworkPolicy, and an empty one lets in any.
networkPolicy:
  enabled: true
  # Where the API server's calls come from, such as `{ipBlock: {cidr: 10.0.0.0/28}}`. That differs between clusters.
  webhookFrom: []
  metricsFrom: []
