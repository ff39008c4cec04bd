-- Times are milliseconds since 1970 by the database's clock. Ids rise with time.

-- Large values, in checksummed pieces. A blob counts only once a row below names it.
CREATE TABLE chunks (
    blob_id TEXT NOT NULL,
    position BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    written_at BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (blob_id, position)
);

CREATE TABLE datasets (
    id TEXT PRIMARY KEY,
    reply TEXT NOT NULL,
    blob_id TEXT NOT NULL,
    blob_size BIGINT NOT NULL
);

CREATE TABLE models (
    id TEXT PRIMARY KEY,
    name TEXT,
    dataset_id TEXT NOT NULL REFERENCES datasets (id),
    reply TEXT NOT NULL,
    state TEXT NOT NULL,
    blob_id TEXT NOT NULL,
    blob_size BIGINT NOT NULL
);
CREATE INDEX models_by_name ON models (name, id);
CREATE INDEX models_by_dataset ON models (dataset_id);

-- The blob is the request's body until the job ends, and then the reply's.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    format_version BIGINT NOT NULL,
    operation TEXT NOT NULL,
    created_at TEXT NOT NULL,
    status TEXT NOT NULL,
    progress DOUBLE PRECISION NOT NULL,
    -- Each claim raises the attempt, and only the latest attempt may write.
    attempt BIGINT NOT NULL,
    -- Attempts that ended by a clean shutdown, which do not count against the job.
    excused BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT NOT NULL,
    ended_at BIGINT,
    failure TEXT,
    headers TEXT NOT NULL DEFAULT '[]',
    idempotency_key TEXT UNIQUE,
    fingerprint TEXT,
    blob_id TEXT NOT NULL,
    blob_size BIGINT NOT NULL
);
CREATE INDEX open_jobs ON jobs (id) WHERE ended_at IS NULL;

-- Rises whenever a name may stand for something else, so that replicas know to look again.
CREATE TABLE revision (number BIGINT NOT NULL);
INSERT INTO revision VALUES (0);
