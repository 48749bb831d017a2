apiVersion: v1
kind: Pod
metadata:
  namespace: $Namespace
  name: $Name
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
  containers:
    - name: write
      image: $Image
      command: [/bin/sh, -c, "echo written >/volume/proof && sync /volume/proof"]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: [{name: volume, mountPath: /volume}]
  volumes:
    - name: volume
      persistentVolumeClaim: {claimName: $Name}
