-- Calls that wait for their user's word, or have it. An approval is spent by deleting its row.
CREATE TABLE approvals (
    id            text PRIMARY KEY,
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    fingerprint   text NOT NULL, -- a keyed digest of the tool's hash and all that it would send
    backend       text NOT NULL,
    tool          text NOT NULL,
    sealed_call   text,          -- what the page shows; dropped with the decision
    state         text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'approved', 'denied')),
    agent_knows   boolean NOT NULL DEFAULT false, -- of the denial
    created_at    timestamptz NOT NULL DEFAULT now(),
    expires_at    timestamptz NOT NULL,
    UNIQUE (connection_id, fingerprint)
);
CREATE INDEX ON approvals (expires_at);

-- Until it expires, the connection's writes to other backends need approval.
CREATE TABLE untrusted_reads (
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    backend       text NOT NULL,
    expires_at    timestamptz NOT NULL,
    PRIMARY KEY (connection_id, backend)
);
CREATE INDEX ON untrusted_reads (expires_at);
