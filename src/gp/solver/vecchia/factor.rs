//! What the approximate factor answers, and its solves.

use std::io::Write;

use ndarray::Axis;

use super::cells::Reaches;
use super::columns::{LANES, Lanes, Lower, WIDTH};
use super::latent::{self, OnGraph};
use super::low_rank::LowRank;
use super::whitener::Whitener;
use super::{SPATIAL_DIMS, VecchiaFactor, extension, prior_variance, stored};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::{parallel, simd, stats};
use crate::gp::solver::{Cost, Factor, Kriged, Solved, Spread, System};
use crate::gp::{Progress, Result, Supports};

/// Of a solve's squared error, as a share of the data's sum of squares over the noise.
const TOLERANCE: f64 = 1e-13;
/// The same for pseudo-observations, which are themselves good to about five digits.
const PROVISIONAL_TOLERANCE: f64 = 1e-11;
/// The same for a preconditioner, times the number of rows, where the noise is as large as the signal.
const ROUGH_TOLERANCE: f64 = 3e-3;

impl VecchiaFactor {
    pub(super) fn features(&self) -> Option<&Matrix> {
        self.low_rank.as_ref().map(|low_rank| &low_rank.inducing.features)
    }

    /// Of the features, for each solved column.
    pub(super) fn coefficients(&self, low_rank: &LowRank, solved: &Solved) -> Matrix {
        let of_column = |column: usize| {
            low_rank.coefficients(&self.layout.arrange(|row| [solved.values[[row, column]]])).into_iter().collect()
        };
        let columns = solved.prepared(|| (0..solved.values.ncols()).map(of_column).collect());
        linalg::from_columns(low_rank.inducing.rank(), columns)
    }

    pub(super) fn reaches(&self) -> Reaches {
        // A latent value already knows what the rows around it say, so fewer are needed.
        let near = self.graph.near;
        if self.low_rank.is_some() && self.layout.points.dims() > SPATIAL_DIMS {
            return Reaches { nearest: near * 4, per_level: 0 };
        }
        Reaches { nearest: if self.latent.is_some() { near * 5 / 2 } else { near * 5 }, per_level: near * 6 / 5 }
    }

    /// Adds to each of up to eight variances that of a weighted sum of latent values.
    pub(super) fn add_latent_variances(
        &self,
        weights: impl Iterator<Item = (u32, Lanes)>,
        variances: &mut [f64],
        each: impl FnMut(u32, &Lanes),
    ) {
        let Some(latent) = &self.latent else { return };
        let idle = || self.idle_whiteners.lock().expect("nothing panics under this lock");
        let reused = idle().pop();
        let mut whitener = reused.unwrap_or_else(|| Whitener::new(&self.graph));
        let mut sums = [0.0; LANES];
        sums[..variances.len()].copy_from_slice(variances);
        whitener.whiten(&OnGraph(&self.graph, &latent.factor), weights, &mut sums, each);
        variances.copy_from_slice(&sums[..variances.len()]);
        idle().push(whitener);
    }

    /// `is_rough` asks for a few percent, in the norm of the covariance.
    fn solve_lanes<const N: usize>(
        &self,
        mut values: Vec<[f64; N]>,
        is_rough: bool,
        progress: Progress,
    ) -> Result<Vec<[f64; N]>> {
        let Some(latent) = &self.latent else {
            self.low_rank.iter().for_each(|low_rank| low_rank.centre(&mut values));
            return Ok(OnGraph(&self.graph, &*self.prior).gram_product(&values));
        };
        let (variance, is_provisional) = (prior_variance(&self.system), self.system.noise.is_provisional);
        let mean_noise = latent.precisions.iter().map(|precision| precision.recip()).sum::<f64>() / values.len() as f64;
        let mut tolerances = if is_provisional {
            let weighted = (values.iter().zip(&latent.precisions))
                .map(|(values, precision)| values.map(|value| value * precision.min(variance.recip())));
            latent::dots(&values, &weighted.collect::<Vec<_>>()).map(|squares| PROVISIONAL_TOLERANCE * squares)
        } else {
            latent::dots(&values, &values).map(|squares| TOLERANCE * squares / mean_noise)
        };
        if is_rough {
            // An error in the latent values is divided by the noise, and then multiplied by the prior, which sums it
            // over up to all the rows.
            let rows = values.len() as f64;
            let (share, full) = (
                (variance * stats::mean(&latent.precisions)).max(1.0).recip(),
                if is_provisional { PROVISIONAL_TOLERANCE } else { TOLERANCE },
            );
            tolerances =
                tolerances.map(|tolerance| tolerance * (ROUGH_TOLERANCE * share * share / (rows * full)).max(1.0));
        }
        let weighted =
            values.iter().zip(&latent.precisions).map(|(values, precision)| values.map(|value| value * precision));
        let mut weights = latent.solve(&self.graph, &self.prior, weighted.collect(), tolerances, progress)?;
        for ((means, values), precision) in weights.iter_mut().zip(&values).zip(&latent.precisions) {
            *means = std::array::from_fn(|lane| precision * (values[lane] - means[lane]));
        }
        Ok(weights)
    }
}

