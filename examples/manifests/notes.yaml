# A web server that shows a file on a volume. Each start of its pod adds a line.
apiVersion: v1
kind: Namespace
metadata: {name: notes}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: notes, name: notes}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: notes, name: notes}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: notes}}
  template:
    metadata: {labels: {app: notes}}
    spec:
      containers:
        - name: web
          image: docker.io/library/busybox:1.37
          command: [sh, -c, "date >>/data/index.html && exec httpd -f -p 8080 -h /data"]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: notes}}
---
apiVersion: v1
kind: Service
metadata: {namespace: notes, name: notes}
spec:
  selector: {app: notes}
  ports: [{port: 8080}]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {namespace: notes, name: notes}
spec:
  to: {kind: Service, name: notes}
  tls: {termination: edge}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: notes, name: developer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: developer}]
