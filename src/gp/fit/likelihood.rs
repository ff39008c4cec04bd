//! Maximum likelihood, plain or restricted.
//!
//! Several starts are tried on a few hundred rows. The winner, and the curvature around it, then
//! climb through larger subsamples, so that the run on all rows takes only a few steps.

use super::objective::Objective;
use super::starts::{self, Family};
use super::{Estimate, Role, Space, checks, subsamples};
use crate::gp::math::optimise::{self, Minimum};
use crate::gp::solver::{Cost, Method, Task};
use crate::gp::{Error, Problem, Progress, Result};

const PILOT_ROWS: usize = 320;
/// A peak this near the best, in log-likelihood, may be the best on more rows.
const CLOSE: f64 = 8.0;
const GROWTH: usize = 6;
const CHEAP_ROWS: usize = 5000;

pub struct Likelihood<'a> {
    pub problem: &'a Problem,
    pub space: &'a Space<'a>,
    pub restricted: bool,
    pub task: Task,
}

/// Some of the rows, and the solver for them.
struct Stage {
    problem: Problem,
    task: Task,
}

impl<'a> Likelihood<'a> {
    /// A kernel of compact support may end far from its start, and its sparsity with it.
    pub fn cost(&self) -> Result<Cost> {
        let system = self.problem.system.at(&self.space.start);
        if system.kernel.support().is_some() && matches!(self.task.wanted, None | Some(Method::Sparse)) {
            let unlimited = Task { wanted: Some(Method::Dense), memory_limit: u64::MAX, ..self.task };
            let dense = unlimited.choose(&system)?.cost;
            return Ok(Cost { bytes: (8 * dense.bytes).min(self.task.memory_limit / 4 * 3), ..dense });
        }
        let pilot = Cost {
            flops: 2e3 * (self.problem.len().min(2 * PILOT_ROWS) as f64).powi(2) * self.space.len() as f64,
            bytes: 0,
        };
        Ok(self.task.choose(&system)?.cost + pilot)
    }

