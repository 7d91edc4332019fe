{{- define "analyzerd.name" -}}
{{- contains "analyzerd" .Release.Name | ternary .Release.Name (print .Release.Name "-analyzerd") | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* Cluster-scoped names carry the namespace, so that two releases never share one. */}}
{{- define "analyzerd.globalName" -}}
{{- $name := include "analyzerd.name" . -}}
{{- eq $name .Release.Namespace | ternary $name (print .Release.Namespace "-" $name) -}}
{{- end }}

{{- define "analyzerd.labels" -}}
app.kubernetes.io/name: analyzerd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list ROOT SUFFIX). */}}
{{- define "analyzerd.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "analyzerd.name" $root }}{{ last . }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "analyzerd.labels" $root | nindent 4 }}
{{- end }}

{{- define "analyzerd.globalMetadata" -}}
metadata:
  name: {{ include "analyzerd.globalName" . }}
  labels:
    {{- include "analyzerd.labels" . | nindent 4 }}
{{- end }}

{{/* Not empty if the release has pods that mount a node's folders. */}}
{{- define "analyzerd.onNodes" -}}
{{- if and .Values.nodes.enabled (has .Values.mode (list "daemonset" "central")) }}true{{ end -}}
{{- end }}

{{- define "analyzerd.image" -}}
image: {{ print .Values.image.repository ":" .Values.image.tag | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "analyzerd.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
seccompProfile:
  type: RuntimeDefault
{{- end }}

{{/* Logs belong to root and are closed to others. Their owner needs no capability to read them. */}}
{{- define "analyzerd.logReader" -}}
{{ include "analyzerd.confined" . }}
runAsNonRoot: false
runAsUser: 0
{{- with .Values.nodes.seLinuxType | default (.Values.openshift | ternary "spc_t" "") }}
seLinuxOptions:
  type: {{ . | quote }}
{{- end }}
{{- end }}

{{/* Takes (list NAME FIELD). */}}
{{- define "analyzerd.fieldEnv" -}}
- name: {{ first . }}
  valueFrom:
    fieldRef:
      fieldPath: {{ last . }}
{{- end }}

{{- define "analyzerd.check" -}}
{{- $central := eq .Values.mode "central" }}
{{- if and $central (not .Values.kafka.brokers) }}
{{- fail "central mode needs kafka.brokers" }}
{{- else if and $central (or .Values.nodes.enabled .Values.kube.enabled) (not .Values.cluster) }}
{{- fail "central mode needs cluster, the name under which this cluster's records are sent" }}
{{- else if and $central .Values.analyzer.enabled (gt (int .Values.analyzer.replicas) 1) (not .Values.kafka.stateTopic) }}
{{- fail "more than one analyzer needs kafka.stateTopic, through which they hand clusters over" }}
{{- else if and (eq .Values.mode "webhook") (not .Values.webhook.secret) }}
{{- fail "webhook mode needs webhook.secret: whoever can post can frame anyone" }}
{{- else if and .Values.kafka.sasl.mechanism (not (and .Values.kafka.sasl.username .Values.kafka.sasl.passwordSecret)) }}
{{- fail "kafka.sasl.mechanism needs kafka.sasl.username and kafka.sasl.passwordSecret" }}
{{- end }}
{{- end }}
