//! The exact solver for a series: one input, and a sum of Matérns with ν of ½, 1½ or 2½.
//!
//! Such a process has a state of a few numbers, so its covariance is a chain, and so is that of its errors.
//! The states are those of Hartikainen and Särkkä, "Kalman filtering and smoothing solutions to temporal Gaussian
//! process regression models".

mod chain;
mod dynamics;
mod factor;
mod krige;
mod small;

use std::io::Read;
use std::sync::{Arc, OnceLock};

use chain::{Link, Pivoted};
use dynamics::{Dynamics, StateTerm};
pub use krige::Colouring;
use small::Square;

use super::jitter::LEAST_PIVOT;
use super::{Abilities, Cost, ExactSolver, Factor, Solver, System};
use crate::gp::math::stats;
use crate::gp::{Progress, Result, Subject, Supports, codec};

/// Memory grows with its square, and time with its cube.
const LARGEST_STATE: usize = 12;

/// Calls a method that is compiled for a state of at least this size.
macro_rules! sized {
    ($terms:expr, $receiver:ident . $method:ident ($($argument:expr),*)) => {
        match state_size(&$terms) {
            1 => $receiver.$method::<1>($($argument),*),
            2 => $receiver.$method::<2>($($argument),*),
            3 => $receiver.$method::<3>($($argument),*),
            4 => $receiver.$method::<4>($($argument),*),
            5 | 6 => $receiver.$method::<6>($($argument),*),
            _ => $receiver.$method::<LARGEST_STATE>($($argument),*),
        }
    };
}

pub(super) static SOLVER: ExactSolver = ExactSolver {
    abilities: Abilities { is_linear: true, ..Abilities::USUAL },
    cost: |system, _| cost(system, system.prior.points.len()),
    new: |system, _| Ok(Box::new(StateSpace::new(system))),
    decode,
};

#[derive(Clone)]
pub struct StateSpace {
    /// The row at each position, and its input, which rises.
    rows: Arc<[u32]>,
    times: Arc<[f64]>,
    /// Empty unless there are several.
    variates: Arc<[u8]>,
}

struct Filtered<const D: usize> {
    system: System,
    series: StateSpace,
    dynamics: Dynamics<D>,
    lower: Vec<Pivoted<D>>,
    roots: OnceLock<Vec<Square<D>>>,
}

fn state_size(terms: &[StateTerm]) -> usize {
    terms.last().map_or(0, StateTerm::end)
}

fn terms(system: &System) -> Result<Vec<StateTerm>> {
    let terms = (system.prior.points.dims() == 1).then(|| StateTerm::of(&system.prior.kernel)).flatten();
    terms.filter(|terms| state_size(terms) <= LARGEST_STATE).ok_or_else(|| {
        Subject::Solver.error(format!(
            "`state_space` needs one input, and a sum of `exponential`, `constant`, `nugget` and `matern` terms with \
            `nu` 0.5, 1.5 or 2.5, which count 1, 2 and 3 for each target towards a limit of {LARGEST_STATE}; \
            `dense` and `vecchia` take any kernel"
        ))
    })
}

/// Of one factor of so many rows. Fails if the kernel has no state.
pub fn cost(system: &System, rows: usize) -> Result<Cost> {
    let size = state_size(&terms(system)?);
    let size = if size > 6 { LARGEST_STATE } else { size.next_multiple_of(2) };
    Ok(Cost { flops: (rows * (2000 + 100 * size.pow(3))) as f64, bytes: (rows * (64 + 32 * size * (size + 1))) as u64 })
}

fn decode(system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
    StateSpace::in_order(system, codec::read(input)?).filter(system)
}

impl StateSpace {
    pub fn new(system: &System) -> Self {
        Self::in_order(system, stats::order(system.prior.points.axis(0)).into_iter().map(|row| row as u32).collect())
    }

    fn in_order(system: &System, rows: Vec<u32>) -> Self {
        let (points, times) = (&system.prior.points, system.prior.points.axis(0));
        let variates =
            rows.iter().take_while(|_| points.is_labelled()).map(|&row| points.variate(row as usize) as u8).collect();
        Self { times: rows.iter().map(|&row| times[row as usize]).collect(), variates, rows: rows.into() }
    }

    /// With the system's further rows, and how many leading positions stay as they are.
    fn extended(&self, system: &System) -> (Self, usize) {
        let (times, mut rows) = (system.prior.points.axis(0), self.rows.to_vec());
        let earliest = stats::span(&times[rows.len()..]).0;
        let known = self.times.partition_point(|&time| time < earliest);
        rows.extend(rows.len() as u32..times.len() as u32);
        rows[known..].sort_by(|&a, &b| times[a as usize].total_cmp(&times[b as usize]));
        (Self::in_order(system, rows), known)
    }

    /// Draws of the kriging error at any number of targets. With no data, they are draws of the prior.
    pub fn colouring(&self, system: &System, targets: &Supports) -> Result<Colouring> {
        let terms = terms(system)?;
        sized!(terms, self.sized_colouring(system, terms, targets))
    }

    fn sized_colouring<const D: usize>(
        &self,
        system: &System,
        terms: Vec<StateTerm>,
        targets: &Supports,
    ) -> Result<Colouring> {
        self.filtered::<D>(system, terms, &[])?.colouring(targets)
    }

    fn filter(&self, system: &System) -> Result<Box<dyn Factor>> {
        let terms = terms(system)?;
        sized!(terms, self.sized_filter(system, terms))
    }

    fn sized_filter<const D: usize>(&self, system: &System, terms: Vec<StateTerm>) -> Result<Box<dyn Factor>> {
        Ok(Box::new(self.filtered::<D>(system, terms, &[])?))
    }

    fn filtered<const D: usize>(
        &self,
        system: &System,
        terms: Vec<StateTerm>,
        known: &[Pivoted<D>],
    ) -> Result<Filtered<D>> {
        let dynamics = Dynamics::<D>::new(terms);
        let record = |position: usize| system.prior.points.record(self.rows[position] as usize);
        let links = self.rows.iter().enumerate().skip(known.len()).map(|(position, &row)| {
            let (mut transition, variate) = (dynamics.transition(self.gap(position)), self.variate(position));
            if !self.variates.is_empty() && record(position) != record(position.saturating_sub(1)) {
                dynamics.forget_noise(&mut transition);
            }
            (
                Link { transition, left: dynamics.readings[variate], right: dynamics.loadings[variate] },
                system.noise.of_row(row as usize),
            )
        });
        let lower = chain::factor(known, links, LEAST_PIVOT * dynamics.variance())?;
        Ok(Filtered { system: system.clone(), series: self.clone(), dynamics, lower, roots: OnceLock::new() })
    }

    #[inline(always)]
    fn gap(&self, position: usize) -> f64 {
        self.times[position] - self.times[position.saturating_sub(1)]
    }

    #[inline(always)]
    fn variate(&self, position: usize) -> usize {
        self.variates.get(position).map_or(0, |&variate| variate.into())
    }

    fn by_position(&self, by_row: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|&row| by_row[row as usize]).collect()
    }

    fn by_row(&self, by_position: &[f64]) -> Vec<f64> {
        super::by_row(self.rows.iter().map(|&row| row as usize), by_position)
    }
}

impl Solver for StateSpace {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        progress.check()?;
        self.filter(system)
    }
}
