//! The negative log-likelihood of one set of rows, as a function of the optimiser's coordinates.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Space;
use super::starts::Guesses;
use crate::gp::inference::{self, Effort, PseudoObservations};
use crate::gp::math::linalg::Matrix;
use crate::gp::math::optimise::{Evaluation, Minimum, Search};
use crate::gp::math::{parallel, simd};
use crate::gp::solver::{Method, Solver};
use crate::gp::{Error, Posterior, Problem, Progress, Result};

/// Sweeps that end with rows still moving by this share of their sd give no likelihood worth the name.
const LOST: f64 = 0.5;

pub struct Objective<'a> {
    pub problem: Problem,
    pub space: &'a Space<'a>,
    pub method: Method,
    pub solver: Arc<dyn Solver>,
    pub restricted: bool,
    pub tolerance: f64,
    pub effort: Effort,
    pub progress: Progress<'a>,
    pub warm_start: WarmStart,
}

/// The pseudo-observations that an evaluation starts from.
pub enum WarmStart {
    /// Those of the evaluation before, which suits one search on one thread.
    Latest(Mutex<Option<PseudoObservations>>),
    /// Always the same, so that the objective is a function of the position alone.
    Fixed(Option<PseudoObservations>),
}

impl WarmStart {
    pub fn latest(first: Option<PseudoObservations>) -> Self {
        Self::Latest(Mutex::new(first))
    }

    pub fn get(&self) -> Option<PseudoObservations> {
        match self {
            Self::Latest(latest) => latest.lock().ok()?.clone(),
            Self::Fixed(fixed) => fixed.clone(),
        }
    }

    fn follow(&self, posterior: &Posterior) {
        if let Self::Latest(latest) = self
            && let Ok(mut latest) = latest.lock()
        {
            latest.clone_from(&posterior.pseudo);
        }
    }
}

impl Objective<'_> {
    fn posterior(&self, position: &[f64]) -> Result<Option<(f64, Posterior)>> {
        let (problem, effort) =
            (self.problem.at(&self.space.values(position)), self.effort.restricted(self.restricted));
        let outcome = inference::infer(&problem, &*self.solver, self.warm_start.get().as_ref(), effort, self.progress);
        match outcome {
            Ok(posterior) if posterior.propagation.as_ref().is_some_and(|sweeps| sweeps.change > LOST) => Ok(None),
            Ok(posterior) => {
                self.warm_start.follow(&posterior);
                let likelihood =
                    if self.restricted { posterior.restricted_log_likelihood } else { posterior.log_likelihood };
                Ok(Some((self.space.penalty(position).0 - likelihood, posterior)))
            }
            // A sparse factor outgrows the limit where the lengths are too long.
            Err(Error::NotPositiveDefinite | Error::OutOfMemory { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn evaluate(&self, position: &[f64]) -> Result<Evaluation> {
        let Some((value, posterior)) = self.posterior(position)? else { return Ok(None) };
        let mut gradient = posterior.gradient(self.restricted, position.len(), self.progress)?;
        gradient.iter_mut().enumerate().for_each(|(slot, slope)| *slope *= -self.space.value(slot, position[slot]).1);
        simd::add_scaled(&mut gradient, 1.0, &self.space.penalty(position).1);
        tracing::trace!(rows = self.problem.len(), method = ?self.method, value, "evaluated a likelihood");
        Ok(gradient.iter().all(|slope| slope.is_finite()).then_some((value, gradient)))
    }

    /// The best of some positions, with no work if there is only one.
    pub fn best(&self, positions: Vec<Vec<f64>>) -> Result<Option<Vec<f64>>> {
        if positions.len() == 1 {
            return Ok(positions.into_iter().next());
        }
        let mut scored = Vec::new();
        for position in positions {
            scored.extend(self.posterior(&position)?.map(|(value, _)| (value, position)));
        }
        Ok(scored.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, position)| position))
    }

    /// Also tells whether the search met a matrix that it could not factor.
    pub fn descend(
        &self,
        start: &[f64],
        curvature: &mut Option<Matrix>,
        progress: Progress,
    ) -> Result<(Option<Minimum>, bool)> {
        self.descend_from(start, None, curvature, progress)
    }

    /// `known` is the evaluation at the start, if that has been made.
    pub fn descend_from(
        &self,
        start: &[f64],
        known: Evaluation,
        curvature: &mut Option<Matrix>,
        progress: Progress,
    ) -> Result<(Option<Minimum>, bool)> {
        let met_singularity = AtomicBool::new(false);
        let function = |position: &[f64]| match &known {
            Some(known) if position == start => Ok(Some(known.clone())),
            _ => self.evaluate(position).inspect(|found| _ = met_singularity.fetch_or(found.is_none(), Relaxed)),
        };
        let search = Search { function: &function, bounds: &self.space.bounds(), tolerance: self.tolerance };
        Ok((search.run(start, curvature, progress)?, met_singularity.into_inner()))
    }

    /// The distinct peaks that the best position of each group leads to, best first.
    pub fn explore(&self, groups: Vec<Guesses>, progress: Progress) -> Result<Vec<(Minimum, bool)>> {
        let runs = parallel::try_map(groups, |group| {
            let own = Self {
                problem: self.problem.clone(),
                solver: self.solver.clone(),
                warm_start: WarmStart::latest(self.warm_start.get()),
                ..*self
            };
            let Some(start) = own.best(group)? else { return Ok(None) };
            let (minimum, met_singularity) = own.descend(&start, &mut None, progress)?;
            Ok(minimum.map(|minimum| (minimum, met_singularity)))
        });
        let mut peaks: Vec<(Minimum, bool)> = runs?.into_iter().flatten().collect();
        peaks.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
        peaks.dedup_by(|later, earlier| later.0.value - earlier.0.value < 0.01);
        Ok(peaks)
    }

    pub fn curvature(&self, position: &[f64]) -> Result<Option<Matrix>> {
        Search {
            function: &|position| self.evaluate(position),
            bounds: &self.space.bounds(),
            tolerance: self.tolerance,
        }
        .curvature(position)
    }
}
