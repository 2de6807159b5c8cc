# One replica, which keeps its place in Kafka. It waits for the Secret that holds its URLs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skipstream-notify
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: skipstream-notify }
  template:
    metadata:
      labels: { app.kubernetes.io/name: skipstream-notify }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: notify
          image: skipstream
          envFrom:
            - configMapRef: { name: skipstream }
            - secretRef: { name: skipstream, optional: true }
          args: [notify]
          env:
            - name: SKIPSTREAM_NOTIFY_URLS
              valueFrom:
                secretKeyRef: { name: skipstream-notify, key: urls }
          resources:
            requests: { cpu: 50m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - { name: data, emptyDir: {} }
