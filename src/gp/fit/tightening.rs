//! Checks the peak of an approximate likelihood by a closer one, and goes on with that if the peak moves.

use super::maximum_likelihood::MaximumLikelihood;
use super::objective::{Objective, WarmStart};
use super::{Estimate, representative_rows};
use crate::gp::math::linalg::Matrix;
use crate::gp::math::optimise::{Minimum, newton_gain};
use crate::gp::solver::{Method, SPATIAL_DIMS, Workload};
use crate::gp::{Progress, Result};

/// A gain in log-likelihood below this is about one standard error of the parameters.
const HARMLESS_GAIN: f64 = 1.0;
/// And one of this much for each row changes forecasts by about a fortieth of an sd.
const HARMLESS_GAIN_PER_ROW: f64 = 3e-4;
/// Each rung gains a fraction of what the last did. After more than this times the harmless gain, the next may matter.
const NEXT_MAY_MATTER: f64 = 3.0;
/// And after this, it is likely to.
const FAR: f64 = 20.0;
/// A dense likelihood of so many rows takes about a second.
const MOST_EXACT_ROWS: usize = 3500;

/// A peak, and how it was found.
pub struct Peak<'a> {
    pub objective: Objective<'a>,
    pub workload: Workload,
    pub minimum: Minimum,
    pub met_singularity: bool,
    pub is_unsettled: bool,
}

impl<'a> MaximumLikelihood<'a> {
    /// With many inputs and little noise, the approximation may be so crude that an exact likelihood of a third of the
    /// rows is both quicker and nearer the truth. Gives that estimate then, starting from one on fewer rows.
    pub fn exactly_on_fewer_rows(&self, known: &Estimate, progress: Progress<'a>) -> Result<Option<Estimate>> {
        let (system, size) = (self.problem.system.at(&known.values), (self.problem.len() / 3).min(MOST_EXACT_ROWS));
        if system.prior.points.dims() <= SPATIAL_DIMS
            || size <= known.rows
            || !self.workload.is_crude(&system, &self.problem.residuals, progress.silent())?
        {
            return Ok(None);
        }
        let problem = &self.problem.select(&representative_rows(self.problem, size));
        let workload = Workload { wanted: Some(Method::Dense), ..self.workload };
        if workload.choose(&problem.system).is_err() {
            return Ok(None);
        }
        let curvature = known.curvature.as_ref().map(|hessian| hessian * (size as f64 / known.rows as f64));
        MaximumLikelihood { problem, workload, ..*self }
            .sketch(vec![known.values.clone()], curvature, progress)
            .map(Some)
    }

    pub(super) fn tighten(
        &self,
        mut peak: Peak<'a>,
        curvature: &mut Option<Matrix>,
        progress: Progress<'a>,
    ) -> Result<Peak<'a>> {
        loop {
            let (problem, start) = (&peak.objective.problem, &peak.minimum.position);
            let values = self.space.values(start);
            let Some(workload) = peak.workload.tighter(&problem.system.at(&values)) else {
                peak.is_unsettled &= peak.objective.method.abilities().neighbours.is_some();
                return Ok(peak);
            };
            let harmless = HARMLESS_GAIN + HARMLESS_GAIN_PER_ROW * problem.len() as f64;
            let mut objective = self.objective(problem, workload, &values, problem.system.noise.jitter, progress)?;
            objective.warm_start = WarmStart::latest(peak.objective.warm_start.get());
            let Some(first) = objective.evaluate(start)? else { return Ok(peak) };
            let (bounds, before) = (self.space.bounds(), first.0);
            let gain = curvature.as_ref().map(|hessian| newton_gain(&bounds, hessian, start, &first.1));
            tracing::debug!(method = ?objective.method, gain, before, last = peak.minimum.value, "checked a fit");
            if gain.is_some_and(|gain| gain <= harmless) {
                return Ok(Peak { is_unsettled: false, ..peak });
            }
            objective.tolerance = objective.tolerance.max(0.2 * harmless);
            let (Some(minimum), met_singularity) = objective.descend_from(start, Some(first), curvature, progress)?
            else {
                return Ok(peak);
            };
            let gained = before - minimum.value;
            peak = Peak { objective, workload, minimum, met_singularity, is_unsettled: gained > FAR * harmless };
            if gained <= NEXT_MAY_MATTER * harmless {
                return Ok(peak);
            }
        }
    }
}
