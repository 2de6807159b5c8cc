apiVersion: 1
providers:
  - name: skipstream
    type: file
    options:
      path: /etc/grafana/dashboards
