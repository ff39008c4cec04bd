//! One tile of a web map. Each pixel is a prediction at its centre, so tiles join without seams.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::kernel::find_name;
use super::outcome::{Body, Outcome};
use super::placement::named;
use super::rasters::Rasters;
use super::rows::Encoding;
use super::{Context, Fitted, export, rows};
use crate::formats::raster;
use crate::geo::{Crs, Tile};
use crate::gp::math::stats;
use crate::gp::predict::{self, Wanted};
use crate::gp::solver::Cost;
use crate::gp::{Supports, Targets};
use crate::wire::{self, Code, Coordinate, Failure, Layer, Result, TileStyle};

const PIXELS: usize = Tile::SIDE * Tile::SIDE;

pub fn tile(model: &str, tile: Tile, style: &TileStyle, context: &impl Context) -> Result<Outcome> {
    let fitted = context.model(model)?;
    let frame = &fitted.rows.frame;
    let crs = frame.crs.as_ref().ok_or_else(|| Failure::new(Code::NotApplicable, "tiles need a model with a `crs`"))?;
    let (variate, constants) =
        (fitted.variate(style.target.as_deref())?, Constants::new(style.fixed.as_deref(), &fitted)?);
    Crs::wgs84().check_conversion(crs).map_err(|detail| Failure::new(Code::UnknownCrs, detail))?;
    let layer = style.output.unwrap_or(if style.threshold.is_some() { Layer::Exceedance } else { Layer::Mean });
    if (layer == Layer::Exceedance) != style.threshold.is_some_and(f64::is_finite) {
        return Err(Failure::new(
            Code::InvalidValue,
            "`exceedance` needs a `threshold`, and the other outputs take none",
        ));
    }
    let usual = usual_scale(&fitted, variate, layer);
    let scale = (style.min.unwrap_or(usual.0), style.max.unwrap_or(usual.1));
    if !(scale.0 <= scale.1 && (scale.1 - scale.0).is_finite()) {
        return Err(Failure::new(
            Code::InvalidValue,
            format!("`min` must be below `max`, which here are {} and {}", scale.0, scale.1),
        ));
    }
    let (rasters, terms) = (fitted.rasters(context)?, fitted.rows.observations.covariates.ncols());
    let placing =
        Cost { flops: 2e4 * PIXELS as f64, bytes: (PIXELS * (100 + 24 * constants.inputs.len() + 16 * terms)) as u64 };
    let (kept, targets) =
        context.compute(placing + rasters.cost(PIXELS), || near_the_data(tile, crs, constants, &rasters, &fitted))?;
    let wanted =
        Wanted { variate, spread: layer == Layer::Sd, thresholds: style.threshold.as_slice(), ..Wanted::default() };
    let values = match kept.len() {
        0 => Vec::new(),
        _ => context.compute(predict::cost(&fitted.model, &targets, &wanted), || {
            let mut found = predict::predict(&fitted.model, &targets, &wanted, context.progress())?;
            Ok(match layer {
                Layer::Mean => found.means,
                Layer::Sd => found.variances.into_iter().map(f64::sqrt).collect(),
                Layer::Exceedance => found.exceedance.remove(0),
            })
        })?,
    };
    let image = raster::png(&rows::scatter(values, &kept, PIXELS), Tile::SIDE, scale)?;
    Ok(Outcome { headers: vec![export::range_header(scale)], ..Outcome::of(Body::Whole(image)) })
}

/// What is the same on every pixel.
struct Constants {
    inputs: Vec<f64>,
    /// NaN for one that is left to its raster.
    covariates: Vec<f64>,
    encoding: Encoding,
}

