apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: models
  namespace: physdiff
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
