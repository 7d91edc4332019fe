apiVersion: v1
items:
- apiVersion: olm.operatorframework.io/v1
  kind: ClusterExtension
  metadata:
    creationTimestamp: "2026-12-29T06:02:23Z"
    finalizers:
    - olm.operatorframework.io/cleanup-unpack-cache
    - olm.operatorframework.io/cleanup-contentmanager-cache
    generation: 2
    name: healthy
    resourceVersion: "366"
    uid: 8bc95a6c-b617-4761-bf77-e92e18d0265d
  spec:
    namespace: healthy
    serviceAccount:
      name: healthy-installer
    source:
      catalog:
        packageName: healthy-operator
        upgradeConstraintPolicy: CatalogProvided
        version: 1.1.0
      sourceType: Catalog
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:02:23Z"
      message: desired state reached
      observedGeneration: 2
      reason: Succeeded
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-29T06:02:24Z"
      message: Installed bundle 127.0.0.1:39745/healthy-operator:v1.1.0 successfully
      observedGeneration: 2
      reason: Succeeded
      status: "True"
      type: Installed
    - lastTransitionTime: "2026-12-29T06:02:23Z"
      message: ""
      observedGeneration: 2
      reason: Deprecated
      status: "False"
      type: Deprecated
    - lastTransitionTime: "2026-12-29T06:02:23Z"
      message: ""
      observedGeneration: 2
      reason: Deprecated
      status: "False"
      type: PackageDeprecated
    - lastTransitionTime: "2026-12-29T06:02:23Z"
      message: ""
      observedGeneration: 2
      reason: Deprecated
      status: "False"
      type: ChannelDeprecated
    - lastTransitionTime: "2026-12-29T06:02:23Z"
      message: ""
      observedGeneration: 2
      reason: Deprecated
      status: "False"
      type: BundleDeprecated
    install:
      bundle:
        name: healthy-operator.v1.1.0
        version: 1.1.0
- apiVersion: olm.operatorframework.io/v1
  kind: ClusterExtension
  metadata:
    creationTimestamp: "2026-12-29T06:02:25Z"
    finalizers:
    - olm.operatorframework.io/cleanup-unpack-cache
    - olm.operatorframework.io/cleanup-contentmanager-cache
    generation: 1
    name: lost
    resourceVersion: "271"
    uid: 7e78abbd-6604-4bb3-8f12-35b3f929d013
  spec:
    namespace: lost
    serviceAccount:
      name: lost-installer
    source:
      catalog:
        packageName: lost-operator
        upgradeConstraintPolicy: CatalogProvided
        version: 1.0.0
      sourceType: Catalog
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:02:26Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: Deprecated
    - lastTransitionTime: "2026-12-29T06:02:26Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: PackageDeprecated
    - lastTransitionTime: "2026-12-29T06:02:26Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: ChannelDeprecated
    - lastTransitionTime: "2026-12-29T06:02:26Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: BundleDeprecated
    - lastTransitionTime: "2026-12-29T06:02:26Z"
      message: Installed bundle 127.0.0.1:39745/lost-operator:v1.0.0 successfully
      observedGeneration: 1
      reason: Succeeded
      status: "True"
      type: Installed
    - lastTransitionTime: "2026-12-29T06:02:27Z"
      message: desired state reached
      observedGeneration: 1
      reason: Succeeded
      status: "True"
      type: Progressing
    install:
      bundle:
        name: lost-operator.v1.0.0
        version: 1.0.0
- apiVersion: olm.operatorframework.io/v1
  kind: ClusterExtension
  metadata:
    creationTimestamp: "2026-12-29T06:02:27Z"
    finalizers:
    - olm.operatorframework.io/cleanup-unpack-cache
    - olm.operatorframework.io/cleanup-contentmanager-cache
    generation: 1
    name: refused
    resourceVersion: "295"
    uid: 64ac40af-6aee-489f-a45c-1356a2a45946
  spec:
    namespace: refused
    serviceAccount:
      name: refused-installer
    source:
      catalog:
        packageName: refused-operator
        upgradeConstraintPolicy: CatalogProvided
        version: 1.0.0
      sourceType: Catalog
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:02:27Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: Deprecated
    - lastTransitionTime: "2026-12-29T06:02:27Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: PackageDeprecated
    - lastTransitionTime: "2026-12-29T06:02:27Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: ChannelDeprecated
    - lastTransitionTime: "2026-12-29T06:02:27Z"
      message: ""
      observedGeneration: 1
      reason: Deprecated
      status: "False"
      type: BundleDeprecated
    - lastTransitionTime: "2026-12-29T06:02:28Z"
      message: |-
        error for resolved bundle "refused-operator.v1.0.0" with version "1.0.0": failed to create resource: clusterroles.rbac.authorization.k8s.io "refused-operator.v1-2vbs6ov3zs2dkk86orsk9jwf3s8ezlygwv4zchd8119" is forbidden: user "system:serviceaccount:refused:refused-installer" (groups=["system:serviceaccounts" "system:serviceaccounts:refused" "system:authenticated"]) is attempting to grant RBAC permissions not currently held:
        {APIGroups:[""], Resources:["nodes"], Verbs:["get" "list"]}
      observedGeneration: 1
      reason: Retrying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-29T06:02:28Z"
      message: No bundle installed
      observedGeneration: 1
      reason: Failed
      status: "False"
      type: Installed
- apiVersion: olm.operatorframework.io/v1
  kind: ClusterExtension
  metadata:
    creationTimestamp: "2026-12-29T06:02:30Z"
    finalizers:
    - olm.operatorframework.io/cleanup-unpack-cache
    - olm.operatorframework.io/cleanup-contentmanager-cache
    generation: 1
    name: unknown
    resourceVersion: "308"
    uid: 3053eddc-6b21-40d0-8f1b-c23e06b8677a
  spec:
    namespace: unknown
    serviceAccount:
      name: unknown-installer
    source:
      catalog:
        packageName: unknown-operator
        upgradeConstraintPolicy: CatalogProvided
        version: 1.0.0
      sourceType: Catalog
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:02:32Z"
      message: no bundles found for package "unknown-operator" matching version "1.0.0"
      observedGeneration: 1
      reason: Retrying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-29T06:02:32Z"
      message: No bundle installed
      observedGeneration: 1
      reason: Failed
      status: "False"
      type: Installed
    - lastTransitionTime: "2026-12-29T06:02:32Z"
      message: no bundles found for package "unknown-operator" matching version "1.0.0"
      observedGeneration: 1
      reason: Failed
      status: "False"
      type: Deprecated
    - lastTransitionTime: "2026-12-29T06:02:32Z"
      message: no bundles found for package "unknown-operator" matching version "1.0.0"
      observedGeneration: 1
      reason: Failed
      status: "False"
      type: PackageDeprecated
    - lastTransitionTime: "2026-12-29T06:02:32Z"
      message: no bundles found for package "unknown-operator" matching version "1.0.0"
      observedGeneration: 1
      reason: Failed
      status: "False"
      type: ChannelDeprecated
    - lastTransitionTime: "2026-12-29T06:02:32Z"
      message: no bundles found for package "unknown-operator" matching version "1.0.0"
      observedGeneration: 1
      reason: Failed
      status: "False"
      type: BundleDeprecated
kind: List
metadata:
  resourceVersion: ""
