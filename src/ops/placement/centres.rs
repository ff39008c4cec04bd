//! Targets in the user's coordinates, from a list or from a dataset.

use super::{Asked, named};
use crate::formats::Cell;
use crate::geo::Crs;
use crate::gp::observation::Measurement;
use crate::ops::rows::observed::Reader;
use crate::ops::rows::{Encoding, Predictors, source};
use crate::ops::{Dataset, Fitted, coordinates};
use crate::wire::{At, Failure, PointList, Result};

pub struct Centres {
    /// A list for each input, with a value for each target.
    pub inputs: Vec<Vec<f64>>,
    /// These have a value for each entry of the reply.
    pub covariates: Vec<Vec<f64>>,
    pub encoding: Encoding,
    pub crs: Option<Crs>,
    pub kept: Vec<usize>,
    pub len: usize,
}

impl Centres {
    pub fn listed(points: &PointList, at: &At, crs: Option<Crs>, fitted: &Fitted) -> Result<Self> {
        let (mut encoding, len) = (fitted.rows.encoding.clone(), points.widths.len());
        let (inputs, covariates) = (listed(points, &mut encoding)?, named::covariates(at, fitted, &mut encoding, len)?);
        Ok(Self { inputs, covariates, encoding, crs, kept: (0..len).collect(), len })
    }

    /// With `include_noise`, also what the dataset says of each row's measurement, if anything.
    pub fn of_dataset(
        dataset: &Dataset,
        asked: Asked,
        crs: Option<Crs>,
        fitted: &Fitted,
    ) -> Result<(Self, Option<Vec<Measurement>>)> {
        let (len, mut encoding) = (dataset.table.rows, fitted.rows.encoding.clone());
        let spec = &source::for_targets(dataset, &fitted.reply.spec, crs.is_some());
        let (predictors, reader) =
            (Predictors::find(dataset, spec)?, Reader { dataset, spec, variate: asked.variate, is_strict: false });
        let (errors, sizes) = if asked.include_noise { (reader.errors()?, reader.sizes()?) } else { (None, None) };
        let measurement = |row: usize| Measurement {
            error: errors.as_ref().map_or(0.0, |errors| errors[row]),
            size: sizes.map_or(1.0, |sizes| sizes[row]),
        };
        let is_known = |Measurement { error, size }: Measurement| error >= 0.0 && size > 0.0;
        let kept: Vec<usize> =
            (0..len).filter(|&row| predictors.is_usable(row) && is_known(measurement(row))).collect();
        if kept.is_empty() {
            return Err(Failure::invalid("/at/dataset", "no row has a value in every column that the model uses"));
        }
        let [inputs, covariates] = predictors.read(&kept, &mut encoding);
        let covariates = covariates.into_iter().map(|values| crate::ops::rows::scatter(values, &kept, len)).collect();
        let measurements = (errors.is_some() || sizes.is_some()).then(|| (0..len).map(measurement).collect());
        let crs = crs.or_else(|| coordinates::source(dataset, &spec.inputs));
        Ok((Self { inputs, covariates, encoding, crs, kept, len }, measurements))
    }
}

/// A list for each input.
fn listed(points: &PointList, encoding: &mut Encoding) -> Result<Vec<Vec<f64>>> {
    let inputs = encoding.inputs.len();
    if let Some(index) = points.widths.iter().position(|&width| width as usize != inputs) {
        let detail = format!("the point has {} values, but the model has {inputs} inputs", points.widths[index]);
        return Err(Failure::invalid(format!("/at/points/{index}"), detail));
    }
    let (mut lists, mut words) = (vec![Vec::with_capacity(points.widths.len()); inputs], points.words.iter());
    for (index, point) in points.coordinates.chunks(inputs).enumerate() {
        for (input, (&value, coding)) in point.iter().zip(&mut encoding.inputs).enumerate() {
            let cell = if value.is_nan() { Cell::Text(words.next().unwrap_or_default()) } else { Cell::Number(value) };
            lists[input].push(named::present(coding, &cell, || format!("/at/points/{index}/{input}"))?);
        }
    }
    Ok(lists)
}
