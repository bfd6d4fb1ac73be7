# The demo's configuration. `stack up` merges STACK_OVERLAY over it and sets these variables.
version: 1
name: Example Reports
public_url: {env: STACK_URL}
trusted_proxies: [127.0.0.0/8, "::1/128"]

user_sources:
  main:
    issuer: {env: STACK_ISSUER}
    internal_url: {env: STACK_ISSUER_INTERNAL_URL}
    client_id: sign-in
    client_secret: {env: SIGN_IN_SECRET}
    subject_claim: sub

providers:
  reports:
    issuer: {env: STACK_ISSUER}
    internal_url: {env: STACK_ISSUER_INTERNAL_URL}
    client_id: report-api
    client_secret: {env: REPORTS_OAUTH_SECRET}
    scopes: [openid, profile, email, offline_access]
    user_source: main

backends:
  reports:
    openapi: ../../services/report-api/openapi.yaml
    url: {env: STACK_REPORT_API_URL}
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
