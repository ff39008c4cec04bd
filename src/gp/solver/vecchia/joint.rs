//! Means over groups of points, and covariances between targets.
//!
//! Each target's predictor is a weighted sum of latent values. Its error is what that sum misses
//! under the true kernel, plus the posterior error of the sum. Both are covariances by construction.
//! With features, the part of the miss that they explain is known but for the error of their coefficients.

use std::ops::Range;

use super::VecchiaFactor;
use super::columns::{LANES, Lanes, plus_scaled, unit};
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::precision::Rounding;
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, simd, tiles};
use crate::gp::solver::{Kriged, Solved, Spread};
use crate::gp::{Points, Progress, Result, Supports};

/// Weights are found for about this many points at a time.
const POINTS_AT_ONCE: usize = 16_384;
pub const POINTS_WITH_FEATURES: usize = 2048;

/// Weights by position, in rising order.
type Predictor = Vec<(u32, f64)>;

fn merged<const N: usize>(mut entries: Vec<(u32, [f64; N])>) -> Vec<(u32, [f64; N])> {
    entries.sort_by_key(|(position, _)| *position);
    entries.dedup_by(|later, earlier| {
        later.0 == earlier.0 && {
            earlier.1 = plus_scaled(earlier.1, 1.0, &later.1);
            true
        }
    });
    entries
}

/// Up to eight predictors, one in each lane.
fn side_by_side(predictors: &[Predictor]) -> Vec<(u32, Lanes)> {
    let lanes = predictors
        .iter()
        .enumerate()
        .flat_map(|(lane, predictor)| predictor.iter().map(move |&(position, weight)| (position, unit(lane, weight))));
    merged(lanes.collect())
}

impl VecchiaFactor {
    pub(super) fn krige_jointly(
        &self,
        kernel: &Kernel,
        targets: &Supports,
        solved: &Solved,
        spread: Spread,
        progress: Progress,
    ) -> Result<Kriged> {
        let at_once = if self.low_rank.is_some() { POINTS_WITH_FEATURES } else { POINTS_AT_ONCE };
        let runs = targets.runs(if spread == Spread::Covariance { usize::MAX } else { at_once });
        let mut kriged = Kriged {
            values: linalg::zeros(targets.len(), solved.values.ncols()),
            variances: Vec::new(),
            covariance: None,
        };
        for (index, run) in runs.iter().enumerate() {
            let (targets, progress) = (targets.slice(run.clone()), progress.step(index, runs.len()));
            let predictors = self.predictors(kernel, &targets, progress.part(0.0, 0.3))?;
            for (target, predictor) in run.clone().zip(&predictors) {
                for (column, value) in kriged.values.row_mut(target).iter_mut().enumerate() {
                    *value = predictor
                        .iter()
                        .map(|&(position, weight)| weight * self.latent_mean(solved, position as usize, column))
                        .sum();
                }
            }
            if spread == Spread::Covariance {
                kriged.covariance =
                    Some(self.error_covariance(kernel, &targets, &predictors, progress.part(0.3, 1.0))?);
            } else if spread == Spread::Variances {
                let variances = parallel::try_map(predictors.iter().enumerate(), |(target, predictor)| {
                    let alone = self.error_covariance(
                        kernel,
                        &targets.slice(target..target + 1),
                        std::slice::from_ref(predictor),
                        progress.silent(),
                    );
                    Ok(alone?.get(0, 0))
                });
                kriged.variances.extend(variances?);
            }
            self.add_features(&targets, &predictors, solved, run.start, &mut kriged, progress.silent())?;
        }
        Ok(kriged)
    }

