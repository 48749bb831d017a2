apiVersion: v1
kind: Service
metadata:
  namespace: registry
  name: registry
spec:
  # A node port passes TLS through under any pod network, and needs no ingress.
  type: NodePort
  selector:
    app.kubernetes.io/name: registry
  ports:
    - name: https
      port: $Port
      nodePort: $NodePort
