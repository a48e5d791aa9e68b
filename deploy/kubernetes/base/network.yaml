# PhysDiff's pods send and take nothing but what is listed here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: every-pod
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: physdiff}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - port: 9090
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: orchestrator
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: orchestrator}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 50051
  egress:
    - to:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [diffusion, physics]}
      ports:
        - port: 50052
        - port: 50053
    - ports:  # DNS, at any address, since a node's own cache is not a pod that could be selected
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workers
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [diffusion, physics]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: orchestrator}
      ports:
        - port: 50052
        - port: 50053
