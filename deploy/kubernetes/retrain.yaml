apiVersion: batch/v1
kind: CronJob
metadata:
  name: skipstream-retrain
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # a model that was refused would be refused again
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: retrain
              image: skipstream
              args: [retrain]
              envFrom:
                - configMapRef: { name: skipstream }
                - secretRef: { name: skipstream, optional: true }
              resources:
                requests: { cpu: "1", memory: 1Gi }
                limits: { memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: data, mountPath: /data }
          volumes:
            - { name: data, emptyDir: {} }
