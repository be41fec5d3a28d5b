# The whole stack, on simulated payments. See docs/compose.md.
name: oddwire

x-oddwire: &oddwire
  build: .
  init: true
  cap_drop: [ALL]
  volumes: ["data:/data"]

x-probe: &probe
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 90s

x-after-training: &after-training
  kafka: { condition: service_healthy }
  train: { condition: service_completed_successfully }

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:9092,CONTROLLER://:9093,HOST://:19092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:9092,HOST://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:19092:19092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *probe
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]

  history:
    <<: *oddwire
    command: [simulate, --out, /data/history.parquet]

  train:
    <<: *oddwire
    command: [train, /data/history.parquet, --out, /data/model.oddwire, --label-delay, 1d]
    depends_on:
      history: { condition: service_completed_successfully }

  detector:
    <<: *oddwire
    command: [run, /data/model.oddwire, --brokers, "kafka:9092", --metrics-host, 0.0.0.0]
    restart: unless-stopped
    stop_grace_period: 45s
    depends_on: *after-training
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]

  traffic:
    <<: *oddwire
    command: [simulate, --brokers, "kafka:9092", --rate, "200"]
    depends_on: *after-training

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    environment:
      # Grafana ignores empty variables, so without a password grafana.ini creates no admin.
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:-}
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: ${GRAFANA_ADMIN_PASSWORD:+false}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  data:
  kafka:
  prometheus:
  grafana:
