//! Predictions and simulations in the format that was asked for.

mod contours;
mod tabular;

pub(super) use tabular::{carried, columns, write_table};

use super::outcome::{self, Body, Outcome};
use super::placement::{Layout, Placement, Volume};
use super::{Fitted, coordinates, only_for};
use crate::formats::raster::{self, Raster};
use crate::formats::{MAX_COLUMNS, Table, format_number};
use crate::geo::Crs;
use crate::gp::math::stats;
use crate::gp::solver::Cost;
use crate::wire::{Contours, Estimates, Failure, Format, Result, Warning, limits};

/// Outputs by name, each with a value for every entry of the reply.
type Lists = Vec<(String, Vec<f64>)>;

pub struct Export<'a> {
    pub format: Format,
    pub contours: Option<&'a Contours>,
    pub quantiles: &'a [f64],
    pub thresholds: &'a [f64],
}

impl Export<'_> {
    /// Refuses, before any work is done, what the format cannot hold. `lists` counts the outputs. Gives the
    /// cost of writing shapes out.
    pub fn check(&self, fitted: &Fitted, placement: &Placement, lists: usize) -> Result<Cost> {
        let (volume, is_geojson) = (
            if let Layout::Grid(volume) = &placement.layout { Some(volume) } else { None },
            self.format == Format::Geojson,
        );
        if self.format.is_raster() && volume.is_none() {
            return Err(Failure::invalid("/at", "GeoTIFF and PNG hold a grid; ask for one, or for another format"));
        }
        if self.format == Format::Png && volume.is_some_and(|volume| volume.depth() > 1) {
            let detail = "a PNG holds one layer; give the third input in `fixed`, or ask for GeoTIFF";
            return Err(Failure::invalid("/at/grid/bounds", detail));
        }
        if is_geojson
            && fitted.rows.encoding.inputs.iter().take(2).filter(|coding| coding.categories().is_none()).count() < 2
        {
            return Err(Failure::invalid("/at", "GeoJSON needs a model with two coordinates; ask for CSV"));
        }
        coordinates::require_conversion(placement.crs.as_ref().filter(|_| is_geojson), Some(&Crs::wgs84()), "/at")?;
        only_for(
            self.contours.is_some() && !(is_geojson && volume.is_some()),
            "/contours",
            "a grid with `format=geojson`",
        )?;
        match self.format {
            Format::Json => 0,
            Format::Geotiff => {
                limits::within(lists * volume.map_or(1, Volume::depth), 1, limits::BANDS, "bands", "/outputs")?
            }
            _ => limits::within(lists, 1, MAX_COLUMNS, "columns or bands", "/outputs")?,
        };
        match (&placement.layout, self.contours) {
            (Layout::Regions(outlines, _), _) => Ok(super::reading_cost(40 * outlines.corners())),
            (_, Some(wanted)) => contours::check(wanted, placement.len),
            _ => Ok(Cost::default()),
        }
    }

    pub fn outcome(&self, mut estimates: Estimates, mut placement: Placement, fitted: &Fitted) -> Result<Outcome> {
        estimates.warnings.append(&mut placement.warnings);
        estimates
            .warnings
            .extend(fitted.reply.warnings.iter().filter(|warning| warning.code == "approximation_error").cloned());
        estimates.model = fitted.reply.id.clone();
        if self.format == Format::Json {
            return json(estimates, placement);
        }
        let mut headers = headers(&estimates.model, &estimates.warnings);
        headers.extend(estimates.seed.map(|seed| ("kriged-seed".into(), seed.to_string())));
        let (inputs, crs) = (&fitted.reply.spec.inputs, placement.crs.as_ref());
        let lists = self.named_lists(estimates, inputs);
        let body = match (&placement.layout, self.format, self.contours) {
            (Layout::Grid(volume), Format::Png, _) => {
                let (low, high) = stats::span(&lists[0].1);
                headers.push(range_header((low, high)));
                Body::Whole(raster::png(&lists[0].1, volume.plane.columns, (low, high))?)
            }
            (Layout::Grid(volume), Format::Geotiff, _) => Body::Whole(geotiff(&lists, volume, crs, inputs)?),
            (Layout::Grid(volume), _, Some(wanted)) => contours::body(wanted, &lists[0].1, volume, crs, inputs)?,
            _ => tabular::body(self.format, lists, placement, inputs)?,
        };
        Ok(Outcome { headers, ..Outcome::of(body) })
    }

    fn named_lists(&self, estimates: Estimates, inputs: &[String]) -> Lists {
        let Estimates { mean, sd, variance, covariance, draws, quantiles, exceedance, gradient, .. } = estimates;
        let single = [("mean", mean), ("sd", sd), ("variance", variance)]
            .into_iter()
            .filter_map(|(name, values)| Some((name.to_owned(), values?)));
        let by_level = [("quantile", quantiles, self.quantiles), ("exceedance", exceedance, self.thresholds)]
            .into_iter()
            .flat_map(|(name, lists, levels)| {
                levels
                    .iter()
                    .map(move |&level| format!("{name}_{}", format_number(level)))
                    .zip(lists.into_iter().flatten())
            });
        let numbered = [("draw", draws), ("covariance", covariance)].into_iter().flat_map(|(name, lists)| {
            (1..).map(move |number: usize| format!("{name}_{number}")).zip(lists.into_iter().flatten())
        });
        let slopes = inputs.iter().map(|input| format!("gradient_{input}")).zip(gradient.into_iter().flatten());
        single.chain(by_level).chain(slopes).chain(numbered).collect()
    }
}

