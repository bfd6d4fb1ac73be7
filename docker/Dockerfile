# One target for each service, `cli`, and `demo`. Build from the root of the repository:
#   docker build -f docker/Dockerfile --target gateway .
ARG BASE=docker.io/library/debian:trixie-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/setup scripts/embed scripts/
RUN scripts/setup build
COPY Makefile LICENSE ./
COPY common common
COPY services services
COPY cli cli
RUN make install PREFIX=/out

# Nothing here writes a file, so all of these run with a read-only root.
FROM ${BASE} AS runtime
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates libcivetweb1 libcjose0 libcjson1 \
        libcurl4t64 libhiredis1.1.0 libpcre2-8-0 libpq5 libutf8proc3 libyaml-0-2 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && find / -xdev -type f -perm /6000 -exec chmod a-s {} + \
 && groupadd --gid 10001 tenantgate \
 && useradd --uid 10001 --gid 10001 --home-dir /nonexistent --shell /usr/sbin/nologin tenantgate

FROM runtime AS product
ARG VERSION=dev
ARG REVISION=unknown
ARG SOURCE=
LABEL org.opencontainers.image.vendor="Tenantgate" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.source="${SOURCE}"
COPY --from=build /out/share /usr/local/share
USER 10001:10001

FROM product AS service
ENV TENANTGATE_CONFIG=/etc/tenantgate/config/tenantgate.yaml

FROM service AS gateway
LABEL org.opencontainers.image.title="tenantgate-gateway" \
      org.opencontainers.image.description="MCP endpoints and the OAuth server for MCP clients"
COPY --from=build /out/bin/gateway /usr/local/bin/
EXPOSE 8080 8081 9090
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["gateway", "--health"]
ENTRYPOINT ["gateway"]

FROM service AS token-broker
LABEL org.opencontainers.image.title="tenantgate-token-broker" \
      org.opencontainers.image.description="The vault of delegated tokens"
COPY --from=build /out/bin/token-broker /usr/local/bin/
EXPOSE 8081 9090
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["token-broker", "--health"]
ENTRYPOINT ["token-broker"]

FROM service AS user-verifier
LABEL org.opencontainers.image.title="tenantgate-user-verifier" \
      org.opencontainers.image.description="Sign-in and consent pages"
COPY --from=build /out/bin/user-verifier /usr/local/bin/
EXPOSE 8080 9090
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["user-verifier", "--health"]
ENTRYPOINT ["user-verifier"]

FROM service AS report-api
LABEL org.opencontainers.image.title="tenantgate-report-api" \
      org.opencontainers.image.description="The API of the reference backend"
COPY --from=build /out/bin/report-api /usr/local/bin/
EXPOSE 8080 9090
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["report-api", "--health"]
ENTRYPOINT ["report-api"]

FROM service AS job-worker
LABEL org.opencontainers.image.title="tenantgate-job-worker" \
      org.opencontainers.image.description="Computes reports for the reference backend"
COPY --from=build /out/bin/job-worker /usr/local/bin/
EXPOSE 9090
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["job-worker", "--health"]
ENTRYPOINT ["job-worker"]

FROM product AS cli
LABEL org.opencontainers.image.title="tenantgate-cli" \
      org.opencontainers.image.description="The tenantgate command"
COPY --from=build /out/bin/tenantgate /usr/local/bin/
WORKDIR /work
HEALTHCHECK NONE
ENTRYPOINT ["tenantgate"]

# What stands around the services in compose and in the chart's evaluation install: Postgres, Redis,
# nginx, Prometheus and the demo identity provider. Not for production.
FROM runtime AS demo-packages
ARG DEBIAN_FRONTEND=noninteractive
RUN mkdir -p /etc/postgresql-common/createcluster.d \
 && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf \
 && apt-get update \
 && apt-get install -y --no-install-recommends \
        nginx nodejs postgresql-17 prometheus redis-server \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /etc/ssl/private/ssl-cert-snakeoil.key \
 && find / -xdev -type f -perm /6000 -exec chmod a-s {} +

FROM demo-packages AS demo-modules
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install -y --no-install-recommends npm
WORKDIR /demo
COPY package.json package-lock.json .npmrc ./
# For a network that inspects TLS: the path of its certificate, mounted into the build.
ARG NODE_EXTRA_CA_CERTS
RUN npm ci --omit=dev --ignore-scripts --loglevel=error

FROM demo-packages AS demo
ARG VERSION=dev
ARG REVISION=unknown
ARG SOURCE=
LABEL org.opencontainers.image.title="tenantgate-demo" \
      org.opencontainers.image.description="Stores and an identity provider for trying Tenantgate. Not for production." \
      org.opencontainers.image.vendor="Tenantgate" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.source="${SOURCE}"
WORKDIR /demo
COPY --from=demo-modules /demo ./
COPY --from=build /out/bin/tenantgate /usr/local/bin/
COPY deploy/local deploy/local
COPY docker/demo docker/demo
# A new volume takes its owner from the folder that it is mounted on.
RUN chmod -R a+rX deploy docker package.json \
 && install -d -o 10001 -g 10001 /data /secrets && cd /secrets && install -d -o 10001 -g 10001 \
        gateway token-broker user-verifier report-api job-worker admin migrate postgres redis idp
ENV PATH=/demo/docker/demo:/usr/lib/postgresql/17/bin:/usr/local/bin:/usr/sbin:/usr/bin
USER 10001:10001
ENTRYPOINT ["demo"]
