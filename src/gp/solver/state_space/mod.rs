//! The exact solver for a series: one input, and a sum of Matérns with ν of ½, 1½ or 2½.
//!
//! Such a process has a state of a few numbers, so its covariance is a chain, and so is that of its errors.
//! The states are those of Hartikainen and Särkkä, "Kalman filtering and smoothing solutions to temporal Gaussian
//! process regression models".

mod chain;
mod dynamics;
mod krige;
mod small;

use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use chain::{Link, Pivoted};
use dynamics::{Dynamics, Term};
pub use krige::Colouring;
use small::{Square, Vector, dot, plus_outer, plus_scaled, sandwich, times, transposed};

use super::jitter::LEAST_PIVOT;
use super::{Cost, Factor, Kriged, Solved, Solver, Spread, System};
use crate::gp::math::linalg::{self, Matrix};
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

fn state_size(terms: &[Term]) -> usize {
    terms.last().map_or(0, Term::end)
}

fn terms(system: &System) -> Result<Vec<Term>> {
    let terms = (system.prior.points.dims() == 1).then(|| Term::of(&system.prior.kernel)).flatten();
    terms.filter(|terms| state_size(terms) <= LARGEST_STATE).ok_or_else(|| {
        Subject::Solver.error(format!(
            "`state_space` needs one input, and a sum of `exponential`, `constant`, `nugget` and `matern` terms with \
            `nu` 0.5, 1.5 or 2.5, which count 1, 2 and 3 for each target towards a limit of {LARGEST_STATE}; `dense` and `vecchia` take any kernel"
        ))
    })
}

/// Of one factor of so many rows. Fails if the kernel has no state.
pub fn cost(system: &System, rows: usize) -> Result<Cost> {
    let size = state_size(&terms(system)?);
    let size = if size > 6 { LARGEST_STATE } else { size.next_multiple_of(2) };
    Ok(Cost { flops: (rows * (2000 + 100 * size.pow(3))) as f64, bytes: (rows * (64 + 32 * size * (size + 1))) as u64 })
}

