ALTER TABLE datasets ADD COLUMN name TEXT;
UPDATE datasets SET name = json_extract(reply, '$.name');
CREATE INDEX datasets_by_name ON datasets (name, id);

-- The rasters that a model reads its covariates from.
CREATE TABLE model_rasters (
    model_id TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
    dataset_id TEXT NOT NULL REFERENCES datasets (id),
    PRIMARY KEY (model_id, dataset_id)
);
CREATE INDEX model_rasters_by_dataset ON model_rasters (dataset_id);
