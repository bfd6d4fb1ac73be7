-- Who may do what

CREATE TYPE report_type AS ENUM ('basic', 'advanced');

CREATE TABLE plans (
    id              text PRIMARY KEY CHECK (id ~ '^[a-z0-9][a-z0-9_-]{0,63}$'),
    report_types    report_type[] NOT NULL,
    max_active_jobs integer NOT NULL CHECK (max_active_jobs >= 0), -- queued or running
    retention       interval NOT NULL,                             -- of a finished report
    monthly_quota   integer CHECK (monthly_quota >= 0),            -- null for no limit
    is_default      boolean NOT NULL DEFAULT false                 -- for those who pay for none
);

CREATE UNIQUE INDEX one_default_plan ON plans (is_default) WHERE is_default;

INSERT INTO plans (id, report_types, max_active_jobs, retention, monthly_quota, is_default) VALUES
    ('basic', '{basic}', 10, '7 days', 1000, true),
    ('pro', '{basic,advanced}', 100, '30 days', 10000, false);

CREATE TABLE workspaces (
    id                    text PRIMARY KEY CHECK (id ~ '^[a-z0-9][a-z0-9_-]{0,63}$'),
    name                  text NOT NULL CHECK (length(name) BETWEEN 1 AND 100),
    plan                  text NOT NULL REFERENCES plans,
    plan_ends_at          timestamptz, -- and the default plan takes over
    clerk_organization_id text UNIQUE
);

CREATE TABLE users (
    id       text PRIMARY KEY,              -- the `sub` of their access tokens
    is_staff boolean NOT NULL DEFAULT false -- at least a member of every workspace
);

CREATE INDEX staff ON users (id) WHERE is_staff;

CREATE TABLE members (
    user_id      text REFERENCES users ON DELETE CASCADE,
    workspace_id text REFERENCES workspaces ON DELETE CASCADE,
    role         text NOT NULL DEFAULT 'member' CHECK (role IN ('admin', 'member', 'viewer')),
    PRIMARY KEY (user_id, workspace_id)
);

CREATE INDEX members_by_workspace ON members (workspace_id, user_id);

-- How many reports a workspace has started in the last month in which it started any.
CREATE TABLE usage (
    workspace_id text PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    month        date NOT NULL,
    reports      integer NOT NULL
);

CREATE FUNCTION month_of(moment timestamptz) RETURNS date LANGUAGE sql IMMUTABLE
    RETURN date_trunc('month', moment AT TIME ZONE 'UTC');

-- The newest thing that Clerk has said of each object, which tells a late event from a new one.
CREATE TABLE clerk_objects (
    organization_id text NOT NULL, -- '' for a user
    kind            text NOT NULL,
    id              text NOT NULL,
    version         bigint[] NOT NULL,
    state           jsonb,         -- null once deleted
    listed_at       bigint NOT NULL DEFAULT 0, -- an item's: when it was last known to exist
    PRIMARY KEY (organization_id, kind, id)
);

-- What reports are made from

CREATE TABLE brands (
    workspace_id text NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         text NOT NULL CHECK (length(name) BETWEEN 1 AND 100),
    is_own       boolean NOT NULL DEFAULT false, -- the others are competitors
    aliases      text[] NOT NULL DEFAULT '{}',
    key          text GENERATED ALWAYS AS (lower(normalize(name))) STORED,
    PRIMARY KEY (workspace_id, key)
);

CREATE UNIQUE INDEX one_own_brand ON brands (workspace_id) WHERE is_own;

CREATE TABLE engines (
    workspace_id text REFERENCES workspaces ON DELETE CASCADE,
    name         text NOT NULL, -- as it was first spelled, which is how its answers have it
    key          text GENERATED ALWAYS AS (lower(normalize(name))) STORED,
    id           bigint GENERATED ALWAYS AS IDENTITY, -- new if it is deleted and loaded again
    PRIMARY KEY (workspace_id, key)
);

CREATE TABLE answers (
    workspace_id  text NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- Each load's positions follow those of the load before it. So a report that reads up to the
    -- last position that it saw, in any number of statements, never reads part of a load.
    position      bigint NOT NULL,
    answered_at   timestamptz NOT NULL,
    is_synthetic  boolean NOT NULL,
    engine        text NOT NULL CHECK (length(engine) BETWEEN 1 AND 64),
    cited_domains text NOT NULL, -- each once, separated by spaces
    body          text NOT NULL,
    -- Stored, but not indexed: under row-level security, Postgres will not use an index for @@.
    words         tsvector NOT NULL,
    prompt        text NOT NULL,
    cited_urls    text[] NOT NULL,
    fingerprint   bytea NOT NULL,
    PRIMARY KEY (workspace_id, position),
    UNIQUE (fingerprint, workspace_id)
);

