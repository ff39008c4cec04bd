//! Expectation propagation (Minka, 2001), with all rows updated at once and damped, as Jylänki, Vanhatalo and Vehtari
//! advise in "Robust Gaussian process regression with a Student-t likelihood".
//!
//! Each row is replaced by a Gaussian pseudo-observation that moves its cavity as the row itself would. A sweep is one
//! factor, and the diagonal of its inverse.

use std::sync::Arc;

use crate::gp::data::pick;
use crate::gp::kernel::Param;
use crate::gp::math::{linalg, parallel, simd};
use crate::gp::observation::{Censoring, Datum, Gaussian, Likelihood, Tilted};
use crate::gp::solver::{Noise, Solver};
use crate::gp::{Error, Posterior, Problem, Progress, Result};

/// No pseudo-observation has more than this times the data's variance. A million such rows say as much as one.
const GREATEST_VARIANCE: f64 = 1e6;
/// Nor does one lie more than this many of its sds from its cavity, which would cost the likelihood its digits.
/// Where either limit binds, as it does for an outlier, the mean is still matched.
const GREATEST_DISTANCE: f64 = 100.0;
/// Shorter steps would stall, and these settle even a wide patch of censored rows.
const SHORTEST_STEP: f64 = 0.1;
/// At first, a row under a Student's t has this share of the data's variance on top, so that no outlier takes hold.
const FIRST_INFLATION: f64 = 0.1;
/// A relative step for differences of log probabilities, which are good to about eight digits.
const DIFFERENCE: f64 = 1e-3;

#[derive(Clone, Copy)]
pub struct Effort {
    /// Of the root-mean-square change that a sweep asks for, in units of a row's own sd.
    tolerance: f64,
    sweeps: usize,
    /// Whether the trend's coefficients are integrated out, rather than held at their best values.
    pub restricted: bool,
}

impl Effort {
    pub const FULL: Self = Self { tolerance: 3e-5, sweeps: 200, restricted: true };

    pub fn restricted(self, restricted: bool) -> Self {
        Self { restricted, ..self }
    }

    /// The likelihood's error is the square of this tolerance.
    pub const IN_A_SEARCH: Self = Self { tolerance: 1e-3, sweeps: 40, restricted: true };
    /// Enough to compare forms of a model.
    pub const IN_A_SKETCH: Self = Self { tolerance: 1e-2, sweeps: 25, restricted: true };
}

/// Values less the trend's offset, and their variances. Gaussian rows stand for themselves.
#[derive(Clone)]
pub struct PseudoObservations {
    pub values: Arc<[f64]>,
    pub variances: Arc<[f64]>,
}

impl PseudoObservations {
    fn first(problem: &Problem, start: Option<&Self>) -> Self {
        let (rough, variance) = (linalg::column(&problem.columns, 0), problem.variance());
        let (values, variances): (Vec<f64>, Vec<f64>) = (0..problem.len())
            .map(|row| {
                let datum = problem.datum(row);
                let inflation = match (start, problem.likelihood) {
                    _ if is_gaussian(problem.likelihood, datum) => 0.0,
                    (Some(start), _) => return (start.values[row], start.variances[row]),
                    (None, _) if datum.censoring != Censoring::Exact => variance,
                    (None, Likelihood::StudentT { .. }) => FIRST_INFLATION * variance,
                    (None, _) => 0.0,
                };
                (rough[row], datum.noise + datum.known + inflation)
            })
            .unzip();
        Self { values: values.into(), variances: variances.into() }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { values: pick(&self.values, rows).into(), variances: pick(&self.variances, rows).into() }
    }

    pub fn noise(&self, jitter: f64) -> Noise {
        Noise { known: Some(self.variances.clone()), jitter, is_provisional: true, ..Noise::uniform(Param::fixed(0.0)) }
    }
}

fn is_gaussian(likelihood: Likelihood, datum: Datum) -> bool {
    likelihood.is_gaussian() && datum.censoring == Censoring::Exact
}

/// Where the sweeps ended.
pub struct Propagation {
    pub cavities: Vec<Gaussian>,
    /// What one more would change, in the units of the tolerance.
    pub change: f64,
}

impl Propagation {
    /// By the parameters of the likelihood. At a fixed point, the cavities can be held still.
    pub fn add_gradient(&self, problem: &Problem, gradient: &mut [f64]) {
        let mut add = |param: Option<Param>, scaled: &(dyn Fn(Datum, f64) -> (Likelihood, Datum) + Sync)| {
            let Some((slot, value)) = param.and_then(|param| Some((param.slot?, param.value))) else { return };
            let slope = |row: usize| log_slope(self.cavities[row], |factor| scaled(problem.datum(row), factor));
            gradient[slot] += parallel::tabulate(self.cavities.len(), slope).iter().sum::<f64>() / value;
        };
        let likelihood = problem.likelihood;
        add(Some(problem.system.noise.common), &|datum, factor| {
            (likelihood, Datum { noise: factor * datum.noise, ..datum })
        });
        add(likelihood.shape(), &|datum, factor| {
            (likelihood.with_shape(|shape| Param::fixed(factor * shape.value)), datum)
        });
    }
}

