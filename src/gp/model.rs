//! A fitted model.

use rayon::prelude::*;

use super::solver::Method;
use super::{Posterior, Problem, Progress, Result};

pub struct Model {
    /// At the fitted parameters, or at their posterior medians.
    pub problem: Problem,
    pub method: Method,
    pub posterior: Posterior,
    /// The process at each retained posterior draw of the parameters. Empty for a point estimate.
    ensemble: Vec<Posterior>,
}

impl Model {
    pub fn new(problem: Problem, method: Method, posterior: Posterior) -> Self {
        Self { problem, method, posterior, ensemble: Vec::new() }
    }

    /// Makes predictions average over these values of the fitted parameters.
    pub fn averaged_over(self, draws: &[Vec<f64>], progress: Progress) -> Result<Self> {
        let members = draws.par_iter().map(|values| {
            let factor = self.method.factor(&self.problem.system.at(values), progress.silent())?;
            Posterior::new(&self.problem, factor, progress.silent())
        });
        Ok(Self { ensemble: members.collect::<Result<_>>()?, ..self })
    }

    /// What predictions average over.
    pub fn members(&self) -> &[Posterior] {
        if self.ensemble.is_empty() { std::slice::from_ref(&self.posterior) } else { &self.ensemble }
    }

    /// In the target's units.
    pub fn log_likelihood(&self) -> f64 {
        self.posterior.log_likelihood + self.problem.log_jacobian()
    }

    pub fn bytes(&self) -> u64 {
        let data = 8 * (self.problem.len() * (self.problem.system.points.dims() + 4 * self.problem.columns.ncols() + 4)) as u64;
        (1 + self.ensemble.len() as u64) * (self.posterior.factor.bytes() + data)
    }
}