-- Left alone, Postgres would drop what follows a < as markup, and take pricing/billing for a path.
-- It would also need minutes for a long a_a_a_ or 1a@1a@.
CREATE FUNCTION words_of(content text) RETURNS tsvector LANGUAGE sql IMMUTABLE
    RETURN to_tsvector('english', replace(replace(replace(replace(replace(
        CASE WHEN content IS NORMALIZED THEN content ELSE normalize(content) END,
        '<', ' '), '/', ' '), '-', ' '), '_', ' '), '@', ' '));

-- A semicolon makes a phrase of CI/CD or self-hosted. A dash excludes a word only when it starts
-- one, and a long run of them would be an error.
CREATE FUNCTION topic_query(topic text) RETURNS tsquery LANGUAGE sql IMMUTABLE
    RETURN websearch_to_tsquery('english', regexp_replace(regexp_replace(
        translate(normalize(topic), '“”„</_@', '""";;;;'),
        '(?<=[[:alnum:]])-', ';', 'g'),
        '-(?!"?[[:alnum:]])', ' ', 'g'));

-- A load waits here until all of it has come. A crash empties these, and the load is then refused.
CREATE UNLOGGED TABLE staged_answers (
    load_id    uuid NOT NULL,
    LIKE answers INCLUDING CONSTRAINTS,
    expires_at timestamptz NOT NULL DEFAULT now() + interval '1 day',
    PRIMARY KEY (load_id, workspace_id, position)
);

CREATE INDEX ON staged_answers (expires_at);

CREATE UNLOGGED TABLE staged_brands (
    load_id      uuid NOT NULL,
    workspace_id text NOT NULL,
    position     bigint NOT NULL,
    place        text NOT NULL, -- for errors, such as 'line 7'
    name         text NOT NULL,
    is_own       boolean,       -- this and the next are null if they were left out
    aliases      text[],
    expires_at   timestamptz NOT NULL DEFAULT now() + interval '1 day',
    PRIMARY KEY (load_id, workspace_id, position)
);

-- Jobs

CREATE TYPE job_status AS ENUM ('queued', 'running', 'completed', 'failed', 'cancelled');

CREATE TABLE jobs (
    id              uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    workspace_id    text NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    topic           text NOT NULL,
    report_type     report_type NOT NULL,
    date_from       date,
    date_to         date,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    created_by      text NOT NULL, -- not a reference: the workspace keeps a former user's reports
    counted_in      date,          -- the month whose quota it used
    request_id      text NOT NULL,
    trace_id        text,
    idempotency_key text,

    status          job_status NOT NULL DEFAULT 'queued',
    turn            bigint NOT NULL,
    attempt         integer NOT NULL DEFAULT 0,
    progress        smallint NOT NULL DEFAULT 0, -- of this attempt, in percent
    -- When a worker may claim it: the end of the lease if running, or of the backoff if queued.
    due_at          timestamptz NOT NULL DEFAULT now(),

    result          json CHECK ((result IS NOT NULL) = (status = 'completed')),
    failure         text CHECK ((failure IS NOT NULL) = (status = 'failed')), -- shown to the user
    failure_code    text,
    expires_at      timestamptz CHECK ((expires_at IS NULL) = (status <= 'running'))
);