impl Constants {
    fn new(fixed: Option<&str>, fitted: &Fitted) -> Result<Self> {
        let given: IndexMap<String, Coordinate> = wire::parse(fixed.unwrap_or("{}").as_bytes())?;
        let (spec, mut encoding) = (&fitted.reply.spec, fitted.rows.encoding.clone());
        let only = |keep: &dyn Fn(&String) -> bool| given.clone().into_iter().filter(|(name, _)| keep(name)).collect();
        let is_covariate = |name: &String| find_name(&spec.mean.covariates, name).is_some();
        let of_inputs = only(&|name| !is_covariate(name) || find_name(&spec.inputs[2..], name).is_some());
        let inputs = named::fixed_inputs(&of_inputs, 2, fitted, &mut encoding, "fixed")?;
        let has_raster = |covariate| spec.mean.has_raster(covariate);
        let covariates = named::constants(
            &only(&is_covariate),
            &spec.mean.covariates,
            &mut encoding.covariates,
            has_raster,
            "fixed",
        )?;
        Ok(Self { inputs, covariates, encoding })
    }
}

fn usual_scale(fitted: &Fitted, variate: usize, layer: Layer) -> (f64, f64) {
    let (observations, rows) = (&fitted.rows.observations, fitted.rows.observations.len());
    let own = if observations.variates() > 1 {
        observations.rows_of(variate)
    } else {
        (0..rows).step_by(rows.div_ceil(4000)).collect()
    };
    let sample: Vec<f64> = own
        .iter()
        .step_by(own.len().div_ceil(4000))
        .copied()
        .map(|row| observations.values[row] / observations.size(row))
        .collect();
    match layer {
        Layer::Mean => [0.02, 0.98].map(|level| stats::quantile(&stats::sorted(&sample), level)).into(),
        Layer::Sd => (0.0, stats::variance(&sample).sqrt()),
        Layer::Exceedance => (0.0, 1.0),
    }
}

/// The pixels to draw, and their places. The rest of the world stays transparent.
fn near_the_data(
    tile: Tile,
    crs: &Crs,
    mut constants: Constants,
    rasters: &Rasters,
    fitted: &Fitted,
) -> Result<(Vec<usize>, Targets)> {
    let (degrees, unchecked) = (Crs::wgs84(), Crs::wgs84().unchecked());
    let placed = (0..PIXELS)
        .into_par_iter()
        .filter_map(|pixel| unchecked.project(crs, tile.centre(pixel)).ok().map(|[x, y]| (pixel, (x, y))));
    let (pixels, (xs, ys)): (Vec<usize>, (Vec<f64>, Vec<f64>)) = placed.unzip();
    let points = fitted
        .rows
        .frame
        .embed(
            [xs, ys].into_iter().chain(constants.inputs.iter().map(|&value| vec![value; pixels.len()])).collect(),
            None,
        )
        .map_err(|misplaced| Failure::internal(misplaced.detail))?;
    // A projection may fold a far place onto the data. Only the pixels that land there are worth checking.
    let is_real = |place: [f64; 2]| crs.is_used_at(place) || degrees.project(crs, place).is_ok();
    let is_drawn = |&row: &usize| fitted.coverage.is_within(&points, row, 0.1) && is_real(tile.centre(pixels[row]));
    let rows: Vec<usize> = (0..pixels.len()).into_par_iter().with_min_len(4096).filter(is_drawn).collect();
    let places = if rasters.is_empty() { Vec::new() } else { fitted.rows.frame.inputs_of(&points.select(&rows)) };
    let mut covariates: Vec<Vec<f64>> = constants.covariates.iter().map(|&value| vec![value; rows.len()]).collect();
    rasters.fill(&mut covariates, &places, None, &mut constants.encoding);
    let covered = named::with_covariates(rows.len(), &covariates, |row| row..row + 1).unwrap_or_default();
    let drift = named::drift(&covariates, &covered, |_| 0, fitted, &constants.encoding, "fixed")?;
    let rows: Vec<usize> = covered.iter().map(|&place| rows[place]).collect();
    let targets = Targets::new(Supports::points(points.select(&rows)), drift);
    Ok((rows.iter().map(|&row| pixels[row]).collect(), targets))
}
