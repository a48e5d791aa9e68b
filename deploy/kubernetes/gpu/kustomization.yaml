# The denoiser on one NVIDIA GPU for each replica. The simulator stays on the CPU, unless ../gpu-physics is added.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
images:
  - {name: physdiff-diffusion, newName: physdiff-diffusion-gpu}
patches:
  - target: {kind: Deployment, name: diffusion}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --device=cuda}
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: 1, memory: 6Gi}  # one thread feeds the GPU, and the autoscaler watches how busy it is
          limits: {cpu: 2, memory: 6Gi, nvidia.com/gpu: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  - target: {kind: HorizontalPodAutoscaler, name: diffusion}
    patch: |
      - {op: replace, path: /spec/maxReplicas, value: 4}