-- A job is active until it has an expiry. The indexes say so in those words, and all are partial,
-- to leave a query for one job nothing but the primary key: a plan made while the queue was empty
-- would take any index, and then crawl through a backlog.
CREATE INDEX active_jobs_by_turn ON jobs (turn, created_at) WHERE expires_at IS NULL;
CREATE INDEX active_jobs_by_workspace ON jobs (workspace_id, turn) WHERE expires_at IS NULL;
CREATE INDEX jobs_by_expiry ON jobs (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX jobs_by_key ON jobs (workspace_id, created_by, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_by_age ON jobs (workspace_id, created_at, id) WHERE created_at > 'epoch';

-- A report that failed, or was cancelled before any work was done, does not count against a quota.
CREATE FUNCTION refund_report() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE reports.usage SET reports = reports - 1
    WHERE workspace_id = new.workspace_id AND month = new.counted_in;
    RETURN NULL;
END
$$;

CREATE TRIGGER refund AFTER UPDATE OF status ON jobs FOR EACH ROW
    WHEN (old.expires_at IS NULL
        AND (new.status = 'failed' OR new.status = 'cancelled' AND new.attempt = 0))
    EXECUTE FUNCTION refund_report();

-- Workspaces take turns. A new job's turn follows that of its workspace's last active job, or else
-- is the one being served, so it waits behind no other workspace's backlog. The turn being served
-- is a sequence, so that moving it on takes no lock and reading it shows no tenant's row.
CREATE SEQUENCE current_turn;

-- Row-level security
--
-- The services set one of three scopes for each statement. A user's scope reads that user's
-- workspaces and their jobs. A workspace's scope reads and writes that workspace's rows. The
-- directory's scope manages plans, workspaces and people, and sees no report or answer. With none,
-- nothing is visible. The owner is not bound.

CREATE FUNCTION scoped_user() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('reports.user_id', true), '');

CREATE FUNCTION scoped_workspace() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('reports.workspace_id', true), '');

CREATE FUNCTION scoped_directory() RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN current_setting('reports.directory', true) = 'on';

-- Each workspace with the plan that it has now. Services see it only through the next three views.
CREATE VIEW current_workspaces AS
    SELECT workspaces.id, name, clerk_organization_id, plans.id AS plan,
           CASE WHEN plan_ends_at > now() THEN plan_ends_at END AS plan_ends_at,
           report_types, max_active_jobs, monthly_quota, retention
    FROM workspaces JOIN plans ON plans.id = CASE
        WHEN plan_ends_at <= now() THEN (SELECT id FROM plans WHERE is_default) ELSE plan END;

CREATE VIEW directory_workspaces WITH (security_barrier) AS
    SELECT *, coalesce((SELECT reports FROM usage
                        WHERE workspace_id = id AND month = month_of(now())), 0) AS reports
    FROM current_workspaces WHERE scoped_directory();

CREATE VIEW scoped_plan WITH (security_barrier) AS
    SELECT plan, report_types, retention FROM current_workspaces WHERE id = scoped_workspace();

-- The one definition of who reaches a workspace, and in which role.
CREATE VIEW scoped_workspaces WITH (security_barrier) AS
    SELECT current_workspaces.*, reach.role
    FROM (
        SELECT workspace_id, role FROM members JOIN users ON users.id = user_id
        WHERE user_id = scoped_user() AND (role = 'admin' OR NOT is_staff)
        UNION ALL
        SELECT id, 'member' FROM workspaces
        WHERE (SELECT is_staff FROM users WHERE id = scoped_user()) AND NOT EXISTS (
            SELECT FROM members WHERE user_id = scoped_user() AND workspace_id = id AND role = 'admin')
    ) reach JOIN current_workspaces ON id = workspace_id;

-- As a subquery in a policy, the view would be set up for each statement, even where it is not needed.
CREATE FUNCTION scope_reaches(workspace text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM reports.scoped_workspaces WHERE id = workspace);
END
$$;

ALTER TABLE plans ENABLE ROW LEVEL SECURITY;
ALTER TABLE workspaces ENABLE ROW LEVEL SECURITY;
ALTER TABLE users ENABLE ROW LEVEL SECURITY;
ALTER TABLE members ENABLE ROW LEVEL SECURITY;
ALTER TABLE usage ENABLE ROW LEVEL SECURITY;
ALTER TABLE clerk_objects ENABLE ROW LEVEL SECURITY;
ALTER TABLE brands ENABLE ROW LEVEL SECURITY;
ALTER TABLE engines ENABLE ROW LEVEL SECURITY;
ALTER TABLE answers ENABLE ROW LEVEL SECURITY;
ALTER TABLE staged_brands ENABLE ROW LEVEL SECURITY;
ALTER TABLE staged_answers ENABLE ROW LEVEL SECURITY;
ALTER TABLE jobs ENABLE ROW LEVEL SECURITY;

