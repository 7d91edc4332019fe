# Written by `go run ./deploy/generate` from deploy/chart. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: "analyzerd"
  labels:
    pod-security.kubernetes.io/enforce: privileged
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    openshift.io/node-selector: ""
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: analyzerd
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: analyzerd
      app.kubernetes.io/instance: "analyzerd"
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: "openshift-user-workload-monitoring"
        - namespaceSelector:
            matchLabels:
              network.openshift.io/policy-group: monitoring
      ports:
        - {protocol: TCP, port: 9744}
  egress:
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
        - {protocol: UDP, port: 5353}
        - {protocol: TCP, port: 5353}
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: analyzerd
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: analyzerd-node
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: analyzerd
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
data:
  config.yaml: |
    {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: analyzerd
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
rules:
  - apiGroups: [operators.coreos.com]
    resources: [installplans, clusterserviceversions, subscriptions, operatorgroups]
    verbs: [list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions, clusterextensionrevisions, clusterobjectsets]
    verbs: [list, watch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [list, watch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts, namespaces]
    verbs: [list, watch]
  - nonResourceURLs: [/readyz]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get]
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, prometheusrules, servicemonitors]
    verbs: [get]
  - apiGroups: [console.openshift.io]
    resources: [consoleclidownloads, consolelinks, consoleplugins, consolequickstarts, consoleyamlsamples]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: analyzerd
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: analyzerd
subjects:
  - kind: ServiceAccount
    name: analyzerd
    namespace: "analyzerd"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: analyzerd-scc
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [analyzerd]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: analyzerd-scc
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: analyzerd-scc
subjects:
  - {kind: ServiceAccount, name: analyzerd-node, namespace: "analyzerd"}
  - {kind: ServiceAccount, name: analyzerd, namespace: "analyzerd"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: analyzerd-control-plane
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: analyzerd
      app.kubernetes.io/instance: "analyzerd"
      app.kubernetes.io/component: control-plane
  template:
    metadata:
      labels:
        app.kubernetes.io/name: analyzerd
        app.kubernetes.io/instance: "analyzerd"
        app.kubernetes.io/component: control-plane
        analyzerd-job: analyzerd
      annotations:
        checksum/config: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
    spec:
      serviceAccountName: analyzerd
      automountServiceAccountToken: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: "node-role.kubernetes.io/master"
                    operator: Exists
      tolerations:
        - operator: Exists
      containers:
        - name: analyzerd
          image: "localhost/analyzerd:dev"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --config=/etc/analyzerd/config.yaml
            - --web.listen-address=:9744
            - --web.probe-address=:9745
            - --state-dir=/var/lib/analyzerd
            - --kube
            - --partial-log
            - "/var/log/kube-apiserver"
            - "/var/log/pods"
          ports:
            - {name: analyzerd, containerPort: 9744}
            - {name: probes, containerPort: 9745}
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
            limits:
              memory: 256Mi
            requests:
              cpu: 100m
              memory: 128Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
            runAsNonRoot: false
            runAsUser: 0
            seLinuxOptions:
              type: "spc_t"
          volumeMounts:
            - {name: config, mountPath: /etc/analyzerd, readOnly: true}
            - {name: state, mountPath: /var/lib/analyzerd}
            - {name: logs-0, mountPath: "/var/log/kube-apiserver", readOnly: true}
            - {name: logs-1, mountPath: "/var/log/pods", readOnly: true}
      volumes:
        - name: config
          configMap: {name: analyzerd}
        - name: state
          hostPath: {path: "/var/lib/analyzerd/analyzerd-run", type: DirectoryOrCreate}
        - name: logs-0
          hostPath: {path: "/var/log/kube-apiserver", type: DirectoryOrCreate}
        - name: logs-1
          hostPath: {path: "/var/log/pods", type: DirectoryOrCreate}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: analyzerd-worker
  namespace: "analyzerd"
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: analyzerd
      app.kubernetes.io/instance: "analyzerd"
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: analyzerd
        app.kubernetes.io/instance: "analyzerd"
        app.kubernetes.io/component: worker
        analyzerd-job: analyzerd
      annotations:
        checksum/config: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
    spec:
      serviceAccountName: analyzerd-node
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: "node-role.kubernetes.io/master"
                    operator: DoesNotExist
      tolerations:
        - operator: Exists
      containers:
        - name: analyzerd
          image: "localhost/analyzerd:dev"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --config=/etc/analyzerd/config.yaml
            - --web.listen-address=:9744
            - --web.probe-address=:9745
            - --state-dir=/var/lib/analyzerd
            - "/var/log/pods"
          ports:
            - {name: analyzerd, containerPort: 9744}
            - {name: probes, containerPort: 9745}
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
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 128Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
            runAsNonRoot: false
            runAsUser: 0
            seLinuxOptions:
              type: "spc_t"
          volumeMounts:
            - {name: config, mountPath: /etc/analyzerd, readOnly: true}
            - {name: state, mountPath: /var/lib/analyzerd}
            - {name: logs-0, mountPath: "/var/log/pods", readOnly: true}
      volumes:
        - name: config
          configMap: {name: analyzerd}
        - name: state
          hostPath: {path: "/var/lib/analyzerd/analyzerd-run", type: DirectoryOrCreate}
        - name: logs-0
          hostPath: {path: "/var/log/pods", type: DirectoryOrCreate}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: analyzerd
  labels:
    app.kubernetes.io/name: analyzerd
    app.kubernetes.io/instance: "analyzerd"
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
