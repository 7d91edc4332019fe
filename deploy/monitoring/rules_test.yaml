# promtool test rules deploy/monitoring/rules_test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: each kind fires its own alert, which resolves
    interval: 1m
    input_series:
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="lying-plan",cause="never-created"}', values: 1x3 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f2",kind="missing-object",cause="deleted"}', values: 1x3 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f3",kind="rbac-regression",cause="edited"}', values: 1x3 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f4",kind="stale-owner",cause="duplicate-step"}', values: 1x3 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f5",kind="missing-permission",cause="never-granted"}', values: 1x3 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f6",kind="rejected-token",cause="account-deleted"}', values: 1x3 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f7",kind="blocked-install",cause="failed"}', values: 1x3 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="AnalyzerdLyingPlan"}', value: 1}
          - {labels: '{alertname="AnalyzerdMissingObject"}', value: 1}
          - {labels: '{alertname="AnalyzerdRBACRegression"}', value: 1}
          - {labels: '{alertname="AnalyzerdStaleOwner"}', value: 1}
          - {labels: '{alertname="AnalyzerdMissingPermission"}', value: 1}
          - {labels: '{alertname="AnalyzerdRejectedToken"}', value: 1}
          - {labels: '{alertname="AnalyzerdBlockedInstall"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 8m
        exp_samples: []

  - name: several nodes raise one alert, which links to the node that knows the cause
    interval: 1m
    input_series:
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="missing-permission",cause="unknown"}', values: 1x9}
      - {series: 'analyzerd_story_info{state="open",instance="b:9744",cluster="prod",id="f1",kind="missing-object",cause="deleted",subject="operator",plan="widgets/install-1",target_namespace="widgets",actor="dana",summary="It broke."}', values: 1500x9}
      - {series: 'analyzerd_story_info{state="open",instance="c:9744",cluster="prod",id="f1",kind="rbac-regression",cause="unknown"}', values: 1x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 0m
        exp_samples:
          - {labels: '{alertname="AnalyzerdMissingObject"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="AnalyzerdMissingObject"}', value: 1}
    alert_rule_test:
      - eval_time: 5m
        alertname: AnalyzerdMissingObject
        exp_alerts:
          - exp_labels: {cluster: prod, id: f1, severity: critical}
            exp_annotations:
              summary: An object that a workload needs is gone.
              description: It broke. (missing-object, cause deleted, actor dana, 1500 findings, subject operator, plan widgets/install-1, namespace widgets)
              actor: dana
              link: http://b:9744/#finding-f1
              runbook: docs/runbooks.md#analyzerdmissingobject

  - name: a corrected kind and cause change the annotations, and do not page again
    interval: 1m
    input_series:
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="rbac-regression",cause="unknown"}', values: 1x2 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="lying-plan",cause="never-created"}', values: _x3 1x9}
      - {series: 'analyzerd_page_info{job="analyzerd",instance="a:9744",url="https://analyzerd.example.com/"}', values: 1x12}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="AnalyzerdRBACRegression"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="AnalyzerdRBACRegression"}', value: 1}
    alert_rule_test:
      - eval_time: 12m
        alertname: AnalyzerdRBACRegression
        exp_alerts:
          - exp_labels: {cluster: prod, id: f1, severity: critical}
            exp_annotations:
              summary: A workload is denied what it used to be allowed.
              description: (lying-plan, cause never-created)
              actor: ""
              link: https://analyzerd.example.com/#finding-f1
              runbook: docs/runbooks.md#analyzerdrbacregression

  - name: a missing permission pages only once it turns out to be a regression
    interval: 1m
    input_series:
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="missing-permission",cause="unknown"}', values: 1x2 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="rbac-regression",cause="upgrade"}', values: _x3 1x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", severity!="info", id!=""})
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="AnalyzerdRBACRegression"}', value: 1}

  - name: a latent loss warns, and pages when it opens
    interval: 1m
    input_series:
      - {series: 'analyzerd_story_info{state="latent",instance="a:9744",cluster="prod",id="f1",kind="rbac-regression",cause="deleted",subject="router"}', values: 1x2 stale}
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="rbac-regression",cause="deleted"}', values: _x3 1x6}
    alert_rule_test:
      - eval_time: 1m
        alertname: AnalyzerdLatentLoss
        exp_alerts:
          - exp_labels: {cluster: prod, id: f1, severity: warning}
            exp_annotations:
              summary: A workload has lost a permission that it uses, and will be refused.
              description: (rbac-regression, cause deleted, subject router)
              actor: ""
              link: http://a:9744/#finding-f1
              runbook: docs/runbooks.md#analyzerdlatentloss
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="AnalyzerdLatentLoss"}', value: 1}
          - {labels: '{alertname="AnalyzerdRBACRegression"}', value: 1}

  - name: a restart does not resolve an alert
    interval: 1m
    input_series:
      - {series: 'analyzerd_story_info{state="open",instance="a:9744",cluster="prod",id="f1",kind="stale-owner",cause="unknown"}', values: 1x2 stale 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="AnalyzerdStaleOwner"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", id!=""})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="AnalyzerdStaleOwner"}', value: 1}

  - name: a healthy daemon with passing faults never alerts
    interval: 1m
    input_series:
      - {series: 'analyzerd_open_findings{job="analyzerd",instance="a:9744",kind="lying-plan"}', values: 0x90}
      - {series: 'up{job="analyzerd",instance="a:9744"}', values: 1x90}
      - {series: 'analyzerd_source_ready{job="analyzerd",instance="a:9744",source="file"}', values: 1x90}
      - {series: 'analyzerd_source_behind{job="analyzerd",instance="a:9744",source="file"}', values: 1x5 0x85}
      - {series: 'analyzerd_source_records_total{job="analyzerd",instance="a:9744",source="file",content="audit"}', values: 0+1000x90}
      - {series: 'analyzerd_source_unreadable_records_total{job="analyzerd",instance="a:9744",source="file",content="audit"}', values: 0+1x90}
      - {series: 'analyzerd_source_errors_total{job="analyzerd",instance="a:9744",source="file"}', values: 0 1x89}
      - {series: 'analyzerd_cluster_last_audit_event_timestamp_seconds{job="analyzerd",instance="a:9744"}', values: 0+60x90}
      - {series: 'analyzerd_cluster_sees_plans{job="analyzerd",instance="a:9744"}', values: 1x90}
      - {series: 'analyzerd_cluster_sees_rbac_writes{job="analyzerd",instance="a:9744"}', values: 1x90}
      - {series: 'analyzerd_cluster_audit_events_total{job="analyzerd",instance="a:9744"}', values: 0+1000x90}
      - {series: 'analyzerd_files_unopened{job="analyzerd",instance="a:9744"}', values: 1x5 0x85}
      - {series: 'analyzerd_files_overtaken_total{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_checkpoint_failing{job="analyzerd",instance="a:9744"}', values: 1 0x89}
      - {series: 'analyzerd_checkpoint_age_seconds{job="analyzerd",instance="a:9744"}', values: 60x90}
      - {series: 'analyzerd_kafka_snapshot_failures_total{job="analyzerd",instance="a:9744"}', values: 0 1x89}
      - {series: 'analyzerd_kafka_partial_clusters{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_forward_connected{job="analyzerd",instance="a:9744"}', values: 0 1x89}
      - {series: 'analyzerd_overflow_total{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_evictions_total{job="analyzerd",instance="a:9744"}', values: 0+9x90}
      - {series: 'analyzerd_evictions_in_use_total{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_config_last_reload_successful{job="analyzerd",instance="a:9744"}', values: 1x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: each lasting fault alerts
    interval: 1m
    input_series:
      - {series: 'analyzerd_open_findings{job="analyzerd",instance="a:9744",kind="lying-plan"}', values: 0x90}
      - {series: 'up{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_source_ready{job="analyzerd",instance="a:9744",source="file"}', values: 0x90}
      - {series: 'analyzerd_source_behind{job="analyzerd",instance="a:9744",source="file"}', values: 1x90}
      - {series: 'analyzerd_source_records_total{job="analyzerd",instance="a:9744",source="file",content="audit"}', values: 7x90}
      - {series: 'analyzerd_source_unreadable_records_total{job="analyzerd",instance="a:9744",source="file",content="audit"}', values: 0+1x90}
      - {series: 'analyzerd_source_errors_total{job="analyzerd",instance="a:9744",source="file"}', values: 0+1x90}
      - {series: 'analyzerd_cluster_last_audit_event_timestamp_seconds{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_cluster_sees_plans{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_cluster_sees_rbac_writes{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_cluster_audit_events_total{job="analyzerd",instance="a:9744"}', values: 7x90}
      - {series: 'analyzerd_files_unopened{job="analyzerd",instance="a:9744"}', values: 1x90}
      - {series: 'analyzerd_files_overtaken_total{job="analyzerd",instance="a:9744"}', values: 0x60 1x30}
      - {series: 'analyzerd_checkpoint_failing{job="analyzerd",instance="a:9744"}', values: 1x90}
      - {series: 'analyzerd_checkpoint_age_seconds{job="analyzerd",instance="a:9744"}', values: 60x90}
      - {series: 'analyzerd_kafka_snapshot_failures_total{job="analyzerd",instance="a:9744"}', values: 0+1x90}
      - {series: 'analyzerd_kafka_partial_clusters{job="analyzerd",instance="a:9744"}', values: 2x90}
      - {series: 'analyzerd_forward_connected{job="analyzerd",instance="a:9744"}', values: 0x90}
      - {series: 'analyzerd_overflow_total{job="analyzerd",instance="a:9744"}', values: 0+1x90}
      - {series: 'analyzerd_evictions_in_use_total{job="analyzerd",instance="a:9744"}', values: 0+9x90}
      - {series: 'analyzerd_config_last_reload_successful{job="analyzerd",instance="a:9744"}', values: 0x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id=""})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="AnalyzerdDown"}', value: 1}
          - {labels: '{alertname="AnalyzerdSourceNotReady"}', value: 1}
          - {labels: '{alertname="AnalyzerdLagging"}', value: 1}
          - {labels: '{alertname="AnalyzerdNoInput"}', value: 1}
          - {labels: '{alertname="AnalyzerdAuditLogSilent"}', value: 1}
          - {labels: '{alertname="AnalyzerdSeesNoPlans"}', value: 1}
          - {labels: '{alertname="AnalyzerdSeesNoRBACWrites"}', value: 1}
          - {labels: '{alertname="AnalyzerdUnreadableRecords"}', value: 1}
          - {labels: '{alertname="AnalyzerdSourceErrors"}', value: 1}
          - {labels: '{alertname="AnalyzerdFilesUnopened"}', value: 1}
          - {labels: '{alertname="AnalyzerdRecordsLost"}', value: 1}
          - {labels: '{alertname="AnalyzerdCheckpointFailing"}', value: 1}
          - {labels: '{alertname="AnalyzerdSnapshotFailing"}', value: 1}
          - {labels: '{alertname="AnalyzerdForwarderCutOff"}', value: 1}
          - {labels: '{alertname="AnalyzerdPartialClusters"}', value: 1}
          - {labels: '{alertname="AnalyzerdOverflow"}', value: 1}
          - {labels: '{alertname="AnalyzerdEvicting"}', value: 1}
          - {labels: '{alertname="AnalyzerdConfigReloadFailed"}', value: 1}

  - name: a daemon that is gone is absent
    interval: 1m
    input_series:
      - {series: 'analyzerd_open_findings{job="analyzerd",instance="a:9744",kind="lying-plan"}', values: 0x3 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id=""})
        eval_time: 6m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing", id=""})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="AnalyzerdAbsent"}', value: 1}

  - name: a loss from before the first scrape alerts, for an hour
    interval: 1m
    input_series:
      - {series: 'analyzerd_open_findings{job="analyzerd",instance="a:9744",kind="lying-plan"}', values: 0x90}
      - {series: 'analyzerd_kafka_expired_messages_total{job="analyzerd",instance="a:9744"}', values: 5x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", id=""})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="AnalyzerdRecordsLost"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", id=""})
        eval_time: 70m
        exp_samples: []
