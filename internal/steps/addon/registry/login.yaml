apiVersion: v1
kind: Secret
metadata:
  namespace: registry
  name: $Name
data:
  htpasswd: $Htpasswd
