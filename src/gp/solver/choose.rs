//! The one place that chooses a solver. It looks at the problem and the limits, and never at a clock.

use super::accuracy::{self, Accuracy};
use super::{Cost, Method, System, ladder, sparse};
use crate::gp::{Error, Progress, Result};

/// About how many likelihoods a fit takes on all rows, after its start on fewer.
pub const FIT_EVALUATIONS: usize = 5;
/// About ten seconds on two cores.
const EXACT_FLOPS: f64 = 7e11;
/// No search is tightened beyond this, which is about a minute and a half.
const TIGHTEST_FLOPS: f64 = 6e12;
/// For each pair of rows, in a brisk search.
const BRISK_FLOPS: f64 = 6e3;
/// Below this, which is about 500 rows, nothing is gained by looking for structure.
const SMALL_FLOPS: f64 = 6e7;
/// Below this, only a series gains.
const MODEST_FLOPS: f64 = 2e9;

#[derive(Clone, Copy)]
pub struct Workload {
    /// `None` leaves the choice open.
    pub wanted: Option<Method>,
    /// Likelihoods with their gradients, or zero for one factorisation.
    pub evaluations: usize,
    pub memory_limit: u64,
    /// How many times an approximation has been tightened.
    pub tightenings: usize,
    /// The most flops that a search is tightened to.
    pub patience: f64,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub method: Method,
    pub cost: Cost,
    /// Of an approximation, once `settle` has measured it.
    pub accuracy: Option<Accuracy>,
}

impl Workload {
    pub fn new(wanted: Option<Method>, evaluations: usize, memory_limit: u64) -> Self {
        Self { wanted, evaluations, memory_limit, tightenings: 0, patience: TIGHTEST_FLOPS }
    }

    /// For a search that should take a few seconds on 5,000 rows, and its full time only from 30,000 on.
    pub fn brisk(self, rows: usize) -> Self {
        Self { patience: (BRISK_FLOPS * (rows as f64).powi(2)).clamp(10.0 * MODEST_FLOPS, TIGHTEST_FLOPS), ..self }
    }

    /// The first approximation, and each closer one that can be afforded.
    fn approximations(self, system: &System) -> Vec<Method> {
        let one_fit = Self {
            evaluations: self.evaluations.min(FIT_EVALUATIONS),
            memory_limit: self.memory_limit / 4 * 3,
            ..self
        };
        let is_affordable = |method| {
            one_fit
                .price(system, method)
                .is_ok_and(|choice| self.evaluations == 0 || choice.cost.flops <= self.patience)
        };
        let rungs = ladder::rungs(system, self.evaluations > 0, self.memory_limit).into_iter().enumerate();
        rungs.filter(|&(rung, method)| rung == 0 || is_affordable(method)).map(|(_, method)| method).collect()
    }

    /// The same with a closer approximation, or with none.
    pub fn tighter(self, system: &System) -> Option<Self> {
        let (now, next) = (self.choose(system).ok()?.method, Self { tightenings: self.tightenings + 1, ..self });
        (now.abilities().neighbours.is_some() && next.choose(system).ok()?.method != now).then_some(next)
    }

    /// Fails if the method cannot serve the system, or not within the limit.
    pub fn price(self, system: &System, method: Method) -> Result<Choice> {
        let cost = method.cost(system, self.evaluations, self.memory_limit)?;
        if cost.bytes > self.memory_limit {
            return Err(Error::OutOfMemory { needed: cost.bytes, limit: self.memory_limit });
        }
        Ok(Choice { method, cost, accuracy: None })
    }

    /// The quickest exact solver that fits. A sparse pattern is analysed only if that might pay.
    fn best_exact(self, system: &System, most_flops: f64) -> Result<Choice> {
        let dense = self.price(system, Method::Dense);
        let to_beat = dense.as_ref().map_or(f64::INFINITY, |dense| dense.cost.flops);
        let may_pay = |method: &Method| match method {
            Method::StateSpace => self.evaluations > 0 || to_beat > SMALL_FLOPS,
            _ if to_beat <= MODEST_FLOPS => false,
            Method::Sparse => sparse::Pattern::estimated_entries(system)
                .is_ok_and(|entries| 1e4 * entries * (1 + 3 * self.evaluations) as f64 <= to_beat.min(most_flops)),
            _ => true,
        };
        let rivals =
            Method::STRUCTURED.into_iter().filter(may_pay).filter_map(|method| self.price(system, method).ok());
        rivals
            .filter(|rival| rival.cost.flops < to_beat)
            .min_by(|a, b| a.cost.flops.total_cmp(&b.cost.flops))
            .map_or(dense, Ok)
    }

