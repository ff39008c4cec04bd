//! The slope of the mean, by central differences. They serve every solver, transform and support alike.

use super::Fitted;
use super::kernel::find_name;
use super::placement::Placement;
use super::rasters::Rasters;
use crate::gp::math::linalg;
use crate::gp::predict::{self, Wanted};
use crate::gp::solver::Cost;
use crate::gp::{Progress, Targets};
use crate::wire::{Failure, Result};

/// The step, as a share of the distance over which the mean can change. The mean of an approximation has tiny jumps,
/// which a short step would make into spikes.
const EXACT_STEP: f64 = 3e-4;
const APPROXIMATE_STEP: f64 = 0.02;

pub struct Slopes<'a> {
    pub fitted: &'a Fitted,
    pub rasters: &'a Rasters,
    pub wanted: Wanted<'a>,
}

impl Slopes<'_> {
    pub fn cost(&self, placement: &Placement) -> Cost {
        let (targets, inputs) = (&placement.targets, self.fitted.rows.frame.inputs);
        let points = targets.supports.points.len();
        let copies = Cost {
            flops: 2000.0 * points as f64,
            bytes: (8 * points * (3 * inputs + targets.covariates.ncols() + 4)) as u64,
        };
        (predict::cost(&self.fitted.model, targets, &self.wanted) + self.rasters.cost(2 * points) + copies)
            .repeated(2 * inputs)
    }

    /// A list for each input, with a value for each entry of the reply.
    pub fn lists(&self, placement: &Placement, progress: Progress) -> Result<Vec<Vec<f64>>> {
        let inputs = self.fitted.rows.frame.inputs;
        let along = |input: usize| {
            if placement.encoding.inputs[input].categories().is_some() {
                return Ok(vec![f64::NAN; placement.len]);
            }
            let step = self.step(input);
            let [behind, ahead] = [0, 1].map(|side| -> Result<Vec<f64>> {
                let targets = self.shifted(placement, input, [-step, step][side])?;
                let progress = progress.step(2 * input + side, 2 * inputs);
                Ok(predict::predict(&self.fitted.model, &targets, &self.wanted, progress)?.means)
            });
            placement
                .scatter(ahead?.iter().zip(behind?).map(|(ahead, behind)| (ahead - behind) / (2.0 * step)).collect())
        };
        (0..inputs).map(along).collect()
    }

    /// The mean changes over the kernel's length, or between neighbouring rows if those lie closer.
    fn step(&self, input: usize) -> f64 {
        let (frame, model) = (&self.fitted.rows.frame, &self.fitted.model);
        let (prior, is_angle) = (&model.problem.system.prior, frame.is_spherical() && input < 2);
        let axes = frame.axes_moved_by(input);
        let lengths = prior.kernel.proximity(&prior.points).lengths.into_iter().filter(|(axis, _)| axes.contains(axis));
        let spacing = prior.points.diagonal(axes.clone()) / (prior.points.len() as f64).powf(1.0 / frame.inputs as f64);
        let scales = lengths.map(|(_, length)| length.value).chain([spacing]).filter(|scale| *scale > 1e-100);
        let step = scales.reduce(f64::min).unwrap_or(1.0)
            * if model.method.abilities().neighbours.is_some() { APPROXIMATE_STEP } else { EXACT_STEP };
        frame.crs.as_ref().filter(|_| is_angle).map_or(step, |crs| crs.units_in(step))
    }

    /// Covariates stay as they are, but for one that is the input itself or that comes from a raster.
    fn shifted(&self, placement: &Placement, input: usize, step: f64) -> Result<Targets> {
        let (frame, Placement { targets, encoding, .. }) = (&self.fitted.rows.frame, placement);
        let (spec, mut shifted) = (&self.fitted.reply.spec, targets.clone());
        let mut inputs = frame.inputs_of(&targets.supports.points);
        let bands = || {
            self.rasters
                .bands
                .iter()
                .filter(|_| input < 2)
                .filter_map(|band| Some((band, encoding.term_of(band.covariate)?)))
        };
        let before: Vec<Vec<f64>> =
            bands().map(|(band, _)| self.rasters.sample(band, [&inputs[0], &inputs[1]], None)).collect();
        let pole = frame
            .crs
            .as_ref()
            .filter(|crs| crs.is_geographic() && input == 1)
            .map_or(f64::INFINITY, |crs| 90.0 / crs.unit_size());
        inputs[input].iter_mut().for_each(|value| *value = (*value + step).clamp(-pole, pole));
        for ((band, term), before) in bands().zip(before) {
            let changes = self
                .rasters
                .sample(band, [&inputs[0], &inputs[1]], None)
                .into_iter()
                .zip(before)
                .map(|(after, before)| after - before);
            let drift = linalg::column_mut(&mut shifted.covariates, term).iter_mut();
            drift.zip(changes).filter(|(_, change)| !change.is_nan()).for_each(|(value, change)| *value += change);
        }
        if let Some(term) =
            find_name(&spec.mean.covariates, &spec.inputs[input]).and_then(|covariate| encoding.term_of(covariate))
        {
            linalg::column_mut(&mut shifted.covariates, term).iter_mut().for_each(|value| *value += step);
        }
        shifted.supports.points =
            frame.embed(inputs, None).map_err(|misplaced| Failure::invalid("/at", misplaced.detail))?;
        Ok(shifted)
    }
}
