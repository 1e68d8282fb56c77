# A demonstration, on loopback only: CURVSTREAM_TOKEN=choose-one docker compose -f deploy/compose.yml up --build
# Grafana is on port 3000, the report on 10915 (any user, the token as password), Prometheus on 9090, Alertmanager on 9093.
services:
  curvstream:
    build: &build {context: .., dockerfile: deploy/Dockerfile}
    command: [run, --source, "kafka://kafka:9092/flows", --alertmanager, "http://alertmanager:9093"]
    environment:
      CURVSTREAM_TOKEN: ${CURVSTREAM_TOKEN:?set it to any secret, which then opens the report}
    ports: ["127.0.0.1:10915:10915"]
    volumes: ["state:/var/lib/curvstream"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  simulate:
    build: *build
    command: [simulate, enterprise, --out, /var/lib/curvstream/demo]
    volumes: ["feed:/var/lib/curvstream"]

  feed:
    image: &kafka apache/kafka:4.1.0
    depends_on:
      kafka: {condition: service_healthy}
      simulate: {condition: service_completed_successfully}
    volumes: ["feed:/feed:ro"]
    # Plays the log in about ten minutes.
    command:
      - sh
      - -c
      - >-
        awk -v n=$$(($$(wc -l </feed/demo/flows.csv) / 600 + 1)) '{print} NR % n == 0 {fflush(); system("sleep 1")}'
        /feed/demo/flows.csv | /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:9092 --topic flows

  kafka:
    image: *kafka
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      retries: 12

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_ADMIN_PASSWORD: ${CURVSTREAM_TOKEN}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/curvstream.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  state:
  feed:
