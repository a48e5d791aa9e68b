apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: physdiff
labels:
  - pairs: {app.kubernetes.io/name: physdiff}
    includeSelectors: true
resources: [namespace.yaml, network.yaml, orchestrator.yaml, diffusion.yaml, physics.yaml]
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
