# daemonset: `run` on each node. central: `forward` on each node, analyzers behind Kafka.
# webhook: one `run` to which the API servers post their audit events.
# sidecar: patches for a kube-apiserver or an operator, in a ConfigMap. See docs/deploy.md.
mode: daemonset

# The cluster's name in findings and alerts. Central mode needs one.
cluster: ""

# Set this only if the cluster has exactly one API server. Without it, the daemonset
# and sidecar modes take their audit log for a part of the whole, and never say lying-plan.
singleAPIServer: false

# There is no published image: build the Dockerfile, and put it where the nodes can pull it.
image:
  repository: localhost/analyzerd
  tag: dev
  pullPolicy: IfNotPresent
  pullSecrets: []

# Render the Namespace too, with its PodSecurity label. It is for `helm template`:
# `helm install` needs the namespace before it begins.
createNamespace: false

# The config file: any flag by its name, and silences. See docs/configuration.md.
config: {}

kube:
  # Watch InstallPlans, CSVs, service accounts, RBAC and namespaces.
  enabled: true
  # Look up the other objects that plans claim, such as Services and CRDs. Never Secrets.
  checkClaims: true
  # ConfigMaps too. Only metadata is asked for, but RBAC cannot grant less than the data.
  checkConfigMaps: false
  # Checks the claims of Helm and OLM v1, which keep their releases in Secrets. Only kinds, names and RBAC are kept
  # of those, but RBAC cannot grant less than every Secret and ConfigMap of the cluster.
  releaseSecrets: false
  # For the containers that watch. Enough for 5,000 RBAC objects and 200 plans: see docs/performance.md.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 256Mi}

controlPlane:
  # The provider runs the API servers: there is no audit log, and the watch gets its own pod.
  managed: false
  nodeLabel: node-role.kubernetes.io/control-plane
  auditLogDir: /var/log/kubernetes/audit

# The pods that read a node's logs.
nodes:
  enabled: true
  podLogDir: /var/log/pods
  # Folders that pod logs link into, such as /var/lib/docker/containers.
  linkedDirs: []
  # State is kept on the node, below this folder.
  stateDir: /var/lib/analyzerd
  # On OpenShift it is spc_t unless set, since a container of the default type may not read the host's logs.
  seLinuxType: ""
  priorityClassName: ""
  tolerations:
    - operator: Exists

# For the containers that only read logs.
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}

webhook:
  # A Secret with tls.crt and tls.key, and the API servers' credential: `token` or, with clientCertificates, ca.crt.
  secret: ""
  clientCertificates: false
  # API servers seldom resolve the cluster's own names. Choose a free address of the service range, and put it in the certificate.
  clusterIP: ""

# Central mode's consumers. Switch them off in clusters that only forward. Webhook mode takes the storage and resources.
analyzer:
  enabled: true
  # More than one needs kafka.stateTopic.
  replicas: 1
  storage: 1Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}

kafka:
  # HOST:PORT each.
  brokers: []
  topic: analyzerd
  # Further topics for the analyzers, filled by other shippers.
  extraTopics: []
  group: analyzerd
  stateTopic: ""
  tls:
    enabled: false
    # A Secret with ca.crt.
    caSecret: ""
    # A Secret with tls.crt and tls.key.
    clientSecret: ""
  sasl:
    # plain, scram-sha-256 or scram-sha-512.
    mechanism: ""
    username: ""
    # A Secret with the key "password".
    passwordSecret: ""

sidecar:
  apiServer:
    # A host file, and the user that it names.
    kubeconfig: /etc/analyzerd/kubeconfig
    user: analyzerd
    # The pod is on the host's network, so another address shows the report to all of it.
    listenAddress: 127.0.0.1:9744
  operator:
    # The container whose log is read.
    container: manager
  # Where the patched pods are, for monitoring.
  namespaces: [kube-system]

web:
  # A Secret whose web.yaml, an exporter-toolkit file, turns on TLS or passwords.
  # It is mounted at /etc/analyzerd-web. Sidecars do not use it.
  configSecret: ""

networkPolicy:
  # In: Prometheus's namespace and, on OpenShift, the monitoring group. Out: DNS, these ports and the brokers' ports.
  enabled: true
  apiServerPorts: [443, 6443]
  # Such as that of a notification webhook.
  otherPorts: []

monitoring:
  podMonitor: false
  prometheusRule: false
  # The Role that lets Prometheus find the pods.
  scrapeRole: false
  prometheus:
    namespace: monitoring
    serviceAccount: prometheus-k8s
  # Labels by which Prometheus selects monitors and rules.
  labels: {}
  # More fields of the scrape endpoint, such as interval, scheme or tlsConfig.
  endpoint: {}

# Adds a SecurityContextConstraints for the node pods or the sidecar, and leaves other pods' user ids to OpenShift.
openshift: false
