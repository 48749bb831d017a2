apiVersion: v1
kind: Namespace
metadata:
  name: $Name
  labels: $Labels
