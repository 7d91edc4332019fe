openshift: true
controlPlane:
  # Clusters that were installed long ago have only this label.
  nodeLabel: node-role.kubernetes.io/master
  auditLogDir: /var/log/kube-apiserver
monitoring:
  prometheus:
    namespace: openshift-user-workload-monitoring
    serviceAccount: prometheus-user-workload
