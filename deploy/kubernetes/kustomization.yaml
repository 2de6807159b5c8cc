# Set the image and the broker, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, retrain.yaml, dashboard.yaml, notify.yaml]
images:
  - { name: skipstream, newName: registry.example.com/skipstream, newTag: 0.3.0 }
configMapGenerator:
  - name: skipstream
    literals: ["SKIPSTREAM_BROKER=kafka:9092"]
  - name: skipstream-watch
    files: [watch.toml]
