# Written by `go run ./deploy/generate` from deploy/chart. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - resources.yaml
