apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  namespace: $Namespace
  name: $Name
spec:
  accessModes: [ReadWriteOnce]
  volumeMode: Filesystem
  # An empty class, unlike none, keeps a default class from provisioning a volume.
  storageClassName: $Class
  volumeName: $Volume
  resources:
    requests:
      storage: $Size
