# For `promtool test rules`, which tests/e2e/metrics-alerts.test.js runs. Samples are a minute apart.
# In most tests the namespace "quiet" comes close to the alert, and "loud" fires it.
rule_files:
  - ../../deploy/helm/tenantgate/files/alerts.yaml

tests:
  - name: one replica down is quiet, and so is having no reporting app; all replicas down fires
    interval: 1m
    input_series:
      - series: up{job="tenantgate", namespace="loud", component="gateway", instance="a"}
        values: 0x20
      - series: up{job="tenantgate", namespace="loud", component="gateway", instance="b"}
        values: 1x10 0x10
      - series: up{job="tenantgate", namespace="loud", component="token-broker"}
        values: 1x20
      - series: up{job="tenantgate", namespace="loud", component="user-verifier"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 10m, alertname: TenantgateServiceDown, exp_alerts: []}
      - {eval_time: 13m, alertname: TenantgateServiceDown, exp_alerts: []}
      - eval_time: 15m
        alertname: TenantgateServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: loud, component: gateway}
            exp_annotations:
              summary: "No replica of gateway answers."
              runbook: docs/monitoring.md#tenantgateservicedown

  - name: core services fire when their targets vanish, and optional ones do not
    interval: 1m
    input_series:
      - series: up{job="tenantgate", namespace="loud", component="gateway"}
        values: 1x5 stale
      - series: up{job="tenantgate", namespace="loud", component="token-broker"}
        values: 1x5 stale
      - series: up{job="tenantgate", namespace="loud", component="user-verifier"}
        values: 1x5 stale
      - series: up{job="tenantgate", namespace="loud", component="report-api"}
        values: 1x5 stale
      - series: up{job="tenantgate", namespace="loud", component="job-worker"}
        values: 1x5 stale
    alert_rule_test:
      - {eval_time: 5m, alertname: TenantgateServiceDown, exp_alerts: []}
      - eval_time: 10m
        alertname: TenantgateServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, job: tenantgate, component: gateway}
            exp_annotations:
              summary: "No replica of gateway answers."
              runbook: docs/monitoring.md#tenantgateservicedown
          - exp_labels: {severity: critical, job: tenantgate, component: token-broker}
            exp_annotations:
              summary: "No replica of token-broker answers."
              runbook: docs/monitoring.md#tenantgateservicedown
          - exp_labels: {severity: critical, job: tenantgate, component: user-verifier}
            exp_annotations:
              summary: "No replica of user-verifier answers."
              runbook: docs/monitoring.md#tenantgateservicedown

  - name: one restart is quiet, and three fire
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="tenantgate", namespace="quiet", component="gateway"}
        values: 1x3 2x7
      - series: process_start_time_seconds{job="tenantgate", namespace="loud", component="gateway"}
        values: 1x2 2x2 3x2 4x2
    alert_rule_test:
      - {eval_time: 7m, alertname: TenantgateRestarting, exp_alerts: []}
      - eval_time: 10m
        alertname: TenantgateRestarting
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, component: gateway}
            exp_annotations:
              summary: "A replica of gateway keeps restarting."
              runbook: docs/monitoring.md#tenantgaterestarting

  - name: a blink of the database is quiet, and one blind replica fires
    interval: 1m
    input_series:
      - series: tenantgate_revocation_poll_age_seconds{job="tenantgate", namespace="quiet"}
        values: 0 0 0 0 0 30 0
      - series: tenantgate_revocation_poll_age_seconds{job="tenantgate", namespace="loud", instance="a"}
        values: 0x6
      - series: tenantgate_revocation_poll_age_seconds{job="tenantgate", namespace="loud", instance="b"}
        values: 0 0 0 0 20 80 140
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateRevocationsStale, exp_alerts: []}
      - eval_time: 5m
        alertname: TenantgateRevocationsStale
        exp_alerts:
          - exp_labels: {severity: critical, namespace: loud}
            exp_annotations:
              summary: "A gateway replica cannot read Postgres, and refuses every MCP request."
              runbook: docs/monitoring.md#tenantgaterevocationsstale

  - name: refusals, probes, a small share and a handful of errors are quiet
    interval: 1m
    input_series:
      - series: tenantgate_http_requests_total{job="tenantgate", namespace="quiet", component="gateway", listener="public", status="401"}
        values: 0+100x20
      - series: tenantgate_http_requests_total{job="tenantgate", namespace="quiet", component="gateway", listener="public", status="503"}
        values: 0+2x20
      - series: tenantgate_http_requests_total{job="tenantgate", namespace="quiet", component="gateway", listener="ops", status="503"}
        values: 0+100x20
      - series: tenantgate_http_requests_total{job="tenantgate", namespace="quiet", component="user-verifier", listener="public", status="503"}
        values: 0+0.5x20
      - series: tenantgate_http_requests_total{job="tenantgate", namespace="loud", component="gateway", listener="public", status="200"}
        values: 0+90x20
      - series: tenantgate_http_requests_total{job="tenantgate", namespace="loud", component="gateway", listener="public", status="503"}
        values: 0+10x20
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateRequestsFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: TenantgateRequestsFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: loud, component: gateway}
            exp_annotations:
              summary: "gateway answers 10% of requests with a 5xx."
              runbook: docs/monitoring.md#tenantgaterequestsfailing

  - name: a healthy backend does not hide a failing one
    interval: 1m
    input_series:
      - series: tenantgate_tool_call_duration_seconds_count{job="tenantgate", namespace="loud", backend="docs"}
        values: 0+1000x20
      - series: tenantgate_tool_call_faults_total{job="tenantgate", namespace="loud", backend="docs"}
        values: 0+2x20
      - series: tenantgate_tool_call_duration_seconds_count{job="tenantgate", namespace="loud", backend="notes"}
        values: 0+10x20
      - series: tenantgate_tool_call_faults_total{job="tenantgate", namespace="loud", backend="notes"}
        values: 0+5x20
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateToolCallsFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: TenantgateToolCallsFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: loud, backend: notes}
            exp_annotations:
              summary: "50% of tool calls to notes fail."
              runbook: docs/monitoring.md#tenantgatetoolcallsfailing

  - name: made-up callbacks neither fire it nor hide an outage
    interval: 1m
    input_series:
      - series: tenantgate_sign_ins_total{job="tenantgate", namespace="quiet", source="main", outcome="ok"}
        values: 0+9x30
      - series: tenantgate_sign_ins_total{job="tenantgate", namespace="quiet", source="main", outcome="unavailable"}
        values: 0+1x30
      - series: tenantgate_sign_ins_total{job="tenantgate", namespace="quiet", source="main", outcome="code_refused"}
        values: 0+50x30
      - series: tenantgate_sign_ins_total{job="tenantgate", namespace="loud", source="main", outcome="ok"}
        values: 0+1x30
      - series: tenantgate_sign_ins_total{job="tenantgate", namespace="loud", source="main", outcome="unavailable"}
        values: 0+1x30
      - series: tenantgate_sign_ins_total{job="tenantgate", namespace="loud", source="main", outcome="expired"}
        values: 0+50x30
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateSignInsFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: TenantgateSignInsFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: loud, source: main}
            exp_annotations:
              summary: "50% of sign-ins through main fail."
              runbook: docs/monitoring.md#tenantgatesigninsfailing

  - name: some refusals are normal
    interval: 1m
    input_series:
      - series: tenantgate_grant_refreshes_total{job="tenantgate", namespace="quiet", provider="reports", outcome="ok"}
        values: 0+9x30
      - series: tenantgate_grant_refreshes_total{job="tenantgate", namespace="quiet", provider="reports", outcome="refused"}
        values: 0+1x30
      - series: tenantgate_grant_refreshes_total{job="tenantgate", namespace="loud", provider="reports", outcome="ok"}
        values: 0+1x30
      - series: tenantgate_grant_refreshes_total{job="tenantgate", namespace="loud", provider="reports", outcome="unavailable"}
        values: 0+3x30
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateGrantRefreshesFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: TenantgateGrantRefreshesFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, provider: reports}
            exp_annotations:
              summary: "75% of refreshes at reports fail."
              runbook: docs/monitoring.md#tenantgategrantrefreshesfailing

  - name: a single reuse fires for a while, and an unknown token does not
    interval: 1m
    input_series:
      - series: tenantgate_token_requests_total{job="tenantgate", namespace="quiet", outcome="invalid_grant"}
        values: 0+5x30
      - series: tenantgate_token_requests_total{job="tenantgate", namespace="loud", outcome="refresh_token_reused"}
        values: 0x5 1x25
    alert_rule_test:
      - {eval_time: 5m, alertname: TenantgateTokenReused, exp_alerts: []}
      - eval_time: 7m
        alertname: TenantgateTokenReused
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud}
            exp_annotations:
              summary: "A spent refresh token or code came back, so it may have been stolen."
              runbook: docs/monitoring.md#tenantgatetokenreused
      - {eval_time: 25m, alertname: TenantgateTokenReused, exp_alerts: []}

  - name: idle connections at three quarters are quiet
    interval: 1m
    input_series:
      - series: tenantgate_http_threads_max{job="tenantgate", namespace="quiet", component="gateway", listener="public"}
        values: 256x20
      - series: tenantgate_http_threads_held{job="tenantgate", namespace="quiet", component="gateway", listener="public"}
        values: 192x20
      - series: tenantgate_http_threads_max{job="tenantgate", namespace="loud", component="gateway", listener="public"}
        values: 256x20
      - series: tenantgate_http_threads_held{job="tenantgate", namespace="loud", component="gateway", listener="public"}
        values: 250x20
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateThreadsSaturated, exp_alerts: []}
      - eval_time: 10m
        alertname: TenantgateThreadsSaturated
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, component: gateway, listener: public}
            exp_annotations:
              summary: "The public listener of gateway is running out of threads."
              runbook: docs/monitoring.md#tenantgatethreadssaturated

  - name: one burst of timeouts is quiet
    interval: 1m
    input_series:
      - series: tenantgate_db_pool_wait_timeouts_total{job="tenantgate", namespace="quiet", component="gateway", pool="main"}
        values: 0 0 50x18
      - series: tenantgate_db_pool_wait_timeouts_total{job="tenantgate", namespace="loud", component="gateway", pool="main"}
        values: 0+1x20
    alert_rule_test:
      - {eval_time: 6m, alertname: TenantgateDatabasePoolExhausted, exp_alerts: []}
      - eval_time: 12m
        alertname: TenantgateDatabasePoolExhausted
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, component: gateway, pool: main}
            exp_annotations:
              summary: "gateway times out waiting for its main database pool."
              runbook: docs/monitoring.md#tenantgatedatabasepoolexhausted

  - name: a task that recovers is quiet
    interval: 1m
    input_series:
      - series: tenantgate_background_task_failures_total{job="tenantgate", namespace="quiet", component="gateway", task="sweeping"}
        values: 0 240 480x18
      - series: tenantgate_background_task_failures_total{job="tenantgate", namespace="loud", component="gateway", task="sweeping"}
        values: 0+240x20
    alert_rule_test:
      - {eval_time: 6m, alertname: TenantgateBackgroundTaskFailing, exp_alerts: []}
      - eval_time: 12m
        alertname: TenantgateBackgroundTaskFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, component: gateway, task: sweeping}
            exp_annotations:
              summary: "A task of gateway keeps failing: sweeping."
              runbook: docs/monitoring.md#tenantgatebackgroundtaskfailing

  - name: capped audit events are quiet, and a full buffer fires
    interval: 1m
    input_series:
      - series: tenantgate_audit_events_dropped_total{job="tenantgate", namespace="quiet", reason="limit"}
        values: 0+50x10
      - series: tenantgate_audit_events_dropped_total{job="tenantgate", namespace="loud", reason="buffer_full"}
        values: 0x4 1x5
    alert_rule_test:
      - {eval_time: 3m, alertname: TenantgateAuditEventsDropped, exp_alerts: []}
      - eval_time: 7m
        alertname: TenantgateAuditEventsDropped
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud}
            exp_annotations:
              summary: Audit events are not reaching the database.
              runbook: docs/monitoring.md#tenantgateauditeventsdropped

  - name: a queue that moves is quiet, and one that nobody serves fires
    interval: 1m
    input_series:
      - series: tenantgate_queue_oldest_due_age_seconds{job="tenantgate", namespace="quiet"}
        values: 200x20
      - series: tenantgate_queue_oldest_due_age_seconds{job="tenantgate", namespace="loud"}
        values: 0+60x20
    alert_rule_test:
      - {eval_time: 10m, alertname: TenantgateReportsWaiting, exp_alerts: []}
      - eval_time: 12m
        alertname: TenantgateReportsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud}
            exp_annotations:
              summary: "A report has waited more than 5 minutes for a worker."
              runbook: docs/monitoring.md#tenantgatereportswaiting

  - name: a circuit that is open for one user, or briefly, is quiet
    interval: 1m
    input_series:
      - series: tenantgate_backend_circuits_open{job="tenantgate", namespace="quiet", backend="docs", scope="one_user"}
        values: 1x10
      - series: tenantgate_backend_circuits_open{job="tenantgate", namespace="quiet", backend="docs", scope="everyone"}
        values: 0x8 1 0
      - series: tenantgate_backend_circuits_open{job="tenantgate", namespace="loud", backend="docs", scope="everyone"}
        values: 0x5 1x5
    alert_rule_test:
      - {eval_time: 6m, alertname: TenantgateCircuitOpen, exp_alerts: []}
      - eval_time: 10m
        alertname: TenantgateCircuitOpen
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, backend: docs}
            exp_annotations:
              summary: "Calls to docs are refused, because it keeps failing."
              runbook: docs/monitoring.md#tenantgatecircuitopen

  - name: one user over their share is quiet, and a full backend fires
    interval: 1m
    input_series:
      - series: tenantgate_backend_calls_refused_total{job="tenantgate", namespace="quiet", backend="docs", reason="share"}
        values: 0+50x20
      - series: tenantgate_backend_calls_refused_total{job="tenantgate", namespace="quiet", backend="docs", reason="full"}
        values: 0x10 2x10
      - series: tenantgate_backend_calls_refused_total{job="tenantgate", namespace="loud", backend="docs", reason="full"}
        values: 0+5x20
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateBackendFull, exp_alerts: []}
      - eval_time: 15m
        alertname: TenantgateBackendFull
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, backend: docs}
            exp_annotations:
              summary: "Calls to docs are refused, because too many are under way."
              runbook: docs/monitoring.md#tenantgatebackendfull

  - name: a quarantine fires at once
    interval: 1m
    input_series:
      - series: tenantgate_upstream_quarantined{job="tenantgate", namespace="quiet", backend="docs"}
        values: 0x10
      - series: tenantgate_upstream_quarantined{job="tenantgate", namespace="loud", backend="docs"}
        values: 0x4 1x5
    alert_rule_test:
      - {eval_time: 4m, alertname: TenantgateUpstreamChanged, exp_alerts: []}
      - eval_time: 5m
        alertname: TenantgateUpstreamChanged
        exp_alerts:
          - exp_labels: {severity: critical, namespace: loud, backend: docs}
            exp_annotations:
              summary: "Definitions of docs differ from the lock, and are quarantined."
              runbook: docs/monitoring.md#tenantgateupstreamchanged

  - name: a tool that is missing during a deployment is quiet, and one that stays away fires
    interval: 1m
    input_series:
      - series: tenantgate_upstream_missing{job="tenantgate", namespace="quiet", backend="docs"}
        values: 0x14 1x5 0x5
      - series: tenantgate_upstream_missing{job="tenantgate", namespace="loud", backend="docs"}
        values: 1x25
    alert_rule_test:
      - {eval_time: 14m, alertname: TenantgateUpstreamIncomplete, exp_alerts: []}
      - eval_time: 20m
        alertname: TenantgateUpstreamIncomplete
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, backend: docs}
            exp_annotations:
              summary: "docs no longer offers all that the lock has of it."
              runbook: docs/monitoring.md#tenantgateupstreamincomplete

  - name: checks that fail now and then are quiet, and so are none; only failures fire
    interval: 1m
    input_series:
      - series: tenantgate_upstream_checks_total{job="tenantgate", namespace="quiet", backend="docs", outcome="failed"}
        values: 0+1x120
      - series: tenantgate_upstream_checks_total{job="tenantgate", namespace="quiet", backend="docs", outcome="ok"}
        values: 0x20 1x40 2x40 3x20
      - series: tenantgate_upstream_checks_total{job="tenantgate", namespace="idle", backend="docs", outcome="failed"}
        values: 0x120
      - series: tenantgate_upstream_checks_total{job="tenantgate", namespace="idle", backend="docs", outcome="ok"}
        values: 0x120
      - series: tenantgate_upstream_checks_total{job="tenantgate", namespace="loud", backend="docs", outcome="failed"}
        values: 0x10 1+1x110
      - series: tenantgate_upstream_checks_total{job="tenantgate", namespace="loud", backend="docs", outcome="ok"}
        values: 0+1x10 10x110
    alert_rule_test:
      - {eval_time: 80m, alertname: TenantgateUpstreamUnchecked, exp_alerts: []}
      - eval_time: 110m
        alertname: TenantgateUpstreamUnchecked
        exp_alerts:
          - exp_labels: {severity: warning, namespace: loud, backend: docs}
            exp_annotations:
              summary: "docs cannot be checked against the lock."
              runbook: docs/monitoring.md#tenantgateupstreamunchecked
