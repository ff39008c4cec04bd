//! Maximum likelihood, plain or restricted, and with the priors of its space if that has any.
//!
//! Several starts are tried on a few hundred rows. The winner, and the curvature around it, then
//! climb through larger subsamples, so that the run on all rows takes only a few steps.

use super::objective::{Objective, WarmStart};
use super::starts::{self, Guesses};
use super::tightening::Peak;
use super::{Estimate, Role, Space, subsamples, white_noise};
use crate::gp::inference::Effort;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::optimise::Minimum;
use crate::gp::solver::{self, Cost, SPATIAL_DIMS, Workload, jitter};
use crate::gp::{Error, Problem, Progress, Result};

/// So few rows factor in about a millisecond, which lets many starts be tried.
const PILOT_ROWS: usize = 320;
/// Fewer leave the peaks to chance.
const ROWS_FOR_EACH_PARAMETER: usize = 30;
/// A peak this near the best, in log-likelihood, may be the best on more rows, and is climbed again there.
const CLOSE: f64 = 8.0;
/// One this near is still worth one look.
const PLAUSIBLE: f64 = 20.0;
/// Each stage has this many times the rows of the last, so all before it cost little beside it.
const GROWTH: usize = 6;
/// With many inputs the peak moves further as rows are added, and shorter stages follow it better.
const SLOW_GROWTH: usize = 3;
/// Up to this many rows, a gradient for each parameter costs less than the steps that it saves.
const CHEAP_ROWS: usize = 5000;
/// The last stage of at most so many rows is the one that is checked.
const CHECKED_ROWS: usize = 150_000;
/// Where neighbours need features beside them, a dense factor is as quick up to so many rows.
const DENSE_ROWS: usize = 2000;
/// Short of the last stage, the peak is needed no more exactly than this, in log-likelihood, and less so on many rows.
const PASSING_TOLERANCE: f64 = 0.01;
/// Expectation propagation gives the likelihood no more exactly than this.
const PROPAGATED_TOLERANCE: f64 = 0.01;
/// The same with the fewer sweeps of a sketch.
const SKETCHED_TOLERANCE: f64 = 0.05;
/// With many inputs or seasons, an approximation is dear, and misplaces the peak by more than this.
const ROUGH_TOLERANCE: f64 = 0.3;
/// A curvature above this much for each row goes on growing with their number.
const SHARP: f64 = 0.03;
/// Noise of this share of the variance changes no fit much, but still has a slope.
const MODEST_NOISE: f64 = 1e-4;

pub struct MaximumLikelihood<'a> {
    pub problem: &'a Problem,
    pub space: &'a Space<'a>,
    pub restricted: bool,
    pub workload: Workload,
    /// Whether the peak of an approximate likelihood is checked by closer ones.
    pub is_checked: bool,
}

/// Some of the rows, and the solver for them.
struct Stage {
    problem: Problem,
    workload: Workload,
}

/// Of trying the starts for so many parameters.
pub fn pilot_cost(problem: &Problem, parameters: usize) -> Cost {
    let flops = 2e3 * (problem.len().min(2 * PILOT_ROWS) as f64).powi(2) * parameters as f64;
    Cost { flops, bytes: 0 }.repeated(if problem.is_gaussian() { 1 } else { 8 })
}

impl<'a> MaximumLikelihood<'a> {
    pub fn cost(&self) -> Result<Cost> {
        Ok(self.workload.search_cost(&self.problem.system.at(&self.space.start))?
            + pilot_cost(self.problem, self.space.len()))
    }

