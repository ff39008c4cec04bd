//! Regions as weighted points, made finer until the answer stops changing.

use rayon::prelude::*;

use crate::geo::{Area, Crs};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::solver::{Cost, Spread};
use crate::gp::{Points, Progress, Supports, Targets};
use crate::ops::Fitted;
use crate::wire::{Failure, Result, Warning};

pub const USUAL_POINTS: usize = 1024;
/// Of the sd. Four times the points leave about a quarter of the error, so what remains is below 1%.
const SETTLED: f64 = 0.015;

pub fn cost(regions: usize, fitted: &Fitted) -> Cost {
    let pairs = regions * USUAL_POINTS * (USUAL_POINTS + fitted.model.problem.len());
    Cost { flops: 200.0 * pairs as f64, bytes: 0 }
}

pub struct Integrator<'a> {
    pub fitted: &'a Fitted,
    /// Of the regions.
    pub crs: Option<Crs>,
    pub fixed: Vec<f64>,
    pub progress: Progress<'a>,
}

struct Rule {
    points: Points,
    weights: Vec<f64>,
}

impl Integrator<'_> {
    /// `covariates` has a row for each area that is kept.
    pub fn targets(&self, areas: &[Area], kept: &[usize], covariates: Matrix) -> Result<(Targets, Vec<Warning>)> {
        let refined = kept
            .par_iter()
            .enumerate()
            .map(|(row, &index)| self.refine(&areas[index], index, linalg::select_rows(&covariates, &[row])));
        let (rules, settled): (Vec<Rule>, Vec<bool>) = refined.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let rough = settled.iter().position(|settled| !settled).map(|row| {
            let detail = format!(
                "feature {} is so large beside the kernel's length that its mean or sd may be off by over 1% of the sd",
                kept[row]
            );
            Warning::new("integration_error", detail)
        });
        Ok((self.joined(&rules, covariates), rough.into_iter().collect()))
    }

    fn joined(&self, rules: &[Rule], covariates: Matrix) -> Targets {
        let frame = &self.fitted.rows.frame;
        let axes: Vec<Vec<f64>> = (0..frame.dims())
            .map(|axis| rules.iter().flat_map(|rule| rule.points.axis(axis)).copied().collect())
            .collect();
        let weights = rules.iter().flat_map(|rule| &rule.weights).copied().collect();
        let sizes = rules.iter().map(|rule| rule.weights.len());
        Targets {
            supports: Supports::means(Points::from_axes(&axes), sizes, weights, frame.leading_axes(2)),
            covariates,
        }
    }

    /// Also tells whether the answer settled.
    fn refine(&self, area: &Area, index: usize, covariates: Matrix) -> Result<(Rule, bool)> {
        let model = &self.fitted.model;
        // A transformed target needs the joint covariance of the points, which is far dearer.
        let finest = if model.problem.transform.is_identity() { 16 } else { 12 };
        let rule = |cuts: u32| {
            self.rule(area, cuts)
                .map_err(|detail| Failure::invalid("/at/regions", format!("feature {index}: {detail}")))
        };
        let (mut cuts, mut coarser) = (6, None);
        loop {
            let current = rule(cuts)?;
            let targets = self.joined(std::slice::from_ref(&current), covariates.clone());
            let moments = model.posterior.moments(&targets, Spread::Variances, self.progress.silent())?;
            let (mean, sd) = (moments.means[0], moments.variances[0].sqrt());
            let change = coarser
                .map_or(f64::INFINITY, |(last_mean, last_sd)| f64::abs(mean - last_mean).max(f64::abs(sd - last_sd)));
            if change <= SETTLED * sd || cuts == finest {
                return Ok((current, change <= SETTLED * sd));
            }
            // The next rule costs up to 16 times this one, so it is not tried where it is bound to settle.
            if change <= 4.0 * SETTLED * sd {
                return Ok((rule(cuts + 2)?, true));
            }
            (cuts, coarser) = (cuts + 2, Some((mean, sd)));
        }
    }

    fn rule(&self, area: &Area, cuts: u32) -> std::result::Result<Rule, String> {
        let pieces = area.pieces(cuts);
        let is_geographic = self.crs.as_ref().is_some_and(Crs::is_geographic);
        let sizes: Vec<f64> = pieces
            .iter()
            .map(|([_, y], size)| if is_geographic { size * y.to_radians().cos() } else { *size })
            .collect();
        let total: f64 = sizes.iter().sum();
        let axes = [0, 1].map(|axis| pieces.iter().map(|(centroid, _)| centroid[axis]).collect());
        let inputs = axes.into_iter().chain(self.fixed.iter().map(|&value| vec![value; pieces.len()])).collect();
        let points = self.fitted.rows.frame.embed(inputs, self.crs.as_ref()).map_err(|misplaced| misplaced.detail)?;
        if total > 0.0 {
            Ok(Rule { points, weights: sizes.iter().map(|size| size / total).collect() })
        } else {
            Err("it has no area".into())
        }
    }
}
