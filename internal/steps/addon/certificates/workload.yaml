# Changing this annotation restarts the pods, which then read their new certificate.
apiVersion: apps/v1
kind: $Kind
metadata:
  namespace: $Namespace
  name: $Name
spec:
  template:
    metadata:
      annotations:
        ca_hash: $Hash
