# What you serve, and to whom. After a change, run `tenantgate lock` and start the services again.
# Each {env: NAME} is a line of .env. Tenantgate's docs/configuration.md describes every key.
version: 1
name: {{name}}
public_url: {env: TENANTGATE_PUBLIC_URL}
# Whose X-Forwarded-For is believed. In production, narrow it to your ingress's network.
trusted_proxies: [10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]

# Where people sign in.
user_sources:
  main:
{{if preset}}
    preset: {{preset}}
{{end}}
    issuer: {{issuer}}
{{if docker_issuer}}
    internal_url: {env: OIDC_INTERNAL_URL}
{{end}}
    client_id: {env: OIDC_CLIENT_ID}
    client_secret: {env: OIDC_CLIENT_SECRET}
{{if needs_clerk_scope}}
    scopes: [openid, profile, email, "user:org:read"]  # the last brings org_id
{{end}}

{{if auth_token}}
# Where each user's token for your API comes from. It can have an application of its own.
providers:
  api:
{{if preset}}
    preset: {{preset}}
{{end}}
    issuer: {{issuer}}
{{if docker_issuer}}
    internal_url: {env: OIDC_INTERNAL_URL}
{{end}}
    client_id: {env: OIDC_CLIENT_ID}
    client_secret: {env: OIDC_CLIENT_SECRET}
{{if auth0_audience}}
    authorize_params:
      audience: {{auth0_audience}}  # your API's identifier at Auth0
{{end}}
{{if needs_clerk_scope}}
    scopes: [openid, profile, email, offline_access, "user:org:read"]
{{end}}
{{if needs_entra_scope}}
    # Replace the last with the scope under "Expose an API" in your API's app registration.
    scopes: [openid, profile, email, offline_access, "api://APP_ID/SCOPE"]
{{end}}
{{if preset}}
{{else}}
    scopes: [openid, profile, email, offline_access]  # add any that your API asks for
{{end}}
    user_source: main

{{end}}
backends:
  api:
    openapi: {{openapi}}
{{if docker_api_url}}
    url: {env: TENANTGATE_API_URL}
{{else}}
    url: {{api_url}}
{{end}}
{{if auth_token}}
    auth: {provider: api}
{{end}}
{{if auth_assertion}}
    # A short-lived JWT that names the user. Your API verifies it: see docs/identity.md.
    auth: {assertion: {audience: api}}
{{end}}
{{if auth_secret}}
    # The same for every user, so your API cannot tell them apart.
    auth: {secret: {env: API_SECRET}, header: {{secret_header}}}
{{end}}
{{if auth_none}}
    auth: none
{{end}}
{{if bound_parameter}}
    # Filled in from the sign-in. The model can neither see nor change it.
    bind:
      path:
        {{bound_parameter}}: tenant
{{end}}
{{if exposes_all}}
    tools: {"*": {shared: true}}
{{end}}
{{if unbound_parameter}}
    # The model chooses this path parameter. If it names the customer, uncomment these lines and
    # the endpoint's `tenant`.
    # bind:
    #   path:
    #     {{unbound_parameter}}: tenant
{{end}}

endpoints:
  default:
    user_source: main
{{if tenant_claim}}
    # The ID token's claim that names the customer. Nobody can connect without it.
    tenant:
      claim: {{tenant_claim}}
{{end}}
{{if unbound_parameter}}
    # tenant:
    #   claim: org_id
{{end}}
{{if listed_tools}}
    # Only tools with the tenant in their path. Any other would be the same for every customer.
    tools:
      - {{listed_tools}}
{{else}}
    # Nothing else is exposed. You can also choose by name, tag or method: see docs/lock.md.
    tools:
{{if exposes_read}}
      - {backend: api, risk: read}
{{end}}
{{if exposes_write}}
      - {backend: api, risk: write}
{{end}}
{{if withholds_write}}
      # - {backend: api, risk: write}
{{end}}
{{if withholds_destructive}}
      # - {backend: api, risk: destructive}
{{end}}
{{if exposes_all}}
      - api/*
{{end}}
{{end}}

rate_limits:
  - {per: user, calls: 600, seconds: 60}
