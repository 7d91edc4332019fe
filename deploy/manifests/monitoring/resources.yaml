# Written by `go run ./deploy/generate` from deploy/chart. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: analyzerd-prometheus
  namespace: "analyzerd"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: analyzerd-prometheus
  namespace: "analyzerd"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: analyzerd-prometheus
subjects:
  - kind: ServiceAccount
    name: "prometheus-k8s"
    namespace: "monitoring"
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: analyzerd
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
spec:
  jobLabel: analyzerd-job
  namespaceSelector:
    matchNames: ["analyzerd"]
  selector:
    matchLabels:
      app.kubernetes.io/name: analyzerd
      app.kubernetes.io/instance: "analyzerd"
  podMetricsEndpoints:
    - port: analyzerd
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: analyzerd
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
spec:
  # Alert rules for analyzerd. docs/runbooks.md says what to do about each.
  groups:
    # One cause raises one alert, however many accounts it hurts.
    # The alert is labelled with its cluster and id alone, so that several nodes raise one
    # alert and a corrected cause raises no other. It also keeps the name under which it first
    # fired: each rule passes over a finding that already alerts, and holds on to its own.
    # The annotations follow every correction. keep_firing_for rides out a restart.
    - name: analyzerd-findings
      rules:
        - alert: AnalyzerdLyingPlan
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="lying-plan"})
              unless on (cluster, id) ALERTS{alertname=~"Analyzerd.+", alertname!="AnalyzerdLatentLoss", severity!="info"}
            or max by (cluster, id) (analyzerd_story_info{state="open",kind!="missing-permission"})
              and on (cluster, id) ALERTS{alertname="AnalyzerdLyingPlan"}
          keep_firing_for: 2m
          labels:
            severity: critical
          annotations:
            summary: An installer claims an object that was never created.
            # Of several nodes, these take one that knows the cause.
            description: &finding >-
              {{ with printf "analyzerd_story_info{id=%[1]q,cause!='unknown'} or on (id) analyzerd_story_info{id=%[1]q}" $labels.id | query | sortByLabel "instance" -}}
              {{ $count := (first .).Value }}{{ with (first .).Labels -}}
              {{ with .summary }}{{ . }} {{ end }}({{ .kind }}, cause {{ .cause }}{{ with .actor }}, actor {{ . }}{{ end }}{{ if gt $count 1.0 }}, {{ $count }} findings{{ end }}{{ with .subject }}, subject {{ . }}{{ end }}{{ with .plan }}, plan {{ . }}{{ end }}{{ with .target_namespace }}, namespace {{ . }}{{ end }})
              {{- end }}{{ end }}
            actor: &actor >-
              {{ with printf "analyzerd_story_info{id=%[1]q,cause!='unknown'} or on (id) analyzerd_story_info{id=%[1]q}" $labels.id | query | sortByLabel "instance" -}}
              {{ (first .).Labels.actor }}
              {{- end }}
            link: &link >-
              {{ with printf "analyzerd_story_info{id=%[1]q,cause!='unknown'} or on (id) analyzerd_story_info{id=%[1]q}" $labels.id | query | sortByLabel "instance" -}}
              {{ $instance := (first .).Labels.instance -}}
              {{ with printf "analyzerd_page_info{instance=%q}" $instance | query }}{{ (first .).Labels.url }}{{ else }}http://{{ $instance }}/{{ end }}#finding-{{ $labels.id }}
              {{- end }}
            runbook: docs/runbooks.md#analyzerdlyingplan
  
        - alert: AnalyzerdMissingObject
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="missing-object"})
              unless on (cluster, id) ALERTS{alertname=~"Analyzerd.+", alertname!="AnalyzerdLatentLoss", severity!="info"}
            or max by (cluster, id) (analyzerd_story_info{state="open",kind!="missing-permission"})
              and on (cluster, id) ALERTS{alertname="AnalyzerdMissingObject"}
          keep_firing_for: 2m
          labels:
            severity: critical
          annotations:
            summary: An object that a workload needs is gone.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdmissingobject
  
        - alert: AnalyzerdRBACRegression
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="rbac-regression"})
              unless on (cluster, id) ALERTS{alertname=~"Analyzerd.+", alertname!="AnalyzerdLatentLoss", severity!="info"}
            or max by (cluster, id) (analyzerd_story_info{state="open",kind!="missing-permission"})
              and on (cluster, id) ALERTS{alertname="AnalyzerdRBACRegression"}
          keep_firing_for: 2m
          labels:
            severity: critical
          annotations:
            summary: A workload is denied what it used to be allowed.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdrbacregression
  
        - alert: AnalyzerdRejectedToken
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="rejected-token"})
              unless on (cluster, id) ALERTS{alertname=~"Analyzerd.+", alertname!="AnalyzerdLatentLoss", severity!="info"}
            or max by (cluster, id) (analyzerd_story_info{state="open",kind!="missing-permission"})
              and on (cluster, id) ALERTS{alertname="AnalyzerdRejectedToken"}
          keep_firing_for: 2m
          labels:
            severity: critical
          annotations:
            summary: A workload's token is lastingly refused.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdrejectedtoken
  
        - alert: AnalyzerdBlockedInstall
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="blocked-install"})
              unless on (cluster, id) ALERTS{alertname=~"Analyzerd.+", alertname!="AnalyzerdLatentLoss", severity!="info"}
            or max by (cluster, id) (analyzerd_story_info{state="open",kind!="missing-permission"})
              and on (cluster, id) ALERTS{alertname="AnalyzerdBlockedInstall"}
          keep_firing_for: 2m
          labels:
            severity: warning
          annotations:
            summary: An installer has failed or cannot go on.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdblockedinstall
  
        - alert: AnalyzerdStaleOwner
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="stale-owner"})
              unless on (cluster, id) ALERTS{alertname=~"Analyzerd.+", alertname!="AnalyzerdLatentLoss", severity!="info"}
            or max by (cluster, id) (analyzerd_story_info{state="open",kind!="missing-permission"})
              and on (cluster, id) ALERTS{alertname="AnalyzerdStaleOwner"}
          keep_firing_for: 2m
          labels:
            severity: warning
          annotations:
            summary: An upgrade hangs on an object that the replaced CSV still owns.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdstaleowner
  
        - alert: AnalyzerdMissingPermission
          expr: |
            max by (cluster, id) (analyzerd_story_info{state="open",kind="missing-permission"})
              unless on (cluster, id) analyzerd_story_info{state="open",kind!="missing-permission"}
          keep_firing_for: 2m
          labels:
            severity: info
          annotations:
            summary: A workload is lastingly denied a permission that it never had.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdmissingpermission
  
    # The rules above disregard this alert, so that the finding alerts anew when it opens.
    - name: analyzerd-latent
      rules:
        - alert: AnalyzerdLatentLoss
          expr: max by (cluster, id) (analyzerd_story_info{state="latent"})
          keep_firing_for: 2m
          labels:
            severity: warning
          annotations:
            summary: A workload has lost a permission that it uses, and will be refused.
            description: *finding
            actor: *actor
            link: *link
            runbook: docs/runbooks.md#analyzerdlatentloss
  
    - name: analyzerd-health
      rules:
        - alert: AnalyzerdAbsent
          expr: absent(analyzerd_open_findings)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No analyzer is being scraped.
            description: Prometheus has no series from `analyzerd run`, so no finding can alert.
            runbook: docs/runbooks.md#analyzerdabsent
  
        - alert: AnalyzerdDown
          expr: up{job=~".*analyzerd.*"} == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: An analyzerd process does not answer.
            description: "{{ $labels.instance }} cannot be scraped."
            runbook: docs/runbooks.md#analyzerddown
  
        - alert: AnalyzerdSourceNotReady
          expr: analyzerd_source_ready == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: A source cannot be opened.
            description: The {{ $labels.source }} source of {{ $labels.instance }} is not ready; /-/ready says why.
            runbook: docs/runbooks.md#analyzerdsourcenotready
  
        - alert: AnalyzerdLagging
          expr: analyzerd_source_behind == 1
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A source is not keeping up.
            description: The {{ $labels.source }} source of {{ $labels.instance }} has a lasting backlog, which holds findings back.
            runbook: docs/runbooks.md#analyzerdlagging
  
        - alert: AnalyzerdNoInput
          expr: sum by (job) (increase(analyzerd_source_records_total{content=~"audit|pod-log"}[15m])) == 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: No log record arrives.
            description: No process of job {{ $labels.job }} has read an audit event or a pod log line for half an hour.
            runbook: docs/runbooks.md#analyzerdnoinput
  
        - alert: AnalyzerdAuditLogSilent
          expr: time() - analyzerd_cluster_last_audit_event_timestamp_seconds > 300
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: An audit log has stopped.
            description: The newest audit event at {{ $labels.instance }} is {{ $value | humanizeDuration }} old. A running API server is never so quiet.
            runbook: docs/runbooks.md#analyzerdauditlogsilent
  
        - alert: AnalyzerdSeesNoPlans
          expr: max by (job, cluster) (analyzerd_cluster_sees_plans) == 0
          for: 1h
          labels:
            severity: info
          annotations:
            summary: No claim can be checked, since no installer's plan is seen.
            description: No source of job {{ $labels.job }} shows the plans of the installer that is at work.
            runbook: docs/runbooks.md#analyzerdseesnoplans
  
        - alert: AnalyzerdSeesNoRBACWrites
          expr: |
            max by (job, cluster) (analyzerd_cluster_sees_rbac_writes) == 0
              and max by (job, cluster) (analyzerd_cluster_audit_events_total) > 0
          for: 1h
          labels:
            severity: info
          annotations:
            summary: The audit log shows no write to RBAC objects.
            description: Job {{ $labels.job }} can neither name who changed a role nor prove that one was never created.
            runbook: docs/runbooks.md#analyzerdseesnorbacwrites
  
        - alert: AnalyzerdUnreadableRecords
          expr: |
            increase(analyzerd_source_unreadable_records_total[15m])
              > 0.01 * increase(analyzerd_source_records_total[15m])
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: More than 1% of the records are broken.
            description: The {{ $labels.source }} source of {{ $labels.instance }} cannot read many {{ $labels.content }} records.
            runbook: docs/runbooks.md#analyzerdunreadablerecords
  
        - alert: AnalyzerdSourceErrors
          expr: increase(analyzerd_source_errors_total[10m]) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: A source keeps meeting faults.
            description: The log of {{ $labels.instance }} names the faults of its {{ $labels.source }} source.
            runbook: docs/runbooks.md#analyzerdsourceerrors
  
        - alert: AnalyzerdFilesUnopened
          expr: analyzerd_files_unopened > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Some files cannot be opened.
            description: "{{ $labels.instance }} cannot open {{ $value }} of the paths that it should follow."
            runbook: docs/runbooks.md#analyzerdfilesunopened
  
        - alert: AnalyzerdRecordsLost
          # The second half sees a loss that was counted before the first scrape.
          expr: |
            increase(analyzerd_files_overtaken_total[1h]) > 0 or increase(analyzerd_kafka_expired_messages_total[1h]) > 0
              or increase(analyzerd_forward_dropped_records_total[1h]) > 0
              or analyzerd_files_overtaken_total > 0 unless analyzerd_files_overtaken_total offset 1h
              or analyzerd_kafka_expired_messages_total > 0 unless analyzerd_kafka_expired_messages_total offset 1h
              or analyzerd_forward_dropped_records_total > 0 unless analyzerd_forward_dropped_records_total offset 1h
          labels:
            severity: warning
          annotations:
            summary: Records were gone before they were read.
            description: Rotation or retention overtook {{ $labels.instance }}, or Kafka refused its records as too large.
            runbook: docs/runbooks.md#analyzerdrecordslost
  
        - alert: AnalyzerdCheckpointFailing
          expr: analyzerd_checkpoint_failing == 1 or analyzerd_checkpoint_age_seconds > 600
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The state is not being stored.
            description: "{{ $labels.instance }} keeps working, but a restart would go back to its last good checkpoint."
            runbook: docs/runbooks.md#analyzerdcheckpointfailing
  
        - alert: AnalyzerdSnapshotFailing
          expr: increase(analyzerd_kafka_snapshot_failures_total[10m]) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The state topic is not being written.
            description: The clusters of {{ $labels.instance }} would move to another analyzer with old state.
            runbook: docs/runbooks.md#analyzerdsnapshotfailing
  
        - alert: AnalyzerdForwarderCutOff
          expr: analyzerd_forward_connected == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: A forwarder cannot send to Kafka.
            description: The records of {{ $labels.instance }} wait on its node; /-/ready says why.
            runbook: docs/runbooks.md#analyzerdforwardercutoff
  
        - alert: AnalyzerdPartialClusters
          expr: analyzerd_kafka_partial_clusters > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: An analyzer may see only a part of some clusters.
            description: "{{ $labels.instance }} concludes nothing from what the logs of {{ $value }} of its clusters lack."
            runbook: docs/runbooks.md#analyzerdpartialclusters
  
        - alert: AnalyzerdOverflow
          expr: increase(analyzerd_overflow_total[15m]) > 0 or analyzerd_story_info_overflow > 0
          labels:
            severity: warning
          annotations:
            summary: There are more findings than are kept or exported.
            description: Some findings at {{ $labels.instance }} raise no alert of their own.
            runbook: docs/runbooks.md#analyzerdoverflow
  
        - alert: AnalyzerdEvicting
          expr: increase(analyzerd_evictions_in_use_total[15m]) > 0
          labels:
            severity: warning
          annotations:
            summary: Evidence that is still in use is being forgotten to bound memory.
            description: "{{ $labels.instance }} may miss findings, or name no cause for them."
            runbook: docs/runbooks.md#analyzerdevicting
  
        - alert: AnalyzerdConfigReloadFailed
          expr: analyzerd_config_last_reload_successful == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The config file was refused.
            description: "{{ $labels.instance }} still uses its old silences."
            runbook: docs/runbooks.md#analyzerdconfigreloadfailed