    /// For the targets from `first` on, which are the last that have variances.
    fn add_features(
        &self,
        targets: &Supports,
        predictors: &[Predictor],
        solved: &Solved,
        first: usize,
        Kriged { values, variances, covariance }: &mut Kriged,
        progress: Progress,
    ) -> Result<()> {
        let Some(low_rank) = &self.low_rank else { return Ok(()) };
        let (mut missed, features) = (low_rank.inducing.at(targets, progress)?, &low_rank.inducing.features);
        let columns = missed.as_slice_memory_order_mut().expect("matrices are contiguous");
        parallel::for_each(columns.chunks_mut(features.nrows()).zip(predictors), |(missed, predictor)| {
            for &(position, weight) in predictor {
                simd::add_scaled(missed, -weight, linalg::column(features, position as usize));
            }
        });
        let rows = ndarray::s![first..first + targets.len(), ..];
        linalg::multiply_add(values.slice_mut(rows), 1.0, missed.t(), self.coefficients(low_rank, solved).view());
        let has_spread = covariance.is_some() || !variances.is_empty();
        for sign in [-1.0, 1.0].into_iter().filter(|_| has_spread) {
            if sign > 0.0 {
                low_rank.whiten(&mut missed);
            }
            let own = variances.iter_mut().skip(first).zip(linalg::squared_lengths(&missed));
            own.for_each(|(variance, square)| *variance += sign * square);
            covariance.iter_mut().try_for_each(|covariance| covariance.add_gram(sign, missed.view(), progress))?;
        }
        Ok(())
    }

    fn predictors(&self, kernel: &Kernel, targets: &Supports, progress: Progress) -> Result<Vec<Predictor>> {
        let owners = targets.owners();
        let parts = self.by_cell(kernel, targets, progress, |cells, evaluator| {
            cells
                .map(|cell| {
                    let (local, points) = cell?;
                    // A cell lists its points in rising order, so those of one target lie together.
                    let groups: Vec<&[usize]> = points.chunk_by(|a, b| owners[*a].0 == owners[*b].0).collect();
                    let mut sums = linalg::zeros(local.positions.len(), groups.len());
                    for (column, group) in groups.iter().enumerate() {
                        let cross = local.cross(evaluator, &targets.points, group);
                        for (index, &point) in group.iter().enumerate() {
                            simd::add_scaled(
                                linalg::column_mut(&mut sums, column),
                                owners[point].1,
                                linalg::column(&cross, index),
                            );
                        }
                    }
                    Ok((
                        groups.iter().map(|group| owners[group[0]].0).collect::<Vec<_>>(),
                        local.positions.clone(),
                        local.solve(sums),
                    ))
                })
                .collect::<Result<Vec<_>>>()
        })?;
        let mut entries = vec![Vec::new(); targets.len()];
        for (owners, positions, weights) in parts.iter().flatten() {
            for (column, &owner) in owners.iter().enumerate() {
                entries[owner].extend(
                    positions
                        .iter()
                        .zip(linalg::column(weights, column))
                        .map(|(&position, &weight)| (position, [weight])),
                );
            }
        }
        Ok(parallel::map(entries, |entries| {
            merged(entries).into_iter().map(|(position, [weight])| (position, weight)).collect()
        }))
    }

