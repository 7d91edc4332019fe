# Written by `go run ./deploy/generate` from deploy/chart. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: "analyzerd"
  labels:
    pod-security.kubernetes.io/enforce: restricted
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    openshift.io/node-selector: ""
---
# Bind this to the operator's account, in the operator's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: analyzerd-sidecar
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [analyzerd-sidecar]
    verbs: [use]
---
# One SCC admits a whole pod. So this is restricted-v2 for the operator, and besides that what the sidecar needs: root, an SELinux type and a host path.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: analyzerd-sidecar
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
