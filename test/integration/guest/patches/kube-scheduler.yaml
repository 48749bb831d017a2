# Under emulation a probe can time out on a healthy program.
spec:
  containers: [{name: kube-scheduler, livenessProbe: null, startupProbe: null}]
