-- Events outlive the users and connections that they name, so there are no foreign keys.
-- Indexed text compares as bytes, which is cheaper than by a language's rules.
CREATE TABLE audit_events (
    id               uuid PRIMARY KEY, -- version 7, so its order is that of `time`
    time             timestamptz NOT NULL,
    action           text COLLATE "C" NOT NULL,
    outcome          text NOT NULL,
    actor            text,
    user_id          uuid,
    tenant           text COLLATE "C",
    issuer           text, -- this and the next say whose tenant it is
    tenant_kind      text,
    endpoint         text,
    client_id        text,
    connection_id    uuid,
    backend          text,
    tool             text COLLATE "C",
    duration_us      bigint,
    request_id       text COLLATE "C",
    trace_id         text,
    arguments_digest text,
    arguments        text, -- this and the next are JSON, which jsonb would respell or refuse
    detail           text,
    -- What a person must be able to find among any number of reads and refusals.
    highlight        text GENERATED ALWAYS AS (CASE
        WHEN action = 'tool.call' AND detail LIKE '%"writes":true%'
            AND detail NOT LIKE '%"sent":false%' THEN 'write'
        WHEN actor IN ('user', 'admin') THEN 'decision' END) STORED,
    -- Followers go by this, since the order of ids is not the order of commits.
    xid              xid8 NOT NULL DEFAULT pg_current_xact_id()
);
CREATE INDEX ON audit_events (user_id, id) WHERE user_id IS NOT NULL;
CREATE INDEX ON audit_events (user_id, highlight, id) WHERE highlight IS NOT NULL;
CREATE INDEX ON audit_events (tenant, id) WHERE tenant IS NOT NULL;
CREATE INDEX ON audit_events (tool, id) WHERE tool IS NOT NULL;
CREATE INDEX ON audit_events (action, id) WHERE action <> 'tool.call';
CREATE INDEX ON audit_events (request_id);
CREATE INDEX ON audit_events (xid);

-- Users who were erased lately, whose events may still be on their way from a replica's buffer.
CREATE TABLE audit_erasures (
    user_id    uuid PRIMARY KEY,
    expires_at timestamptz NOT NULL DEFAULT now() + interval '1 day'
);
