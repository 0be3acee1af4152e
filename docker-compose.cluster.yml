# Three brokers, and two replicas of each service. Any one of them can be lost.
#
#   COMPOSE_FILE=docker-compose.yml:docker-compose.cluster.yml docker compose up    (or npm start)

# Its own name gives it its own volumes: one broker's data cannot join three.
name: charge-once-cluster

x-broker: &broker
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093,2@kafka-2:29093,3@kafka-3:29093
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 3
  KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 3
  KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 2

x-client: &client
  environment:
    KAFKA_BROKERS: &brokers kafka:19092,kafka-2:19092,kafka-3:19092
  # A topic with three copies cannot be created until all three brokers are up.
  depends_on: &all-brokers
    kafka-2: { condition: service_healthy }
    kafka-3: { condition: service_healthy }

services:
  orders: *client
  billing: *client

  # A replica needs no settings of its own: the consumer group and the leases share the work out.
  orders-2:
    <<: *client
    extends: { file: docker-compose.yml, service: orders }
    ports: !override ['127.0.0.1:${ORDERS_2_PORT:-3011}:3000']

  billing-2:
    <<: *client
    extends: { file: docker-compose.yml, service: billing }
    ports: !override ['127.0.0.1:${BILLING_2_PORT:-3012}:3000']

  welcome:
    environment:
      APP_ORDERS_2: http://orders-2:3000 http://127.0.0.1:${ORDERS_2_PORT:-3011}
      APP_BILLING_2: http://billing-2:3000 http://127.0.0.1:${BILLING_2_PORT:-3012}

  kafka:
    environment: *broker

  kafka-2:
    extends: { file: docker-compose.yml, service: kafka }
    ports: !override ['127.0.0.1:${KAFKA_2_PORT:-9093}:9092']
    environment:
      <<: *broker
      KAFKA_NODE_ID: 2
      KAFKA_LISTENERS: CONTROLLER://kafka-2:29093,INTERNAL://kafka-2:19092,HOST://kafka-2:9092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-2:19092,HOST://127.0.0.1:${KAFKA_2_PORT:-9093}
    volumes:
      - kafka-2:/var/lib/kafka/data
    healthcheck:
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/kafka-2/19092']

  kafka-3:
    extends: { file: docker-compose.yml, service: kafka }
    ports: !override ['127.0.0.1:${KAFKA_3_PORT:-9094}:9092']
    environment:
      <<: *broker
      KAFKA_NODE_ID: 3
      KAFKA_LISTENERS: CONTROLLER://kafka-3:29093,INTERNAL://kafka-3:19092,HOST://kafka-3:9092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-3:19092,HOST://127.0.0.1:${KAFKA_3_PORT:-9094}
    volumes:
      - kafka-3:/var/lib/kafka/data
    healthcheck:
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/kafka-3/19092']

  connect:
    environment:
      BOOTSTRAP_SERVERS: *brokers
      CONNECT_CONFIG_STORAGE_REPLICATION_FACTOR: 3
      CONNECT_OFFSET_STORAGE_REPLICATION_FACTOR: 3
      CONNECT_STATUS_STORAGE_REPLICATION_FACTOR: 3
    depends_on: *all-brokers

volumes:
  kafka-2:
  kafka-3:
