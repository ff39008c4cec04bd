//! Kriging as the exact solvers share it: whiten the covariances between targets and data.

use ndarray::Axis;
use rayon::prelude::*;

use super::{Cost, Kriged, Solved, Spread, System};
use crate::gp::kernel::Evaluator;
use crate::gp::math::linalg::{self, ViewMut};
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{simd, tiles};
use crate::gp::{Progress, Result, Supports};

/// `whiten` multiplies columns in place by some W with WᵀW = K⁻¹.
pub fn krige(
    system: &System,
    whiten: impl Fn(ViewMut) -> Result<()> + Sync,
    targets: &Supports,
    solved: &Solved,
    spread: Spread,
    progress: Progress,
) -> Result<Kriged> {
    let kernel = system.kernel.averaged_over(targets.averaged_axes);
    let (rows, count) = (system.points.len(), targets.len());
    let width = tile_width(rows, count, spread);
    let counter = progress.part(0.0, if spread == Spread::Covariance { 0.4 } else { 1.0 }).counter(count);
    // Fills `cross` for the targets from `first` on, and leaves it whitened if a spread is wanted.
    let krige_tile = |evaluator: &mut Evaluator, first: usize, mut cross: ViewMut, mut values: ViewMut| {
        for (target, column) in (first..).zip(linalg::columns_mut(&mut cross)) {
            targets.fan(evaluator, target, &system.points, 0, column);
        }
        linalg::multiply_add(values.view_mut(), 1.0, cross.t(), solved.weights.view());
        if spread != Spread::None {
            whiten(cross)?;
        }
        counter.add(values.nrows())
    };
    let new_evaluator = || Evaluator::new(&kernel, system.points.dims());
    let mut values = linalg::zeros(count, solved.weights.ncols());
    let value_tiles = values.axis_chunks_iter_mut(Axis(0), width).into_par_iter().zip(tiles(count, width));

    if spread == Spread::Covariance {
        let mut whitened = linalg::zeros(rows, count);
        value_tiles
            .zip(whitened.axis_chunks_iter_mut(Axis(1), width))
            .with_max_len(1)
            .try_for_each(|((values, tile), cross)| krige_tile(&mut new_evaluator(), tile.start, cross, values))?;
        let mut covariance = targets.prior_covariance(&kernel, progress.part(0.4, 0.45))?;
        covariance.add_gram(-1.0, whitened.view(), progress.part(0.45, 1.0))?;
        return Ok(Kriged { values, variances: Vec::new(), covariance: Some(covariance) });
    }

    let variances = value_tiles.map_init(
        || (new_evaluator(), linalg::zeros(rows, width)),
        |(evaluator, buffer), (values, tile)| {
            krige_tile(evaluator, tile.start, buffer.view_mut().split_at(Axis(1), tile.len()).0, values)?;
            if spread == Spread::None {
                return Ok(Vec::new());
            }
            let mut variances = targets.slice(tile).prior_variances(&kernel);
            for (index, variance) in variances.iter_mut().enumerate() {
                *variance -= simd::dot(linalg::column(buffer, index), linalg::column(buffer, index));
            }
            Ok(variances)
        },
    );
    let variances = variances.collect::<Result<Vec<_>>>()?.concat();
    Ok(Kriged { values, variances, covariance: None })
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
    let rows = system.points.len();
    let (n, m, p) = (rows as f64, targets as f64, points as f64);
    let buffers = 8 * rows * tile_width(rows, targets, spread) * targets.min(rayon::current_num_threads());
    let pair = system.kernel.cost();
    match spread {
        Spread::None => Cost { flops: pair * p * n, bytes: buffers as u64 },
        Spread::Variances => Cost { flops: pair * p * (n + p / m) + m * whitening, bytes: buffers as u64 },
        Spread::Covariance => Cost {
            flops: pair * p * (n + 0.5 * p) + m * (whitening + m * n),
            bytes: (8 * rows * targets) as u64 + Triangle::bytes_for(targets),
        },
    }
}
