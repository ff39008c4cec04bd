-- Times are milliseconds since 1970 by the database's clock. Ids rise with time.

-- Large values, in checksummed pieces. A blob counts only once a row below names it.
CREATE TABLE chunks (
    blob_id TEXT NOT NULL,
    position BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    written_at BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (blob_id, position)
);
-- Doubles do not compress, and trying is slow.
ALTER TABLE chunks ALTER COLUMN data SET STORAGE EXTERNAL;

CREATE TABLE datasets (
    id TEXT COLLATE "C" PRIMARY KEY,
    reply TEXT NOT NULL,
    blob_id TEXT NOT NULL,
    blob_size BIGINT NOT NULL
);

CREATE TABLE models (
    id TEXT COLLATE "C" PRIMARY KEY,
    name TEXT,
    dataset_id TEXT COLLATE "C" NOT NULL REFERENCES datasets (id),
    reply TEXT NOT NULL,
    state TEXT NOT NULL,
    blob_id TEXT NOT NULL,
    blob_size BIGINT NOT NULL
);
CREATE INDEX models_by_name ON models (name, id);
CREATE INDEX models_by_dataset ON models (dataset_id);

-- The blob is the request's body until the job ends, and then the reply's.
CREATE TABLE jobs (
    id TEXT COLLATE "C" PRIMARY KEY,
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
