{{- include "analyzerd.check" . }}
{{- $central := eq .Values.mode "central" }}
{{- $webhook := eq .Values.mode "webhook" }}
{{- $command := $central | ternary "forward" "run" }}
{{- $managed := .Values.controlPlane.managed }}
{{- $onNodes := include "analyzerd.onNodes" . }}
{{- if ne .Values.mode "sidecar" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "analyzerd.metadata" (list . "") }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- if and $onNodes (not $managed) }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "analyzerd.metadata" (list . "-control-plane") }}
spec:
  {{- $logs := list .Values.controlPlane.auditLogDir .Values.nodes.podLogDir }}
  {{- $kube := and .Values.kube.enabled (not $central) }}
  {{- include "analyzerd.pods" (dict "root" . "component" "control-plane" "command" $command "kube" $kube "logs" $logs "affinity" "Exists") | nindent 2 }}
{{- end }}
{{- if $onNodes }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "analyzerd.metadata" (list . "-worker") }}
spec:
  {{- include "analyzerd.pods" (dict "root" . "component" "worker" "command" $command "kube" false "logs" (list .Values.nodes.podLogDir) "affinity" "DoesNotExist") | nindent 2 }}
{{- end }}
{{- if and .Values.kube.enabled (not $webhook) (or $central $managed (not $onNodes)) }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "analyzerd.metadata" (list . "-watch") }}
spec:
  replicas: 1
  strategy:
    type: Recreate
  {{- include "analyzerd.pods" (dict "root" . "component" "watch" "command" $command "kube" true) | nindent 2 }}
{{- end }}
{{- if $webhook }}
---
apiVersion: v1
kind: Service
{{ include "analyzerd.metadata" (list . "-webhook") }}
spec:
  {{- with .Values.webhook.clusterIP }}
  clusterIP: {{ . | quote }}
  {{- end }}
  # Events must come in also while the watch is not ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "analyzerd.labels" . | nindent 4 }}
    app.kubernetes.io/component: analyzer
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
{{- end }}
{{- if or $webhook (and $central .Values.analyzer.enabled) }}
---
apiVersion: v1
kind: Service
{{ include "analyzerd.metadata" (list . "-analyzer") }}
spec:
  clusterIP: None
  selector:
    {{- include "analyzerd.labels" . | nindent 4 }}
    app.kubernetes.io/component: analyzer
  ports:
    - {name: analyzerd, port: 9744, targetPort: analyzerd}
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "analyzerd.metadata" (list . "-analyzer") }}
spec:
  replicas: {{ $webhook | ternary 1 .Values.analyzer.replicas }}
  serviceName: {{ include "analyzerd.name" . }}-analyzer
  podManagementPolicy: Parallel
  {{- include "analyzerd.pods" (dict "root" . "component" "analyzer" "command" "run" "kube" (and $webhook .Values.kube.enabled)) | nindent 2 }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.analyzer.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.analyzer.storage }}
{{- end }}
{{- end }}
