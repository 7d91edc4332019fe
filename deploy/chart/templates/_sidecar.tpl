{{/*
A sidecar must not harm its host. So it has no probe, comes last in the order of
starting, needs no volume that can be absent, and waits out errors instead of exiting.
*/}}
{{- define "analyzerd.sidecar" -}}
name: analyzerd
{{ include "analyzerd.image" . }}
securityContext:
  {{- include "analyzerd.logReader" . | nindent 2 }}
args:
  - run
  - --keep-trying
  - --state-dir=/var/lib/analyzerd
  {{- with .Values.cluster }}
  - {{ print "--cluster=" . | quote }}
  {{- end }}
{{- end }}

{{- define "analyzerd.apiServerPatch" -}}
{{- $apiServer := .Values.sidecar.apiServer -}}
{{- $auditDir := .Values.controlPlane.auditLogDir -}}
# A JSON patch for kube-apiserver's static pod, named as `kubeadm --patches` wants it.
- op: add
  path: /metadata/labels/analyzerd-job
  value: analyzerd
- op: add
  path: /spec/containers/-
  value:
    {{- include "analyzerd.sidecar" . | nindent 4 }}
      - {{ print "--web.listen-address=" $apiServer.listenAddress | quote }}
      {{- if .Values.kube.enabled }}
      - {{ print "--kube.config=" $apiServer.kubeconfig | quote }}
      {{- if .Values.kube.releaseSecrets }}
      - --kube.release-secrets
      {{- end }}
      {{- end }}
      {{- if not .Values.singleAPIServer }}
      - --partial-log
      {{- end }}
      - {{ $auditDir | quote }}
    resources:
      {{- toYaml (.Values.kube.enabled | ternary .Values.kube.resources .Values.resources) | nindent 6 }}
    ports:
      - {name: analyzerd, containerPort: {{ splitList ":" $apiServer.listenAddress | last }}}
    volumeMounts:
      - {name: analyzerd-state, mountPath: /var/lib/analyzerd}
      - {name: analyzerd-audit, mountPath: {{ $auditDir | quote }}, readOnly: true}
      - {name: analyzerd-config, mountPath: {{ dir $apiServer.kubeconfig | quote }}, readOnly: true}
{{- range $volume, $path := dict "state" (print .Values.nodes.stateDir "/sidecar") "audit" $auditDir "config" (dir $apiServer.kubeconfig) }}
- op: add
  path: /spec/volumes/-
  value:
    name: analyzerd-{{ $volume }}
    hostPath: {path: {{ $path | quote }}, type: DirectoryOrCreate}
{{- end }}
{{- end }}

{{- define "analyzerd.operatorPatch" -}}
{{- $container := .Values.sidecar.operator.container -}}
# A strategic merge patch for an operator's Deployment. Its namespace must allow hostPath volumes.
spec:
  template:
    metadata:
      labels:
        analyzerd-job: analyzerd
    spec:
      $setElementOrder/containers:
        - name: {{ $container | quote }}
        - name: analyzerd
      containers:
        - {{ include "analyzerd.sidecar" . | nindent 10 | trim }}
            - --web.listen-address=:9744
            - {{ print "/var/log/operator/" $container | quote }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          env:
            {{- include "analyzerd.fieldEnv" (list "POD_NAMESPACE" "metadata.namespace") | nindent 12 }}
            {{- include "analyzerd.fieldEnv" (list "POD_NAME" "metadata.name") | nindent 12 }}
            {{- include "analyzerd.fieldEnv" (list "POD_UID" "metadata.uid") | nindent 12 }}
          ports:
            - {name: analyzerd, containerPort: 9744}
          volumeMounts:
            - {name: analyzerd-state, mountPath: /var/lib/analyzerd}
            - name: analyzerd-logs
              mountPath: /var/log/operator
              subPathExpr: $(POD_NAMESPACE)_$(POD_NAME)_$(POD_UID)
              readOnly: true
            # A mount here keeps the operator's token out of this container.
            - {name: analyzerd-no-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - name: analyzerd-state
          emptyDir: {}
        - name: analyzerd-no-token
          emptyDir: {}
        - name: analyzerd-logs
          hostPath: {path: {{ .Values.nodes.podLogDir | quote }}, type: DirectoryOrCreate}
{{- end }}