pub fn decode(system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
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
        terms: Vec<Term>,
        targets: &Supports,
    ) -> Result<Colouring> {
        self.filtered::<D>(system, terms, &[])?.colouring(targets)
    }

    fn filter(&self, system: &System) -> Result<Box<dyn Factor>> {
        let terms = terms(system)?;
        sized!(terms, self.sized_filter(system, terms))
    }

    fn sized_filter<const D: usize>(&self, system: &System, terms: Vec<Term>) -> Result<Box<dyn Factor>> {
        Ok(Box::new(self.filtered::<D>(system, terms, &[])?))
    }

    fn filtered<const D: usize>(&self, system: &System, terms: Vec<Term>, known: &[Pivoted<D>]) -> Result<Filtered<D>> {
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

impl<const D: usize> Filtered<D> {
    #[inline(always)]
    fn reading(&self, position: usize) -> &Vector<D> {
        &self.dynamics.readings[self.series.variate(position)]
    }

    /// The smoother, from the last row to the first. `each` gets a position, what the rows from there on say of
    /// its state, the later rows' part of that times the gain, and the diagonal entry of K⁻¹.
    #[inline(always)]
    fn smooth(&self, mut each: impl FnMut(usize, &Square<D>, &Vector<D>, f64)) {
        let mut later = [[0.0; D]; D];
        for (position, row) in self.lower.iter().enumerate().rev() {
            let reading = self.reading(position);
            let gained = times(&later, &row.gain);
            let precision = row.pivot.recip() + dot(&row.gain, &gained);
            let without = plus_outer(&plus_outer(&later, -1.0, reading, &gained), -1.0, &gained, reading);
            let information = plus_outer(&without, precision, reading, reading);
            each(position, &information, &gained, precision);
            later = sandwich(&transposed(&row.transition), &information);
        }
    }

    fn sweeps(&self, weights: &[f64]) -> Vec<[Vector<D>; 2]> {
        let links = self.lower.iter().enumerate().map(|(position, row)| Link {
            transition: row.transition,
            left: *self.reading(position),
            right: self.dynamics.loadings[self.series.variate(position)],
        });
        chain::sweeps(links, weights)
    }
}

impl<const D: usize> Factor for Filtered<D> {
    fn system(&self) -> &System {
        &self.system
    }

    /// The filter's steps before the earliest new row stay as they are.
    fn extended(&self, system: &System, _: Progress) -> Result<Option<Box<dyn Factor>>> {
        let (series, known) = self.series.extended(system);
        Ok(Some(Box::new(series.filtered(system, terms(system)?, &self.lower[..known])?)))
    }

    fn log_determinant(&self) -> f64 {
        stats::log_product(self.lower.iter().map(|row| row.pivot).collect())
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let solved = (0..columns.ncols()).map(|column| {
            let (mut values, mut state) = (self.series.by_position(linalg::column(columns, column)), [0.0; D]);
            for (position, (value, row)) in values.iter_mut().zip(&self.lower).enumerate() {
                let expected = times(&row.transition, &state);
                *value -= dot(self.reading(position), &expected);
                state = plus_scaled(&expected, *value, &row.gain);
            }
            state = [0.0; D];
            for (position, (value, row)) in values.iter_mut().zip(&self.lower).enumerate().rev() {
                *value = *value / row.pivot - dot(&row.gain, &state);
                state = times(&transposed(&row.transition), &plus_scaled(&state, *value, self.reading(position)));
            }
            progress.check().map(|()| self.series.by_row(&values))
        });
        Ok(linalg::from_columns(columns.nrows(), &solved.collect::<Result<Vec<_>>>()?))
    }

    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        let (Dynamics { terms, readings, loadings }, noise) = (&self.dynamics, &self.system.noise);
        // With E = WWᵀ − K⁻¹, the derivatives of ½ Σ E ∘ K: by the noise, by each loading, and by the log of each rate.
        let (mut by_noise, mut by_loadings, mut by_rates) =
            (0.0, vec![[0.0; D]; loadings.len()], vec![0.0; terms.len()]);
        let mut add_row = |position: usize, diagonal: f64, scale: f64, later: &Vector<D>| {
            let variate = self.series.variate(position);
            by_noise += 0.5 * diagonal * noise.share(self.series.rows[position] as usize);
            by_loadings[variate] =
                plus_scaled(&plus_scaled(&by_loadings[variate], scale, later), 0.5 * diagonal, &readings[variate]);
        };
        // `adjoint` is the derivative by a transition, times its transpose.
        let mut add_transition = |position: usize, adjoint: Square<D>| {
            for (term, sum) in terms.iter().zip(&mut by_rates).filter(|(term, _)| term.length.slot.is_some()) {
                let shifted: f64 = (term.first + 1..term.end()).map(|entry| adjoint[entry - 1][entry]).sum();
                let own: f64 = (term.first..term.end()).map(|entry| adjoint[entry][entry]).sum();
                *sum += term.scaled(self.series.gap(position)) * (shifted - own);
            }
        };
        self.smooth(|position, information, gained, precision| {
            add_row(position, -precision, 1.0, gained);
            add_transition(position, information.map(|row| times(&self.lower[position].explained, &row)));
        });
        for column in 0..solved.weights.ncols() {
            progress.check()?;
            let weights = self.series.by_position(linalg::column(&solved.weights, column));
            for (position, ([before, after], &weight)) in self.sweeps(&weights).iter().zip(&weights).enumerate() {
                add_row(position, weight * weight, weight, &plus_scaled(after, -weight, self.reading(position)));
                let earlier = plus_scaled(before, -weight, &loadings[self.series.variate(position)]);
                add_transition(position, after.map(|later| earlier.map(|earlier| later * earlier)));
            }
        }

        for (term, by_rate) in terms.iter().zip(by_rates) {
            let mut by_entry = vec![0.0; loadings.len().pow(2)];
            for (variate, by_loading) in by_loadings.iter().enumerate() {
                let by_amplitude: f64 =
                    term.coefficients.iter().zip(&by_loading[term.first..]).map(|(a, b)| a * b).sum();
                term.variance.add_slope(gradient, term.shared_with(variate) * by_amplitude);
                by_entry[term.variate * loadings.len() + variate] = term.variance.value * by_amplitude;
            }
            term.coregion.iter().for_each(|coregion| coregion.add_gradient(&by_entry, gradient));
            term.length.add_slope(gradient, -by_rate / term.length.value);
        }
        noise.common.add_slope(gradient, by_noise);
        Ok(())
    }

    fn inverse_diagonal(&self, _: Progress) -> Result<Vec<f64>> {
        let mut diagonal = vec![0.0; self.lower.len()];
        self.smooth(|position, _, _, precision| diagonal[position] = precision);
        Ok(self.series.by_row(&diagonal))
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        let seen = self.dynamics.seen(targets.averaged_axes > 0);
        Ok(Kriged {
            values: targets.average(self.means(&seen, &targets.points, solved)),
            variances: if spread == Spread::Variances { self.variances(&seen, targets, progress)? } else { Vec::new() },
            covariance: (spread == Spread::Covariance)
                .then(|| self.covariance(&seen, targets, progress))
                .transpose()?,
        })
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let step = 2000.0 + 100.0 * D.pow(3) as f64;
        let sweeping = if spread == Spread::Covariance { rayon::current_num_threads() } else { 0 };
        let per_point = 32 + size_of::<Link<D>>() + sweeping * (16 * D + 24);
        let alone = Cost { flops: 5.0 * step * points as f64, bytes: (points * per_point) as u64 };
        let passed = self.lower.len() as f64;
        alone
            + match spread {
                Spread::Covariance => Cost {
                    flops: step * (passed + 0.5 * (targets * points) as f64),
                    bytes: (4 * targets * targets) as u64,
                },
                // Each mean passes the rows that it spans, and means may overlap.
                Spread::Variances if points > targets => {
                    Cost { flops: step * passed * (targets as f64).sqrt(), bytes: 0 }
                }
                _ => Cost::default(),
            }
    }

    /// The filter runs faster than a store returns its results, so only the order is kept.
    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        Ok(codec::write(out, &self.series.rows)?)
    }

    fn bytes(&self) -> u64 {
        (self.lower.len() * (12 + size_of::<Pivoted<D>>() + size_of::<Square<D>>() + 4 * size_of::<Vector<D>>())) as u64
    }
}
