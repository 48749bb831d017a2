apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: $Name
  labels:
    app.kubernetes.io/managed-by: snowiz
spec:
  group: $Group
  version: $Version
  groupPriorityMinimum: $GroupPriorityMinimum
  versionPriority: $VersionPriority
  service:
    namespace: $Namespace
    name: $Service
    port: $Port
  caBundle: $CA
  insecureSkipTLSVerify: false
