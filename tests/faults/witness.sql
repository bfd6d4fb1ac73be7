-- Every job that is added, and every time that one is finished, whatever becomes of its row.
CREATE SCHEMA witness;
CREATE TABLE witness.jobs (id uuid, topic text, status text, at timestamptz DEFAULT clock_timestamp());

CREATE FUNCTION witness.note_job() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO witness.jobs VALUES (new.id, new.topic, new.status);
    RETURN NULL;
END $$;

CREATE TRIGGER witness_added AFTER INSERT ON reports.jobs
    FOR EACH ROW EXECUTE FUNCTION witness.note_job();
CREATE TRIGGER witness_finished AFTER UPDATE OF status ON reports.jobs
    FOR EACH ROW WHEN (new.status > 'running') EXECUTE FUNCTION witness.note_job();
