//! Maximum likelihood, plain or restricted.
//!
//! Several starts are tried on a few hundred rows. The winner, and the curvature around it, then
//! climb through larger subsamples, so that the run on all rows takes only a few steps.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Estimate, Role, Space, starts, subsample};
use crate::gp::math::linalg::Matrix;
use crate::gp::math::optimise::{Evaluation, Minimum, Search};
use crate::gp::solver::{Method, Solver, System};
use crate::gp::{Error, Posterior, Problem, Progress, Result};

const PILOT_ROWS: usize = 320;
const GROWTH: usize = 6;

pub struct Likelihood<'a> {
    pub problem: &'a Problem,
    pub space: &'a Space<'a>,
    pub restricted: bool,
    /// Chooses the solver for a subsample, or for all rows.
    pub method_for: &'a (dyn Fn(&System) -> Result<Method> + Sync),
}

/// The negative log-likelihood of one set of rows, as a function of the optimiser's coordinates.
pub(super) struct Objective<'a> {
    problem: Problem,
    space: &'a Space<'a>,
    solver: Box<dyn Solver>,
    restricted: bool,
    tolerance: f64,
    progress: Progress<'a>,
}

impl Objective<'_> {
    fn posterior(&self, position: &[f64]) -> Result<Option<(f64, Posterior)>> {
        let system = self.problem.system.at(&self.space.values(position));
        match self
            .solver
            .factor(&system, self.progress)
            .and_then(|factor| Posterior::new(&self.problem, factor, self.progress))
        {
            Ok(posterior) => Ok(Some((
                -if self.restricted { posterior.restricted_log_likelihood } else { posterior.log_likelihood },
                posterior,
            ))),
            Err(Error::NotPositiveDefinite) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn evaluate(&self, position: &[f64]) -> Result<Evaluation> {
        let Some((value, posterior)) = self.posterior(position)? else { return Ok(None) };
        let mut gradient = posterior.gradient(self.restricted, position.len(), self.progress)?;
        gradient.iter_mut().enumerate().for_each(|(slot, slope)| *slope *= -self.space.value(slot, position[slot]).1);
        Ok(gradient.iter().all(|slope| slope.is_finite()).then_some((value, gradient)))
    }

    /// The best of some positions, with no work if there is only one.
    fn best(&self, positions: Vec<Vec<f64>>) -> Result<Option<Vec<f64>>> {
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
    fn descend(
        &self,
        start: &[f64],
        curvature: &mut Option<Matrix>,
        progress: Progress,
    ) -> Result<(Option<Minimum>, bool)> {
        let stumbled = AtomicBool::new(false);
        let function =
            |position: &[f64]| self.evaluate(position).inspect(|found| _ = stumbled.fetch_or(found.is_none(), Relaxed));
        let search = Search { function: &function, bounds: &self.space.bounds(), tolerance: self.tolerance };
        Ok((search.run(start, curvature, progress)?, stumbled.into_inner()))
    }

    fn curvature(&self, position: &[f64]) -> Result<Option<Matrix>> {
        Search {
            function: &|position| self.evaluate(position),
            bounds: &self.space.bounds(),
            tolerance: self.tolerance,
        }
        .curvature(position)
    }
}

impl<'a> Likelihood<'a> {
    /// `near` gives the metric in which an approximate solver picks its neighbours.
    pub(super) fn objective(
        &self,
        problem: &Problem,
        near: &[f64],
        jitter: f64,
        progress: Progress<'a>,
    ) -> Result<Objective<'a>> {
        let problem = Problem { system: problem.system.with_jitter(jitter), ..problem.clone() };
        let system = problem.system.at(near);
        let solver = (self.method_for)(&system)?.solver(&system, progress.silent())?;
        // A gain far below one unit of log-likelihood means nothing, and large fits pay dearly for it.
        let tolerance = 1e-6 * (problem.len() as f64 / 100.0).max(1.0).powf(1.5);
        Ok(Objective {
            problem,
            space: self.space,
            solver,
            restricted: self.restricted,
            tolerance,
            progress: progress.silent(),
        })
    }

    pub fn maximise(&self, progress: Progress<'a>) -> Result<Estimate> {
        let rows = self.problem.len();
        let pilot_rows = PILOT_ROWS.max(30 * self.space.len()).max(4 * self.problem.trend.len());
        let sizes =
            std::iter::successors(Some(pilot_rows), |size| Some(size * GROWTH)).take_while(|size| 2 * size <= rows);
        let mut stages: Vec<Problem> = sizes.filter_map(|size| subsample(self.problem, size)).collect();
        stages.push(self.problem.clone());

        // With no noise to fit, a smooth kernel's best length may lie where its matrix is singular.
        let noise_is_fitted = self.problem.system.noise.common.slot.is_some();
        let mut outcome = Err(Error::NotPositiveDefinite);
        for share in [0.0, 1e-9, 1e-7, 1e-5] {
            let Some((minimum, stumbled)) = self.climb(&stages, share * self.problem.variance(), progress)? else {
                continue;
            };
            let mut values = self.space.values(&minimum.position);
            self.space.tidy_bearings(&self.problem.system.kernel, &mut values);
            outcome = Ok(Estimate { values, misfit: minimum.value, converged: minimum.converged });
            if !stumbled || noise_is_fitted || share > 0.0 {
                break;
            }
        }
        outcome
    }

    fn climb(&self, stages: &[Problem], jitter: f64, progress: Progress<'a>) -> Result<Option<(Minimum, bool)>> {
        let pilot_share = if stages.len() == 1 { 1.0 } else { 0.1 };
        let mut objective = self.objective(&stages[0], &self.space.start, jitter, progress)?;
        let runs = starts::families(self.problem, self.space).into_par_iter().map(|family| {
            let Some(start) = objective.best(family.iter().map(|values| self.space.position(values)).collect())? else {
                return Ok(None);
            };
            let (minimum, stumbled) = objective.descend(&start, &mut None, progress.part(0.0, pilot_share))?;
            Ok(minimum.map(|minimum| (minimum, stumbled)))
        });
        let mut peaks: Vec<(Minimum, bool)> = runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        peaks.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
        peaks.dedup_by(|later, earlier| later.0.value - earlier.0.value < 0.01);

        for (index, stage) in stages.iter().enumerate().skip(1) {
            let Some((leader, _)) = peaks.first() else { break };
            // More rows may rank the pilot's peaks differently.
            let rivals = peaks.iter().take(4).filter(|(peak, _)| peak.value < leader.value + 20.0);
            let mut candidates: Vec<Vec<f64>> = rivals.map(|(peak, _)| peak.position.clone()).collect();
            candidates.extend(self.with_noise_revived(&leader.position));
            let next = self.objective(stage, &self.space.values(&leader.position), jitter, progress)?;
            let Some(start) = next.best(candidates)? else { return Ok(None) };
            let growth = stage.len() as f64 / objective.problem.len() as f64;
            let mut curvature = objective.curvature(&start)?.map(|hessian| hessian * growth);
            let share = if index + 1 == stages.len() {
                progress.part(0.3, 1.0)
            } else {
                progress.part(0.1, 0.3).step(index - 1, stages.len() - 2)
            };
            let (minimum, stumbled) = next.descend(&start, &mut curvature, share)?;
            peaks = minimum.map(|minimum| (minimum, stumbled)).into_iter().collect();
            objective = next;
        }
        Ok(peaks.into_iter().next())
    }

    /// A subsample may drive the noise to where its logarithm has no slope left to bring it back.
    fn with_noise_revived(&self, position: &[f64]) -> Option<Vec<f64>> {
        let slot = self.space.parameters.iter().position(|parameter| parameter.role == Role::Noise)?;
        let mut values = self.space.values(position);
        let modest = 1e-4 * self.problem.variance();
        (values[slot] < 0.1 * modest).then(|| {
            values[slot] = modest;
            self.space.position(&values)
        })
    }
}
