# A pod on each node, which answers with its node's name and the address that the caller came from.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: peer, namespace: default}
spec:
  selector: {matchLabels: {app: peer}}
  template:
    metadata: {labels: {app: peer}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: peer
          image: test.invalid/busybox:1
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}
          args:
            - sh
            - -ec
            - |
              busybox mkdir /tmp/cgi-bin
              printf '#!/bin/busybox sh\necho; echo %s $REMOTE_ADDR\n' "$NODE" >/tmp/cgi-bin/who
              busybox chmod +x /tmp/cgi-bin/who
              exec busybox httpd -f -p 0.0.0.0:80 -h /tmp
---
apiVersion: v1
kind: Service
metadata: {name: peer, namespace: default}
spec: {selector: {app: peer}, ports: [{port: 80}]}
