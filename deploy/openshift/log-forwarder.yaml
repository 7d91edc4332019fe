# Sends kube-apiserver's audit log to Kafka with OpenShift Logging 6, keeping all the evidence
# analyzerd uses. Set the URL, the Secret and the account, which needs the collect-audit-logs ClusterRole,
# or copy the filter into the forwarder that you have.
apiVersion: observability.openshift.io/v1
kind: ClusterLogForwarder
metadata:
  name: analyzerd
  namespace: openshift-logging
spec:
  serviceAccount:
    name: collector
  inputs:
    - name: kube-audit
      type: audit
      audit:
        sources: [kubeAPI]
  filters:
    - name: analyzerd-evidence
      type: kubeAPIAudit
      kubeAPIAudit:
        omitStages: [RequestReceived]
        # The default drops 404 and 409, which show that an object is absent or exists.
        omitResponseCodes: []
        rules:
          # A filter cannot add bodies: this keeps those that the cluster's audit profile logs.
          - level: RequestResponse
            verbs: [create, update, patch, delete, deletecollection]
            resources:
              - group: rbac.authorization.k8s.io
              - group: ""
                resources: [serviceaccounts]
              - group: operators.coreos.com
                resources: [installplans, installplans/status, clusterserviceversions, clusterserviceversions/status]
          # Without a rule that matches everything, the filter drops system accounts' reads and
          # service accounts' cluster-wide writes, and honest plans look false.
          - level: Metadata
  outputs:
    - name: kafka
      type: kafka
      kafka:
        url: tls://kafka.example.com:9093
        topic: audit
      # Without this block the collector does not speak TLS, whatever the URL says.
      tls:
        ca: {secretName: kafka-ca, key: ca.crt}
  pipelines:
    - name: analyzerd
      inputRefs: [kube-audit]
      filterRefs: [analyzerd-evidence]
      outputRefs: [kafka]