fn json(mut estimates: Estimates, Placement { layout, carried, crs, len, .. }: Placement) -> Result<Outcome> {
    match layout {
        Layout::Grid(volume) => estimates.grid = Some(volume.reply(crs.as_ref())),
        Layout::Regions(_, areas) => estimates.area = Some(areas),
        Layout::Range(values) => estimates.range = Some(values),
        Layout::Points(_) => {}
    }
    let Estimates { covariance, draws, quantiles, exceedance, gradient, .. } = &estimates;
    let lists = 2
        + carried.len()
        + [covariance, draws, quantiles, exceedance, gradient].into_iter().flatten().map(Vec::len).sum::<usize>();
    estimates.carried = (!carried.is_empty()).then_some(Table { columns: carried, rows: len });
    Body::written(len * lists, move |out| outcome::write_json(&estimates, out)).map(Outcome::of)
}

/// The layers of each output follow one another, named as in `mean depth=2.5`.
fn geotiff(lists: &Lists, Volume { plane, layers }: &Volume, crs: Option<&Crs>, inputs: &[String]) -> Result<Vec<u8>> {
    let name = |output: &String, layer: usize| match layers {
        Some(layers) => format!("{output} {}={}", inputs[2], layers.shown(layers.values[layer]).cell().text()),
        None => output.clone(),
    };
    let bands = lists.iter().flat_map(|(output, values)| {
        values.chunks(plane.cells()).enumerate().map(|(layer, band)| (name(output, layer), band))
    });
    let raster = Raster { bands: bands.collect(), grid: plane, crs: crs.map(|crs| (crs.code(), crs.is_geographic())) };
    raster.geotiff().map_err(Failure::internal)
}

/// What a format other than JSON has no place for.
pub(super) fn headers(model: &str, warnings: &[Warning]) -> Vec<(String, String)> {
    let codes: Vec<&str> = warnings.iter().map(|warning| &*warning.code).collect();
    let warned = (!codes.is_empty()).then(|| ("kriged-warnings".into(), codes.join(", ")));
    [("kriged-model".into(), model.into())].into_iter().chain(warned).collect()
}

/// The ends of a picture's colour scale.
pub(super) fn range_header((low, high): (f64, f64)) -> (String, String) {
    ("kriged-range".into(), format!("{}, {}", format_number(low), format_number(high)))
}
