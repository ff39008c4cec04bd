//! The best log-likelihood of rows that are independent, which a fit has to beat.

use std::f64::consts::PI;

use crate::gp::math::optimise;
use crate::gp::observation::{Datum, Gaussian};
use crate::gp::{Problem, Result};

pub fn log_likelihood(problem: &Problem) -> Result<f64> {
    if !problem.is_gaussian() {
        return independent_likelihood(problem);
    }
    let step = problem.len().div_ceil(20_000);
    let misfit = |log_variance: f64, step: usize| {
        let rows = problem.residuals.iter().enumerate().step_by(step).map(|(row, residual)| {
            let variance = log_variance.exp() + problem.system.noise.known.as_ref().map_or(0.0, |known| known[row]);
            0.5 * ((2.0 * PI * variance).ln() + residual * residual / variance)
        });
        rows.sum::<f64>()
    };
    let log_variance = problem.variance().ln();
    let best = match problem.system.noise.known {
        Some(_) => {
            optimise::golden_section((log_variance - 16.0, log_variance + 1.0), 1e-2, |trial| Ok(misfit(trial, step)))?
        }
        None => log_variance,
    };
    Ok(-misfit(best, 1))
}

/// The same for rows that are not Gaussian. Their rough scores misplace the level, so that is searched too.
fn independent_likelihood(problem: &Problem) -> Result<f64> {
    let misfit = |shift: f64, log_variance: f64, step: usize| {
        let rows = (0..problem.len()).step_by(step).map(|row| {
            let mean = problem.columns[[row, 0]] - problem.residuals[row] + problem.offset(row) + shift;
            let (latent, noise) = if problem.likelihood.counts().is_some() {
                (log_variance.exp(), 0.0)
            } else {
                (0.0, log_variance.exp())
            };
            problem
                .likelihood
                .tilted(Datum { noise, ..problem.datum(row) }, Gaussian { mean, variance: latent })
                .log_mass
        });
        -rows.sum::<f64>()
    };
    let (step, first) = (problem.len().div_ceil(500) | 1, problem.latent_variance().ln());
    let (mut shift, mut log_variance, sd) = (0.0, first, (0.5 * first).exp());
    for _ in 0..2 {
        shift =
            optimise::golden_section((-8.0 * sd, 8.0 * sd), 0.02 * sd, |trial| Ok(misfit(trial, log_variance, step)))?;
        log_variance =
            optimise::golden_section((first - 8.0, first + 3.0), 0.05, |trial| Ok(misfit(shift, trial, step)))?;
    }
    Ok(-misfit(shift, log_variance, 1))
}
