apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: registry
  name: registry
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: registry
  template:
    metadata:
      labels:
        app.kubernetes.io/name: registry
      # These restart the pod when its certificate or its password changes.
      annotations:
        ca_hash: $CertificateHash
        snowiz/login: $LoginHash
    spec:
      serviceAccountName: registry
      automountServiceAccountToken: false
      # A Service called "registry" would set REGISTRY_* variables, which the registry reads as its settings.
      enableServiceLinks: false
      containers:
        - name: registry
          image: $Image
          env:
            - {name: REGISTRY_HTTP_ADDR, value: $ListenAddress}
            - {name: REGISTRY_HTTP_TLS_CERTIFICATE, value: /certificates/tls.crt}
            - {name: REGISTRY_HTTP_TLS_KEY, value: /certificates/tls.key}
            - {name: REGISTRY_AUTH, value: htpasswd}
            - {name: REGISTRY_AUTH_HTPASSWD_REALM, value: registry}
            - {name: REGISTRY_AUTH_HTPASSWD_PATH, value: /login/htpasswd}
            - {name: REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY, value: /var/lib/registry}
            # Version 3's image logs at debug level, and sends traces to a collector that is not there.
            - {name: REGISTRY_LOG_LEVEL, value: info}
            - {name: OTEL_TRACES_EXPORTER, value: none}
          ports:
            - {name: https, containerPort: $Port}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: $Port, path: /}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          livenessProbe:
            httpGet: {scheme: HTTPS, port: $Port, path: /}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - {name: images, mountPath: /var/lib/registry}
            - {name: certificates, mountPath: /certificates, readOnly: true}
            - {name: login, mountPath: /login, readOnly: true}
      volumes:
        - name: images
          persistentVolumeClaim: {claimName: $Claim}
        - name: certificates
          secret: {secretName: $CertificateSecret}
        - name: login
          secret: {secretName: $LoginSecret}
