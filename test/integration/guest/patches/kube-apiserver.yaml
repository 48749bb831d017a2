# Under emulation a probe can time out on a healthy program, and each restart makes the others slower still.
# Each readiness probe is a TLS handshake, which is costly there too.
spec:
  containers: [{name: kube-apiserver, livenessProbe: null, startupProbe: null, readinessProbe: {periodSeconds: 10}}]
