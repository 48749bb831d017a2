apiVersion: v1
kind: ConfigMap
metadata:
  namespace: openshift-config
  name: $Name
data:
  ca-bundle.crt: $Text
