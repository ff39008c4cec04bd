//! A model's own copy of its dataset, with the rows that `where` picks and the covariates that rasters give. Rows keep
//! their numbers.

use std::sync::Arc;

use super::conditions;
use super::predictors::numbers;
use crate::formats::{Column, Values};
use crate::gp::solver::Cost;
use crate::ops::rasters::Rasters;
use crate::ops::{Context, Dataset, coordinates};
use crate::wire::{Failure, ModelSpec, Result};

/// The dataset itself, if there is nothing to change. The spec's rasters are named by their ids afterwards.
pub fn prepared(dataset: Arc<Dataset>, spec: &mut ModelSpec, context: &impl Context) -> Result<Arc<Dataset>> {
    if spec.r#where.is_empty() && spec.mean.rasters.is_empty() && dataset.reply.raster.is_none() {
        return Ok(dataset);
    }
    let crs = coordinates::parse(spec.crs.as_deref(), "/crs")?;
    let source = coordinates::source(&dataset, &spec.inputs);
    let (rasters, rows) = (Rasters::load(spec, crs.as_ref().or(source.as_ref()), context)?, dataset.table.rows);
    spec.mean.rasters.values_mut().zip(rasters.ids()).for_each(|(reference, id)| reference.clone_from(id));
    let (spec, bytes) = (&*spec, dataset.table.bytes() + 24 * rows as u64);
    let cost = Cost { flops: 20.0 * bytes as f64, bytes: 2 * bytes }
        + dataset.pass_cost(spec.r#where.len().min(2))
        + rasters.cost(rows);
    context.compute(cost, || {
        let mut own = dataset.with_table(dataset.rows(1));
        let picked = conditions::picked(&own, &spec.r#where)?;
        if picked.contains(&false) {
            let kept = (0..rows).map(|row| picked[row].then_some(row));
            own.table.columns.iter_mut().for_each(|column| *column = column.picked(kept.clone()));
        }
        for band in &rasters.bands {
            let name = &spec.mean.covariates[band.covariate];
            let places = [numbers(&own, &spec.inputs[0], "/inputs/0")?, numbers(&own, &spec.inputs[1], "/inputs/1")?];
            let mut values = rasters.sample(band, places, source.as_ref());
            if let Ok(given) = own.table.column(name).map(|column| column.name.clone()) {
                let known = values.iter_mut().zip(numbers(&own, name, &band.pointer)?);
                known.filter(|(_, given)| !given.is_nan()).for_each(|(value, given)| *value = *given);
                own.table.columns.retain(|column| column.name != given);
            }
            if values.iter().all(|value| value.is_nan()) {
                let detail = "the raster has no data at any row; if the two are in different systems, \
                    upload each with its `crs`";
                return Err(Failure::invalid(&band.pointer, detail));
            }
            own.table.columns.push(Column { name: name.clone(), values: Values::Number(values) });
        }
        Ok(Arc::new(Dataset { picked: Some(picked), ..own }))
    })
}

/// The spec as it reads a dataset of targets. The points of a GIS file are the places, whatever the model calls them,
/// unless the request names another system for its columns.
pub fn for_targets(dataset: &Dataset, spec: &ModelSpec, names_a_system: bool) -> ModelSpec {
    let mut spec = ModelSpec { r#where: Default::default(), ..spec.clone() };
    let points = dataset.reply.features.as_ref().and_then(|features| features.coordinates.as_ref());
    if let Some((points, inputs)) = points.zip(spec.inputs.first_chunk_mut::<2>()) {
        let is_mapped = spec.crs.as_deref() != Some(coordinates::NO_CRS) && dataset.crs.is_some() && !names_a_system;
        if is_mapped
            || inputs.iter().all(|name| dataset.table.column(name).is_err() && !spec.categorical.contains(name))
        {
            inputs.clone_from(points);
        }
    }
    spec
}
