apiVersion: apps/v1
kind: Deployment
metadata:
  name: diffusion
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/component: diffusion
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: service
          image: physdiff-diffusion
          args:
            - --tls-cert=/credentials/tls.crt
            - --tls-key=/credentials/tls.key
            - --client-ca=/credentials/ca.crt
            - --drain-seconds=120
          ports:
            - {name: grpc, containerPort: 50052}
          readinessProbe:
            grpc: {port: 8081, service: physdiff.v1.DiffusionService}
          resources:
            requests: {cpu: 2, memory: 3Gi}
            limits: {cpu: 2, memory: 3Gi}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
      volumes:
        - name: credentials
          secret: {secretName: diffusion, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: diffusion
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: diffusion
  ports:
    - {name: grpc, port: 50052, targetPort: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: diffusion
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: diffusion}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: diffusion
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: diffusion
