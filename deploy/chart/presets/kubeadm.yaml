# kubeadm writes no audit log until it is told to: see docs/collecting.md.
controlPlane:
  nodeLabel: node-role.kubernetes.io/control-plane
  auditLogDir: /var/log/kubernetes/audit
