apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  namespace: openshift-marketplace
  name: $Name
  labels: {app.kubernetes.io/managed-by: snowiz}
spec:
  sourceType: grpc
  displayName: OKDerators
  image: $Image
