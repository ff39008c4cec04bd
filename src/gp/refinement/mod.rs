//! Makes the means of an approximate posterior exact.
//!
//! For any weights α, the exact mean is k(x, ·)α plus the exact kriging of what Kα leaves of the data. Conjugate
//! gradients make that rest small, and the approximation kriges it, so its error shrinks with the rest. Each round
//! cuts the rest, and what it changes at some probes is the error of the round before. Fast products have an error of
//! their own, which direct sums at the probes measure.

mod conjugate;
mod correction;

use std::sync::Arc;

pub use correction::Correction;

use super::math::{linalg, random, simd};
use super::probes::{self, Probes};
use super::solver::{Cost, Method, Prior, Spread};
use super::summation::{self, Summation};
use super::{Error, Posterior, Progress, Result, Supports, Targets};
use conjugate::Conjugate;

const PROBES: usize = 96 * probes::KINDS;
/// In sds, as `probes::size` measures them.
const GOAL: f64 = 2e-3;
/// What a round leaves of the error in the norm of the covariance. The first goes further, so that the second is
/// usually the last.
const FIRST_REDUCTION: f64 = 0.015;
const REDUCTION: f64 = 0.1;
/// The same for what appended rows add to it.
const APPENDED_REDUCTION: f64 = 0.05;
/// The error at a target may fall more slowly than that, by this factor.
const LAG: f64 = 3.0;
const STEPS_IN_A_ROUND: usize = 60;
const MOST_ROUNDS: usize = 8;
/// All rounds together may take as long as so many of the dearest products that are allowed.
const LONGEST_PRODUCTS: f64 = 25.0;

/// Of the means, in sds.
#[derive(Clone, Copy, Debug)]
pub struct MeanErrors {
    /// Of the approximation alone.
    pub before: f64,
    pub after: f64,
}

/// A dozen products, by interpolation where the axes are few.
pub fn cost(prior @ Prior { points, .. }: &Prior) -> Cost {
    let (rows, most) = (points.len() as f64, summation::most_flops(points));
    let product = (50.0 * rows * rows).min(if points.dims() < 3 { 1e5 * rows } else { most });
    // The best correction so far is held beside the next.
    Cost { flops: 12.0 * product, bytes: summation::memory(prior) * 3 / 2 + 120 * points.len() as u64 }
}

/// Means at the probes, and the sds in which their differences are measured.
struct Gauge<'a> {
    posterior: &'a Posterior,
    targets: Targets,
    first: Vec<f64>,
    sds: Vec<f64>,
}

impl<'a> Gauge<'a> {
    fn new(posterior: &'a Posterior, progress: Progress) -> Result<Self> {
        let problem = &posterior.problem;
        let all: Vec<usize> = (0..problem.len()).collect();
        let Probes { points, rows } = Probes::new(&problem.system.prior, &all, PROBES, &mut random::stream(2, 0));
        let targets =
            Targets::new(Supports::points(points), linalg::select_rows(&problem.observations.covariates, &rows));
        let (moments, least) =
            (posterior.moments(&targets, Spread::Variances, progress)?, probes::least_sd(&problem.residuals));
        let sds = moments.variances.iter().map(|variance| variance.sqrt().max(least)).collect();
        Ok(Self { posterior, targets, first: moments.means, sds })
    }

    fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        probes::size(&a.iter().zip(b).zip(&self.sds).map(|((a, b), sd)| (a - b) / sd).collect::<Vec<_>>())
    }

    fn means(&self, correction: &Correction, progress: Progress) -> Result<Vec<f64>> {
        self.posterior.corrected_means(correction, &self.targets, progress)
    }

    fn exact_sums(&self, weights: &[f64], progress: Progress) -> Result<Vec<f64>> {
        summation::directly(&self.posterior.factor.system().prior, weights, &self.targets.supports.points, progress)
    }

    /// The error of a correction's sums.
    fn blur(&self, correction: &Correction, progress: Progress) -> Result<f64> {
        if correction.summation.is_exact() {
            return Ok(0.0);
        }
        let sums = correction.at(&self.targets.supports, progress)?;
        Ok(self.distance(linalg::column(&sums, 0), &self.exact_sums(&correction.weights, progress)?))
    }

    /// From this precision on, the first that sums these weights within the goal, or else the last that can be afforded.
    /// The error grows with the number of rows, while the sds in which it counts shrink.
    fn sharp_summation(&self, least: usize, weights: &[f64], progress: Progress) -> Result<Option<Arc<Summation>>> {
        let (prior, points) = (&self.posterior.factor.system().prior, &self.targets.supports.points);
        let (exact, mut found) = (self.exact_sums(weights, progress)?, None);
        for summation in (least..=summation::EXACT).map_while(|precision| Summation::new(prior, precision)) {
            let summation = found.insert(Arc::new(summation));
            if summation.is_exact() {
                break;
            }
            let blur =
                self.distance(&summation.at(&summation.expand(weights, progress)?, points, 0, progress)?, &exact);
            tracing::debug!(summation.precision, blur, "checked the sums");
            if blur <= GOAL {
                break;
            }
        }
        Ok(found)
    }
}

/// Steps until the size is `goal`, or the steps or the flops run out.
fn round(state: &mut Conjugate, summation: &Summation, goal: f64, flops: &mut f64, progress: Progress) -> Result<()> {
    for _ in 0..STEPS_IN_A_ROUND {
        if state.size() <= goal || *flops < 0.0 {
            break;
        }
        state.step(summation, progress)?;
        *flops -= summation.flops() + 2e4 * state.residual.len() as f64;
    }
    Ok(())
}

/// The best correction, if one is needed and helps, and the errors if they could be measured.
fn refine(posterior: &Posterior, progress: Progress) -> Result<(Option<Correction>, Option<MeanErrors>)> {
    let (prior, quiet) = (&posterior.factor.system().prior, progress.silent());
    let gauge = match Gauge::new(posterior, quiet) {
        // A formula may be no covariance away from the rows.
        Err(Error::Invalid(..) | Error::NotPositiveDefinite) => return Ok((None, None)),
        gauge => gauge?,
    };
    let (mut state, mut last) = (Conjugate::new(posterior), gauge.first.clone());
    let (whole, mut flops) = (state.size(), LONGEST_PRODUCTS * summation::most_flops(&prior.points));
    let (mut best, mut errors) = (None, None::<MeanErrors>);
    let Some(mut summation) = gauge.sharp_summation(0, &state.preconditioned[..prior.points.len()], quiet)? else {
        return Ok((None, None));
    };
    let mut is_new = false;
    for index in 0..MOST_ROUNDS {
        progress.report(1.0 - 0.6f64.powi(index as i32))?;
        let before = state.size();
        let mut attempt = || {
            if std::mem::take(&mut is_new) {
                state.restate(&summation, quiet)?;
            }
            if state.size() > whole {
                state = Conjugate::new(posterior);
            }
            let reduction = if before < whole { REDUCTION } else { FIRST_REDUCTION };
            round(&mut state, &summation, reduction * reduction * before, &mut flops, quiet)
        };
        match attempt() {
            Err(Error::NotPositiveDefinite) if !summation.is_exact() => {
                let Some(finer) = Summation::new(prior, summation.precision + 1) else { break };
                (summation, state, last) = (Arc::new(finer), Conjugate::new(posterior), gauge.first.clone());
                continue;
            }
            Err(Error::NotPositiveDefinite) => flops = -1.0,
            outcome => outcome?,
        }
        let correction = Correction::new(posterior, &state, summation.clone(), quiet)?;
        let means = gauge.means(&correction, quiet)?;
        let (change, moved) = (gauge.distance(&means, &last), gauge.distance(&means, &gauge.first));
        let left =
            if before > 0.0 { (LAG * (state.size().abs() / before).sqrt()).clamp(LAG * REDUCTION, 0.95) } else { 0.0 };
        let (unsolved, blur) = (change * left / (1.0 - left), gauge.blur(&correction, quiet)?);
        tracing::debug!(index, unsolved, blur, change, moved, flops, summation.precision, "refined the means");
        if moved + unsolved <= 0.5 * GOAL {
            return Ok((None, Some(MeanErrors { before: moved, after: moved + unsolved })));
        }
        // The weights may have outgrown those for which the products were chosen.
        if blur > 2.0 * GOAL
            && let Some(finer) = gauge.sharp_summation(summation.precision + 1, &correction.weights, quiet)?
        {
            (summation, is_new) = (finer, true);
        }
        let (error, helps) = (unsolved.hypot(blur), blur <= GOAL.max(0.5 * moved));
        if helps && errors.is_none_or(|errors| error < errors.after) {
            (best, errors) = (Some(correction), Some(MeanErrors { before: moved, after: error }));
        }
        if unsolved <= GOAL.max(0.5 * blur) && !is_new || flops < 0.0 {
            break;
        }
        last = means;
    }
    Ok((best, errors))
}

