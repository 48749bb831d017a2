apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  namespace: $Namespace
  name: $Name
  labels: {app.kubernetes.io/managed-by: snowiz}
spec:
  # Without targets, its operators watch all namespaces.
  targetNamespaces: $Targets