    pub fn choose(self, system: &System) -> Result<Choice> {
        if let Some(method) = self.wanted.filter(|&method| method != Method::VECCHIA) {
            return self.price(system, method);
        }
        let rungs = self.approximations(system);
        let approximate = self.price(system, rungs[self.tightenings.min(rungs.len() - 1)]);
        if self.wanted.is_some() {
            return approximate;
        }
        let patience = if self.tightenings < rungs.len() { EXACT_FLOPS.min(self.patience) } else { self.patience };
        let worth_waiting = approximate.as_ref().map_or(f64::INFINITY, |choice| patience.max(2.0 * choice.cost.flops));
        self.best_exact(system, worth_waiting)
            .ok()
            .filter(|exact| exact.cost.flops <= worth_waiting)
            .map_or(approximate, Ok)
    }

    /// Of a search that starts at this system. A kernel of compact support may end far from there, and its sparsity
    /// with it.
    pub fn search_cost(self, system: &System) -> Result<Cost> {
        if system.prior.kernel.support().is_some()
            && self.wanted.is_none_or(|method| method.abilities().cost_follows_lengths)
        {
            let dense = Method::Dense.cost(system, self.evaluations, u64::MAX)?;
            return Ok(Cost { bytes: (8 * dense.bytes).min(self.memory_limit / 4 * 3), ..dense });
        }
        let tighter = std::iter::successors(self.tighter(system), |last| last.tighter(system));
        let (first, bytes) =
            (self.choose(system)?.cost, tighter.filter_map(|next| Some(next.choose(system).ok()?.cost.bytes)));
        Ok(Cost { bytes: bytes.fold(first.bytes, u64::max), ..first })
    }

    /// For a rough fit of many rows: a solver whose time grows with their number alone.
    pub fn hurried(self, system: &System) -> Self {
        let method = self.price(system, Method::StateSpace).map_or(Method::VECCHIA, |choice| choice.method);
        Self { wanted: Some(method), ..self }
    }

    /// Of `settle` itself.
    pub fn settling_cost(self, system: &System) -> Cost {
        let rows = system.prior.points.len();
        let is_small = matches!(self.wanted, None | Some(Method::Dense)) && rows < 1500 && !system.noise.is_provisional;
        let bytes = (accuracy::BYTES.min(16 * (rows * rows) as u64) + 200 * rows as u64).min(self.memory_limit / 2);
        if is_small { Cost::default() } else { Cost { flops: 5e9 + 1e5 * rows as f64, bytes } }
    }

    /// Whether it would take an approximation whose errors show. `values` are the data less their trend.
    pub fn is_crude(self, system: &System, values: &[f64], progress: Progress) -> Result<bool> {
        let Choice { method, cost, .. } = self.choose(system)?;
        Ok(method.abilities().neighbours.is_some()
            && accuracy::tighten(system, values, &[method], cost.bytes, progress)?.sd_error > accuracy::WORST_ERROR)
    }

    /// The exact solver that `auto` turns to when an approximation fails, if one fits.
    pub fn last_resort(self, system: &System) -> Option<Choice> {
        self.best_exact(system, f64::INFINITY).ok().filter(|_| self.wanted.is_none())
    }

    /// Chooses, and tightens an approximation until it is good. `auto` gives up one that cannot be
    /// made so, if an exact solver fits. `values` are the data less their trend.
    pub fn settle(self, system: &System, values: &[f64], progress: Progress) -> Result<Choice> {
        let choice = self.choose(system)?;
        if choice.method.abilities().neighbours.is_none() {
            return Ok(choice);
        }
        let accuracy = accuracy::tighten(
            system,
            values,
            &self.approximations(system),
            self.settling_cost(system).bytes,
            progress,
        )?;
        if accuracy.sd_error > accuracy::WORST_ERROR
            && let Some(exact) = self.last_resort(system)
        {
            return Ok(exact);
        }
        Ok(Choice { accuracy: Some(accuracy), ..self.price(system, accuracy.method)? })
    }
}
