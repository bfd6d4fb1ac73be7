# Values for Tenantgate's Helm chart. Its docs/deploy.md says how to make the database and the Secret.
#
#   helm install tenantgate CHART --wait --values values.yaml --set image.registry=REGISTRY \
{{if big_lock}}
#     --set-file config=tenantgate.yaml
{{else}}
#     --set-file config=tenantgate.yaml --set-file lock=tenantgate.lock
{{end}}

# The name that users reach, such as mcp.example.com.
host: {{host}}

# Holds the lines of `tenantgate keys`, TENANTGATE_DATABASE_URL, OIDC_CLIENT_ID and OIDC_CLIENT_SECRET.
{{if auth_secret}}
# Also API_SECRET.
{{end}}
existingSecret: tenantgate

common:
  env:
    - name: OIDC_CLIENT_ID
      valueFrom: {secretKeyRef: {name: tenantgate, key: OIDC_CLIENT_ID}}
{{if docker_issuer}}
    # Pods cannot reach your laptop. Say where they find the identity provider:
    # - {name: OIDC_INTERNAL_URL, value: "https://login.example.com"}
{{end}}
{{if docker_api_url}}
    # Pods cannot reach your laptop. Say where they find the API:
    # - {name: TENANTGATE_API_URL, value: "https://api.example.com"}
{{end}}
{{if big_lock}}

# The lock is too big for a ConfigMap, so copy it into this volume.
lockVolume:
  source: {persistentVolumeClaim: {claimName: tenantgate-lock}}
  path: tenantgate.lock
{{end}}
{{if unusual_ports}}

# The chart lets pods out on port 443 alone.
networkPolicy:
  to:
{{if issuer_port}}
    identityProviders: [{ports: [{port: 443}, {port: {{issuer_port}}}]}]
{{end}}
{{if api_port}}
    backends: [{ports: [{port: {{api_port}}}]}]
{{end}}
{{end}}

# The reporting app, which your API takes the place of.
reportApi: {enabled: false}
jobWorker: {enabled: false}

# With it, and REDIS_URL in the Secret, the gateway's replicas share their rate limits.
redis: {enabled: false}
