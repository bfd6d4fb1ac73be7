-- What an upstream has defined otherwise than a lock pins it. A row binds only the replicas whose lock
-- has its pin. The new definition is never stored.
CREATE TABLE quarantines (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    backend    text NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('tool', 'prompt', 'resource', 'template', 'instructions')),
    name       text NOT NULL, -- the upstream's own
    locked_pin text NOT NULL,
    found_pin  text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (backend, kind, locked_pin) -- a pin covers the name, which as a URI may not fit an index
);
CREATE INDEX ON quarantines (created_at, id);

-- The running replicas that a quarantine binds. A replica with another lock ends it once there are none.
CREATE TABLE quarantine_holds (
    quarantine_id uuid NOT NULL REFERENCES quarantines ON DELETE CASCADE,
    replica       text NOT NULL,
    expires_at    timestamptz NOT NULL,
    PRIMARY KEY (quarantine_id, replica)
);

CREATE FUNCTION announce_quarantine() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gateway.revocations (owner) VALUES ('quarantines');
    RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT OR DELETE ON quarantines
    FOR EACH ROW EXECUTE FUNCTION announce_quarantine();
