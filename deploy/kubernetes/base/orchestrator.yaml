apiVersion: apps/v1
kind: Deployment
metadata:
  name: orchestrator
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/component: orchestrator
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: service
          image: physdiff-orchestrator
          args:
            - --tls-cert=/credentials/tls.crt
            - --tls-key=/credentials/tls.key
            - --token-file=/credentials/tokens
            - --diffusion=dns:///diffusion:50052
            - --physics=dns:///physics:50053
            - --worker-ca=/credentials/ca.crt
            - --worker-cert=/credentials/tls.crt
            - --worker-key=/credentials/tls.key
            - --drain-seconds=120
          ports:
            - {name: grpc, containerPort: 50051}
          readinessProbe:
            grpc: {port: 8081, service: physdiff.v1.OrchestratorService}
          resources:
            requests: {cpu: 1, memory: 3Gi}
            limits: {cpu: 1, memory: 3Gi}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
      volumes:
        - name: credentials
          secret: {secretName: orchestrator, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: orchestrator
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: orchestrator
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: orchestrator
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: orchestrator}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orchestrator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: orchestrator
