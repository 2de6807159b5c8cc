# Kafka holds all the state. A new pod rebuilds its RocksDB tables from there, so it needs no volume claim.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skipstream-worker
spec:
  replicas: 2
  strategy: # a surge would look to SkipstreamWorkerDown like a worker that has since gone
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: skipstream-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: skipstream-worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service called skipstream-metrics would set SKIPSTREAM_METRICS_PORT
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: skipstream
          args: [worker, --watch, /etc/skipstream/watch.toml]
          envFrom:
            - configMapRef: { name: skipstream }
            - secretRef: { name: skipstream, optional: true }
          ports:
            - { name: metrics, containerPort: 9464 }
          startupProbe: # the first start compiles the scanner
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 640Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: watch, mountPath: /etc/skipstream, readOnly: true }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: watch, configMap: { name: skipstream-watch } }
