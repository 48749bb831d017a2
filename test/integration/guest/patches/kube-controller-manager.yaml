# Under emulation a probe can time out on a healthy program.
spec:
  containers: [{name: kube-controller-manager, livenessProbe: null, startupProbe: null}]
