# For the gpu overlay: the simulator's large batches go to one NVIDIA GPU for each replica.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: physdiff-physics, newName: physdiff-physics-gpu}
patches:
  - target: {kind: Deployment, name: physics}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --batch=2048}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --require-gpu}
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: 1, memory: 8Gi}
          limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  - target: {kind: HorizontalPodAutoscaler, name: physics}
    patch: |
      - {op: replace, path: /spec/maxReplicas, value: 4}
