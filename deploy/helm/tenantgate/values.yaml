# The name that users reach, with a port if it is not 443. It is https, except for localhost.
host: ""

# The text of tenantgate.yaml and of tenantgate.lock: --set-file config=... --set-file lock=...
# The config may refer to TENANTGATE_PUBLIC_URL and TENANTGATE_REPORT_API_URL, which the chart sets.
config: ""
lock: ""

# For a lock of over 1 MB, in place of `lock`.
lockVolume:
  # Any volume source, such as {persistentVolumeClaim: {claimName: locks}}.
  source: {}
  # Within the volume. Give each lock its own name, so that a change rolls the pods.
  path: tenantgate.lock

# A Secret with the lines of `tenantgate keys`, TENANTGATE_DATABASE_URL, REDIS_URL, and each secret
# that the config names with {env: NAME}. Each pod mounts only its own keys.
existingSecret: ""

# Images are <registry>/tenantgate-<name>:<tag>.
image:
  registry: ""
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Certificate authorities to trust beside the system's, from a ConfigMap or a Secret. They are
# mounted at /etc/tenantgate/ca/ca.crt, which a database URL can name as its sslrootcert.
privateCa:
  configMap: ""
  secret: ""
  key: ca.crt

ingress:
  enabled: true
  className: ""
  annotations: {}
  pathType: Prefix  # ImplementationSpecific, if ingress-nginx refuses the dot in /.well-known
  tlsSecretName: ""  # empty if TLS ends in front of the controller

httpRoute:
  enabled: false
  annotations: {}
  parentRefs: []  # such as [{name: public, namespace: gateways, sectionName: https}]
  # Envoy's default of 15 s is too short for a tool call. Set "" where the field is refused, as on GKE.
  timeout: 60s

# Settings for every service. Each of the five sections below can hold the same keys: maps merge,
# the last five lists add up, and anything else replaces. Jobs and the test take what applies to a
# pod from here too, but not env or envFrom.
common:
  replicas: 2
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    cpuPercent: 200  # of the request
  disruptionBudget:  # made only with more than one replica
    enabled: true
    maxUnavailable: 1
  # After SIGTERM: serve on while load balancers catch up, then finish what is in flight.
  drainDelaySeconds: 5
  drainSeconds: 45
  runtimeClassName: ""  # such as gvisor or kata
  priorityClassName: ""
  serviceAccountName: ""  # its token is never mounted
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []  # by default, over zones and nodes where that is possible
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  annotations: {}  # of the Deployment
  serviceAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  initContainers: []  # with restartPolicy: Always, a sidecar such as a database proxy

# docs/operations.md has the measurements behind these. `image` replaces a whole name, to pin a digest.
gateway:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    # 1Gi above MESSAGE_MEMORY_MIB. Change the two together: see "Sizing" in docs/operations.md.
    limits: {memory: 2Gi}

tokenBroker:
  resources:
    requests: {cpu: 50m, memory: 48Mi}
    limits: {memory: 256Mi}

userVerifier:
  resources:
    requests: {cpu: 25m, memory: 32Mi}
    limits: {memory: 128Mi}

reportApi:
  enabled: true
  # It accepts the access tokens of this provider of the config.
  provider: reports
  # Also gives it that provider's client secret, to check tokens that are not JWTs.
  introspection: false
  # Serves /api on the host. The gateway does not need that.
  public: true
  # Serves /api/webhooks/clerk, and takes REPORT_API_CLERK_WEBHOOK_SECRET from the Secret.
  clerkWebhooks: false
  resources:
    requests: {cpu: 50m, memory: 32Mi}
    limits: {memory: 256Mi}

jobWorker:
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 32Mi}
    limits: {memory: 128Mi}

# The gateway's admin API, which takes TENANTGATE_ADMIN_KEY from the Secret. It is on port 8081 of
# the gateway's Service, and never on the host: see networkPolicy.from.administrators.
adminApi:
  enabled: true

# Without it, REDIS_URL is not needed, each gateway counts rate limits by itself, and a report
# starts up to a second later.
redis:
  enabled: true

migration:
  enabled: true
  # The Job runs again whenever its pod would differ. Change this to run it for another reason,
  # such as new database passwords.
  revision: ""
  annotations: {}
  podAnnotations: {}
  env: []
  resources:
    requests: {cpu: 25m, memory: 32Mi}
    limits: {memory: 128Mi}

# Everything is denied but the calls between the services, and what is named here. The defaults fit
# most clusters; narrow them to yours.
networkPolicy:
  enabled: true
  # Lists of NetworkPolicy peers.
  from:
    # Reaches the public ports. A controller on the host's network or outside needs an ipBlock.
    ingressController:
      - namespaceSelector: {}
    # Reaches /metrics.
    prometheus:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: monitoring}
    # Reaches /readyz: a cloud load balancer that checks pods itself.
    healthChecks: []
    # Reaches the admin APIs, such as your own backend. `kubectl port-forward` needs no entry.
    administrators: []
  # Lists of NetworkPolicy egress rules.
  to:
    dns:
      - ports: [{port: 53, protocol: UDP}, {port: 53}]
    postgres:
      - ports: [{port: 5432}]
    redis:
      - ports: [{port: 6379, endPort: 6380}]
    identityProviders:
      - ports: [{port: 443}]
    # Hooks too.
    backends:
      - ports: [{port: 443}]
      - to: [{namespaceSelector: {}}]
    # MCP clients' metadata documents and keys.
    clientDocuments:
      - ports: [{port: 443}]
  # What `tenantgate egress` prints, under gateway, tokenBroker and userVerifier. For a service that
  # is here, it takes the place of the last three lists above.
  hosts: {}
  # Your additions, in the same form: {gateway: [{cidr: 10.20.0.0/16, port: 443}]}
  moreHosts: {}
  # The pods' port behind a Service that those name: {api.billing.svc: 8080}. Otherwise any is allowed.
  podPorts: {}
  # The peers that stand for `internet`, and without Cilium for each name outside the cluster.
  internet:
    - ipBlock:
        cidr: 0.0.0.0/0
        except: [0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12,
                 192.0.0.0/24, 192.168.0.0/16, 198.18.0.0/15, 224.0.0.0/3]
    - ipBlock: {cidr: "2000::/3"}
  # Enforces those names, with a CiliumNetworkPolicy for each service that has some.
  cilium:
    enabled: false
    # The cluster's DNS pods. For those services, this takes the place of to.dns.
    dns:
      - matchLabels: {k8s:io.kubernetes.pod.namespace: kube-system, k8s:k8s-app: kube-dns}

monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:  # a PrometheusRule
    enabled: false
    labels: {}
  dashboard:  # a ConfigMap for Grafana's sidecar
    enabled: false
    labels: {grafana_dashboard: "1"}

# Bundles Postgres, Redis and the demo identity provider. NOT FOR PRODUCTION: see values-evaluation.yaml.
evaluation:
  enabled: false
  storageClassName: ""
  storageSize: 1Gi

fullnameOverride: ""
