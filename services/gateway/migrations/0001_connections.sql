-- Tokens, codes and secrets are stored only as SHA-256 digests. A tenant of '' means none.

CREATE TABLE users (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    issuer        text NOT NULL,
    subject_claim text NOT NULL,
    subject       text NOT NULL,
    email         text,
    name          text,
    created_at    timestamptz NOT NULL DEFAULT now(),
    signed_in_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (issuer, subject_claim, subject)
);

-- Registered clients, and copies of client metadata documents. Anyone can add a row, so until a
-- user consents to it, it has the address that it came from and counts against the limits.
CREATE TABLE clients (
    id            text PRIMARY KEY,
    metadata      text NOT NULL,
    secret_digest text,
    fresh_until   timestamptz, -- this and the next are for documents
    is_withdrawn  boolean NOT NULL DEFAULT false,
    address       text,
    counted_as    text NOT NULL, -- a registration's name, or a document's origin
    position      bigint GENERATED ALWAYS AS IDENTITY,
    created_at    timestamptz NOT NULL DEFAULT now(),
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON clients (address, created_at) WHERE address IS NOT NULL;
CREATE INDEX ON clients (position) WHERE address IS NOT NULL;
CREATE INDEX ON clients (expires_at);

-- private_key_jwt assertions that have been used.
CREATE TABLE client_assertions (
    digest     text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON client_assertions (expires_at);

-- Requests to /oauth/authorize that wait for a person.
CREATE TABLE authorizations (
    id             text PRIMARY KEY,
    client_id      text NOT NULL,
    client_name    text NOT NULL,
    redirect_uri   text NOT NULL,
    state          text,
    code_challenge text NOT NULL,
    endpoint       text NOT NULL,
    scopes         text NOT NULL,
    address        text, -- until consent, it counts against the limits
    position       bigint GENERATED ALWAYS AS IDENTITY,
    created_at     timestamptz NOT NULL DEFAULT now(),
    expires_at     timestamptz NOT NULL,
    -- Set on consent.
    user_id        uuid REFERENCES users ON DELETE CASCADE,
    tenant         text,
    tenant_kind    text,
    claims         text,
    is_read_only   boolean,
    signed_in_at   timestamptz
);
CREATE INDEX ON authorizations (address, created_at) WHERE address IS NOT NULL;
CREATE INDEX ON authorizations (position) WHERE address IS NOT NULL;
CREATE INDEX ON authorizations (expires_at);

CREATE TABLE connections (
    id              uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    user_id         uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    tenant          text NOT NULL,
    tenant_kind     text NOT NULL, -- what named the tenant: org_id 7 is not team_id 7
    endpoint        text NOT NULL,
    client_id       text NOT NULL,
    client_name     text NOT NULL,
    scopes          text NOT NULL,
    is_read_only    boolean NOT NULL DEFAULT false, -- by consent, and not just by the client's request
    claims          text NOT NULL,
    signed_in_at    timestamptz NOT NULL,
    -- The code stays after use, so that a replay is recognized for as long as it could matter.
    code_digest     text NOT NULL UNIQUE,
    code_challenge  text NOT NULL,
    redirect_uri    text NOT NULL,
    -- Set when the code is redeemed.
    family_digest   text UNIQUE, -- of the half that all its refresh tokens share
    refresh_digest  text,        -- of the newest refresh token
    client_proved   boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL DEFAULT now(),
    refreshed_at    timestamptz,
    used_at         timestamptz, -- to within five minutes
    expires_at      timestamptz NOT NULL, -- of the code, then by idleness or age, or when it ended
    end_reason      text
) WITH (fillfactor = 85); -- so that a new used_at stays in its page, and changes no index
CREATE INDEX ON connections (user_id);
CREATE INDEX ON connections (expires_at);

CREATE TABLE access_tokens (
    digest        text PRIMARY KEY,
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    scopes        text NOT NULL,
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON access_tokens (connection_id);
CREATE INDEX ON access_tokens (expires_at);

-- The reply to each recent refresh, sealed under the spent token and the keyring.
CREATE TABLE refresh_replies (
    spent_digest  text PRIMARY KEY,
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    sealed_reply  text NOT NULL,
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON refresh_replies (connection_id);
CREATE INDEX ON refresh_replies (expires_at);

-- What replicas must drop from their caches. They follow it by transaction id, since the order of
-- a sequence is not the order of commits.
CREATE TABLE revocations (
    owner      text NOT NULL, -- the id of a connection or a user
    xid        xid8 NOT NULL DEFAULT pg_current_xact_id(),
    expires_at timestamptz NOT NULL DEFAULT now() + interval '10 minutes'
);
CREATE INDEX ON revocations (xid);

-- A backend's job, served as an MCP task. Its result stays with the backend.
CREATE TABLE tasks (
    id            text PRIMARY KEY,
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    backend       text NOT NULL,
    tool          text NOT NULL, -- that started the job
    job_id        text NOT NULL, -- JSON as it came, which jsonb would respell
    arguments     text NOT NULL, -- likewise: those of the starting call that polls need
    state         text NOT NULL DEFAULT 'working'
                  CHECK (state IN ('working', 'completed', 'failed', 'cancelled')),
    created_at    timestamptz NOT NULL DEFAULT now(),
    updated_at    timestamptz NOT NULL DEFAULT now(),
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON tasks (connection_id, id);
CREATE INDEX ON tasks (expires_at);
