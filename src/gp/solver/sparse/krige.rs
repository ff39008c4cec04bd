//! Kriging from a sparse factor. Near targets go together, and meet only the supernodes that they reach.

use ndarray::Axis;

use super::SparseFactor;
use super::supernodal::Blocks;
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::neighbours::Tree;
use crate::gp::math::precision::Rounding;
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, tiles};
use crate::gp::solver::{Kriged, Solved, Spread, by_row};
use crate::gp::{Progress, Result, Supports};

pub const TILE: usize = 64;

struct Tile {
    values: Matrix,
    variances: Vec<f64>,
    /// The targets' whitened covariances with the data, kept only for a covariance.
    whitened: Blocks,
}

impl SparseFactor {
    pub(super) fn krige_by_tiles(
        &self,
        targets: &Supports,
        solved: &Solved,
        spread: Spread,
        progress: Progress,
    ) -> Result<Kriged> {
        let kernel = self.system.prior.kernel.seen_by_targets(targets.averaged_axes);
        let by_place: Vec<usize> = Tree::new(&targets.anchors(&kernel)).spatial_order().collect();
        let counter = progress.counter(targets.len());
        let members: Vec<&[usize]> =
            by_place.chunks((TILE * 64 * targets.len() / targets.points.len()).clamp(1, TILE)).collect();
        let tiles = parallel::try_map(&members, |tile| {
            counter.add(tile.len())?;
            self.krige_tile(&kernel, &targets.select(tile), solved, spread, progress)
        })?;
        let mut values = linalg::zeros(targets.len(), solved.weights.ncols());
        let rows = tiles.iter().flat_map(|tile| tile.values.axis_iter(Axis(0)));
        by_place.iter().zip(rows).for_each(|(&target, row)| values.row_mut(target).assign(&row));
        let covariance = (spread == Spread::Covariance).then(|| {
            let prior = targets.prior_covariance(&kernel, Rounding::NONE, progress.silent())?;
            unexplained(prior, &tiles, &members, progress)
        });
        let variances: Vec<f64> = tiles.iter().flat_map(|tile| tile.variances.iter().copied()).collect();
        Ok(Kriged {
            values,
            variances: by_row(by_place.iter().copied(), &variances),
            covariance: covariance.transpose()?,
        })
    }

    /// Looks only at the data within reach.
    fn krige_tile(
        &self,
        kernel: &Kernel,
        targets: &Supports,
        solved: &Solved,
        spread: Spread,
        progress: Progress,
    ) -> Result<Tile> {
        // A region's points reach far more data together than any few of them do.
        let runs = tiles(targets.points.len(), TILE);
        let reached: Vec<Vec<usize>> =
            runs.iter().map(|run| self.support.reached(&targets.points.slice(run.clone()))).collect();
        let mut positions = reached.concat();
        positions.sort_unstable();
        positions.dedup();
        let (mut evaluator, owners) = (Evaluator::new(kernel, self.points.dims()), targets.owners());
        let mut cross = linalg::zeros(positions.len(), targets.len());
        for (run, reached) in runs.into_iter().zip(reached) {
            progress.check()?;
            let places: Vec<usize> =
                reached.iter().map(|position| positions.partition_point(|other| other < position)).collect();
            let (near, mut covariances) = (self.points.select(&reached), vec![0.0; reached.len()]);
            for (point, &(target, weight)) in run.clone().zip(&owners[run]) {
                evaluator.fan(&targets.points, point, &near, 0, &mut covariances);
                let column = linalg::column_mut(&mut cross, target);
                places.iter().zip(&covariances).for_each(|(&place, covariance)| column[place] += weight * covariance);
            }
        }
        let weights = linalg::from_fn(positions.len(), solved.weights.ncols(), |place, column| {
            solved.weights[[self.order[positions[place]], column]]
        });
        let mut variances = if spread == Spread::Variances { targets.prior_variances(kernel) } else { Vec::new() };
        let mut whitened = Blocks::new();
        if spread != Spread::None {
            let mut blocks = Blocks::new();
            for (&position, values) in positions.iter().zip(cross.rows()) {
                let node = self.lower.owner(position);
                self.lower
                    .block(&mut blocks, node, targets.len())
                    .row_mut(position - self.lower.firsts[node])
                    .assign(&values);
            }
            let explain = |node, block: Matrix| {
                if spread == Spread::Covariance {
                    return drop(whitened.insert(node, block));
                }
                variances
                    .iter_mut()
                    .zip(linalg::squared_lengths(&block))
                    .for_each(|(variance, explained)| *variance -= explained)
            };
            self.lower.whiten(blocks, explain, progress)?;
        }
        Ok(Tile { values: linalg::product(cross.t(), weights.view()), variances, whitened })
    }
}

/// What the data leave of a prior covariance. Two tiles are linked only through the supernodes that both reach.
fn unexplained(mut covariance: Triangle, tiles: &[Tile], members: &[&[usize]], progress: Progress) -> Result<Triangle> {
    for (index, (tile, rows)) in tiles.iter().zip(members).enumerate() {
        let products = parallel::try_map(tiles[..=index].iter().zip(members), |(other, columns)| {
            let mut product = linalg::zeros(rows.len(), columns.len());
            for (own, theirs) in tile.whitened.iter().filter_map(|(node, own)| Some((own, other.whitened.get(node)?))) {
                linalg::multiply_add(product.view_mut(), 1.0, own.t(), theirs.view());
            }
            progress.check().map(|()| product)
        })?;
        for (other, (product, columns)) in products.iter().zip(members).enumerate() {
            for ((row, column), explained) in
                product.indexed_iter().filter(|((row, column), _)| other < index || column <= row)
            {
                let (a, b) = (rows[row], columns[column]);
                covariance.column_mut(a.min(b))[a.abs_diff(b)] -= explained;
            }
        }
    }
    Ok(covariance)
}
