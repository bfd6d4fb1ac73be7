# What the templates know about each service.
#   values         its section of the values
#   ports          beside ops, which all have
#   hasAdminApi    on its internal port
#   secrets        its keys of the Secret
#   configSecrets  where the config names more of them: a section, then the path within each entry
#   calls          the ports of other pods that it needs
#   reaches        its entries of networkPolicy.to
gateway:
  values: gateway
  ports: {public: 8080, internal: 8081}
  secrets:
    - TENANTGATE_GATEWAY_DATABASE_URL
    - TENANTGATE_GATEWAY_KEYS
    - TENANTGATE_GATEWAY_TO_BROKER_KEY
    - TENANTGATE_VERIFIER_TO_GATEWAY_KEY
  configSecrets: [backends.auth.secret, clients.client_secret, hooks.secret]
  calls: {token-broker: 8081, report-api: 8080}
  reaches: [postgres, redis, backends, clientDocuments]

token-broker:
  values: tokenBroker
  ports: {internal: 8081}
  secrets:
    - TENANTGATE_BROKER_DATABASE_URL
    - TENANTGATE_VAULT_KEYS
    - TENANTGATE_GATEWAY_TO_BROKER_KEY
    - TENANTGATE_VERIFIER_TO_BROKER_KEY
  configSecrets: [providers.client_secret, backends.auth.oauth.client_secret]
  reaches: [postgres, identityProviders]

user-verifier:
  values: userVerifier
  ports: {public: 8080}
  secrets:
    - TENANTGATE_COOKIE_KEYS
    - TENANTGATE_VERIFIER_TO_BROKER_KEY
    - TENANTGATE_VERIFIER_TO_GATEWAY_KEY
  configSecrets: [user_sources.client_secret, user_sources.verifier.key]
  calls: {gateway: 8081, token-broker: 8081}
  reaches: [identityProviders]

report-api:
  values: reportApi
  ports: {public: 8080, internal: 8081}
  hasAdminApi: true
  secrets: [REPORT_API_DATABASE_URL, REPORT_API_ADMIN_KEY]
  reaches: [postgres, redis, identityProviders]

job-worker:
  values: jobWorker
  secrets: [JOB_WORKER_DATABASE_URL]
  reaches: [postgres, redis]
