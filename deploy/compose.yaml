# docker compose -f deploy/compose.yaml up --build, then open the link that the dashboard prints
name: skipstream

x-skipstream: &skipstream
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: &environment
    SKIPSTREAM_BROKER: kafka:19092
  depends_on:
    kafka:
      condition: service_healthy
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 30s
      retries: 10

  worker:
    <<: *skipstream
    command: [worker, --watch, /etc/skipstream/watch.toml]
    stop_grace_period: 30s
    deploy:
      replicas: 2
    volumes:
      - workers:/data
      - ${WATCH:-../streams/demo/story.toml}:/etc/skipstream/watch.toml:ro

  replay:
    <<: *skipstream
    command: [replay, /etc/skipstream/tweets, --loop, --rate, "${RATE:-400}"]
    volumes:
      - ${TWEETS:-../streams/demo/model-written-posts.tsv}:/etc/skipstream/tweets:ro

  feed:
    <<: *skipstream
    profiles: [live]
    command: [ingest, bluesky]

  dashboard:
    <<: *skipstream
    command: [dashboard, --host, 0.0.0.0]
    ports: ["127.0.0.1:8050:8050"]
    volumes: ["dashboard:/data"]
    environment:
      <<: *environment
      SKIPSTREAM_TOKEN: ${SKIPSTREAM_TOKEN:-} # without one, it makes its own and prints a link

  notify:
    <<: *skipstream
    profiles: [notify]
    command: [notify]
    environment:
      <<: *environment
      SKIPSTREAM_NOTIFY_URLS: ${SKIPSTREAM_NOTIFY_URLS:-}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    # Anyone on this machine may look. Signing in is off, so the default password opens nothing.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/health.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/skipstream.yaml:ro
      - ./grafana:/etc/grafana/dashboards:ro

volumes:
  dashboard:
  kafka:
  prometheus:
  workers:
