apiVersion: v1
kind: PersistentVolume
metadata:
  name: $Name
spec:
  hostPath:
    path: $Path
    type: DirectoryOrCreate
  capacity:
    storage: $Size
  accessModes: [ReadWriteOnce]
  volumeMode: Filesystem
  storageClassName: ""
  persistentVolumeReclaimPolicy: Retain
  claimRef:
    namespace: $Namespace
    name: $Name
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: kubernetes.io/hostname, operator: In, values: [$Node]}
