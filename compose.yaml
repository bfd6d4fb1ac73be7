# Tenantgate on a laptop, with a demo identity provider that lets anyone be anyone. Not for production.
#
#   docker compose up          then add http://localhost:8080/mcp to an MCP client
#
#   STACK_PORT        8080     the front door, on loopback
#   PROMETHEUS_PORT   9090     likewise
#   STACK_PUBLIC_URL           an HTTPS tunnel to the front door; logins then need a password:
#                              docker compose exec idp cat /secrets/DEMO_LOGIN_PASSWORD
name: tenantgate

x-locked-down: &locked-down
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: .
  dockerfile: docker/Dockerfile

x-service: &service
  <<: *locked-down
  restart: unless-stopped
  stop_grace_period: 50s
  depends_on:
    migrate: {condition: service_completed_successfully}

x-demo: &demo
  <<: *locked-down
  image: ${REGISTRY:-localhost}/tenantgate-demo:${TAG:-dev}
  tmpfs: [/tmp]

x-demo-server: &demo-server
  <<: *demo
  restart: unless-stopped
  depends_on:
    keys: {condition: service_completed_successfully}

x-health: &health
  interval: 2s
  start_period: 60s

x-config: &config ./deploy/helm/tenantgate/files/demo:/etc/tenantgate/config:ro

