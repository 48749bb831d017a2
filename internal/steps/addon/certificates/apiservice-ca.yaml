# Of an APIService that the user made, snowiz sets only how its certificate is verified.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: $Name
spec:
  caBundle: $CA
  insecureSkipTLSVerify: false
