# Runs this folder on a laptop: `docker compose up --wait`. For production, see values.yaml.
# It needs the images that `make images` builds in Tenantgate's repository, or REGISTRY and TAG.
# Variables come from .env, and each container gets only those that are listed for it.

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *locked-down
  restart: unless-stopped
  stop_grace_period: 50s
  healthcheck: {interval: 2s}
  extra_hosts: ["host.docker.internal:host-gateway"]
  volumes:
    - ./tenantgate.yaml:/etc/tenantgate/config/tenantgate.yaml:ro
    - ./tenantgate.lock:/etc/tenantgate/config/tenantgate.lock:ro
  depends_on:
    migrate: {condition: service_completed_successfully}

x-helper: &helper
  <<: *locked-down
  image: ${REGISTRY:-localhost}/tenantgate-demo:${TAG:-dev}
  restart: unless-stopped
  tmpfs: [/tmp]

# What tenantgate.yaml refers to, other than secrets.
x-settings: &settings
  TENANTGATE_PUBLIC_URL: ${TENANTGATE_PUBLIC_URL:?set it in .env}
  OIDC_CLIENT_ID: ${OIDC_CLIENT_ID:?set it in .env}
{{if docker_issuer}}
  OIDC_INTERNAL_URL: {{docker_issuer}}
{{end}}
{{if docker_api_url}}
  TENANTGATE_API_URL: {{docker_api_url}}
{{end}}
  TENANTGATE_GATEWAY_URL: http://gateway:8081
  TENANTGATE_BROKER_URL: http://token-broker:8081

services:
  gateway:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-gateway:${TAG:-dev}
    environment: &gateway
      <<: *settings
      TENANTGATE_GATEWAY_DATABASE_URL: &gateway-database postgres://tenantgate_gateway:${TENANTGATE_GATEWAY_DATABASE_PASSWORD}@postgres/tenantgate
      TENANTGATE_GATEWAY_KEYS: ${TENANTGATE_GATEWAY_KEYS}
      TENANTGATE_GATEWAY_TO_BROKER_KEY: ${TENANTGATE_GATEWAY_TO_BROKER_KEY}
      TENANTGATE_VERIFIER_TO_GATEWAY_KEY: ${TENANTGATE_VERIFIER_TO_GATEWAY_KEY}
      TENANTGATE_ADMIN_KEY: ${TENANTGATE_ADMIN_KEY:-}
{{if auth_secret}}
      API_SECRET: ${API_SECRET:?set it in .env}
{{end}}

  token-broker:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-token-broker:${TAG:-dev}
    environment: &token-broker
      <<: *settings
      TENANTGATE_BROKER_DATABASE_URL: &broker-database postgres://tenantgate_broker:${TENANTGATE_BROKER_DATABASE_PASSWORD}@postgres/tenantgate
      TENANTGATE_VAULT_KEYS: ${TENANTGATE_VAULT_KEYS}
      TENANTGATE_GATEWAY_TO_BROKER_KEY: ${TENANTGATE_GATEWAY_TO_BROKER_KEY}
      TENANTGATE_VERIFIER_TO_BROKER_KEY: ${TENANTGATE_VERIFIER_TO_BROKER_KEY}
{{if auth_token}}
      OIDC_CLIENT_SECRET: ${OIDC_CLIENT_SECRET}
{{end}}

  user-verifier:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-user-verifier:${TAG:-dev}
    environment: &user-verifier
      <<: *settings
      TENANTGATE_COOKIE_KEYS: ${TENANTGATE_COOKIE_KEYS}
      TENANTGATE_VERIFIER_TO_BROKER_KEY: ${TENANTGATE_VERIFIER_TO_BROKER_KEY}
      TENANTGATE_VERIFIER_TO_GATEWAY_KEY: ${TENANTGATE_VERIFIER_TO_GATEWAY_KEY}
      OIDC_CLIENT_SECRET: ${OIDC_CLIENT_SECRET:?set it in .env}
      VERIFIER_KEY: ${VERIFIER_KEY:-}  # only for a verifier of your own: docs/own-verifier.md

  front:
    <<: *helper
    command: [front, --no-demo]
    ports: ["127.0.0.1:${STACK_PORT}:${STACK_PORT}"]
    environment:
      TENANTGATE_PUBLIC_URL: ${TENANTGATE_PUBLIC_URL}
      FRONT_PORT: ${STACK_PORT}
    healthcheck: {test: [CMD, demo, listens, "${STACK_PORT}"], interval: 2s, start_period: 60s}
    # nginx looks its upstreams up once, so it restarts when one of them is replaced.
    depends_on:
      gateway: {condition: service_healthy, restart: true}
      user-verifier: {condition: service_healthy, restart: true}
      token-broker: {condition: service_healthy}

  postgres:
    <<: *helper
    command: [postgres]
    volumes: [postgres:/data]
    environment:
      DEMO_DATABASE_PASSWORD: ${TENANTGATE_DATABASE_PASSWORD}
    healthcheck: {test: [CMD, pg_isready, -h, /tmp, -U, postgres], interval: 2s, start_period: 60s}

  migrate:
    <<: *locked-down
    image: ${REGISTRY:-localhost}/tenantgate-cli:${TAG:-dev}
    command: [migrate]
    environment:
      TENANTGATE_DATABASE_URL: postgres://tenantgate:${TENANTGATE_DATABASE_PASSWORD}@postgres/tenantgate
      TENANTGATE_GATEWAY_DATABASE_URL: *gateway-database
      TENANTGATE_BROKER_DATABASE_URL: *broker-database
    depends_on:
      postgres: {condition: service_healthy}

  # docker compose run --rm tenantgate users list
  tenantgate:
    <<: *locked-down
    image: ${REGISTRY:-localhost}/tenantgate-cli:${TAG:-dev}
    profiles: [tools]
    environment:
      TENANTGATE_GATEWAY_URL: http://gateway:8081
      TENANTGATE_ADMIN_KEY: ${TENANTGATE_ADMIN_KEY:-}

  # docker compose run --rm doctor
  doctor:
    <<: *service
    image: ${REGISTRY:-localhost}/tenantgate-cli:${TAG:-dev}
    entrypoint: [tenantgate, doctor, --via, "http://front:${STACK_PORT}"]
    working_dir: /etc/tenantgate/config
    profiles: [tools]
    restart: "no"
    depends_on: []
    environment:
      <<: [*gateway, *token-broker, *user-verifier]

volumes:
  postgres:
