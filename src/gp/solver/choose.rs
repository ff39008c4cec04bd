//! The one place that chooses a solver. It looks at the problem and the limits, and never at a clock.

use super::accuracy::{self, Accuracy};
use super::{Cost, System, grid, sparse, vecchia};
use crate::gp::math::triangle::Triangle;
use crate::gp::{Error, Progress, Result};

/// About how many likelihoods a fit takes on all rows, after its start on fewer.
pub const FIT_EVALUATIONS: usize = 5;
/// About ten seconds on two cores.
const EXACT_FLOPS: f64 = 7e11;
/// Below this, nothing is gained by looking for structure.
const SMALL_FLOPS: f64 = 2e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Auto,
    Dense,
    Vecchia,
    Sparse,
    Grid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Dense,
    Sparse,
    Grid,
    Vecchia { rung: usize },
}

#[derive(Clone, Copy)]
pub struct Task {
    pub kind: Kind,
    /// Likelihoods with their gradients, or zero for one factorisation.
    pub evaluations: usize,
    pub memory_limit: u64,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub method: Method,
    pub cost: Cost,
    /// Of an approximation, once `settle` has measured it.
    pub accuracy: Option<Accuracy>,
}

impl Task {
    /// Fails if the method cannot serve the system, or not within the limit.
    pub fn price(self, system: &System, method: Method) -> Result<Choice> {
        let rows = system.points.len() as f64;
        // A gradient takes an inverse beside the factor, at twice its work.
        let exactly = |factor: Cost| {
            if self.evaluations == 0 { factor } else { (factor + factor).repeated(3 * self.evaluations / 2) }
        };
        let cost = match method {
            Method::Dense => exactly(Cost {
                flops: rows * rows * (rows / 3.0 + 0.5 * system.kernel.cost()),
                bytes: Triangle::bytes_for(rows as usize),
            }),
            Method::Sparse => exactly(sparse::Pattern::new(system, self.memory_limit)?.cost()),
            Method::Grid => exactly(grid::Layout::new(system)?.cost()),
            Method::Vecchia { rung } => vecchia::cost(system, rung, self.evaluations),
        };
        if cost.bytes > self.memory_limit {
            return Err(Error::OutOfMemory { needed: cost.bytes, limit: self.memory_limit });
        }
        Ok(Choice { method, cost, accuracy: None })
    }

    /// The quickest exact solver that fits. A sparse pattern is analysed only if that might pay.
    fn best_exact(self, system: &System, most_flops: f64) -> Result<Choice> {
        let dense = self.price(system, Method::Dense);
        let to_beat = dense.as_ref().map_or(f64::INFINITY, |dense| dense.cost.flops);
        if to_beat <= SMALL_FLOPS {
            return dense;
        }
        let may_pay = |entries: f64| 1e4 * entries * (1 + 3 * self.evaluations) as f64 <= to_beat.min(most_flops);
        let sparse = sparse::Pattern::estimated_entries(system).is_ok_and(may_pay).then_some(Method::Sparse);
        let rivals = [Method::Grid].into_iter().chain(sparse).filter_map(|method| self.price(system, method).ok());
        rivals
            .filter(|rival| rival.cost.flops < to_beat)
            .min_by(|a, b| a.cost.flops.total_cmp(&b.cost.flops))
            .map_or(dense, Ok)
    }

    pub fn choose(self, system: &System) -> Result<Choice> {
        let approximate = || self.price(system, Method::Vecchia { rung: 0 });
        match self.kind {
            Kind::Dense => self.price(system, Method::Dense),
            Kind::Sparse => self.price(system, Method::Sparse),
            Kind::Grid => self.price(system, Method::Grid),
            Kind::Vecchia => approximate(),
            Kind::Auto => {
                let worth_waiting =
                    approximate().map_or(f64::INFINITY, |choice| EXACT_FLOPS.max(2.0 * choice.cost.flops));
                self.best_exact(system, worth_waiting)
                    .ok()
                    .filter(|exact| exact.cost.flops <= worth_waiting)
                    .map_or_else(approximate, Ok)
            }
        }
    }

    /// Of `settle` itself.
    pub fn settling_cost(self, system: &System) -> Cost {
        let rows = system.points.len();
        let is_small = matches!(self.kind, Kind::Auto | Kind::Dense) && rows < 1500;
        let flops = if is_small { 0.0 } else { 5e9 + 1e5 * rows as f64 };
        Cost { flops, bytes: if is_small { 0 } else { ((32 << 20) + 200 * rows as u64).min(self.memory_limit / 2) } }
    }

    /// Chooses, and tightens an approximation until it is good. `auto` gives up one that cannot be
    /// made so, if an exact solver fits. `values` are the data less their trend.
    pub fn settle(self, system: &System, values: &[f64], progress: Progress) -> Result<Choice> {
        let choice = self.choose(system)?;
        if !matches!(choice.method, Method::Vecchia { .. }) {
            return Ok(choice);
        }
        let rungs = (0..vecchia::NEIGHBOURS.len())
            .take_while(|&rung| self.price(system, Method::Vecchia { rung }).is_ok())
            .count();
        let (rung, accuracy) = accuracy::tighten(system, values, rungs, progress)?;
        if self.kind == Kind::Auto
            && accuracy.fails()
            && let Ok(exact) = self.best_exact(system, f64::INFINITY)
        {
            return Ok(exact);
        }
        Ok(Choice { accuracy: Some(accuracy), ..self.price(system, Method::Vecchia { rung })? })
    }
}
