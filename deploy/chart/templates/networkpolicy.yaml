{{- if and .Values.networkPolicy.enabled (ne .Values.mode "sidecar") }}
{{- $ports := list }}
{{- if .Values.kube.enabled }}{{ range .Values.networkPolicy.apiServerPorts }}{{ $ports = append $ports (int .) }}{{ end }}{{ end }}
{{- range .Values.networkPolicy.otherPorts }}{{ $ports = append $ports (int .) }}{{ end }}
{{- range .Values.kafka.brokers }}{{ $ports = append $ports (splitList ":" . | last | int) }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "analyzerd.metadata" (list . "") }}
spec:
  podSelector:
    matchLabels:
      {{- include "analyzerd.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ .Values.monitoring.prometheus.namespace | quote }}
        {{- if .Values.openshift }}
        - namespaceSelector:
            matchLabels:
              network.openshift.io/policy-group: monitoring
        {{- end }}
      ports:
        - {protocol: TCP, port: 9744}
    {{- if eq .Values.mode "webhook" }}
    # API servers are on the hosts' network, which no selector names. The credentials guard this port.
    - ports:
        - {protocol: TCP, port: 9746}
    {{- end }}
  egress:
    - ports:
        {{- range .Values.openshift | ternary (list 53 5353) (list 53) }}
        - {protocol: UDP, port: {{ . }}}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
        {{- range uniq $ports }}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
{{- end }}
