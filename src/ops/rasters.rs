//! Covariates that are read from rasters.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::kernel::find_name;
use super::rows::{Coding, Encoding};
use super::{Context, Dataset, coordinates};
use crate::formats::Cell;
use crate::geo::{Crs, Grid};
use crate::gp::solver::Cost;
use crate::wire::{self, Code, Failure, ModelSpec, Result};

pub struct Band {
    /// Its place among the model's covariates.
    pub covariate: usize,
    pub pointer: String,
    raster: Arc<Dataset>,
    grid: Grid,
    column: usize,
    pub is_categorical: bool,
}

pub struct Rasters {
    pub bands: Vec<Band>,
    /// The model's system, which is also that of a raster that states none.
    crs: Option<Crs>,
}

/// A dataset that must be a raster.
pub fn load(reference: &str, pointer: &str, context: &impl Context) -> Result<(Arc<Dataset>, Grid)> {
    let dataset = context.dataset(reference).map_err(|failure| failure.pointing_at(pointer))?;
    let no_raster = || {
        let detail = format!("`{reference:.80}` is a table and no raster; upload a GeoTIFF or an ASCII grid");
        Failure::invalid(pointer, detail)
    };
    dataset.grid().map(|grid| (dataset, grid)).ok_or_else(no_raster)
}

impl Rasters {
    pub fn load(spec: &ModelSpec, crs: Option<&Crs>, context: &impl Context) -> Result<Self> {
        let mut bands: Vec<Band> = Vec::new();
        for (name, reference) in &spec.mean.rasters {
            let pointer = format!("/mean/rasters{}", wire::pointer_step(name));
            let is_free = |covariate: &usize| bands.iter().all(|band| band.covariate != *covariate);
            let Some(covariate) =
                find_name(&spec.mean.covariates, name).filter(is_free).filter(|_| spec.inputs.len() >= 2)
            else {
                let detail = format!(
                    "a raster serves one of `mean.covariates`, in a model of two coordinates, and `{name:.80}` is none"
                );
                return Err(Failure::at(Code::NotApplicable, pointer, detail));
            };
            let (raster, grid) = load(reference, &pointer, context)?;
            coordinates::require_conversion(crs, raster.crs.as_ref(), &pointer)?;
            let names: Vec<String> = raster.table.columns.iter().map(|column| column.name.clone()).collect();
            let Some(column) = find_name(&names, name).or((names.len() == 1).then_some(0)) else {
                let listed = names[..names.len().min(30)].join("`, `");
                let detail = format!("the raster has the bands `{listed}`; give the covariate the name of one");
                return Err(Failure::at(Code::UnknownColumn, pointer, detail));
            };
            bands.push(Band {
                covariate,
                pointer,
                raster,
                grid,
                column,
                is_categorical: find_name(&spec.categorical, name).is_some(),
            });
        }
        Ok(Self { bands, crs: crs.cloned() })
    }

    /// In the order of the spec's `rasters`.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.bands.iter().map(|band| &band.raster.reply.id)
    }

    pub fn is_empty(&self) -> bool {
        self.bands.is_empty()
    }

    pub fn cost(&self, points: usize) -> Cost {
        Cost { flops: 2e4 * (points * self.bands.len()) as f64, bytes: 24 * (points * self.bands.len()) as u64 }
    }

    /// At places in `crs`, or else in the model's. NaN where there are no data. Categories are not interpolated.
    pub fn sample(&self, band: &Band, [xs, ys]: [&[f64]; 2], crs: Option<&Crs>) -> Vec<f64> {
        let values = band.raster.table.numbers(&band.raster.table.columns[band.column].name).unwrap_or_default();
        let own = band.raster.crs.as_ref().or(self.crs.as_ref());
        let conversion = crs.or(self.crs.as_ref()).zip(own).filter(|(from, to)| from != to);
        let turns = own.map_or(vec![0.0], Crs::turns);
        let read = |point| {
            if band.is_categorical { band.grid.nearest(values, point) } else { band.grid.bilinear(values, point) }
        };
        let at = |(&x, &y): (&f64, &f64)| {
            let [x, y] = conversion.map_or(Some([x, y]), |(from, to)| from.project(to, [x, y]).ok())?;
            turns.iter().map(|turn| read([x + turn, y])).find(|value| !value.is_nan())
        };
        xs.par_iter().zip(ys).with_min_len(4096).map(|place| at(place).unwrap_or(f64::NAN)).collect()
    }

    /// Fills what the lists of covariates lack at these places.
    pub fn fill(&self, covariates: &mut [Vec<f64>], places: &[Vec<f64>], crs: Option<&Crs>, encoding: &mut Encoding) {
        for band in &self.bands {
            let (list, mut codes) = (&mut covariates[band.covariate], HashMap::default());
            if !list.iter().any(|value| value.is_nan()) {
                continue;
            }
            let sampled = self.sample(band, [&places[0], &places[1]], crs);
            for (out, value) in list.iter_mut().zip(sampled).filter(|(out, value)| out.is_nan() && !value.is_nan()) {
                *out = match &mut encoding.covariates[band.covariate] {
                    Coding::Categories(categories) => {
                        *codes.entry(value.to_bits()).or_insert_with(|| categories.code(&Cell::Number(value)))
                    }
                    _ => value,
                };
            }
        }
    }
}
