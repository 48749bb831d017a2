apiVersion: hco.kubevirt.io/v1beta1
kind: HyperConverged
metadata:
  namespace: $Namespace
  name: kubevirt-hyperconverged
  labels: {app.kubernetes.io/managed-by: snowiz}
spec: {}
