{{- if and .Values.openshift (include "analyzerd.onNodes" .) }}
{{- $name := include "analyzerd.name" . }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
{{ include "analyzerd.globalMetadata" . }}
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
allowedCapabilities: []
priority: 0
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
seccompProfiles: [runtime/default]
volumes: [configMap, hostPath, projected, secret]
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "analyzerd.metadata" (list . "-scc") }}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [{{ include "analyzerd.globalName" . }}]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "analyzerd.metadata" (list . "-scc") }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-scc
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-node, namespace: {{ .Release.Namespace | quote }}}
  {{- if and (eq .Values.mode "daemonset") .Values.kube.enabled (not .Values.controlPlane.managed) }}
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
  {{- end }}
{{- end }}
{{- if and .Values.openshift (eq .Values.mode "sidecar") }}
{{- $name := print (include "analyzerd.globalName" .) "-sidecar" }}
---
# One SCC admits a whole pod. So this is restricted-v2 for the operator, and besides that what the sidecar needs: root, an SELinux type and a host path.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $name }}
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: false
allowedCapabilities: [NET_BIND_SERVICE]
priority: 0
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
seccompProfiles: [runtime/default]
volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, hostPath, persistentVolumeClaim, projected, secret]
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: MustRunAs}
supplementalGroups: {type: RunAsAny}
---
# Bind this to the operator's account, in the operator's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [{{ $name }}]
    verbs: [use]
{{- end }}