impl Posterior {
    /// Exact solvers are left as they are.
    pub fn refined(mut self, method: Method, progress: Progress) -> Result<Self> {
        if method.abilities().neighbours.is_some() {
            let (correction, errors) = refine(&self, progress)?;
            self.mean_errors = errors;
            correction.into_iter().for_each(|correction| self.correct(correction));
        }
        Ok(self)
    }

    /// Of the rows of `earlier` and then more. Only what those add needs solving. `None` if that fails.
    pub fn refined_after(mut self, earlier: &Self, progress: Progress) -> Result<Option<Self>> {
        let Some(known) = earlier.correction() else { return Ok(Some(self)) };
        let prior = &self.factor.system().prior;
        let Some(summation) = Summation::new(prior, known.summation.precision) else { return Ok(None) };
        let (mut state, mut flops) = (Conjugate::new(&self), LONGEST_PRODUCTS * summation::most_flops(&prior.points));
        state.resume(earlier, known, progress)?;
        let left = simd::dot(linalg::column(&known.rest.values, 0), linalg::column(&known.rest.weights, 0)).abs();
        // What the approximation makes of the rest is itself good to a few percent.
        let goal = left + (APPENDED_REDUCTION.powi(2) * (state.size() - left)).max(GOAL);
        round(&mut state, &summation, goal, &mut flops, progress)?;
        if state.size() > goal {
            return Ok(None);
        }
        let correction = Correction::new(&self, &state, Arc::new(summation), progress)?;
        self.correct(correction);
        Ok(Some(self))
    }

    /// Of the same rows at nearly the same parameters as `like`, whose weights are a good start.
    pub fn refined_like(mut self, like: &Self, progress: Progress) -> Result<Self> {
        let Some(like) = like.correction() else { return Ok(self) };
        let prior = &self.factor.system().prior;
        let Some(summation) = Summation::new(prior, like.summation.precision) else { return Ok(self) };
        let mut state = Conjugate::new(&self);
        let (whole, mut flops) = (state.size(), LONGEST_PRODUCTS * summation::most_flops(&prior.points));
        state.solution[..like.weights.len()].copy_from_slice(&like.weights);
        let outcome = state
            .restate(&summation, progress)
            .and_then(|()| round(&mut state, &summation, FIRST_REDUCTION.powi(2) * whole, &mut flops, progress));
        match outcome {
            Err(Error::NotPositiveDefinite) => return Ok(self),
            outcome => outcome?,
        }
        let correction = Correction::new(&self, &state, Arc::new(summation), progress)?;
        self.correct(correction);
        Ok(self)
    }
}
