apiVersion: v1
kind: Secret
metadata:
  namespace: $Namespace
  name: $Name
type: $Type
data:
  tls.crt: $Chain
  tls.key: $Key
  ca.crt: $CA
