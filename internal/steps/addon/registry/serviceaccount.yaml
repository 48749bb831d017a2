apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: registry
  name: $Name
secrets:
  - name: $Secret
