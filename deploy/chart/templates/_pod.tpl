{{/*
The selector and pod template of every workload. Takes a dict:
  root       the chart's context
  component  its name
  command    run or forward
  kube       whether it watches the cluster
  logs       the host folders that it follows, if it is a node's pod
  affinity   Exists or DoesNotExist: whether that node has the control plane's label
*/}}
{{- define "analyzerd.pods" -}}
{{- $values := .root.Values -}}
{{- $name := include "analyzerd.name" .root -}}
{{- $central := eq $values.mode "central" -}}
{{- $webhook := eq $values.mode "webhook" -}}
{{- $analyzer := eq .component "analyzer" -}}
{{- $hostDirs := .logs | empty | ternary list (concat (.logs | default list) $values.nodes.linkedDirs) -}}
{{- $secrets := dict "web" $values.web.configSecret "webhook" ($webhook | ternary $values.webhook.secret "") -}}
{{- if $central -}}
{{- $secrets = merge $secrets (dict "kafka-ca" $values.kafka.tls.caSecret "kafka-client" $values.kafka.tls.clientSecret "kafka-sasl" $values.kafka.sasl.passwordSecret) -}}
{{- end -}}
selector:
  matchLabels:
    {{- include "analyzerd.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
template:
  metadata:
    labels:
      {{- include "analyzerd.labels" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
      analyzerd-job: {{ eq .command "run" | ternary "analyzerd" "analyzerd-forwarder" }}
    annotations:
      checksum/config: {{ toYaml $values.config | sha256sum }}
  spec:
    serviceAccountName: {{ $name }}{{ if .kube }}{{ else if $analyzer }}-analyzer{{ else }}-node{{ end }}
    automountServiceAccountToken: {{ .kube }}
    enableServiceLinks: false
    {{- with $values.image.pullSecrets }}
    imagePullSecrets:
      {{- range . }}
      - name: {{ . | quote }}
      {{- end }}
    {{- end }}
    nodeSelector:
      kubernetes.io/os: linux
    {{- if .logs }}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - key: {{ $values.controlPlane.nodeLabel | quote }}
                  operator: {{ .affinity }}
    tolerations:
      {{- toYaml $values.nodes.tolerations | nindent 6 }}
    {{- with $values.nodes.priorityClassName }}
    priorityClassName: {{ . | quote }}
    {{- end }}
    {{- else if not $values.openshift }}
    securityContext:
      runAsUser: 65532
      runAsGroup: 65532
      fsGroup: 65532
    {{- end }}
    containers:
      - name: analyzerd
        {{- include "analyzerd.image" .root | nindent 8 }}
        args:
          - {{ .command }}
          - --config=/etc/analyzerd/config.yaml
          - --web.listen-address=:9744
          - --web.probe-address=:9745
          {{- if $values.web.configSecret }}
          - --web.config.file=/etc/analyzerd-web/web.yaml
          {{- end }}
          {{- if or .logs $analyzer }}
          - --state-dir=/var/lib/analyzerd
          {{- end }}
          {{- with $values.cluster }}
          - {{ print "--cluster=" . | quote }}
          {{- end }}
          {{- if .kube }}
          - --kube
          {{- if $values.kube.releaseSecrets }}
          - --kube.release-secrets
          {{- end }}
          {{- end }}
          {{- if $webhook }}
          - --webhook.listen-address=:9746
          - --webhook.tls.cert-file=/etc/analyzerd-webhook/tls.crt
          - --webhook.tls.key-file=/etc/analyzerd-webhook/tls.key
          - {{ $values.webhook.clientCertificates | ternary "--webhook.tls.client-ca-file=/etc/analyzerd-webhook/ca.crt" "--webhook.token-file=/etc/analyzerd-webhook/token" }}
          {{- end }}
          {{- if eq .command "forward" }}
          - --node={{ .logs | empty | ternary "watch" "$(NODE_NAME)" }}
          {{- end }}
          {{- if $central }}
          {{- include "analyzerd.kafkaArgs" . | trim | nindent 10 }}
          {{- else if and (eq .component "control-plane") (not $values.singleAPIServer) }}
          - --partial-log
          {{- end }}
          {{- range .logs }}
          - {{ . | quote }}
          {{- end }}
        {{- if and .logs $central }}
        env:
          {{- include "analyzerd.fieldEnv" (list "NODE_NAME" "spec.nodeName") | nindent 10 }}
        {{- end }}
        ports:
          - {name: analyzerd, containerPort: 9744}
          - {name: probes, containerPort: 9745}
          {{- if $webhook }}
          - {name: webhook, containerPort: 9746}
          {{- end }}
        startupProbe:
          httpGet: {path: /-/healthy, port: probes}
          periodSeconds: 2
          failureThreshold: 150
        livenessProbe:
          httpGet: {path: /-/healthy, port: probes}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /-/ready, port: probes}
          timeoutSeconds: 5
        resources:
          {{- toYaml ($analyzer | ternary $values.analyzer.resources (.kube | ternary $values.kube.resources $values.resources)) | nindent 10 }}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          {{- if .logs }}
          {{- include "analyzerd.logReader" .root | nindent 10 }}
          {{- else }}
          {{- include "analyzerd.confined" .root | nindent 10 }}
          runAsNonRoot: true
          {{- end }}
        volumeMounts:
          - {name: config, mountPath: /etc/analyzerd, readOnly: true}
          {{- if or .logs $analyzer }}
          - {name: state, mountPath: /var/lib/analyzerd}
          {{- end }}
          {{- range $i, $dir := $hostDirs }}
          - {name: logs-{{ $i }}, mountPath: {{ $dir | quote }}, readOnly: true}
          {{- end }}
          {{- range $volume, $secret := $secrets }}{{ if $secret }}
          - {name: {{ $volume }}, mountPath: /etc/analyzerd-{{ $volume }}, readOnly: true}
          {{- end }}{{ end }}
    volumes:
      - name: config
        configMap: {name: {{ $name }}}
      {{- if .logs }}
      - name: state
        hostPath: {path: {{ printf "%s/%s-%s" $values.nodes.stateDir (include "analyzerd.globalName" .root) .command | quote }}, type: DirectoryOrCreate}
      {{- end }}
      {{- range $i, $dir := $hostDirs }}
      - name: logs-{{ $i }}
        hostPath: {path: {{ $dir | quote }}, type: DirectoryOrCreate}
      {{- end }}
      {{- range $volume, $secret := $secrets }}{{ if $secret }}
      - name: {{ $volume }}
        secret: {secretName: {{ $secret | quote }}}
      {{- end }}{{ end }}
{{- end }}

{{- define "analyzerd.kafkaArgs" -}}
{{- $kafka := .root.Values.kafka -}}
- {{ print "--kafka.brokers=" (join "," $kafka.brokers) | quote }}
- {{ print "--kafka.group=" $kafka.group | quote }}
{{- if eq .command "forward" }}
- {{ print "--kafka.topic=" $kafka.topic | quote }}
{{- else }}
- {{ print "--kafka.topics=" (prepend $kafka.extraTopics $kafka.topic | join ",") | quote }}
{{- with $kafka.stateTopic }}
- {{ print "--kafka.state-topic=" . | quote }}
{{- end }}
{{- end }}
{{- if or $kafka.tls.enabled $kafka.tls.caSecret $kafka.tls.clientSecret }}
- --kafka.tls
{{- end }}
{{- if $kafka.tls.caSecret }}
- --kafka.tls.ca-file=/etc/analyzerd-kafka-ca/ca.crt
{{- end }}
{{- if $kafka.tls.clientSecret }}
- --kafka.tls.cert-file=/etc/analyzerd-kafka-client/tls.crt
- --kafka.tls.key-file=/etc/analyzerd-kafka-client/tls.key
{{- end }}
{{- with $kafka.sasl.mechanism }}
- --kafka.sasl.mechanism={{ . }}
- {{ print "--kafka.sasl.username=" $kafka.sasl.username | quote }}
- --kafka.sasl.password-file=/etc/analyzerd-kafka-sasl/password
{{- end }}
{{- end }}
