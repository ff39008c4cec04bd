//! Features that explain what a few of the points say of all the others: Φ = L⁻¹ k(inducing, ·).

use ndarray::{Axis, s};
use rand::RngExt;

use super::SPATIAL_DIMS;
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::{parallel, random, simd, stats, tiles};
use crate::gp::{Points, Progress, Result, Supports};

/// Inducing values have this share of their variance as noise, which keeps them factorable wherever a search goes.
const JITTER: f64 = 1e-10;
/// No more are chosen once this share of the variance is left.
const EXHAUSTED: f64 = 1e-9;
/// They are chosen among so many times their number of rows, and so many at a time.
const CANDIDATES: usize = 4;
const BLOCK: usize = 64;
/// A point is passed over if others of its block leave less than this of what it had to add.
const STILL_NEW: f64 = 0.25;
pub const TILE: usize = 256;

/// The part of a kernel that features stand in for. Beside seasons, neighbours do well with the rest.
pub fn explained(kernel: &Kernel, dims: usize) -> Kernel {
    kernel.steady_seasons().filter(|_| dims <= SPATIAL_DIMS).unwrap_or_else(|| kernel.clone())
}

/// Each is drawn in proportion to the variance that those before it leave (Chen, Epperly, Tropp and Webber,
/// "Randomly pivoted Cholesky"). Unlike the greatest, that does not favour the edges.
pub fn choose(kernel: &Kernel, points: &Points, rank: usize, progress: Progress) -> Result<Vec<u32>> {
    let mut stream = random::stream(0, 0);
    let rows = rand::seq::index::sample(&mut stream, points.len(), points.len().min(CANDIDATES * rank)).into_vec();
    let candidates = points.select(&rows);
    let (mut left, mut chosen) = (kernel.variances(&candidates), Vec::new());
    let (least, mut features) = (EXHAUSTED * stats::mean(&left), linalg::zeros(rank, rows.len()));
    while chosen.len() < rank {
        progress.check()?;
        let waits: Vec<f64> =
            left.iter().map(|left| -stream.random::<f64>().ln() / left.max(f64::MIN_POSITIVE)).collect();
        let drawn: Vec<usize> = stats::order(&waits).into_iter().filter(|&row| left[row] > least).take(BLOCK).collect();
        let rest = |block: &[usize], features: &Matrix| {
            (
                candidates.select(block),
                linalg::from_fn(chosen.len(), block.len(), |feature, place| features[[feature, block[place]]]),
            )
        };
        let (block, known) = rest(&drawn, &features);
        let mut covariance = kernel.matrix(&block, &block);
        linalg::multiply_add(covariance.view_mut(), -1.0, known.t(), known.view());
        let (kept, root) = eliminate(covariance, least, rank - chosen.len());
        if kept.is_empty() {
            break;
        }
        let kept: Vec<usize> = kept.into_iter().map(|place| drawn[place]).collect();
        let (block, known) = rest(&kept, &features);
        let parts = features.axis_chunks_iter_mut(Axis(1), TILE).zip(left.chunks_mut(TILE));
        parallel::for_each(parts.zip(tiles(rows.len(), TILE)), |((mut features, left), tile)| {
            let mut new = kernel.matrix(&block, &candidates.slice(tile));
            linalg::multiply_add(new.view_mut(), -1.0, known.t(), features.slice(s![..chosen.len(), ..]));
            linalg::solve_lower(root.view(), new.view_mut());
            left.iter_mut().zip(linalg::squared_lengths(&new)).for_each(|(left, explained)| *left -= explained);
            features.slice_mut(s![chosen.len()..chosen.len() + kept.len(), ..]).assign(&new);
        });
        chosen.extend(kept.into_iter().map(|row| rows[row] as u32));
    }
    // Columns of whole cache lines are read twice as fast.
    chosen.truncate(if chosen.len() > BLOCK { chosen.len() / 8 * 8 } else { BLOCK });
    // A kernel of no variance still gets one.
    Ok(if chosen.is_empty() { vec![0] } else { chosen })
}