CREATE POLICY directory ON plans USING (scoped_directory());
CREATE POLICY directory ON workspaces USING (scoped_directory());
CREATE POLICY directory ON users USING (scoped_directory());
CREATE POLICY directory ON members USING (scoped_directory());
CREATE POLICY directory ON clerk_objects USING (scoped_directory());
CREATE POLICY own_user ON users FOR SELECT USING (id = scoped_user());
CREATE POLICY own_workspace ON usage USING (workspace_id = scoped_workspace());
CREATE POLICY own_workspace ON brands USING (workspace_id = scoped_workspace());
CREATE POLICY own_workspace ON engines USING (workspace_id = scoped_workspace());
CREATE POLICY own_workspace ON answers USING (workspace_id = scoped_workspace());
CREATE POLICY own_workspace ON staged_brands USING (workspace_id = scoped_workspace());
CREATE POLICY own_workspace ON staged_answers USING (workspace_id = scoped_workspace());
CREATE POLICY own_workspace ON jobs USING (workspace_id = scoped_workspace());
CREATE POLICY members_read ON jobs FOR SELECT
    USING (scoped_user() IS NOT NULL AND scope_reaches(workspace_id));

-- The turn being served. While retries wait it moves on without them, and they then come first.
CREATE FUNCTION turn_in_service() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_sort = off AS $$
BEGIN
    RETURN least((SELECT last_value FROM reports.current_turn), (
        SELECT turn FROM reports.jobs WHERE expires_at IS NULL AND due_at <= now()
        ORDER BY turn, created_at LIMIT 1));
END
$$;

-- Adds a job for the user in scope, or says why not. It is a function so that an order costs one
-- round trip, and row-level security binds it like any other statement.
CREATE FUNCTION add_job(
    workspace text, new_topic text, new_type report_type, first_day date, last_day date,
    request text, trace text, key text, OUT outcome text, OUT job_id uuid
) LANGUAGE plpgsql AS $$
DECLARE
    creator constant text := reports.scoped_user();
    is_in_plan boolean;
    quota integer;
    cap integer;
    counted_month date;
    first_turn bigint;
    last_turn bigint;
BEGIN
    SELECT new_type = ANY (report_types), coalesce(monthly_quota, 2147483647), max_active_jobs
    INTO is_in_plan, quota, cap
    FROM reports.scoped_workspaces WHERE id = workspace AND role IN ('member', 'admin');
    IF NOT FOUND THEN
        outcome := 'access';
        RETURN;
    END IF;

    -- A workspace's additions go one at a time, on all replicas, and each statement after this one
    -- sees the earlier ones. That is what keeps the quota and the cap exact, and a key unique.
    PERFORM pg_advisory_xact_lock(hashtext('reports'), hashtext(workspace)),
            set_config('reports.user_id', '', true),
            set_config('reports.workspace_id', workspace, true);

    -- A key is free again once its report has expired.
    SELECT id, CASE WHEN (topic, report_type, date_from, date_to) IS NOT DISTINCT FROM
            (new_topic, new_type, first_day, last_day)
        THEN 'repeat' ELSE 'key_reused' END
    INTO job_id, outcome FROM reports.jobs
    WHERE workspace_id = workspace AND created_by = creator
      AND idempotency_key = key AND coalesce(expires_at > now(), true);
    IF FOUND OR NOT is_in_plan THEN
        outcome := coalesce(outcome, 'plan');
        RETURN;
    END IF;

    -- An order that began just before midnight must not take the count back to its own month.
    INSERT INTO reports.usage SELECT workspace, reports.month_of(now()), 1 WHERE quota > 0
    ON CONFLICT (workspace_id) DO UPDATE SET month = greatest(usage.month, excluded.month),
        reports = CASE WHEN usage.month < excluded.month THEN 1 ELSE usage.reports + 1 END
    WHERE usage.month < excluded.month OR usage.reports < quota
    RETURNING month INTO counted_month;
    IF NOT FOUND THEN
        outcome := 'quota';
        RETURN;
    END IF;

    -- Each is one step into the workspace's own index. With min and max, Postgres may read its whole
    -- backlog, and with = it may take the index of all turns and read another workspace's.
    SELECT turn INTO first_turn FROM reports.jobs
    WHERE workspace_id BETWEEN workspace AND workspace AND expires_at IS NULL
    ORDER BY workspace_id, turn LIMIT 1;
    SELECT turn INTO last_turn FROM reports.jobs
    WHERE workspace_id BETWEEN workspace AND workspace AND expires_at IS NULL
    ORDER BY workspace_id DESC, turn DESC LIMIT 1;

    -- A workspace's active jobs have different turns, so while those span less than the cap there
    -- is no need to count through a backlog.
    IF coalesce(last_turn - first_turn + 1, 0) >= cap THEN
        IF (SELECT count(*) FROM reports.jobs
            WHERE workspace_id = workspace AND expires_at IS NULL) >= cap THEN
            UPDATE reports.usage SET reports = reports - 1 WHERE workspace_id = workspace;
            outcome := 'cap';
            RETURN;
        END IF;
    END IF;

    INSERT INTO reports.jobs (workspace_id, topic, report_type, date_from, date_to, created_by,
                              counted_in, request_id, trace_id, idempotency_key, turn)
    VALUES (workspace, new_topic, new_type, first_day, last_day, creator,
            counted_month, request, trace, key,
            CASE WHEN last_turn >= (SELECT last_value FROM reports.current_turn) THEN last_turn + 1
                 ELSE greatest(last_turn + 1, reports.turn_in_service()) END)
    RETURNING id, 'added' INTO job_id, outcome;
