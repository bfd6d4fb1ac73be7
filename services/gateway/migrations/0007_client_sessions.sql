-- What a legacy client has asked for in its session, so that any replica can honour it.
CREATE TABLE client_sessions (
    key           text PRIMARY KEY, -- of the connection and the session
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    log_level     text,
    resources     jsonb NOT NULL DEFAULT '{}', -- those subscribed to, by URI
    stream        text,                        -- the request that holds its standing stream
    -- Rises with each change. It starts from the time, so a row made anew repeats no value.
    version       bigint NOT NULL DEFAULT (extract(epoch FROM now()) * 1000)::bigint,
    applied       bigint NOT NULL DEFAULT 0,   -- the last version that the stream has acted on
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON client_sessions (connection_id);
CREATE INDEX ON client_sessions (expires_at);

-- Requests that a legacy client has called off, for the replica where each is running.
CREATE TABLE cancellations (
    key           text PRIMARY KEY, -- of the connection, the session and the request's id
    connection_id uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON cancellations (connection_id);
CREATE INDEX ON cancellations (expires_at);