    /// `near` gives the metric in which an approximate solver picks its neighbours.
    pub(super) fn objective(
        &self,
        problem: &Problem,
        workload: Workload,
        near: &[f64],
        jitter: f64,
        progress: Progress<'a>,
    ) -> Result<Objective<'a>> {
        let problem = problem.with_system(problem.system.with_jitter(jitter));
        let system = problem.system.at(near);
        let method = workload.choose(&system)?.method;
        let solver = method.solver(&system, self.workload.memory_limit, progress.silent())?;
        // A gain far below one unit of log-likelihood means nothing, and large fits pay dearly for it.
        let tolerance = (1e-6 * (problem.len() as f64 / 100.0).max(1.0).powf(1.5)).min(0.2);
        let tolerance = if problem.is_gaussian() { tolerance } else { tolerance.max(PROPAGATED_TOLERANCE) };
        let is_rough =
            method.abilities().neighbours.is_some() && problem.len() > CHEAP_ROWS && !solver::is_local(&system);
        let tolerance = if is_rough { tolerance.max(ROUGH_TOLERANCE) } else { tolerance };
        Ok(Objective {
            problem,
            space: self.space,
            method,
            solver: solver.into(),
            warm_start: WarmStart::latest(None),
            restricted: self.restricted,
            tolerance,
            effort: Effort::IN_A_SEARCH,
            progress: progress.silent(),
        })
    }

    /// Ever more rows, the last being all of them.
    fn stages(&self) -> Vec<Stage> {
        let (rows, system) = (self.problem.len(), &self.problem.system);
        let pilot_rows = PILOT_ROWS
            .min(rows / 2)
            .max(PILOT_ROWS / 2)
            .max(ROWS_FOR_EACH_PARAMETER * self.space.len())
            .max(4 * self.problem.trend.len());
        let growth = if system.prior.points.dims() > SPATIAL_DIMS && rows > CHEAP_ROWS { SLOW_GROWTH } else { GROWTH };
        let sizes =
            std::iter::successors(Some(pilot_rows), |size| Some(size * growth)).take_while(|size| 2 * size <= rows);
        // A solver that cannot take a subsample is quicker on all rows than another is on many.
        let serves_subsets = self.workload.wanted.is_none_or(|method| method.abilities().serves_subsets);
        let sizes = sizes.filter(|&size| serves_subsets || size < 5 * GROWTH * pilot_rows);
        let suits_neighbours = system.prior.points.dims() <= SPATIAL_DIMS && system.prior.kernel.fades_with_distance();
        let (open, hurried) = (Workload { wanted: None, ..self.workload }, self.workload.hurried(system));
        // The matrices of several variates have so many parameters that even the pilot is large.
        let few_rows = if system.prior.points.is_labelled() { PILOT_ROWS } else { pilot_rows };
        let mut stages: Vec<Stage> = (subsamples(self.problem, sizes.collect()).into_iter())
            .map(|problem| Stage {
                workload: if problem.len() > if suits_neighbours { 2 * few_rows } else { DENSE_ROWS } {
                    hurried
                } else {
                    open
                },
                problem,
            })
            .collect();
        // An approximate fit of all rows leaves the exact one only a step or two.
        let is_dense = || {
            self.workload.choose(&system.at(&self.space.start)).is_ok_and(|choice| choice.method.abilities().is_dense)
        };
        if rows > if suits_neighbours { 3 * few_rows } else { DENSE_ROWS * 3 / 2 } && is_dense() {
            stages.push(Stage { problem: self.problem.clone(), workload: hurried });
        }
        stages.push(Stage { problem: self.problem.clone(), workload: self.workload });
        stages
    }

    /// `head_start` is the peak on a subsample or of a like model, if one is known.
    pub fn maximise(&self, head_start: Option<&Estimate>, progress: Progress<'a>) -> Result<Estimate> {
        let stages = self.stages();
        // With no noise to fit, a smooth kernel's best length may lie where its matrix is singular.
        let noise = &self.problem.system.noise;
        let has_noise = noise.common.slot.is_some()
            || noise.is_provisional
            || noise.common.value > 0.0 && self.problem.observations.variates() > 1;
        let mut outcome = Err(Error::NotPositiveDefinite);
        for share in jitter::SEARCH {
            let mut curvature = head_start.and_then(|known| known.curvature.clone());
            let Some(Peak { minimum, met_singularity, objective, workload, is_unsettled }) =
                self.climb(&stages, head_start, &mut curvature, share * self.problem.variance(), progress)?
            else {
                continue;
            };
            outcome = Ok(Estimate {
                tightenings: workload.tightenings,
                is_unsettled,
                curvature,
                ..self.estimate(&minimum, &objective)
            });
            if !met_singularity || has_noise || share > 0.0 {
                break;
            }
        }
        outcome
    }

    fn estimate(&self, minimum: &Minimum, objective: &Objective) -> Estimate {
        let mut values = self.space.values(&minimum.position);
        self.space.tidy_bearings(&self.problem.system.prior.kernel, &mut values);
        Estimate {
            values,
            misfit: minimum.value,
            converged: minimum.converged,
            method: Some(objective.method),
            rows: objective.problem.len(),
            ..Estimate::default()
        }
    }

    /// One rough climb on all rows, enough to compare forms of a model. It starts from the best of `guesses`, and
    /// of a few more around the first unless the `curvature` of a like form is known.
    pub fn sketch(
        &self,
        mut guesses: Guesses,
        mut curvature: Option<Matrix>,
        progress: Progress<'a>,
    ) -> Result<Estimate> {
        if curvature.is_none() {
            guesses = [starts::few(self.problem, self.space, &guesses[0]), guesses.split_off(1)].concat();
        }
        let positions: Guesses = guesses.iter().map(|values| self.space.position(values)).collect();
        let noise = self.problem.system.noise.common;
        let jitter =
            if noise.slot.is_none() && noise.value == 0.0 { jitter::SEARCH[1] * self.problem.variance() } else { 0.0 };
        let mut objective = self.objective(self.problem, self.workload, &guesses[0], jitter, progress)?;
        let tolerance = if self.problem.is_gaussian() { PASSING_TOLERANCE } else { SKETCHED_TOLERANCE };
        (objective.tolerance, objective.effort) = (objective.tolerance.max(tolerance), Effort::IN_A_SKETCH);
        let start = objective.best(positions)?.ok_or(Error::NotPositiveDefinite)?;
        let minimum = objective.descend(&start, &mut curvature, progress)?.0.ok_or(Error::NotPositiveDefinite)?;
        Ok(Estimate { curvature, ..self.estimate(&minimum, &objective) })
    }

    fn starts(&self) -> Vec<Guesses> {
        let positions = |group: Guesses| group.iter().map(|values| self.space.position(values)).collect();
        starts::groups(self.problem, self.space).into_iter().map(positions).collect()
    }

    /// Where to search again on more rows: from each peak that is nearly as high as the best, and afresh if the
    /// pilot saw little but noise.
    fn restarts(&self, pilot: &Problem, peaks: &[(Minimum, bool)]) -> Result<Vec<Guesses>> {
        let best = peaks[0].0.value;
        let rivals = peaks.iter().take(3).filter(|(peak, _)| peak.value < best + CLOSE);
        let mut groups: Vec<Guesses> = rivals.map(|(peak, _)| vec![self.off_the_plateau(&peak.position)]).collect();
        if -best < white_noise::log_likelihood(pilot)? + 3.0 * CLOSE {
            groups.extend(self.starts());
        }
        Ok(groups)
    }

    fn off_the_plateau(&self, position: &[f64]) -> Vec<f64> {
        self.space.off_the_plateau(&self.problem.system.prior.kernel, position).unwrap_or_else(|| position.to_vec())
    }

    fn climb(
        &self,
        stages: &[Stage],
        head_start: Option<&Estimate>,
        curvature: &mut Option<Matrix>,
        jitter: f64,
        progress: Progress<'a>,
    ) -> Result<Option<Peak<'a>>> {
        let mut known_rows = head_start.filter(|_| curvature.is_some()).map(|known| known.rows);
        // Stages that add few rows to those of the head start are passed over.
        let passed =
            stages.partition_point(|stage| head_start.is_some_and(|known| 2 * stage.problem.len() <= 3 * known.rows));
        let (stages, head_start) = (&stages[passed.saturating_sub(1)..], head_start.map(|known| &known.values[..]));
        let (mut workload, mut is_unsettled) = (stages[0].workload, false);
        let mut objective =
            self.objective(&stages[0].problem, workload, head_start.unwrap_or(&self.space.start), jitter, progress)?;
        let mut peaks = match head_start {
            Some(values) if stages.len() == 1 => {
                let (minimum, met_singularity) =
                    objective.descend(&self.space.position(values), curvature, progress)?;
                minimum.map(|minimum| (minimum, met_singularity)).into_iter().collect()
            }
            Some(values) => {
                vec![(Minimum { position: self.space.position(values), value: 0.0, converged: false }, false)]
            }
            None => objective.explore(self.starts(), progress.part(0.0, if stages.len() == 1 { 1.0 } else { 0.1 }))?,
        };

        for (index, stage) in stages.iter().enumerate().skip(1) {
            if self.is_checked
                && objective.problem.len() <= CHECKED_ROWS
                && stage.problem.len() > CHECKED_ROWS
                && !peaks.is_empty()
            {
                let (minimum, met_singularity) = peaks.swap_remove(0);
                let peak = self.tighten(
                    Peak { objective, workload, minimum, met_singularity, is_unsettled },
                    curvature,
                    progress.silent(),
                )?;
                (objective, workload, is_unsettled) = (peak.objective, peak.workload, peak.is_unsettled);
                peaks = vec![(peak.minimum, peak.met_singularity)];
            }
            let Some((leader, _)) = peaks.first() else { break };
            workload = Workload { tightenings: workload.tightenings, ..stage.workload };
            // More rows may rank the pilot's peaks differently.
            let rivals = peaks.iter().take(4).filter(|(peak, _)| peak.value < leader.value + PLAUSIBLE);
            let mut candidates: Vec<Vec<f64>> = rivals.map(|(peak, _)| self.off_the_plateau(&peak.position)).collect();
            candidates.extend(self.with_noise_revived(&candidates[0]));
            let is_last = index + 1 == stages.len();
            let mut next =
                self.objective(&stage.problem, workload, &self.space.values(&leader.position), jitter, progress)?;

            if stage.problem.len() == objective.problem.len() {
                next.warm_start = WarmStart::latest(objective.warm_start.get());
            }
            next.tolerance = if is_last || stage.problem.len() == self.problem.len() {
                next.tolerance
            } else {
                next.tolerance.max(
                    PASSING_TOLERANCE * (stage.problem.len() as f64 / (2 * PILOT_ROWS) as f64).clamp(1.0, 3.0).powi(2),
                )
            };
            let is_hurried = stage.workload.wanted.is_some_and(|method| method.abilities().is_linear);
            let is_cheap = stage.problem.len() <= if is_hurried { GROWTH * PILOT_ROWS } else { 2 * PILOT_ROWS };
            if index == 1 && head_start.is_none() && is_cheap {
                let restarts = self.restarts(&objective.problem, &peaks)?;
                if restarts.len() > 1 {
                    (peaks, objective) = (next.explore(restarts, progress.silent())?, next);
                    continue;
                }
            }
            let Some(start) = next.best(candidates)? else { if is_last { return Ok(None) } else { continue } };
            let (is_known, rows) = (known_rows.is_some(), known_rows.take().unwrap_or(objective.problem.len()));
            let growth = stage.problem.len() as f64 / rows as f64;
            // Measuring the curvature takes a gradient for each parameter. Where those are dear, what the search learnt
            // will do.
            if curvature.is_none() || (!is_known && (rows < CHEAP_ROWS || growth > self.space.len() as f64)) {
                *curvature = objective.curvature(&start)?;
            }
            // More rows over the same area sharpen what is already sharp, but say little more of the long range.
            let sharp = SHARP * rows as f64;
            *curvature = curvature.take().and_then(|hessian| {
                linalg::with_eigenvalues(&hessian, |value| value * growth.powf((value / sharp).min(1.0)))
            });
            objective = next;
            let share = if is_last {
                progress.part(0.3, 1.0)
            } else {
                progress.part(0.1, 0.3).step(index - 1, stages.len() - 2)
            };
            let (minimum, met_singularity) = objective.descend(&start, curvature, share)?;
            if minimum.is_some() || is_last {
                peaks = minimum.map(|minimum| (minimum, met_singularity)).into_iter().collect();
            }
        }
        let Some((minimum, met_singularity)) = peaks.into_iter().next() else { return Ok(None) };
        let peak = Peak { objective, workload, minimum, met_singularity, is_unsettled };
        let is_due = self.is_checked && self.problem.len() <= CHECKED_ROWS;
        Ok(Some(if is_due { self.tighten(peak, curvature, progress.silent())? } else { peak }))
    }

    /// A subsample may drive the noise to where its logarithm has no slope left to bring it back.
    fn with_noise_revived(&self, position: &[f64]) -> Option<Vec<f64>> {
        let slot = self.space.parameters.iter().position(|parameter| parameter.role == Role::Noise)?;
        let mut values = self.space.values(position);
        let modest = MODEST_NOISE * self.problem.variance();
        (values[slot] < 0.1 * modest).then(|| {
            values[slot] = modest;
            self.space.position(&values)
        })
    }
}
