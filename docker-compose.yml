# It needs Compose 2.26 or later. `npm start` reads this file too, and changes only hosts, ports and paths.
name: charge-once

x-app: &app
  build: .
  pull_policy: build
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck: &app-healthcheck
    test:
      - CMD
      - node
      - -e
      - "fetch('http://127.0.0.1:3000/health/ready').then((reply) => process.exit(reply.ok ? 0 : 1))"
    interval: 5s
    timeout: 5s
    start_period: 60s

x-app-environment: &app-environment
  HOST: 0.0.0.0
  PORT: 3000
  # Node and malloc size their pools by the machine, and on a large one hold on to far too much.
  NODE_OPTIONS: --max-semi-space-size=16
  MALLOC_ARENA_MAX: 1
  DEMO_MODE: ${DEMO_MODE:-true}
  LOG_LEVEL: ${LOG_LEVEL:-log}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
  OTEL_TRACES_SAMPLER_ARG: ${OTEL_TRACES_SAMPLER_ARG:-}

# A service with an outbox and an inbox. It migrates its database, then creates its topics and
# registers its connector, trying until Kafka and Connect answer.
x-event-app: &event-app
  <<: *app
  depends_on:
    databases: { condition: service_completed_successfully }
    kafka: { condition: service_healthy }

x-event-environment: &event-environment
  <<: *app-environment
  API_TOKEN: ${API_TOKEN:-demo-api-token}
  API_TOKEN_SECONDARY: ${API_TOKEN_SECONDARY:-}
  OPS_TOKEN: ${OPS_TOKEN:-demo-ops-token}
  OPS_TOKEN_SECONDARY: ${OPS_TOKEN_SECONDARY:-}
  KAFKA_BROKERS: kafka:19092
  CONNECT_URL: http://connect:8083
  CONNECTOR_FILE: /app/infra/connect/outbox-connector.json
  # Connect flushes every second here, so a slot that stands still for this long has stalled.
  CONNECTOR_STALL_MS: 15000

