apiVersion: apps/v1
kind: Deployment
metadata:
  name: physics
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/component: physics
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: service
          image: physdiff-physics
          args:
            - --tls-cert=/credentials/tls.crt
            - --tls-key=/credentials/tls.key
            - --client-ca=/credentials/ca.crt
            - --drain-seconds=120
          ports:
            - {name: grpc, containerPort: 50053}
          readinessProbe:
            grpc: {port: 8081, service: physdiff.v1.PhysicsService}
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
          secret: {secretName: physics, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: physics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: physics
  ports:
    - {name: grpc, port: 50053, targetPort: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: physics
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: physics}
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
  name: physics
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: physics
