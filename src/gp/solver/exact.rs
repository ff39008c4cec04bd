//! Kriging as the exact solvers share it: whiten the covariances between targets and data.

use std::ops::Range;
use std::sync::Mutex;

use ndarray::{Axis, s};
use rayon::prelude::*;

use super::{Cost, Kriged, Solved, Spread, System};
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Real, ViewMut};
use crate::gp::math::precision::Rounding;
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{simd, tiles};
use crate::gp::{Progress, Result, Supports};

/// Multiplies columns in place by some W with WᵀW = K⁻¹.
type Whiten<'a> = dyn Fn(ViewMut) -> Result<()> + Sync + 'a;

/// Works in place on the columns of these targets.
type ForTile<'a, T> = dyn Fn(Range<usize>, ViewMut<T>) -> Result<()> + Sync + 'a;

pub fn krige(
    system: &System,
    whiten: &Whiten,
    targets: &Supports,
    solved: &Solved,
    spread: Spread,
    progress: Progress,
) -> Result<Kriged> {
    if spread == Spread::Covariance {
        // The means come from the same columns, before they are whitened.
        let values = Mutex::new(linalg::zeros(targets.len(), solved.weights.ncols()));
        let note_means = |tile: Range<usize>, cross: ViewMut| {
            let means = linalg::from_fn(tile.len(), solved.weights.ncols(), |target, column| {
                simd::dot(
                    cross.column(target).to_slice().expect("matrices are column-major"),
                    linalg::column(&solved.weights, column),
                )
            });
            values.lock().expect("no holder panics").slice_mut(s![tile, ..]).assign(&means);
            whiten(cross)
        };
        let covariance = Some(covariance_given(system, &note_means, targets, Rounding::NONE, progress)?);
        return Ok(Kriged {
            values: values.into_inner().expect("no holder panics"),
            variances: Vec::new(),
            covariance,
        });
    }
    let kernel = system.prior.kernel.seen_by_targets(targets.averaged_axes);
    let (rows, count) = (system.prior.points.len(), targets.len());
    let (width, counter) = (tile_width(rows, count, spread), progress.counter(count));
    let mut values = linalg::zeros(count, solved.weights.ncols());
    let variances = values.axis_chunks_iter_mut(Axis(0), width).into_par_iter().zip(tiles(count, width)).map_init(
        || (Evaluator::new(&kernel, system.prior.points.dims()), linalg::zeros(rows, width)),
        |(evaluator, buffer), (mut values, tile)| {
            for (index, target) in tile.clone().enumerate() {
                let cross = linalg::column_mut(buffer, index);
                targets.fan(evaluator, target, &system.prior.points, 0, cross);
                for (column, value) in values.row_mut(index).iter_mut().enumerate() {
                    *value = simd::dot(cross, linalg::column(&solved.weights, column));
                }
            }
            let mut variances = Vec::new();
            if spread == Spread::Variances {
                whiten(buffer.view_mut().split_at(Axis(1), tile.len()).0)?;
                variances = targets.slice(tile.clone()).prior_variances(&kernel);
                variances
                    .iter_mut()
                    .zip(linalg::squared_lengths(buffer))
                    .for_each(|(variance, explained)| *variance -= explained);
            }
            counter.add(tile.len()).map(|()| variances)
        },
    );
    let variances = variances.collect::<Result<Vec<_>>>()?.concat();
    Ok(Kriged { values, variances, covariance: None })
}

/// Of the targets' errors, given data that `whiten` belongs to.
pub fn covariance_given<T: Real>(
    system: &System,
    whiten: &ForTile<T>,
    targets: &Supports,
    rounding: Rounding,
    progress: Progress,
) -> Result<Triangle<T>> {
    let (kernel, data) = (system.prior.kernel.seen_by_targets(targets.averaged_axes), &system.prior.points);
    let whitened = |tile: Range<usize>, mut cross: ViewMut<T>| {
        let (mut evaluator, mut unrounded) = (Evaluator::new(&kernel, data.dims()), vec![0.0; data.len()]);
        for (target, column) in tile.clone().zip(linalg::columns_mut(&mut cross)) {
            targets.fan(&mut evaluator, target, data, 0, &mut unrounded);
            rounding.write(&unrounded, column);
        }
        whiten(tile, cross)
    };
    covariance(&kernel, data.len(), &whitened, targets, rounding, progress)
}

/// `whitened` fills a zeroed column of length `rank` for each of some targets: its whitened covariances with the data.
pub fn covariance<T: Real>(
    kernel: &Kernel,
    rank: usize,
    whitened: &ForTile<T>,
    targets: &Supports,
    rounding: Rounding,
    progress: Progress,
) -> Result<Triangle<T>> {
    let (width, counter) =
        (tile_width(rank, targets.len(), Spread::Covariance), progress.part(0.0, 0.4).counter(targets.len()));
    let mut all = linalg::zeros_of(rank, targets.len());
    let parts = all.axis_chunks_iter_mut(Axis(1), width).into_par_iter().zip(tiles(targets.len(), width));
    parts.with_max_len(1).try_for_each(|(columns, tile)| {
        whitened(tile.clone(), columns)?;
        counter.add(tile.len())
    })?;
    let mut covariance = targets.prior_covariance(kernel, rounding, progress.part(0.4, 0.45))?;
    covariance.add_gram(-1.0, all.view(), progress.part(0.45, 1.0))?;
    Ok(covariance)
}

/// A mean alone stays in cache. A spread wants wide tiles, since each tile reads the whole factor.
fn tile_width(rows: usize, count: usize, spread: Spread) -> usize {
    let widest = if spread == Spread::None { (16_384 / rows).clamp(1, 256) } else { (8_388_608 / rows).clamp(8, 256) };
    // An even number of equal tiles keeps threads in step.
    let parts = if count * rows < 20_000 { 1 } else { count.div_ceil(widest).next_multiple_of(2) };
    count.div_ceil(parts).max(1)
}

/// `whitening` is the flops that one target's spread takes.
pub fn cost(system: &System, whitening: f64, targets: usize, points: usize, spread: Spread) -> Cost {
    let rows = system.prior.points.len();
    let (n, m, p) = (rows as f64, targets as f64, points as f64);
    let buffers = 8 * rows * tile_width(rows, targets, spread) * targets.min(rayon::current_num_threads());
    let pair = system.prior.kernel.cost();
    match spread {
        Spread::None => Cost { flops: pair * p * n, bytes: buffers as u64 },
        Spread::Variances => Cost { flops: pair * p * (n + p / m) + m * whitening, bytes: buffers as u64 },
        Spread::Covariance => Cost {
            flops: pair * p * (n + 0.5 * p) + m * (whitening + m * n),
            bytes: (8 * rows * targets) as u64 + Triangle::bytes_for(targets),
        },
    }
}
