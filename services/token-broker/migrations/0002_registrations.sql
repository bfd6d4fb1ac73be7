-- The clients that we have registered at MCP servers. See registrations.h.
CREATE TABLE registrations (
    provider      text NOT NULL,
    terms         text NOT NULL, -- a digest of the server, the callback and the scopes
    client_id     text,          -- this and the next are null until a registration has succeeded
    sealed_client text,
    busy_until    timestamptz,   -- one replica is asking the server
    due_at        timestamptz NOT NULL, -- nobody asks it again before then
    PRIMARY KEY (provider, terms)
);
