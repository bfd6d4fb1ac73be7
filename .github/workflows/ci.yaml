name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: Debian ${{ matrix.debian }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        debian: ["12", "13"]
    container:
      image: debian:${{ matrix.debian }}
      # LeakSanitizer stops threads with ptrace, and the tests need a parent that reaps.
      options: --init --cap-add SYS_PTRACE --shm-size 512m
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/checkout@v7
        with: {repository: json-schema-org/JSON-Schema-Test-Suite, path: build/json-schema, persist-credentials: false}
      - uses: actions/checkout@v7
        with: {repository: modelcontextprotocol/modelcontextprotocol, path: build/mcp, persist-credentials: false}
      - uses: actions/checkout@v7
        with:
          repository: modelcontextprotocol/ext-tasks
          ref: e4345978be1f602f1fc48d89051e8559dd5302a6 # a draft, which may move
          path: build/mcp-tasks
          persist-credentials: false
      - name: Lay out TEST_DATA
        run: |
          mkdir -p build/data/json-schema build/data/mcp-schema
          cp build/json-schema/tests/draft2020-12/*.json build/data/json-schema/
          cp build/mcp-tasks/schema/draft/schema.json build/data/mcp-schema/tasks.json
          for folder in build/mcp/schema/20*; do
            cp "$folder/schema.json" "build/data/mcp-schema/$(basename "$folder").json"
          done
      - uses: actions/setup-node@v6
        with: {node-version: 22}
      - run: make lint
      - run: TEST_DATA=$PWD/build/data make test
      - run: make conformance
      - run: make test-faults SHORT=1 SEED=7
      - run: make test-torture TORTURE=short
      - run: make fuzz-brief

  races:
    name: ThreadSanitizer
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      options: --init --shm-size 512m
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-node@v6
        with: {node-version: 22}
      - run: make test-races
      - if: failure()
        run: find build/tsan/reports -type f -exec cat {} +

  deploy:
    name: Compose and kind
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-node@v6
        with: {node-version: 22}
      - run: make images
      - run: make test-compose
      - name: Start kind, with Traefik as its ingress
        run: |
          kind create cluster --config tests/cluster/kind.yaml --wait 2m
          for name in gateway token-broker user-verifier report-api job-worker cli demo; do
            kind load docker-image "localhost/tenantgate-$name:dev"
          done
          helm install traefik traefik --repo https://traefik.github.io/charts \
            --namespace traefik --create-namespace --set ports.web.hostPort=80
          kubectl --namespace traefik rollout status deployment/traefik --timeout 3m
      - run: INGRESS_ADDRESS=127.0.0.1:8000 INGRESS_CLASS=traefik make test-cluster
