//! Kriging from a grid. A point's covariances with the data are an outer product, with a factor for each dimension.

use ndarray::{ShapeBuilder, s};

use super::GridFactor;
use super::tensor::{as_matrix, outer_product};
use crate::gp::kernel::Kernel;
use crate::gp::math::linalg::{self, Matrix, ViewMut};
use crate::gp::math::precision::Rounding;
use crate::gp::math::{parallel, simd, stats, tiles};
use crate::gp::solver::{Kriged, Solved, Spread, exact};
use crate::gp::{Points, Progress, Result, Supports};

/// Eigenvectors whose signal is below this share of the noise explain less than that of any target's variance.
const NEGLIGIBLE: f64 = 1e-11;

/// The eigenvectors that matter. Those of a smooth kernel are few.
pub(super) struct Basis {
    vectors: Vec<Matrix>,
    /// One over the root of each eigenvalue of the whole.
    scales: Vec<f64>,
}

impl Basis {
    pub fn new(values: &[Vec<f64>], vectors: &[Matrix], noise: f64) -> Self {
        let largest: Vec<f64> = values.iter().map(|values| stats::span(values).1).collect();
        let kept = values.iter().zip(vectors).enumerate().map(|(index, (values, vectors))| {
            let others: f64 = largest[..index].iter().chain(&largest[index + 1..]).product();
            let first = values.partition_point(|value| value * others < NEGLIGIBLE * noise).min(values.len() - 1);
            (&values[first..], linalg::copy(vectors.slice(s![.., first..])))
        });
        let (values, vectors): (Vec<_>, _) = kept.unzip();
        Self { vectors, scales: outer_product(values).iter().map(|value| (value + noise).sqrt().recip()).collect() }
    }

    pub fn rank(&self) -> usize {
        self.scales.len()
    }
}

/// For one dimension: a column for each value that some points have on it, and the column of each point.
struct Cross {
    columns: Matrix,
    of_point: Vec<usize>,
}

impl Cross {
    fn of(&self, point: usize) -> &[f64] {
        linalg::column(&self.columns, self.of_point[point])
    }
}

/// The sum of a tensor times each point's outer product.
fn contract(tensor: &[f64], crosses: &[Cross]) -> Vec<f64> {
    let (last, others) = crosses.split_last().expect("a grid has a dimension");
    let reduced = linalg::product(as_matrix(tensor, tensor.len() / last.columns.nrows()), last.columns.view());
    let reduce =
        |rest: &[f64], part: &[f64]| rest.chunks(part.len()).map(|run| simd::dot(run, part)).collect::<Vec<_>>();
    let of_point = |(point, &column): (usize, &usize)| {
        let mut parts = others.iter().map(|cross| cross.of(point));
        let first = reduce(linalg::column(&reduced, column), parts.next().unwrap_or(&[1.0]));
        parts.fold(first, |rest, part| reduce(&rest, part))[0]
    };
    last.of_point.iter().enumerate().map(of_point).collect()
}

impl GridFactor {
    /// Keeps each of a tile's matrices within 32 MiB.
    pub(super) fn tile_width(&self) -> usize {
        let tallest = self.grid.sizes().map(|size| size.max(self.precisions.len() / size)).max().unwrap_or(1);
        ((4 << 20) / tallest).clamp(16, 4096)
    }

    /// Points that share a value on some dimension, as those of a grid do, share its work.
    fn crosses(&self, factors: &[Kernel], points: &Points) -> Vec<Cross> {
        let crosses = factors.iter().zip(&self.grid.dimensions).map(|(kernel, dimension)| {
            let sites = points.on_axes(&dimension.axes).sites();
            Cross {
                columns: kernel.matrix(&dimension.sites, &points.select(&sites.first_rows)),
                of_point: sites.site_of_row,
            }
        });
        crosses.collect()
    }

    fn in_basis(&self, crosses: Vec<Cross>) -> Vec<Cross> {
        let turned = crosses.into_iter().zip(&self.basis.vectors);
        turned
            .map(|(cross, vectors)| Cross { columns: linalg::product(vectors.t(), cross.columns.view()), ..cross })
            .collect()
    }

