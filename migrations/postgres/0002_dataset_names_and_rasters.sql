ALTER TABLE datasets ADD COLUMN name TEXT;
-- Postgres reads no JSON that holds a NUL, as a column's name may.
UPDATE datasets SET name = replace(reply, '\u0000', '\u0001')::json ->> 'name';
CREATE INDEX datasets_by_name ON datasets (name, id);

-- The rasters that a model reads its covariates from.
CREATE TABLE model_rasters (
    model_id TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
    dataset_id TEXT NOT NULL REFERENCES datasets (id),
    PRIMARY KEY (model_id, dataset_id)
);
CREATE INDEX model_rasters_by_dataset ON model_rasters (dataset_id);
