# One replica, as its store is one file. It waits for the Secret that holds its token.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skipstream-dashboard
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: skipstream-dashboard }
  template:
    metadata:
      labels: { app.kubernetes.io/name: skipstream-dashboard }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: dashboard
          image: skipstream
          envFrom:
            - configMapRef: { name: skipstream }
            - secretRef: { name: skipstream, optional: true }
          args: [dashboard, --host, 0.0.0.0]
          env:
            - name: SKIPSTREAM_TOKEN
              valueFrom:
                secretKeyRef: { name: skipstream-dashboard, key: token }
          ports:
            - { name: http, containerPort: 8050 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi } # it can retrain
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: skipstream-dashboard } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: skipstream-dashboard
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 20Gi } # twice --max-gigabytes
---
apiVersion: v1
kind: Service
metadata:
  name: skipstream-dashboard
spec:
  selector: { app.kubernetes.io/name: skipstream-dashboard }
  ports:
    - { name: http, port: 8050, targetPort: http }