x-config-variables: &config-variables
  TENANTGATE_PUBLIC_URL: &public-url ${STACK_PUBLIC_URL:-http://localhost:${STACK_PORT:-8080}}
  DEMO_ISSUER: &issuer ${STACK_PUBLIC_URL:-http://localhost:${STACK_PORT:-8080}}/idp
  DEMO_ISSUER_INTERNAL_URL: &issuer-internal-url http://idp:8080/idp
  TENANTGATE_REPORT_API_URL: http://report-api:8080
  TENANTGATE_GATEWAY_URL: http://gateway:8081
  TENANTGATE_BROKER_URL: http://token-broker:8081

services:
  gateway:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-gateway:${TAG:-dev}
    build: {<<: *build, target: gateway}
    volumes: [gateway-keys:/secrets:ro, *config]
    environment:
      <<: *config-variables
      TENANTGATE_GATEWAY_DATABASE_URL_FILE: /secrets/TENANTGATE_GATEWAY_DATABASE_URL
      TENANTGATE_GATEWAY_KEYS_FILE: /secrets/TENANTGATE_GATEWAY_KEYS
      TENANTGATE_GATEWAY_TO_BROKER_KEY_FILE: /secrets/TENANTGATE_GATEWAY_TO_BROKER_KEY
      TENANTGATE_VERIFIER_TO_GATEWAY_KEY_FILE: /secrets/TENANTGATE_VERIFIER_TO_GATEWAY_KEY
      TENANTGATE_ADMIN_KEY_FILE: /secrets/TENANTGATE_ADMIN_KEY
      REDIS_URL_FILE: /secrets/REDIS_URL

  token-broker:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-token-broker:${TAG:-dev}
    build: {<<: *build, target: token-broker}
    volumes: [token-broker-keys:/secrets:ro, *config]
    environment:
      <<: *config-variables
      TENANTGATE_BROKER_DATABASE_URL_FILE: /secrets/TENANTGATE_BROKER_DATABASE_URL
      TENANTGATE_VAULT_KEYS_FILE: /secrets/TENANTGATE_VAULT_KEYS
      TENANTGATE_GATEWAY_TO_BROKER_KEY_FILE: /secrets/TENANTGATE_GATEWAY_TO_BROKER_KEY
      TENANTGATE_VERIFIER_TO_BROKER_KEY_FILE: /secrets/TENANTGATE_VERIFIER_TO_BROKER_KEY
      REPORTS_OAUTH_SECRET_FILE: /secrets/REPORTS_OAUTH_SECRET

  user-verifier:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-user-verifier:${TAG:-dev}
    build: {<<: *build, target: user-verifier}
    volumes: [user-verifier-keys:/secrets:ro, *config]
    environment:
      <<: *config-variables
      TENANTGATE_COOKIE_KEYS_FILE: /secrets/TENANTGATE_COOKIE_KEYS
      TENANTGATE_VERIFIER_TO_BROKER_KEY_FILE: /secrets/TENANTGATE_VERIFIER_TO_BROKER_KEY
      TENANTGATE_VERIFIER_TO_GATEWAY_KEY_FILE: /secrets/TENANTGATE_VERIFIER_TO_GATEWAY_KEY
      SIGN_IN_SECRET_FILE: /secrets/SIGN_IN_SECRET

  report-api:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-report-api:${TAG:-dev}
    build: {<<: *build, target: report-api}
    volumes: [report-api-keys:/secrets:ro]
    environment:
      REPORT_API_ISSUER: *issuer
      REPORT_API_ISSUER_INTERNAL_URL: *issuer-internal-url
      REPORT_API_CLIENT_ID: report-api
      REPORT_API_DATABASE_URL_FILE: /secrets/REPORT_API_DATABASE_URL
      REPORT_API_ADMIN_KEY_FILE: /secrets/REPORT_API_ADMIN_KEY
      REDIS_URL_FILE: /secrets/REDIS_URL

  job-worker:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-job-worker:${TAG:-dev}
    build: {<<: *build, target: job-worker}
    volumes: [job-worker-keys:/secrets:ro]
    environment:
      JOB_WORKER_DATABASE_URL_FILE: /secrets/JOB_WORKER_DATABASE_URL
      REDIS_URL_FILE: /secrets/REDIS_URL

  # docker compose run --rm tenantgate workspaces list
  tenantgate:
    <<: *locked-down
    image: ${REGISTRY:-localhost}/tenantgate-cli:${TAG:-dev}
    build: {<<: *build, target: cli}
    profiles: [tools]
    volumes: [admin-keys:/secrets:ro]
    environment:
      TENANTGATE_GATEWAY_URL: http://gateway:8081
      TENANTGATE_ADMIN_KEY_FILE: /secrets/TENANTGATE_ADMIN_KEY
      REPORT_API_ADMIN_URL: http://report-api:8081
      REPORT_API_ADMIN_KEY_FILE: /secrets/REPORT_API_ADMIN_KEY

  # These three run at each start, and change nothing after the first.
  keys:
    <<: *demo
    build: {<<: *build, target: demo}
    command: [keys, folders]
    network_mode: none
    volumes:
      - keys:/data
      - admin-keys:/secrets/admin
      - gateway-keys:/secrets/gateway
      - token-broker-keys:/secrets/token-broker
      - user-verifier-keys:/secrets/user-verifier
      - report-api-keys:/secrets/report-api
      - job-worker-keys:/secrets/job-worker
      - migrate-keys:/secrets/migrate
      - postgres-keys:/secrets/postgres
      - redis-keys:/secrets/redis
      - idp-keys:/secrets/idp

  migrate:
    <<: *demo
    entrypoint: [tenantgate, migrate]
    volumes: [migrate-keys:/secrets:ro]
    environment:
      TENANTGATE_DATABASE_URL_FILE: /secrets/TENANTGATE_DATABASE_URL
      TENANTGATE_GATEWAY_DATABASE_URL_FILE: /secrets/TENANTGATE_GATEWAY_DATABASE_URL
      TENANTGATE_BROKER_DATABASE_URL_FILE: /secrets/TENANTGATE_BROKER_DATABASE_URL
      REPORT_API_DATABASE_URL_FILE: /secrets/REPORT_API_DATABASE_URL
      JOB_WORKER_DATABASE_URL_FILE: /secrets/JOB_WORKER_DATABASE_URL
    depends_on:
      postgres: {condition: service_healthy}

  seed:
    <<: *demo
    command: [seed]
    volumes: [migrate-keys:/secrets:ro]
    depends_on:
      migrate: {condition: service_completed_successfully}

  postgres:
    <<: *demo-server
    command: [postgres]
    volumes: [postgres-keys:/secrets:ro, postgres:/data]
    healthcheck: {<<: *health, test: [CMD, pg_isready, -h, /tmp, -U, postgres]}

  redis:
    <<: *demo-server
    command: [redis]
    volumes: [redis-keys:/secrets:ro]
    healthcheck: {<<: *health, test: [CMD, demo, listens, "6379"]}

  idp:
    <<: *demo-server
    command: [idp]
    volumes: [idp-keys:/secrets:ro, idp:/data]
    environment:
      TENANTGATE_PUBLIC_URL: *public-url
    healthcheck: {<<: *health, test: [CMD, demo, listens, "8080"]}

  front:
    <<: *demo-server
    command: [front]
    ports: ["127.0.0.1:${STACK_PORT:-8080}:8080"]
    environment:
      TENANTGATE_PUBLIC_URL: *public-url
    healthcheck: {<<: *health, test: [CMD, demo, listens, "8080"]}
    # nginx looks its upstreams up once, so it restarts when one of them is replaced.
    depends_on:
      seed: {condition: service_completed_successfully}
      gateway: &upstream {condition: service_healthy, restart: true}
      user-verifier: *upstream
      report-api: *upstream
      idp: *upstream
      token-broker: {condition: service_healthy}

  prometheus:
    <<: *demo-server
    command: [prometheus, --config.file=/etc/tenantgate/prometheus.yml]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - prometheus:/data
      - ./docker/prometheus.yml:/etc/tenantgate/prometheus.yml:ro
      - ./deploy/helm/tenantgate/files/alerts.yaml:/etc/tenantgate/alerts.yaml:ro
    healthcheck: {<<: *health, test: [CMD, demo, listens, "9090"]}

volumes:
  postgres:
  idp:
  prometheus:
  keys:
  admin-keys:
  gateway-keys:
  token-broker-keys:
  user-verifier-keys:
  report-api-keys:
  job-worker-keys:
  migrate-keys:
  postgres-keys:
  redis-keys:
  idp-keys:
