apiVersion: v1
kind: Secret
metadata:
  namespace: $Namespace
  name: $Name
type: kubernetes.io/tls
data:
  tls.crt: $Chain
  tls.key: $Key
