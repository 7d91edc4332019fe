# An Alertmanager configuration for analyzerd's alerts. Set the two URLs, or copy the parts that you need.
route:
  receiver: chat
  # Each alert is one cause already. Several of one cluster come as one message.
  group_by: [cluster]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - receiver: pager
      matchers: ['alertname =~ "Analyzerd.+"', 'severity = "critical"']
      continue: true
    - receiver: chat

inhibit_rules:
  # Once requests are refused, the warning that they would be is old news.
  - source_matchers: ['alertname =~ "Analyzerd.+"', 'alertname != "AnalyzerdLatentLoss"', 'id != ""']
    target_matchers: ['alertname = "AnalyzerdLatentLoss"']
    equal: [cluster, id]

receivers:
  - name: pager
    webhook_configs:
      - url: https://receiver.example.com/pager
        send_resolved: true
  - name: chat
    slack_configs:
      - api_url: https://receiver.example.com/slack
        send_resolved: true
        title: '{{ len .Alerts }} {{ .Status }} from analyzerd'
        title_link: '{{ (index .Alerts 0).Annotations.link }}'
        fallback: '{{ len .Alerts }} {{ .Status }} from analyzerd'
        # A description holds names from the log, so it is escaped, and is not taken as markup.
        mrkdwn_in: [pretext]
        text: |-
          {{ range .Alerts -}}
          {{ .Status }}: {{ .Annotations.summary }} {{ .Annotations.description | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }} {{ .Annotations.link }}
          {{ end }}