    fn error_covariance(
        &self,
        kernel: &Kernel,
        targets: &Supports,
        predictors: &[Predictor],
        progress: Progress,
    ) -> Result<Triangle> {
        let mut used: Vec<usize> = predictors.iter().flatten().map(|&(position, _)| position as usize).collect();
        used.sort_unstable();
        used.dedup();
        let place = |position: u32| used.partition_point(|&other| other < position as usize);
        let placed: Vec<Vec<(usize, f64)>> = predictors
            .iter()
            .map(|predictor| predictor.iter().map(|&(position, weight)| (place(position), weight)).collect())
            .collect();
        let (data, batches) = (self.layout.points.select(&used), tiles(targets.len(), LANES));
        let counter = progress.part(0.1, 1.0).counter(batches.len());
        let mut covariance: Triangle = targets.prior_covariance(kernel, Rounding::NONE, progress.part(0.0, 0.1))?;
        // With B the weights and k the targets' covariances with the data, and K = H + Hᵀ for a
        // triangle H, the miss is the prior plus Bᵀ(HB − k) and its transpose.
        let parts = parallel::try_map(&batches, |batch| {
            let weights = side_by_side(&predictors[batch.clone()]);
            let halves = self.half_misses(kernel, targets, batch.clone(), &weights, (&used, &data), progress)?;
            let mut misses = vec![[0.0; LANES]; placed.len()];
            simd::vectorised!(for (miss, predictor) in misses.iter_mut().zip(&placed) {
                for &(place, weight) in predictor {
                    *miss = plus_scaled(*miss, weight, &halves[place]);
                }
            });
            let mut variances: Vec<f64> = batch
                .clone()
                .zip(0..)
                .map(|(target, lane)| covariance.get(target, target) + 2.0 * misses[target][lane])
                .collect();
            let mut white = Vec::new();
            self.add_latent_variances(weights.into_iter(), &mut variances, |position, values| {
                white.push((position, *values))
            });
            counter.add(1).map(|()| (misses, white))
        })?;
        covariance.update_panels(progress.silent(), |start, mut panel| {
            for left in start / LANES..(start + panel.ncols()).div_ceil(LANES) {
                for right in left..batches.len() {
                    let shared = overlap(&parts[left].1, &parts[right].1);
                    for column in batches[left].clone() {
                        for row in batches[right].clone().filter(|&row| row >= column) {
                            let (a, b) = (column % LANES, row % LANES);
                            panel[[row - start, column - start]] +=
                                parts[left].0[row][a] + parts[right].0[column][b] + shared[a][b];
                        }
                    }
                }
            }
        })?;
        Ok(covariance)
    }

    /// HB − k at the used data, for a batch of targets.
    fn half_misses(
        &self,
        kernel: &Kernel,
        targets: &Supports,
        batch: Range<usize>,
        weights: &[(u32, Lanes)],
        (used, data): (&[usize], &Points),
        progress: Progress,
    ) -> Result<Vec<Lanes>> {
        let (positions, lanes): (Vec<usize>, Vec<Lanes>) =
            weights.iter().map(|&(position, lanes)| (position as usize, lanes)).unzip();
        let (sources, by_lane): (Points, Matrix) = (
            self.layout.points.select(&positions),
            linalg::from_fn(lanes.len(), batch.len(), |row, lane| lanes[row][lane]),
        );
        let parts = parallel::try_map(tiles(data.len(), 512), |tile| {
            let (mut among_data, mut with_targets) =
                (Evaluator::new(&self.system.prior.kernel, data.dims()), Evaluator::new(kernel, data.dims()));
            let (mut halves, mut covariances) = (vec![[0.0; LANES]; tile.len()], vec![0.0; sources.len()]);
            for (place, half) in tile.clone().zip(&mut halves) {
                let first = positions.partition_point(|&position| position < used[place]);
                let covariances = &mut covariances[first..];
                among_data.fan(data, place, &sources, first, covariances);
                if positions.get(first) == Some(&used[place]) {
                    covariances[0] = 0.5 * (covariances[0] + self.nuggets[used[place]]);
                }
                (0..batch.len())
                    .for_each(|lane| half[lane] = simd::dot(covariances, &linalg::column(&by_lane, lane)[first..]));
            }
            covariances.resize(tile.len(), 0.0);
            for (lane, target) in batch.clone().enumerate() {
                targets.fan(&mut with_targets, target, data, tile.start, &mut covariances);
                halves.iter_mut().zip(&covariances).for_each(|(half, covariance)| half[lane] -= covariance);
            }
            progress.check().map(|()| halves)
        });
        Ok(parts?.concat())
    }
}

/// The products of the lanes of two sparse columns, each listed from its last row up.
fn overlap(left: &[(u32, Lanes)], right: &[(u32, Lanes)]) -> [Lanes; LANES] {
    let (mut sums, mut rest) = ([[0.0; LANES]; LANES], right.iter().peekable());
    simd::vectorised!(for (position, values) in left {
        while rest.next_if(|(other, _)| other > position).is_some() {}
        if let Some((_, others)) = rest.next_if(|(other, _)| other == position) {
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum = plus_scaled(*sum, value, others);
            }
        }
    });
    sums
}
