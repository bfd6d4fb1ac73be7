-- Sessions with legacy MCP servers, so that any replica can carry one on. Each is one connection's.
CREATE TABLE upstream_sessions (
    connection_id  uuid NOT NULL REFERENCES connections ON DELETE CASCADE,
    backend        text NOT NULL,
    client_session text NOT NULL, -- '' if the client has none
    sealed_terms   text NOT NULL, -- the revision, and the session's id if the server gave one
    expires_at     timestamptz NOT NULL,
    PRIMARY KEY (connection_id, backend, client_session)
);
CREATE INDEX ON upstream_sessions (expires_at);