END
$$;

-- The only way to a job of any workspace. It tells a worker which scope to enter, and little else.
CREATE FUNCTION claim_job(lease interval)
RETURNS TABLE (workspace_id text, id uuid, attempt integer, request_id text, trace_id text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_sort = off -- read the queue in index order, however short it was when this was planned
AS $$
DECLARE
    claimed_turn bigint;
BEGIN
    -- If a crash loses the claim, the job runs twice under one attempt, and still ends only once.
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE reports.jobs job
    SET status = 'running', attempt = job.attempt + 1, progress = 0, due_at = now() + lease
    WHERE job.id = (
        SELECT due.id FROM reports.jobs due
        WHERE due.expires_at IS NULL AND due.due_at <= now()
        ORDER BY due.turn, due.created_at
        LIMIT 1 FOR UPDATE SKIP LOCKED
    )
    RETURNING job.workspace_id, job.id, job.attempt, job.request_id, job.trace_id, job.turn
    INTO workspace_id, id, attempt, request_id, trace_id, claimed_turn;

    IF FOUND THEN
        PERFORM setval('reports.current_turn', claimed_turn)
        FROM reports.current_turn WHERE last_value < claimed_turn;
        RETURN NEXT;
    END IF;
END
$$;

-- Totals for the metrics, which name no workspace. It reads only the head of the line, so that its
-- cost stays the same however long the backlog grows. A job whose lease has run out is due again.
CREATE FUNCTION measure_queue()
RETURNS TABLE (due bigint, running bigint, postponed bigint, longest_wait interval)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_sort = off
AS $$
    SELECT count(*) FILTER (WHERE due_at <= now()),
           count(*) FILTER (WHERE due_at > now() AND status = 'running'),
           count(*) FILTER (WHERE due_at > now() AND status = 'queued'),
           greatest(now() - min(due_at), interval '0')
    FROM (
        SELECT status, due_at FROM reports.jobs WHERE expires_at IS NULL
        ORDER BY turn, created_at LIMIT 10000
    ) head
$$;

-- Which of these jobs are no longer active, for the calls that wait for them.
CREATE FUNCTION ended_jobs(ids uuid[]) RETURNS SETOF uuid
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT awaited FROM unnest(ids) awaited
    WHERE (SELECT expires_at IS NULL FROM reports.jobs WHERE id = awaited) IS NOT TRUE;
END
$$;

-- Removes only what nobody can read any more: old reports, and loads that were never committed.
-- Returns how many rows.
CREATE FUNCTION delete_expired(at_most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH jobs AS (
        DELETE FROM reports.jobs WHERE id = ANY (ARRAY(
            SELECT id FROM reports.jobs WHERE expires_at <= now()
            LIMIT at_most FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), answers AS (
        DELETE FROM reports.staged_answers WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM reports.staged_answers WHERE expires_at <= now()
            LIMIT at_most FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), brands AS (
        DELETE FROM reports.staged_brands WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM reports.staged_brands WHERE expires_at <= now()
            LIMIT at_most FOR UPDATE SKIP LOCKED))
        RETURNING 1
    )
    SELECT count(*) FROM (TABLE jobs UNION ALL TABLE answers UNION ALL TABLE brands) deleted
$$;
