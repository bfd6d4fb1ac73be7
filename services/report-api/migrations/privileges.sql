-- report-api checks access, keeps the directory, loads data, and adds, cancels and reads jobs. It
-- cannot read a loaded answer's text or write a result.
GRANT EXECUTE ON FUNCTION reports.scoped_user, reports.scoped_workspace, reports.scoped_directory,
    reports.scope_reaches, reports.month_of, reports.words_of, reports.measure_queue,
    reports.add_job, reports.turn_in_service, reports.ended_jobs TO :"role";
GRANT SELECT ON reports.scoped_plan, reports.scoped_workspaces, reports.directory_workspaces TO :"role";
GRANT SELECT, INSERT, UPDATE, DELETE ON reports.plans, reports.workspaces, reports.users,
    reports.members, reports.brands TO :"role";
GRANT SELECT, INSERT, UPDATE ON reports.usage, reports.clerk_objects TO :"role";
GRANT SELECT, INSERT, DELETE ON reports.engines, reports.staged_brands, reports.staged_answers
    TO :"role";
GRANT SELECT (workspace_id, position, engine, fingerprint), INSERT, DELETE ON reports.answers
    TO :"role";
GRANT SELECT ON SEQUENCE reports.current_turn TO :"role";
GRANT SELECT, UPDATE (status, expires_at), INSERT (workspace_id, topic, report_type, date_from,
    date_to, created_by, counted_in, request_id, trace_id, idempotency_key, turn) ON reports.jobs
    TO :"role";

-- Planning these statements costs more than running them, so each is planned once. Each has an
-- index too, and one that was planned while its table was small must not go on scanning all of it.
ALTER ROLE :"role" SET plan_cache_mode = force_generic_plan;
ALTER ROLE :"role" SET enable_seqscan = off;
ALTER ROLE :"role" SET jit = off;
