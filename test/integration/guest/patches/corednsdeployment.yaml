# Under emulation a probe can time out on a healthy program, and one CoreDNS is work enough.
spec:
  replicas: 1
  template:
    spec:
      containers: [{name: coredns, livenessProbe: null, readinessProbe: {timeoutSeconds: 15}}]