    /// `near` gives the metric in which an approximate solver picks its neighbours.
    pub(super) fn objective(
        &self,
        problem: &Problem,
        task: Task,
        near: &[f64],
        jitter: f64,
        progress: Progress<'a>,
    ) -> Result<Objective<'a>> {
        let problem = Problem { system: problem.system.with_jitter(jitter), ..problem.clone() };
        let system = problem.system.at(near);
        let solver = task.choose(&system)?.method.solver(&system, self.task.memory_limit, progress.silent())?;
        // A gain far below one unit of log-likelihood means nothing, and large fits pay dearly for it.
        let tolerance = (1e-6 * (problem.len() as f64 / 100.0).max(1.0).powf(1.5)).min(0.2);
        Ok(Objective {
            problem,
            space: self.space,
            solver,
            restricted: self.restricted,
            tolerance,
            progress: progress.silent(),
        })
    }

    /// Ever more rows, the last being all of them.
    fn stages(&self) -> Vec<Stage> {
        let (rows, system) = (self.problem.len(), &self.problem.system);
        let pilot_rows =
            PILOT_ROWS.min(rows / 2).max(PILOT_ROWS / 2).max(30 * self.space.len()).max(4 * self.problem.trend.len());
        let sizes =
            std::iter::successors(Some(pilot_rows), |size| Some(size * GROWTH)).take_while(|size| 2 * size <= rows);
        let sizes = sizes.filter(|&size| self.task.wanted != Some(Method::Grid) || size < 5 * GROWTH * pilot_rows);
        let suits_neighbours = system.points.dims() <= 4 && system.kernel.fades_with_distance();
        let (open, hurried) = (Task { wanted: None, ..self.task }, self.task.hurried(system));
        let mut stages: Vec<Stage> = (subsamples(self.problem, sizes.collect()).into_iter())
            .map(|problem| Stage {
                task: if suits_neighbours && problem.len() > 2 * pilot_rows { hurried } else { open },
                problem,
            })
            .collect();
        // An approximate fit of all rows leaves the exact one only a step or two.
        let is_dense =
            || self.task.choose(&system.at(&self.space.start)).is_ok_and(|choice| choice.method == Method::Dense);
        if suits_neighbours && rows > 3 * pilot_rows && self.task.wanted != Some(Method::Sparse) && is_dense() {
            stages.push(Stage { problem: self.problem.clone(), task: hurried });
        }
        stages.push(Stage { problem: self.problem.clone(), task: self.task });
        stages
    }

    /// `head_start` is the peak on a subsample, if one is known.
    pub fn maximise(&self, head_start: Option<&[f64]>, progress: Progress<'a>) -> Result<Estimate> {
        let stages = self.stages();
        // With no noise to fit, a smooth kernel's best length may lie where its matrix is singular.
        let noise_is_fitted = self.problem.system.noise.common.slot.is_some();
        let mut outcome = Err(Error::NotPositiveDefinite);
        for share in [0.0, 1e-9, 1e-7, 1e-5] {
            let Some((minimum, stumbled)) =
                self.climb(&stages, head_start, share * self.problem.variance(), progress)?
            else {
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

    fn starts(&self) -> Vec<Family> {
        let positions = |family: Family| family.iter().map(|values| self.space.position(values)).collect();
        starts::families(self.problem, self.space).into_iter().map(positions).collect()
    }

    /// Where to search again on more rows: from each peak that is nearly as high as the best, and afresh if the
    /// pilot saw little but noise.
    fn doubts(&self, pilot: &Problem, peaks: &[(Minimum, bool)]) -> Result<Vec<Family>> {
        let best = peaks[0].0.value;
        let rivals = peaks.iter().take(3).filter(|(peak, _)| peak.value < best + CLOSE);
        let mut families: Vec<Family> = rivals.map(|(peak, _)| vec![self.grounded(&peak.position)]).collect();
        if -best < checks::white_noise_likelihood(pilot)? + 3.0 * CLOSE {
            families.extend(self.starts());
        }
        Ok(families)
    }

    fn grounded(&self, position: &[f64]) -> Vec<f64> {
        self.space.off_the_plateau(&self.problem.system.kernel, position).unwrap_or_else(|| position.to_vec())
    }

    fn climb(
        &self,
        stages: &[Stage],
        head_start: Option<&[f64]>,
        jitter: f64,
        progress: Progress<'a>,
    ) -> Result<Option<(Minimum, bool)>> {
        let objective_of =
            |stage: &Stage, near: &[f64]| self.objective(&stage.problem, stage.task, near, jitter, progress);
        let head_start = head_start.filter(|_| stages.len() > 1);
        let stages = if head_start.is_some() && stages.len() > 2 { &stages[1..] } else { stages };
        let mut objective = objective_of(&stages[0], head_start.unwrap_or(&self.space.start))?;
        let mut peaks = match head_start {
            Some(values) => {
                vec![(Minimum { position: self.space.position(values), value: 0.0, converged: false }, false)]
            }
            None => objective.explore(self.starts(), progress.part(0.0, if stages.len() == 1 { 1.0 } else { 0.1 }))?,
        };
        let mut curvature = None;
        for (index, stage) in stages.iter().enumerate().skip(1) {
            let Some((leader, _)) = peaks.first() else { break };
            // More rows may rank the pilot's peaks differently.
            let rivals = peaks.iter().take(4).filter(|(peak, _)| peak.value < leader.value + 20.0);
            let mut candidates: Vec<Vec<f64>> = rivals.map(|(peak, _)| self.grounded(&peak.position)).collect();
            candidates.extend(self.with_noise_revived(&candidates[0]));
            let is_last = index + 1 == stages.len();
            let mut next = objective_of(stage, &self.space.values(&leader.position))?;
            // Short of the last stage, the peak is needed no more exactly than the rows fix it.
            next.tolerance = if is_last || stage.problem.len() == self.problem.len() {
                next.tolerance
            } else {
                next.tolerance.max(0.01)
            };
            let is_hurried = matches!(stage.task.wanted, Some(Method::Vecchia { .. } | Method::StateSpace));
            let is_cheap = stage.problem.len() <= if is_hurried { GROWTH * PILOT_ROWS } else { 2 * PILOT_ROWS };
            if index == 1 && head_start.is_none() && is_cheap {
                let doubts = self.doubts(&objective.problem, &peaks)?;
                if doubts.len() > 1 {
                    (peaks, objective) = (next.explore(doubts, progress.silent())?, next);
                    continue;
                }
            }
            let Some(start) = next.best(candidates)? else { if is_last { return Ok(None) } else { continue } };
            let growth = stage.problem.len() as f64 / objective.problem.len() as f64;
            // Measuring the curvature takes a gradient for each parameter. Where those are dear, what the search learnt will do.
            if curvature.is_none() || objective.problem.len() < CHEAP_ROWS || growth > self.space.len() as f64 {
                curvature = objective.curvature(&start)?;
            }
            // More rows over the same area sharpen what is already sharp, but say little more of the long range.
            let sharp = 0.03 * objective.problem.len() as f64;
            curvature = curvature.and_then(|hessian| {
                optimise::with_eigenvalues(&hessian, |value| value * growth.powf((value / sharp).min(1.0)))
            });
            objective = next;
            let share = if is_last {
                progress.part(0.3, 1.0)
            } else {
                progress.part(0.1, 0.3).step(index - 1, stages.len() - 2)
            };
            let (minimum, stumbled) = objective.descend(&start, &mut curvature, share)?;
            if minimum.is_some() || is_last {
                peaks = minimum.map(|minimum| (minimum, stumbled)).into_iter().collect();
            }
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
