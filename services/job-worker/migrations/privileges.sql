-- job-worker claims jobs and finishes them. It cannot add one, or read who asked or an old result.
GRANT EXECUTE ON FUNCTION reports.scoped_user, reports.scoped_workspace, reports.scope_reaches,
    reports.topic_query, reports.claim_job, reports.delete_expired TO :"role";
GRANT SELECT ON reports.scoped_plan, reports.brands, reports.engines, reports.answers TO :"role";
GRANT SELECT (id, workspace_id, topic, report_type, date_from, date_to, status, attempt),
    UPDATE (status, due_at, progress, result, failure, failure_code, expires_at) ON reports.jobs
    TO :"role";

-- As for report-api.
ALTER ROLE :"role" SET plan_cache_mode = force_generic_plan;
ALTER ROLE :"role" SET enable_seqscan = off;
ALTER ROLE :"role" SET jit = off;
