apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  namespace: $Namespace
  name: $Name
  labels: {app.kubernetes.io/managed-by: snowiz}
spec:
  name: $Name
  channel: $Channel
  source: $Catalog
  sourceNamespace: openshift-marketplace
  installPlanApproval: Automatic
