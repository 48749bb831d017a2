apiVersion: v1
kind: Secret
metadata:
  namespace: openshift-config
  name: $Name
data:
  htpasswd: $File
