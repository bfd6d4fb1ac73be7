# Prometheus rules for Tenantgate. docs/monitoring.md has the labels that they expect on targets, and
# a runbook entry for each. The chart narrows the job selector by replacing its text, so spell it
# the same way everywhere.
groups:
  - name: tenantgate
    rules:
      # A service without pods has no targets. That counts only for those that are not optional.
      - alert: TenantgateServiceDown
        expr: |
          max by (namespace, component) (up{job="tenantgate"}) == 0
          or absent(up{job="tenantgate", component="gateway"})
          or absent(up{job="tenantgate", component="token-broker"})
          or absent(up{job="tenantgate", component="user-verifier"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "No replica of {{ $labels.component }} answers."
          runbook: docs/monitoring.md#tenantgateservicedown

      - alert: TenantgateRestarting
        expr: |
          max by (namespace, component) (changes(process_start_time_seconds{job="tenantgate"}[30m])) >= 3
        labels:
          severity: warning
        annotations:
          summary: "A replica of {{ $labels.component }} keeps restarting."
          runbook: docs/monitoring.md#tenantgaterestarting

      - alert: TenantgateRevocationsStale
        expr: |
          max by (namespace) (tenantgate_revocation_poll_age_seconds{job="tenantgate"}) > 10
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A gateway replica cannot read Postgres, and refuses every MCP request.
          runbook: docs/monitoring.md#tenantgaterevocationsstale

      # Each share also needs a few failures, so that one error on a quiet night wakes nobody.
      - alert: TenantgateRequestsFailing
        expr: |
          (sum by (namespace, component) (increase(tenantgate_http_requests_total{job="tenantgate", listener!="ops", status=~"5.."}[5m])) >= 5)
          / sum by (namespace, component) (increase(tenantgate_http_requests_total{job="tenantgate", listener!="ops"}[5m]))
          > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.component }} answers {{ $value | humanizePercentage }} of requests with a 5xx."
          runbook: docs/monitoring.md#tenantgaterequestsfailing

      - alert: TenantgateToolCallsFailing
        expr: |
          (sum by (namespace, backend) (increase(tenantgate_tool_call_faults_total{job="tenantgate"}[5m])) >= 5)
          / sum by (namespace, backend) (increase(tenantgate_tool_call_duration_seconds_count{job="tenantgate"}[5m]))
          > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of tool calls to {{ $labels.backend }} fail."
          runbook: docs/monitoring.md#tenantgatetoolcallsfailing

      # One user can open a circuit for themselves, so that scope wakes nobody.
      - alert: TenantgateCircuitOpen
        expr: |
          max by (namespace, backend) (tenantgate_backend_circuits_open{job="tenantgate", scope="everyone"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Calls to {{ $labels.backend }} are refused, because it keeps failing."
          runbook: docs/monitoring.md#tenantgatecircuitopen

      - alert: TenantgateBackendFull
        expr: |
          sum by (namespace, backend) (increase(tenantgate_backend_calls_refused_total{job="tenantgate", reason=~"full|overload"}[5m])) >= 5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Calls to {{ $labels.backend }} are refused, because too many are under way."
          runbook: docs/monitoring.md#tenantgatebackendfull

      - alert: TenantgateUpstreamChanged
        expr: |
          max by (namespace, backend) (tenantgate_upstream_quarantined{job="tenantgate"}) > 0
        labels:
          severity: critical
        annotations:
          summary: "Definitions of {{ $labels.backend }} differ from the lock, and are quarantined."
          runbook: docs/monitoring.md#tenantgateupstreamchanged

      - alert: TenantgateUpstreamIncomplete
        expr: |
          max by (namespace, backend) (tenantgate_upstream_missing{job="tenantgate"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.backend }} no longer offers all that the lock has of it."
          runbook: docs/monitoring.md#tenantgateupstreamincomplete

      # An upstream that nobody calls may have no checks at all, which is no fault.
      - alert: TenantgateUpstreamUnchecked
        expr: |
          sum by (namespace, backend) (increase(tenantgate_upstream_checks_total{job="tenantgate", outcome="failed"}[1h])) > 0
          unless sum by (namespace, backend) (increase(tenantgate_upstream_checks_total{job="tenantgate", outcome="ok"}[1h])) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.backend }} cannot be checked against the lock."
          runbook: docs/monitoring.md#tenantgateupstreamunchecked

      # Anyone can bring about the other outcomes, by making up a callback.
      - alert: TenantgateSignInsFailing
        expr: |
          (sum by (namespace, source) (increase(tenantgate_sign_ins_total{job="tenantgate", outcome=~"unavailable|invalid_id_token"}[15m])) >= 3)
          / sum by (namespace, source) (increase(tenantgate_sign_ins_total{job="tenantgate", outcome=~"ok|unavailable|invalid_id_token"}[15m]))
          > 0.25
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of sign-ins through {{ $labels.source }} fail."
          runbook: docs/monitoring.md#tenantgatesigninsfailing

      - alert: TenantgateGrantRefreshesFailing
        expr: |
          (sum by (namespace, provider) (increase(tenantgate_grant_refreshes_total{job="tenantgate", outcome!="ok"}[15m])) >= 5)
          / sum by (namespace, provider) (increase(tenantgate_grant_refreshes_total{job="tenantgate"}[15m]))
          > 0.25
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of refreshes at {{ $labels.provider }} fail."
          runbook: docs/monitoring.md#tenantgategrantrefreshesfailing

      - alert: TenantgateTokenReused
        expr: |
          sum by (namespace) (increase(tenantgate_token_requests_total{job="tenantgate", outcome=~"refresh_token_reused|code_replayed"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A spent refresh token or code came back, so it may have been stolen.
          runbook: docs/monitoring.md#tenantgatetokenreused

      # Idle connections are let go from 75%, so they alone do not keep it this high.
      - alert: TenantgateThreadsSaturated
        expr: |
          max by (namespace, component, listener) (
            avg_over_time(tenantgate_http_threads_held{job="tenantgate", listener!="ops"}[5m])
            / tenantgate_http_threads_max{job="tenantgate"}
          ) > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.listener }} listener of {{ $labels.component }} is running out of threads."
          runbook: docs/monitoring.md#tenantgatethreadssaturated

      - alert: TenantgateDatabasePoolExhausted
        expr: |
          sum by (namespace, component, pool) (increase(tenantgate_db_pool_wait_timeouts_total{job="tenantgate"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.component }} times out waiting for its {{ $labels.pool }} database pool."
          runbook: docs/monitoring.md#tenantgatedatabasepoolexhausted

      - alert: TenantgateBackgroundTaskFailing
        expr: |
          sum by (namespace, component, task) (increase(tenantgate_background_task_failures_total{job="tenantgate"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A task of {{ $labels.component }} keeps failing: {{ $labels.task }}."
          runbook: docs/monitoring.md#tenantgatebackgroundtaskfailing

      - alert: TenantgateAuditEventsDropped
        expr: |
          sum by (namespace) (increase(tenantgate_audit_events_dropped_total{job="tenantgate", reason="buffer_full"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Audit events are not reaching the database.
          runbook: docs/monitoring.md#tenantgateauditeventsdropped

      - alert: TenantgateReportsWaiting
        expr: |
          max by (namespace) (tenantgate_queue_oldest_due_age_seconds{job="tenantgate"}) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A report has waited more than 5 minutes for a worker.
          runbook: docs/monitoring.md#tenantgatereportswaiting
