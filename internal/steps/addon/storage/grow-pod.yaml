apiVersion: v1
kind: Pod
metadata:
  namespace: $Namespace
  name: $Name
spec:
  restartPolicy: Never
  nodeName: $Node
  serviceAccountName: vg-manager
  automountServiceAccountToken: false
  hostPID: true
  containers:
    - name: grow
      image: $Image
      # As the operator does, it runs the node's own LVM programs.
      command: [/usr/bin/nsenter, -m, -u, -i, -n, -p, -t, "1", /bin/sh, -c, $Script, grow, $Device, $Bytes]
      securityContext: {privileged: true, runAsUser: 0}
      terminationMessagePolicy: FallbackToLogsOnError