/// The derivative of a row's log probability by the logarithm of whatever `scaled` multiplies.
pub(super) fn log_slope(cavity: Gaussian, scaled: impl Fn(f64) -> (Likelihood, Datum)) -> f64 {
    let [up, down] = [DIFFERENCE, -DIFFERENCE].map(|step| {
        let (likelihood, datum) = scaled(step.exp());
        likelihood.tilted(datum, usable_cavity(cavity, likelihood, datum)).log_mass
    });
    (up - down) / (2.0 * DIFFERENCE)
}

/// With the noise of a Gaussian row added, a variance below zero is right as it is.
fn usable_cavity(cavity: Gaussian, likelihood: Likelihood, datum: Datum) -> Gaussian {
    if is_gaussian(likelihood, datum) {
        cavity
    } else {
        Gaussian { variance: cavity.variance.max(f64::MIN_POSITIVE.sqrt()), ..cavity }
    }
}

/// What one row asks for.
#[derive(Clone, Copy, Default)]
struct Update {
    /// The precision, and the precision times the value: as they are, and as they should be. Zero for a Gaussian row.
    now: [f64; 2],
    wanted: [f64; 2],
    /// The difference, in units of the row's own sd.
    change: [f64; 2],
    /// What the row's log probability exceeds that of its pseudo-observation by.
    log_ratio: f64,
}

impl Update {
    fn new(problem: &Problem, pseudo: &PseudoObservations, row: usize, cavity: Gaussian, scale: f64) -> Self {
        let (datum, value, variance) = (problem.datum(row), pseudo.values[row], pseudo.variances[row]);
        if is_gaussian(problem.likelihood, datum) {
            return Self::default();
        }
        let (cavity, offset) = (usable_cavity(cavity, problem.likelihood, datum), problem.offset(row));
        let Tilted { log_mass, slope, curvature } = problem.likelihood.tilted(datum, cavity);
        let least = (GREATEST_VARIANCE * scale).recip().max((slope / GREATEST_DISTANCE).powi(2));
        let matched = curvature / (1.0 - curvature * cavity.variance).max(f64::EPSILON);
        let precision = matched.max(least / (1.0 + least * cavity.variance));
        let centre = cavity.mean - offset + slope * cavity.variance;
        let (now, wanted) = ([variance.recip(), value / variance], [precision, precision * centre + slope]);
        let (own, sharpening) = ((now[0].max(precision) + scale.recip()).recip(), precision - now[0]);
        Self {
            now,
            wanted,
            change: [sharpening * own, (wanted[1] - now[1] - sharpening * centre) * own.sqrt()],
            log_ratio: log_mass - cavity.plus(variance).log_density(value + offset),
        }
    }
}

pub(super) fn propagate(
    problem: &Problem,
    solver: &dyn Solver,
    start: Option<&PseudoObservations>,
    effort: Effort,
    progress: Progress,
) -> Result<Posterior> {
    let (mut condition, mut pseudo) = (solver.conditioner(&problem.system), PseudoObservations::first(problem, start));
    let (scale, mut step, mut last, mut sweep) = (problem.latent_variance(), 1.0, Vec::new(), 0);
    let open = (0..problem.len()).filter(|&row| !is_gaussian(problem.likelihood, problem.datum(row))).count().max(1);
    loop {
        sweep += 1;
        let factor = condition(&pseudo.noise(problem.system.noise.jitter), progress.silent())?;
        let mut posterior = Posterior::given(problem, Some(pseudo.clone()), factor, progress.silent())?;
        let cavities = posterior.cavities(effort.restricted, progress.silent())?;
        let updates =
            parallel::tabulate(cavities.len(), |row| Update::new(problem, &pseudo, row, cavities[row], scale));
        let changes: Vec<f64> = updates.iter().flat_map(|update| update.change).collect();
        let (change, log_ratio) = (
            (simd::dot(&changes, &changes) / open as f64).sqrt(),
            updates.iter().map(|update| update.log_ratio).sum::<f64>(),
        );
        if !(change + log_ratio).is_finite() {
            return Err(Error::NotPositiveDefinite);
        }
        progress.report(1.0 - 0.8f64.powi(sweep as i32))?;
        if change <= effort.tolerance || sweep == effort.sweeps {
            posterior.log_likelihood += log_ratio;
            posterior.restricted_log_likelihood += log_ratio;
            posterior.propagation = Some(Propagation { cavities, change });
            return Ok(posterior);
        }
        step = next_step(step, &std::mem::replace(&mut last, changes), &last);
        let (values, variances): (Vec<f64>, Vec<f64>) = (updates.iter().enumerate())
            .map(|(row, Update { now, wanted, .. })| {
                let [precision, weighted] = [0, 1].map(|part| now[part] + step * (wanted[part] - now[part]));
                if precision > 0.0 {
                    (weighted / precision, precision.recip())
                } else {
                    (pseudo.values[row], pseudo.variances[row])
                }
            })
            .unzip();
        pseudo = PseudoObservations { values: values.into(), variances: variances.into() };
    }
}

/// Aitken's rule: the step that would have cancelled the last change, had the sweep been linear along it.
fn next_step(step: f64, before: &[f64], after: &[f64]) -> f64 {
    let difference: Vec<f64> = after.iter().zip(before).map(|(after, before)| after - before).collect();
    let best = -step * simd::dot(before, &difference) / simd::dot(&difference, &difference);
    if best > 0.0 { best.clamp(SHORTEST_STEP, 1.0) } else { step }
}
