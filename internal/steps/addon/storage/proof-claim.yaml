apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  namespace: $Namespace
  name: $Name
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: $Class
  resources:
    requests:
      storage: 1Gi
