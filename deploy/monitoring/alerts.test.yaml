# promtool test rules deploy/monitoring/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a busy server that sheds a little is left alone
    interval: 1m
    input_series:
      - {series: 'podplan_server_build_info{job="p"}', values: 1+0x30}
      - {series: 'podplan_server_calls_total{job="p",rpc="PlanUpdate",code="OK"}', values: 0+1000x30}
      - {series: 'podplan_server_calls_total{job="p",rpc="PlanUpdate",code="INTERNAL"}', values: 2+0x30}
      - {series: 'podplan_server_calls_total{job="p",rpc="PlanUpdate",code="DEADLINE_EXCEEDED"}', values: 0+10x30}
      - {series: 'podplan_server_shed_calls_total{job="p",limit="max-large-calls-in-flight"}', values: 0+10x30}
      - {series: 'podplan_server_shed_calls_total{job="p",limit="max-admission-calls-in-flight"}', values: 0+0x22 9+0x7}
      - {series: 'podplan_server_call_duration_seconds_bucket{job="p",rpc="PlanInjection",le="0.1"}', values: 0+50x30}
      - {series: 'podplan_server_call_duration_seconds_bucket{job="p",rpc="PlanInjection",le="+Inf"}', values: 0+50x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 26m, exp_samples: []}

  - name: each trouble has its alert
    interval: 1m
    input_series:
      - {series: 'podplan_server_build_info{job="p"}', values: 1+0x5 stale}
      - {series: 'podplan_server_calls_total{job="p",rpc="PlanUpdate",code="OK"}', values: 0+100x30}
      - {series: 'podplan_server_calls_total{job="p",rpc="PlanUpdate",code="INTERNAL"}', values: 0+0x20 1+0x9}
      - {series: 'podplan_server_calls_total{job="p",rpc="PlanUpdate",code="DEADLINE_EXCEEDED"}', values: 0+10x30}
      - {series: 'podplan_server_shed_calls_total{job="p",limit="admission-workers"}', values: 0+10x30}
      - {series: 'podplan_server_shed_calls_total{job="p",limit="max-pods"}', values: 0+0x20 1+0x9}
      - {series: 'podplan_server_call_duration_seconds_bucket{job="p",rpc="PlanInjection",le="0.25"}', values: 0+45x30}
      - {series: 'podplan_server_call_duration_seconds_bucket{job="p",rpc="PlanInjection",le="0.5"}', values: 0+50x30}
      - {series: 'podplan_server_call_duration_seconds_bucket{job="p",rpc="PlanInjection",le="+Inf"}', values: 0+50x30}
    promql_expr_test:
      - expr: sum by (alertname, limit) (ALERTS{alertstate="firing"})
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="PodplanServerDown"}', value: 1}
          - {labels: '{alertname="PodplanServerPanics"}', value: 1}
          - {labels: '{alertname="PodplanServerShedsAdmissions",limit="admission-workers"}', value: 1}
          - {labels: '{alertname="PodplanServerOverloaded"}', value: 1}
          - {labels: '{alertname="PodplanServerRequestTooLarge",limit="max-pods"}', value: 1}
          - {labels: '{alertname="PodplanServerMissesDeadlines"}', value: 1}
          - {labels: '{alertname="PodplanServerSlowInjections"}', value: 1}

  - name: a stuck subject is named, and one that is held or recovers is not
    interval: 1m
    input_series:
      - {series: 'podplan_subject_verdict{kind="CloneSet",namespace="shop",name="web",verdict="Stuck"}', values: 1+0x30}
      - {series: 'podplan_subject_verdict{kind="Rollout",namespace="shop",name="api",verdict="Held"}', values: 1+0x30}
      - {series: 'podplan_subject_verdict{kind="CloneSet",namespace="shop",name="db",verdict="Stuck"}', values: 1+0x5 stale}
    alert_rule_test:
      - eval_time: 12m
        alertname: PodplanSubjectStuck
        exp_alerts:
          - exp_labels: {severity: warning, kind: CloneSet, namespace: shop, name: web}
            exp_annotations:
              summary: CloneSet shop/web is stuck.
              description: Its condition Planned names the obstacle, and podplan why says what would remove it.