/// At most `most` pivots that are each still new, and their Cholesky factor.
fn eliminate(mut covariance: Matrix, least: f64, most: usize) -> (Vec<usize>, Matrix) {
    let (firsts, mut kept, mut columns) = (covariance.diag().to_vec(), Vec::new(), Vec::new());
    for (place, first) in firsts.into_iter().enumerate() {
        let pivot = covariance[[place, place]];
        if pivot > least.max(STILL_NEW * first) && kept.len() < most {
            let column: Vec<f64> = covariance.column(place).iter().map(|entry| entry / pivot.sqrt()).collect();
            (0..column.len()).for_each(|other| {
                simd::add_scaled(linalg::column_mut(&mut covariance, other), -column[other], &column)
            });
            kept.push(place);
            columns.push(column);
        }
    }
    let root = linalg::from_fn(
        kept.len(),
        kept.len(),
        |row, column| if row < column { 0.0 } else { columns[column][kept[row]] },
    );
    (kept, root)
}

pub struct Inducing {
    kernel: Kernel,
    pub positions: Vec<u32>,
    points: Points,
    root: Matrix,
    /// A column for each position.
    pub features: Matrix,
}

impl Inducing {
    pub fn new(kernel: &Kernel, all: &Points, positions: Vec<u32>, progress: Progress) -> Result<Self> {
        let kernel = explained(kernel, all.dims());
        let points = all.select(&positions.iter().map(|&position| position as usize).collect::<Vec<_>>());
        let mut root = kernel.matrix(&points, &points);
        root.diag_mut().mapv_inplace(|variance| variance.mul_add(1.0 + JITTER, f64::MIN_POSITIVE));
        linalg::cholesky(root.view_mut())?;
        let mut inducing = Self { kernel, positions, points, root, features: linalg::zeros(0, 0) };
        inducing.features = inducing.whitened(&inducing.kernel, &Supports::points(all.clone()), progress)?;
        Ok(inducing)
    }

    pub fn rank(&self) -> usize {
        self.positions.len()
    }

    /// A column for each target.
    pub fn at(&self, targets: &Supports, progress: Progress) -> Result<Matrix> {
        self.whitened(&self.kernel.seen_by_targets(targets.averaged_axes), targets, progress)
    }

    fn whitened(&self, kernel: &Kernel, targets: &Supports, progress: Progress) -> Result<Matrix> {
        let mut features = linalg::zeros(self.rank(), targets.len());
        parallel::try_for_each(features.axis_chunks_iter_mut(Axis(1), TILE).enumerate(), |(tile, mut features)| {
            let mut evaluator = Evaluator::new(kernel, self.points.dims());
            for (column, target) in linalg::columns_mut(&mut features).zip(tile * TILE..) {
                targets.fan(&mut evaluator, target, &self.points, 0, column);
            }
            linalg::solve_lower(self.root.view(), features);
            progress.check()
        })?;
        Ok(features)
    }

    /// The chain rule from G, the derivative by Φ of a function of ΦᵀΦ alone. The covariances with the inducing points
    /// then have the derivative L⁻ᵀG, and those among them −½ L⁻ᵀG ΦᵀL⁻¹.
    pub fn add_gradient(
        &self,
        all: &Points,
        mut adjoint: Matrix,
        gradient: &mut [f64],
        progress: Progress,
    ) -> Result<()> {
        let slots = gradient.len();
        let chain = |points: &Points, first: usize, mut weights: linalg::ViewMut| {
            let (mut evaluator, mut part) = (Evaluator::new(&self.kernel, all.dims()), vec![0.0; slots]);
            for (weights, point) in linalg::columns_mut(&mut weights).zip(first..) {
                evaluator.fan_gradient(points, point, &self.points, 0, weights, &mut part);
            }
            progress.check().map(|()| part)
        };
        let columns = adjoint.axis_chunks_iter_mut(Axis(1), TILE).enumerate();
        let mut parts = parallel::try_map(columns, |(tile, mut weights)| {
            linalg::solve_lower_transposed(self.root.view(), weights.view_mut());
            chain(all, tile * TILE, weights)
        })?;
        let (mut among, width) = (linalg::zeros(self.rank(), self.rank()), self.rank().div_ceil(4));
        let blocks = among.axis_chunks_iter_mut(Axis(1), width).zip(adjoint.axis_chunks_iter(Axis(0), width));
        let more = parallel::try_map(blocks.enumerate(), |(block, (mut weights, adjoint))| {
            linalg::multiply_add(weights.view_mut(), -0.5, self.features.view(), adjoint.t());
            linalg::solve_lower_transposed(self.root.view(), weights.view_mut());
            (0..weights.ncols()).for_each(|column| weights[[block * width + column, column]] *= 1.0 + JITTER);
            chain(&self.points, block * width, weights)
        });
        parts.extend(more?);
        parts.iter().for_each(|part| simd::add_scaled(gradient, 1.0, part));
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        8 * (self.features.len() + self.root.len()) as u64
    }
}
