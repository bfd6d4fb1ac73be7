# The config of docker compose and of the evaluation install, which both set these variables.
# After a change, run: tenantgate lock --config deploy/helm/tenantgate/files/demo/tenantgate.yaml
version: 1
name: Example Reports
public_url: {env: TENANTGATE_PUBLIC_URL}
trusted_proxies: [10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]

user_sources:
  main:
    issuer: {env: DEMO_ISSUER}
    internal_url: {env: DEMO_ISSUER_INTERNAL_URL}
    client_id: sign-in
    client_secret: {env: SIGN_IN_SECRET}

providers:
  reports:
    issuer: {env: DEMO_ISSUER}
    internal_url: {env: DEMO_ISSUER_INTERNAL_URL}
    client_id: report-api
    client_secret: {env: REPORTS_OAUTH_SECRET}
    scopes: [openid, profile, email, offline_access]
    user_source: main

backends:
  reports:
    openapi: ../../../../../services/report-api/openapi.yaml
    url: {env: TENANTGATE_REPORT_API_URL}
    auth: {provider: reports}
    error_fields: [error.code, error.message]
    tools:
      start_report:
        job:
          id: report_id
          status: get_report_status
          result: get_report_result
          cancel: cancel_report
          message_field: error.message
          progress_field: progress_percent

endpoints:
  default:
    user_source: main
    tools: [reports/*]

rate_limits:
  - {per: user, calls: 600, seconds: 60}