    /// Fills a zeroed column for each target with its whitened covariances with the data.
    fn whiten(&self, factors: &[Kernel], targets: &Supports, mut out: ViewMut, progress: Progress) -> Result<()> {
        let mut columns: Vec<&mut [f64]> = linalg::columns_mut(&mut out).collect();
        let (owners, side) = (targets.owners(), self.basis.vectors[0].ncols());
        for tile in tiles(owners.len(), self.tile_width()) {
            progress.check()?;
            let crosses = self.in_basis(self.crosses(factors, &targets.points.slice(tile.clone())));
            let mut first = 0;
            for run in owners[tile].chunk_by(|a, b| a.0 == b.0) {
                let leading =
                    linalg::from_fn(side, run.len(), |row, member| run[member].1 * crosses[0].of(first + member)[row]);
                let rest = (first..first + run.len())
                    .map(|point| outer_product(crosses[1..].iter().map(|cross| cross.of(point))));
                let rest = linalg::from_columns(self.basis.rank() / side, &rest.collect::<Vec<_>>());
                let sum = ViewMut::from_shape((side, rest.nrows()).f(), columns[run[0].0])
                    .expect("the sides multiply to the rank");
                linalg::multiply_add(sum, 1.0, leading.view(), rest.t());
                first += run.len();
            }
        }
        columns.into_iter().for_each(|column| simd::multiply(column, &self.basis.scales));
        Ok(())
    }

    /// What the data explain of the variance of each mean.
    fn explained_of_means(&self, factors: &[Kernel], targets: &Supports, progress: Progress) -> Result<Vec<f64>> {
        let counter = progress.counter(targets.len());
        let width = ((1 << 18) / self.basis.rank()).clamp(1, 16);
        let parts = parallel::try_map(tiles(targets.len(), width), |tile| {
            let mut whitened = linalg::zeros(self.basis.rank(), tile.len());
            self.whiten(factors, &targets.slice(tile.clone()), whitened.view_mut(), progress)?;
            counter.add(tile.len()).map(|()| linalg::squared_lengths(&whitened).collect::<Vec<f64>>())
        });
        Ok(parts?.concat())
    }

    pub(super) fn krige_supports(
        &self,
        targets: &Supports,
        solved: &Solved,
        spread: Spread,
        progress: Progress,
    ) -> Result<Kriged> {
        let (kernel, points) = (self.system.prior.kernel.seen_by_targets(targets.averaged_axes), &targets.points);
        let factors = self.grid.factors(&kernel);
        let weights = solved.prepared(|| {
            (0..solved.weights.ncols()).map(|column| self.by_cell(linalg::column(&solved.weights, column))).collect()
        });
        let by_point = spread == Spread::Variances && targets.are_points();
        let precisions: Vec<f64> = self.basis.scales.iter().filter(|_| by_point).map(|scale| scale * scale).collect();
        let counter =
            if by_point || spread == Spread::None { progress } else { progress.silent() }.counter(points.len());
        let parts = parallel::try_map(tiles(points.len(), self.tile_width()), |tile| {
            counter.add(tile.len())?;
            let crosses = self.crosses(&factors, &points.slice(tile));
            let mut results: Vec<Vec<f64>> = weights.iter().map(|weights| contract(weights, &crosses)).collect();
            if by_point {
                let mut squares = self.in_basis(crosses);
                squares.iter_mut().for_each(|cross| cross.columns.mapv_inplace(|value| value * value));
                results.push(contract(&precisions, &squares));
            }
            Ok(results)
        })?;
        let joined = |column: usize| parts.iter().flat_map(|part| &part[column]).copied().collect::<Vec<f64>>();
        let values = linalg::from_columns(points.len(), &(0..weights.len()).map(joined).collect::<Vec<_>>());
        let mut kriged = Kriged { values: targets.average(values), variances: Vec::new(), covariance: None };
        if spread == Spread::Covariance {
            let whiten = |tile, out: ViewMut| self.whiten(&factors, &targets.slice(tile), out, progress);
            kriged.covariance =
                Some(exact::covariance(&kernel, self.basis.rank(), &whiten, targets, Rounding::NONE, progress)?);
        } else if spread == Spread::Variances {
            let explained =
                if by_point { joined(weights.len()) } else { self.explained_of_means(&factors, targets, progress)? };
            kriged.variances = targets.prior_variances(&kernel);
            simd::add_scaled(&mut kriged.variances, -1.0, &explained);
        }
        Ok(kriged)
    }
}
