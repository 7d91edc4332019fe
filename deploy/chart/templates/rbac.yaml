{{- $sidecar := eq .Values.mode "sidecar" }}
{{- $accounts := list }}
{{- if and .Values.kube.enabled (not $sidecar) }}{{ $accounts = append $accounts "" }}{{ end }}
{{- if include "analyzerd.onNodes" . }}{{ $accounts = append $accounts "-node" }}{{ end }}
{{- if or (and (eq .Values.mode "central") .Values.analyzer.enabled) (and (eq .Values.mode "webhook") (not .Values.kube.enabled)) }}{{ $accounts = append $accounts "-analyzer" }}{{ end }}
{{- range $accounts }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "analyzerd.metadata" (list $ .) }}
automountServiceAccountToken: false
{{- end }}
{{- if .Values.kube.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "analyzerd.globalMetadata" . }}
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
  {{- if .Values.kube.releaseSecrets }}
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts, namespaces]
    verbs: [list, watch]
  - nonResourceURLs: [/readyz]
    verbs: [get]
  {{- if .Values.kube.checkClaims }}
  - apiGroups: [""]
    resources: [services{{ if .Values.kube.checkConfigMaps }}, configmaps{{ end }}]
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
  {{- if .Values.openshift }}
  - apiGroups: [console.openshift.io]
    resources: [consoleclidownloads, consolelinks, consoleplugins, consolequickstarts, consoleyamlsamples]
    verbs: [get]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "analyzerd.globalMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "analyzerd.globalName" . }}
subjects:
  {{- if $sidecar }}
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: {{ .Values.sidecar.apiServer.user | quote }}
  {{- else }}
  - kind: ServiceAccount
    name: {{ include "analyzerd.name" . }}
    namespace: {{ .Release.Namespace | quote }}
  {{- end }}
{{- end }}
