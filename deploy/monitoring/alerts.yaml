# Prometheus alert rules. With the Prometheus Operator, `groups` is the spec of a PrometheusRule.
groups:
  - name: podplan-server
    rules:
      - alert: PodplanServerDown
        expr: absent(podplan_server_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No podplan-server can be scraped.
          description: Without a planner, rollouts stand still and pods that need sidecars or a subset are refused.

      - alert: PodplanServerPanics
        expr: sum by (job, rpc) (increase(podplan_server_calls_total{code="INTERNAL"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The planner panicked in {{ $labels.rpc }}.
          description: That is a bug, and the subject gets no plan. The server's log names the place.

      - alert: PodplanServerShedsAdmissions
        expr: sum by (job, limit) (rate(podplan_server_shed_calls_total{limit=~".*admission.*"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Admissions are refused at --{{ $labels.limit }}.
          description: New pods are delayed. Add CPU or replicas, or raise the limit.

      - alert: PodplanServerOverloaded
        expr: |
          sum by (job) (rate(podplan_server_shed_calls_total{limit!~"max-request-bytes|max-pods"}[5m]))
            / sum by (job) (rate(podplan_server_calls_total[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of calls are shed.
          description: Rollouts are slowed. Add CPU or replicas.

      - alert: PodplanServerRequestTooLarge
        expr: |
          sum by (job, limit) (increase(podplan_server_shed_calls_total{limit=~"max-request-bytes|max-pods"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests exceed --{{ $labels.limit }}.
          description: No retry can pass, so the subject gets no plan until the limit is raised.

      - alert: PodplanServerMissesDeadlines
        expr: |
          sum by (job, rpc) (rate(podplan_server_calls_total{code="DEADLINE_EXCEEDED"}[5m]))
            / sum by (job, rpc) (rate(podplan_server_calls_total[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of {{ $labels.rpc }} calls miss their deadline.
          description: Add CPU, or give the callers more time.

      - alert: PodplanServerSlowInjections
        expr: |
          histogram_quantile(0.99,
            sum by (job, le) (rate(podplan_server_call_duration_seconds_bucket{rpc="PlanInjection"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One injection in a hundred takes more than 250 ms.
          description: The creation of a pod waits for it. Look for CPU throttling.

  # Scrape the controller with honor_labels, so that `namespace` is the subject's.
  - name: podplan-controller
    rules:
      - alert: PodplanSubjectStuck
        # Without the verdict and the replica, so that a change of either does not start the wait again.
        expr: max by (kind, namespace, name) (podplan_subject_verdict{verdict=~"Stuck|Invalid"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is stuck."
          description: Its condition Planned names the obstacle, and podplan why says what would remove it.
