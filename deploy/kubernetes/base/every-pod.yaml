# What the three Deployments share. None sets `replicas`, which belongs to its autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  # An old pod stays until callers have found its successor: 30 s of DNS caching, and 30 s between their look-ups.
  minReadySeconds: 70
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or a Service named physdiff-* would set PHYSDIFF_* variables
      terminationGracePeriodSeconds: 135  # more than preStop and --drain-seconds together
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: service
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 9090}
          # Probes cannot use TLS, so health has its own port. It opens once the service has warmed up.
          startupProbe: {grpc: {port: 8081}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
          readinessProbe: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}
          livenessProbe: {grpc: {port: 8081}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6}
          lifecycle:
            preStop: {sleep: {seconds: 5}}  # for load balancers to drop the pod before it refuses calls
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 2Gi}
