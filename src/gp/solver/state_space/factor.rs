//! What the filter's rows answer, by a smoother over them.

use std::io::Write;

use super::chain::{self, Link, Pivoted};
use super::dynamics::Dynamics;
use super::small::{Square, Vector, dot, plus_outer, plus_scaled, sandwich, times, transposed};
use super::{Filtered, terms};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::stats;
use crate::gp::solver::{Cost, Factor, Kriged, Solved, Spread, System};
use crate::gp::{Progress, Result, Supports, codec};

impl<const D: usize> Filtered<D> {
    #[inline(always)]
    pub(super) fn reading(&self, position: usize) -> &Vector<D> {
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

    pub(super) fn sweeps(&self, weights: &[f64]) -> Vec<[Vector<D>; 2]> {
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
