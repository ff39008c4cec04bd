//! Noise whose log-variance is a second process over the inputs.
//!
//! The two take turns. Each row's error when it is left out gives one step of Fisher scoring for its log-variance,
//! and the second process smooths those steps.

use std::sync::Arc;

use super::expectation_propagation::log_slope;
use super::{infer_by, infer_fully};
use crate::gp::kernel::{Kernel, Param};
use crate::gp::math::{linalg, parallel, stats};
use crate::gp::observation::{Datum, Gaussian, Likelihood};
use crate::gp::solver::{Method, Solver, Spread};
use crate::gp::transform::Transform;
use crate::gp::trend::Level;
use crate::gp::{Formulation, NoiseModel, Observations, Posterior, Problem, Progress, Result, Supports, Targets};

const MOST_TURNS: usize = 20;
/// A turn that moves log-variances by less than this moves sds by under half a percent.
const SETTLED: f64 = 0.01;
/// Scoring overshoots where the noise is far above the guess, so no turn moves further.
const LONGEST_STEP: f64 = 1.5;
/// A row counts as at most this many variances off, so that one outlier does not make a noisy patch.
const WORST_SQUARE: f64 = 25.0;
/// A row whose error is less noise than this says next to nothing, and is given no endless variance.
const LEAST_NOISE_SHARE: f64 = 0.05;

/// What each row says of the logarithm of its share of the noise, as Gaussian rows with known errors.
pub fn evidence(posterior: &Posterior, progress: Progress) -> Result<(Vec<f64>, Vec<f64>)> {
    let (problem, cavities) = (&posterior.problem, posterior.cavities(true, progress)?);
    let rows = parallel::tabulate(cavities.len(), |row| {
        let (datum, cavity) = (problem.datum(row), cavities[row]);
        let part = (datum.noise / (cavity.variance.max(0.0) + datum.noise + datum.known)).max(LEAST_NOISE_SHARE);
        let score = log_slope(cavity, |factor| (problem.likelihood, Datum { noise: factor * datum.noise, ..datum }));
        let variance = 2.0 / (part * part);
        (problem.system.noise.share(row).ln() + (score * variance).min(WORST_SQUARE / part), variance)
    });
    Ok(rows.into_iter().unzip())
}

/// The second process's own problem.
pub fn field_problem(
    problem: &Problem,
    kernel: &Kernel,
    level: Level,
    (values, variances): (Vec<f64>, Vec<f64>),
) -> Result<Problem> {
    let observations =
        Observations { errors: Some(variances), ..Observations::plain(problem.observations.points.clone(), values) };
    let noise = NoiseModel::Common(Param::fixed(0.0));
    let formulation = Formulation {
        transforms: vec![Transform::identity()],
        level,
        kernel: kernel.clone(),
        noise,
        likelihood: Likelihood::Gaussian,
    };
    Problem::new(Arc::new(observations), formulation)
}

/// The posterior of the logarithm of the noise's share.
pub struct NoiseField {
    pub posterior: Posterior,
    at_rows: Vec<f64>,
    span: (f64, f64),
}

impl NoiseField {
    pub fn new(problem: &Problem, kernel: &Kernel, evidence: (Vec<f64>, Vec<f64>), progress: Progress) -> Result<Self> {
        let field = field_problem(problem, kernel, Level::Known(vec![0.0]), evidence)?;
        let posterior = infer_by(&field, Method::quick(&field.system), None, progress)?;
        let (solved, noise) = (&posterior.solved, &posterior.factor.system().noise);
        let at_rows: Vec<f64> = (0..field.len())
            .map(|row| solved.values[[row, 0]] - noise.of_row(row) * solved.weights[[row, 0]])
            .collect();
        Ok(Self { span: stats::span(&at_rows), at_rows, posterior })
    }

    /// How much less likely its evidence is than if the field were known.
    pub fn penalty(&self) -> f64 {
        let (noise, values) = (&self.posterior.factor.system().noise, self.posterior.values());
        let if_known = self
            .at_rows
            .iter()
            .enumerate()
            .map(|(row, &mean)| Gaussian { mean, variance: noise.of_row(row) }.log_density(values[row]));
        if_known.sum::<f64>() - self.posterior.log_likelihood
    }

    /// What the level of the noise is multiplied by. Away from the rows it stays within what it is at them.
    pub fn shares(&self, supports: &Supports, progress: Progress) -> Result<Vec<f64>> {
        let targets = Targets::new(supports.clone(), linalg::zeros(supports.len(), 0));
        let logs = self.posterior.moments(&targets, Spread::None, progress)?.means;
        Ok(logs.into_iter().map(|log| log.clamp(self.span.0, self.span.1).exp()).collect())
    }
}

/// Starts from the problem's own shares.
pub fn alternate(
    problem: &Problem,
    kernel: &Kernel,
    solver: &dyn Solver,
    progress: Progress,
) -> Result<(Posterior, NoiseField)> {
    let mut logs: Vec<f64> = (0..problem.len()).map(|row| problem.system.noise.share(row).ln()).collect();
    let (mut pseudo, mut turn) = (None, 0);
    loop {
        turn += 1;
        let problem = problem.with_noise_shares(logs.iter().map(|log| log.exp()).collect());
        let posterior = infer_fully(&problem, solver, pseudo.as_ref(), progress.silent())?;
        let field = NoiseField::new(&problem, kernel, evidence(&posterior, progress.silent())?, progress.silent())?;
        let steps: Vec<f64> = logs
            .iter()
            .enumerate()
            .map(|(row, log)| (field.at_rows[row] - log).clamp(-LONGEST_STEP, LONGEST_STEP))
            .collect();
        progress.report(1.0 - 0.7f64.powi(turn as i32))?;
        if turn == MOST_TURNS || stats::root_mean_square(steps.iter().copied()) < SETTLED {
            return Ok((posterior, field));
        }
        // Later steps are shorter, in case the two processes chase each other.
        let length = (4.0 / turn as f64).min(1.0);
        logs.iter_mut().zip(steps).for_each(|(log, step)| *log += length * step);
        pseudo = posterior.pseudo;
    }
}
