-- A name stands for its version with the greatest ticket, and among those for the last to be written.
-- A ticket is an id that was made when the fit, the append or the promotion was asked for.
CREATE TABLE versions (
    name TEXT NOT NULL,
    model_id TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
    ticket TEXT NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (name, model_id)
);
CREATE INDEX versions_in_order ON versions (name, ticket, revision);
CREATE INDEX versions_by_model ON versions (model_id);
INSERT INTO versions SELECT name, id, id, 0 FROM models WHERE name IS NOT NULL;
DROP INDEX models_by_name;
ALTER TABLE models DROP COLUMN name;

-- The blobs that come before a dataset's or a model's own, and that it shares with those it was appended to.
CREATE TABLE segments (
    owner_id TEXT NOT NULL,
    position BIGINT NOT NULL,
    blob_id TEXT NOT NULL,
    blob_size BIGINT NOT NULL,
    PRIMARY KEY (owner_id, position)
);
CREATE INDEX segments_by_blob ON segments (blob_id);
CREATE INDEX datasets_by_blob ON datasets (blob_id);
CREATE INDEX models_by_blob ON models (blob_id);

-- 1 if it came with a model, and goes with its last.
ALTER TABLE datasets ADD COLUMN is_inline BIGINT NOT NULL DEFAULT 0;

-- An append to a name waits for the fits and appends before it: those that are jobs, and those that hold a turn.
ALTER TABLE jobs ADD COLUMN name TEXT;
ALTER TABLE jobs ADD COLUMN waits BIGINT NOT NULL DEFAULT 0;
CREATE TABLE turns (
    ticket TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    lease_until BIGINT NOT NULL
);
