-- What the admin API sets. A row's key is how replicas look it up: see guard/controls_keys.h.

-- Kill switches, and suspensions of users and connections.
CREATE TABLE switches (
    key           text PRIMARY KEY,
    id            uuid NOT NULL DEFAULT gen_random_uuid(),
    kind          text NOT NULL
                  CHECK (kind IN ('user', 'connection', 'tenant', 'client', 'tool', 'backend')),
    target        text NOT NULL,
    endpoint      text, -- for a tenant: one of the endpoints that know it by this id
    user_id       uuid REFERENCES users ON DELETE CASCADE,
    connection_id uuid REFERENCES connections ON DELETE CASCADE,
    reason        text NOT NULL,
    set_by        text,
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON switches (created_at, id);
CREATE INDEX ON switches (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX ON switches (connection_id) WHERE connection_id IS NOT NULL;

CREATE TABLE tenant_policies (
    key        text PRIMARY KEY,
    id         uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant     text NOT NULL,
    endpoint   text NOT NULL, -- as for a switch
    agents     text NOT NULL CHECK (agents IN ('on', 'read_only', 'off')),
    clients    jsonb,         -- null admits any
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tenant_policies (created_at, id);

-- What each replica holds in memory.
CREATE VIEW controls AS
    SELECT key, '' AS value FROM switches
    UNION ALL
    SELECT key, json_build_object('agents', agents, 'clients', clients)::text FROM tenant_policies;

-- A trigger, so that rows which go with their user or connection are announced too.
CREATE FUNCTION announce_control() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gateway.revocations (owner) VALUES (coalesce(NEW.key, OLD.key));
    RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON switches
    FOR EACH ROW EXECUTE FUNCTION announce_control();
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON tenant_policies
    FOR EACH ROW EXECUTE FUNCTION announce_control();

-- For the admin API's lists.
CREATE INDEX ON users (created_at, id);
CREATE INDEX ON users (subject);
CREATE INDEX ON users (lower(email));
CREATE INDEX ON connections (tenant, created_at, id) WHERE tenant <> '';