impl Factor for VecchiaFactor {
    fn system(&self) -> &System {
        &self.system
    }

    fn log_determinant(&self) -> f64 {
        let from_noise = self.latent.iter().flat_map(|latent| latent.factor.diagonal.iter().zip(&latent.precisions));
        self.prior.log_determinant()
            + self.low_rank.as_ref().map_or(0.0, LowRank::log_determinant)
            + stats::log_product(from_noise.map(|(pivot, precision)| pivot * pivot / precision).collect())
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let mut solution = columns.clone();
        parallel::try_for_each(solution.axis_chunks_iter_mut(Axis(1), WIDTH), |mut tile| {
            let values = self.layout.arrange(|row| {
                std::array::from_fn::<_, WIDTH, _>(|lane| tile.get((row, lane)).copied().unwrap_or(0.0))
            });
            for (&row, weights) in self.layout.order.rows.iter().zip(self.solve_lanes(values, false, progress)?) {
                tile.row_mut(row as usize).iter_mut().zip(weights).for_each(|(out, weight)| *out = weight);
            }
            Ok(())
        })?;
        Ok(solution)
    }

    fn solve_roughly(&self, values: &[f64], progress: Progress) -> Result<Vec<f64>> {
        let weights = self.solve_lanes(self.layout.arrange(|row| [values[row]]), true, progress)?;
        Ok(self.layout.by_row(weights.as_flattened()))
    }

    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        self.add_gradient(solved, gradient, progress)
    }

    fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>> {
        let mut by_position = vec![0.0; self.graph.len()];
        if let Some(latent) = &self.latent {
            let variances = latent.variances(&self.graph, &self.prior, |_, _, _| (), progress)?;
            by_position = latent.inverse_diagonal(variances).collect();
        } else {
            for position in 0..self.graph.len() {
                let (weights, own) = self.prior.row(position);
                by_position[position] += own * own;
                self.graph
                    .near_parents(position)
                    .iter()
                    .zip(weights)
                    .for_each(|(&parent, weight)| by_position[parent as usize] += weight * weight);
            }
        }
        if let Some(low_rank) = &self.low_rank {
            simd::add_scaled(&mut by_position, -1.0, &low_rank.inverse_diagonal(progress)?);
        }
        Ok(self.layout.by_row(&by_position))
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        let kernel = self.system.prior.kernel.seen_by_targets(targets.averaged_axes);
        if self.low_rank.is_some()
            || spread == Spread::Covariance
            || (spread == Spread::Variances && !targets.are_points())
        {
            return self.krige_jointly(&kernel, targets, solved, spread, progress);
        }
        let kriged = self.krige_points(&kernel, targets, solved, spread, progress)?;
        Ok(Kriged { values: targets.average(kriged.values), ..kriged })
    }

    fn extended(&self, system: &System, progress: Progress) -> Result<Option<Box<dyn Factor>>> {
        let Self { layout, graph, prior, nuggets, .. } = self;
        let latent = self.latent.as_ref();
        let base = extension::Base { rows: self.base_rows, order: &layout.order, graph, prior, nuggets, latent };
        (self.low_rank.is_none() && base.can_take(system)).then(|| base.extended(system, progress)).transpose()
    }

    fn shared_parts(&self) -> usize {
        usize::from(self.base_rows < self.graph.len())
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        self.cost_of_kriging(targets, points, spread)
    }

    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        stored::encode(self, out)
    }

    fn bytes(&self) -> u64 {
        let (len, entries) = (self.graph.len(), self.graph.starts[self.graph.len()]);
        let latent = self.latent.as_ref().map_or(0, |_| 8 * entries + 24 * len);
        (8 * self.prior.weights.len() + 4 * entries + latent + len * (16 * self.layout.points.width() + 20)) as u64
            + self.layout.tree_bytes()
            + self.low_rank.as_ref().map_or(0, LowRank::bytes)
    }
}
