global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

# Compose's DNS gives one address for each replica.
scrape_configs:
  - job_name: skipstream-worker
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464, refresh_interval: 10s }
  - job_name: skipstream-feed
    dns_sd_configs:
      - { names: [feed], type: A, port: 9470 }
