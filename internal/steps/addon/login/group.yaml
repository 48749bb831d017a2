apiVersion: user.openshift.io/v1
kind: Group
metadata:
  name: $Name
users: $Members
