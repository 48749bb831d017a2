apiVersion: v1
kind: PersistentVolume
metadata:
  name: $Name
spec:
  # The kubelet formats the disk if it is blank, and labels it for the unprivileged pod.
  local:
    path: $Path
    fsType: xfs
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