# By default, V8 lets the heap grow to four times what is in use. NODE_OPTIONS does not take the
# flag that limits this, so each command has it.
services:
  orders:
    <<: *event-app
    command: [node, --heap-growing-percent=60, dist/apps/orders/main.js]
    ports: ['127.0.0.1:${ORDERS_PORT:-3001}:3000']
    environment:
      <<: *event-environment
      DATABASE_URL: postgres://orders:demo-orders-password@postgres:5432/orders
      KAFKA_GROUP_ID: orders
      PAYMENT_ACTION_TIMEOUT_MS: ${PAYMENT_ACTION_TIMEOUT_MS:-}

  billing:
    <<: *event-app
    command: [node, --heap-growing-percent=60, dist/apps/billing/main.js]
    ports: ['127.0.0.1:${BILLING_PORT:-3002}:3000']
    environment:
      <<: *event-environment
      DATABASE_URL: postgres://billing:demo-billing-password@postgres:5432/billing
      KAFKA_GROUP_ID: billing
      PROVIDER: ${PROVIDER:-mock}
      PROVIDER_URL: http://provider:3000
      PROVIDER_TOKEN: ${PROVIDER_TOKEN:-demo-provider-token}
      STRIPE_SECRET_KEY: ${STRIPE_SECRET_KEY:-}
      STRIPE_URL: ${STRIPE_URL:-}
      STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:-}

  provider:
    <<: *app
    command: [node, --heap-growing-percent=60, dist/apps/provider/main.js]
    ports: ['127.0.0.1:${PROVIDER_PORT:-3003}:3000']
    environment:
      <<: *app-environment
      DATABASE_URL: postgres://provider:demo-provider-password@postgres:5432/provider
      PROVIDER_TOKEN: ${PROVIDER_TOKEN:-demo-provider-token}
      PROVIDER_TOKEN_SECONDARY: ${PROVIDER_TOKEN_SECONDARY:-}
      WEBHOOK_URL: http://billing:3000/provider-webhooks/mock
    depends_on:
      databases: { condition: service_completed_successfully }

  # strip:start
  demo:
    <<: *app
    command: [node, --heap-growing-percent=60, dist/apps/demo/main.js]
    ports: ['127.0.0.1:${DEMO_PORT:-3000}:3000']
    environment:
      <<: *app-environment
      DATABASE_URL: postgres://demo:demo-demo-password@postgres:5432/demo
      KAFKA_BROKERS: kafka:19092
      KAFKA_GROUP_ID: demo
      CONNECT_URL: http://connect:8083
      ORDERS_URL: http://orders:3000
      BILLING_URL: http://billing:3000
      PROVIDER_URL: http://provider:3000
      API_TOKEN: ${API_TOKEN:-demo-api-token}
      OPS_TOKEN: ${OPS_TOKEN:-demo-ops-token}
      PROVIDER_TOKEN: ${PROVIDER_TOKEN:-demo-provider-token}
      DEMO_HOSTS: ${DEMO_HOSTS:-}
    depends_on:
      databases: { condition: service_completed_successfully }
  # strip:end

  # Prints the welcome when an order can be paid. `up --detach --wait` returns at that point.
  welcome:
    <<: *app
    command: [node, dist/tools/welcome/main.js]
    environment:
      PORT: 3000
      API_TOKEN: ${API_TOKEN:-demo-api-token}
      PROVIDER: ${PROVIDER:-mock}
      APP_ORDERS: http://orders:3000 http://127.0.0.1:${ORDERS_PORT:-3001}
      APP_BILLING: http://billing:3000 http://127.0.0.1:${BILLING_PORT:-3002}
      APP_PROVIDER: http://provider:3000 http://127.0.0.1:${PROVIDER_PORT:-3003}
      # strip:start
      APP_DEMO: http://demo:3000 http://127.0.0.1:${DEMO_PORT:-3000}
      # strip:end
    depends_on:
      orders: { condition: service_started, restart: true }
      billing: { condition: service_started, restart: true }
    healthcheck:
      <<: *app-healthcheck
      start_period: 240s

  postgres:
    image: &postgres postgres:17.11
    restart: unless-stopped
    command:
      - postgres
      - --wal_level=logical
      - --max_wal_size=4GB
      - --shared_buffers=512MB
      - --random_page_cost=1.1
      - --jit=off
      - --log_checkpoints=off
    shm_size: 256mb
    ports: ['127.0.0.1:${POSTGRES_PORT:-54320}:5432']
    environment:
      POSTGRES_PASSWORD: &postgres-password demo-postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image initialises a volume, it runs a server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      start_period: 60s

  databases:
    image: *postgres
    restart: on-failure:3
    command: [psql, --quiet, --no-psqlrc, --set=ON_ERROR_STOP=1, --file=/etc/postgres/databases.sql]
    environment:
      SERVICES: orders billing provider demo
      CDC_PASSWORD: &cdc-password demo-cdc-password
      PGHOST: postgres
      PGPORT: 5432
      PGUSER: postgres
      PGPASSWORD: *postgres-password
      PGCONNECT_TIMEOUT: 10
      PGOPTIONS: --statement_timeout=60s
    volumes:
      # It runs as root, so any umask will do. `z` labels the folder for SELinux.
      - ./infra/postgres:/etc/postgres:ro,z
    depends_on:
      postgres: { condition: service_healthy }

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ['127.0.0.1:${KAFKA_PORT:-9092}:9092']
    environment:
      CLUSTER_ID: Y2hhcmdlLW9uY2UtZGVtbw
      KAFKA_HEAP_OPTS: -Xms256m -Xmx512m
      # On a few cores, the JVM's optimising compiler costs the broker more than it gains.
      KAFKA_JVM_PERFORMANCE_OPTS: -XX:TieredStopAtLevel=1
      # KAFKA_LOG4J_ROOT_LOGLEVEL would drop the appenders, and hide errors too.
      KAFKA_LOG4J_LOGGERS: kafka=WARN,org.apache.kafka=WARN
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CONTROLLER://kafka:29093,INTERNAL://kafka:19092,HOST://kafka:9092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: 'false'
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # A killed broker's registration must run out before it can start again.
      KAFKA_BROKER_SESSION_TIMEOUT_MS: 6000
      KAFKA_OFFSETS_RETENTION_MINUTES: 20160
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 3
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # By default, a transaction that has timed out holds up its readers for up to 10 s more.
      KAFKA_TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS: 1000
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      # The port opens once the broker can serve. Kafka's own tools would start a JVM each time.
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/kafka/19092']
      interval: 2s
      start_period: 120s

  connect:
    image: quay.io/debezium/connect:3.7.1.Final
    restart: unless-stopped
    ports: ['127.0.0.1:${CONNECT_PORT:-8083}:8083']
    environment:
      KAFKA_HEAP_OPTS: -Xms256m -Xmx768m
      # On a small heap and a few cores, the simplest collector is the cheapest.
      KAFKA_JVM_PERFORMANCE_OPTS: -XX:+UseSerialGC
      LOG_LEVEL: WARN
      # It would print a stack trace for each call that meets a rebalance. Callers get the error.
      CONNECT_LOG4J_LOGGER_ORG_APACHE_KAFKA_CONNECT_RUNTIME_REST_ERRORS: 'OFF'
      # The image's script overwrites the CONNECT_ form of these.
      BOOTSTRAP_SERVERS: kafka:19092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect.configs
      OFFSET_STORAGE_TOPIC: connect.offsets
      STATUS_STORAGE_TOPIC: connect.statuses
      KEY_CONVERTER: org.apache.kafka.connect.json.JsonConverter
      VALUE_CONVERTER: org.apache.kafka.connect.json.JsonConverter
      # Bounds what a crash publishes twice, and how far the slot trails.
      OFFSET_FLUSH_INTERVAL_MS: 1000
      CONNECT_CONFIG_STORAGE_REPLICATION_FACTOR: 1
      CONNECT_OFFSET_STORAGE_REPLICATION_FACTOR: 1
      CONNECT_STATUS_STORAGE_REPLICATION_FACTOR: 1
      CONNECT_OFFSET_STORAGE_PARTITIONS: 1
      CONNECT_STATUS_STORAGE_PARTITIONS: 1
      # By default, a killed worker's tasks would wait five minutes for it.
      CONNECT_SCHEDULED_REBALANCE_MAX_DELAY_MS: 0
      CONNECT_SESSION_TIMEOUT_MS: 6000
      CONNECT_HEARTBEAT_INTERVAL_MS: 1500
      CONNECT_PLUGIN_DISCOVERY: service_load
      # The connectors read these three, so that no password is stored in Kafka.
      CONNECT_CONFIG_PROVIDERS: env
      CONNECT_CONFIG_PROVIDERS_ENV_CLASS: org.apache.kafka.common.config.provider.EnvVarConfigProvider
      OUTBOX_DB_HOST: postgres
      OUTBOX_DB_PORT: 5432
      OUTBOX_DB_PASSWORD: *cdc-password
    depends_on:
      kafka: { condition: service_healthy }
    healthcheck:
      test: [CMD, curl, --fail, --silent, 'http://localhost:8083/connectors']
      interval: 3s
      start_period: 180s

  # OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4318 docker compose --profile observability up
  jaeger:
    image: jaegertracing/jaeger:2.19.0
    profiles: [observability]
    restart: unless-stopped
    ports: ['127.0.0.1:${JAEGER_PORT:-16686}:16686']
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0

  prometheus:
    build: infra/prometheus
    pull_policy: build
    profiles: [observability]
    restart: unless-stopped
    ports: ['127.0.0.1:${PROMETHEUS_PORT:-9090}:9090']

volumes:
  postgres:
  kafka:
