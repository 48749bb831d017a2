# Tests need not sit through a slow shutdown.
spec: {terminationGracePeriodSeconds: 2}
