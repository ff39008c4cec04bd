//! The exact solver for a complete grid. The covariance is a Kronecker product, so the
//! eigenvectors of its small factors diagonalise it, noise and all.

mod layout;

use std::io::{Read, Write};
use std::sync::Arc;

use ndarray::{Axis, ShapeBuilder};
use rayon::prelude::*;

pub use layout::Layout;

use super::{Cost, Factor, Kriged, Solved, Solver, Spread, System, exact};
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Matrix, View, ViewMut};
use crate::gp::math::{simd, tiles};
use crate::gp::{Error, Points, Progress, Result, Supports, codec};

/// An eigenvalue below this share of the largest is round-off.
const LEAST_EIGENVALUE: f64 = 1e-14;

pub struct Grid(pub Arc<Layout>);

struct GridFactor {
    system: System,
    layout: Arc<Layout>,
    /// The eigenvalues and eigenvectors of each dimension.
    values: Vec<Vec<f64>>,
    vectors: Vec<Matrix>,
    /// One over each eigenvalue of the whole.
    precisions: Vec<f64>,
}

impl Solver for Grid {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let parts =
            self.0.factors(&system.kernel).into_par_iter().zip(&self.0.dimensions).map(|(kernel, dimension)| {
                progress.check()?;
                linalg::symmetric_eigen(kernel.matrix(&dimension.sites, &dimension.sites).view())
            });
        let (values, vectors) = parts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        assemble(system, self.0.clone(), values, vectors)
    }
}

fn assemble(
    system: &System,
    layout: Arc<Layout>,
    values: Vec<Vec<f64>>,
    vectors: Vec<Matrix>,
) -> Result<Box<dyn Factor>> {
    let whole: Vec<f64> = outer_product(values.iter()).iter().map(|value| value + system.noise.of_row(0)).collect();
    let largest = whole.iter().copied().fold(0.0, f64::max);
    if !whole.iter().all(|&value| value > LEAST_EIGENVALUE * largest) {
        return Err(Error::NotPositiveDefinite);
    }
    Ok(Box::new(GridFactor {
        system: system.clone(),
        layout,
        values,
        vectors,
        precisions: whole.into_iter().map(f64::recip).collect(),
    }))
}

pub fn decode(system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
    let layout = Layout::new(system)?;
    let parts =
        layout.sizes().map(|size| Ok((codec::read(input)?, linalg::copy(as_matrix(&codec::read(input)?, size)))));
    let (values, vectors) = parts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    assemble(system, Arc::new(layout), values, vectors)
}

/// The first list runs fastest.
fn outer_product<'a>(lists: impl Iterator<Item = &'a Vec<f64>>) -> Vec<f64> {
    lists.fold(vec![1.0], |faster, list| {
        list.iter().flat_map(|value| faster.iter().map(move |other| value * other)).collect()
    })
}

fn as_matrix(tensor: &[f64], rows: usize) -> View<'_> {
    View::from_shape((rows, tensor.len() / rows).f(), tensor).expect("the size divides the tensor")
}

fn flatten(matrix: Matrix) -> Vec<f64> {
    matrix.into_raw_vec_and_offset().0
}

/// On all threads.
fn product(left: View, right: View) -> Matrix {
    let mut out = linalg::zeros(left.nrows(), right.ncols());
    let tiles = out.axis_chunks_iter_mut(Axis(0), 256).into_par_iter().zip(left.axis_chunks_iter(Axis(0), 256));
    tiles.for_each(|(tile, rows)| linalg::multiply_add(tile, 1.0, rows, right));
    out
}

/// Multiplies each dimension by the transpose of its matrix. Each step also moves that dimension
/// from fastest to slowest, so after all of them the order is as it was.
fn transform<'a>(tensor: Vec<f64>, matrices: impl Iterator<Item = View<'a>>) -> Vec<f64> {
    matrices.fold(tensor, |tensor, matrix| flatten(product(as_matrix(&tensor, matrix.nrows()).t(), matrix)))
}

impl GridFactor {
    fn by_cell(&self, by_row: &[f64]) -> Vec<f64> {
        self.layout.rows.iter().map(|&row| by_row[row]).collect()
    }

    fn to_eigenbasis(&self, by_row: &[f64]) -> Vec<f64> {
        transform(self.by_cell(by_row), self.vectors.iter().map(|vectors| vectors.view()))
    }

    fn whiten(&self, mut columns: ViewMut, progress: Progress) -> Result<()> {
        linalg::columns_mut(&mut columns).try_for_each(|column| {
            let rotated = self.to_eigenbasis(column);
            column
                .iter_mut()
                .zip(rotated.iter().zip(&self.precisions))
                .for_each(|(out, (value, precision))| *out = value * precision.sqrt());
            progress.check()
        })
    }

    /// Keeps each of a tile's matrices within 32 MiB.
    fn tile_width(&self) -> usize {
        let tallest = self.layout.sizes().map(|size| size.max(self.precisions.len() / size)).max().unwrap_or(1);
        ((4 << 20) / tallest).clamp(16, 4096)
    }

    /// Targets that share a value on some dimension, as those of a grid do, share its work.
    fn krige_tile(&self, factors: &[Kernel], points: &Points, weights: &[Vec<f64>], spread: Spread) -> Vec<Vec<f64>> {
        let (mut crosses, site_of_target): (Vec<Matrix>, Vec<Vec<usize>>) =
            (factors.iter().zip(&self.layout.dimensions))
                .map(|(kernel, dimension)| {
                    let sites = points.on_axes(&dimension.axes).sites();
                    (kernel.matrix(&dimension.sites, &points.select(&sites.first_rows)), sites.site_of_row)
                })
                .unzip();
        let contract = |tensor: &[f64], crosses: &[Matrix]| -> Vec<f64> {
            let last = crosses.len() - 1;
            let reduced =
                linalg::product(as_matrix(tensor, tensor.len() / crosses[last].nrows()), crosses[last].view());
            let of_target = |target: usize| {
                let mut parts = crosses
                    .iter()
                    .zip(&site_of_target)
                    .take(last)
                    .map(|(cross, sites)| linalg::column(cross, sites[target]));
                let reduce = |rest: &[f64], part: &[f64]| {
                    rest.chunks(part.len()).map(|run| simd::dot(run, part)).collect::<Vec<_>>()
                };
                let first =
                    reduce(linalg::column(&reduced, site_of_target[last][target]), parts.next().unwrap_or(&[1.0]));
                parts.fold(first, |rest, part| reduce(&rest, part))[0]
            };
            (0..points.len()).map(of_target).collect()
        };
        let mut results: Vec<Vec<f64>> = weights.iter().map(|weights| contract(weights, &crosses)).collect();
        if spread == Spread::Variances {
            crosses.iter_mut().zip(&self.vectors).for_each(|(cross, vectors)| {
                *cross = linalg::product(vectors.t(), cross.view()).mapv_into(|value| value * value)
            });
            results.push(contract(&self.precisions, &crosses));
        }
        results
    }
}

impl Factor for GridFactor {
    fn system(&self) -> &System {
        &self.system
    }

    fn log_determinant(&self) -> f64 {
        -self.precisions.iter().map(|precision| precision.ln()).sum::<f64>()
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let solved = (0..columns.ncols()).map(|column| {
            let mut rotated = self.to_eigenbasis(linalg::column(columns, column));
            simd::multiply(&mut rotated, &self.precisions);
            let by_cell = transform(rotated, self.vectors.iter().map(|vectors| vectors.t()));
            progress.check().map(|()| super::by_row(self.layout.rows.iter().copied(), &by_cell))
        });
        Ok(linalg::from_columns(columns.nrows(), &solved.collect::<Result<Vec<_>>>()?))
    }

    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        let mut weights: Vec<Vec<f64>> = (0..solved.weights.ncols())
            .map(|column| self.to_eigenbasis(linalg::column(&solved.weights, column)))
            .collect();
        let mut precisions = self.precisions.clone();
        if let Some(slot) = self.system.noise.common.slot {
            gradient[slot] += 0.5
                * (weights.iter().map(|column| simd::dot(column, column)).sum::<f64>()
                    - precisions.iter().sum::<f64>());
        }
        for (index, (kernel, dimension)) in
            self.layout.factors(&self.system.kernel).iter().zip(&self.layout.dimensions).enumerate()
        {
            progress.report(index as f64 / self.values.len() as f64)?;
            // This dimension now runs fastest. ½ (WWᵀ − K⁻¹) is summed over the others, weighted by their eigenvalues.
            let (size, vectors) = (dimension.sites.len(), &self.vectors[index]);
            let others =
                ndarray::Array1::from(outer_product(self.values[index + 1..].iter().chain(&self.values[..index])));
            let mut excess = linalg::zeros(size, size);
            for column in &weights {
                let scaled = linalg::copy((&as_matrix(column, size) * &others).view());
                excess += &product(scaled.view(), as_matrix(column, size).t());
            }
            excess.diag_mut().scaled_add(-1.0, &as_matrix(&precisions, size).dot(&others));
            let excess = product(product(vectors.view(), excess.view()).view(), vectors.t()) * 0.5;
            let mut evaluator = Evaluator::new(kernel, dimension.sites.dims());
            (0..size).for_each(|site| {
                evaluator.fan_gradient(
                    &dimension.sites,
                    site,
                    &dimension.sites,
                    0,
                    linalg::column(&excess, site),
                    gradient,
                )
            });
            weights
                .iter_mut()
                .chain([&mut precisions])
                .for_each(|tensor| *tensor = flatten(linalg::copy(as_matrix(tensor, size).t())));
        }
        Ok(())
    }

    fn inverse_diagonal(&self, _: Progress) -> Result<Vec<f64>> {
        let squares: Vec<Matrix> = self.vectors.iter().map(|vectors| vectors * vectors).collect();
        Ok(super::by_row(
            self.layout.rows.iter().copied(),
            &transform(self.precisions.clone(), squares.iter().map(|squares| squares.t())),
        ))
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        if spread == Spread::Covariance || (spread == Spread::Variances && !targets.are_points()) {
            return exact::krige(
                &self.system,
                &|cross| self.whiten(cross, progress),
                targets,
                solved,
                spread,
                progress,
            );
        }
        let (kernel, points) = (self.system.kernel.averaged_over(targets.averaged_axes), &targets.points);
        let (factors, counter) = (self.layout.factors(&kernel), progress.counter(points.len()));
        let weights = solved.prepared(|| {
            (0..solved.weights.ncols()).map(|column| self.by_cell(linalg::column(&solved.weights, column))).collect()
        });
        let parts = tiles(points.len(), self.tile_width()).into_par_iter().map(|tile| {
            counter.add(tile.len()).map(|()| self.krige_tile(&factors, &points.slice(tile), weights, spread))
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let joined = |column: usize| parts.iter().flat_map(move |part| &part[column]).copied();
        let values = linalg::from_columns(
            points.len(),
            &(0..weights.len()).map(|column| joined(column).collect()).collect::<Vec<Vec<f64>>>(),
        );
        let remaining = || {
            kernel
                .variances(points)
                .into_iter()
                .zip(joined(weights.len()))
                .map(|(prior, explained)| prior - explained)
                .collect()
        };
        Ok(Kriged {
            values: targets.average(values),
            variances: if spread == Spread::None { Vec::new() } else { remaining() },
            covariance: None,
        })
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let len = self.precisions.len();
        if spread == Spread::Covariance || (spread == Spread::Variances && points > targets) {
            return exact::cost(
                &self.system,
                (4 * len * self.layout.sizes().sum::<usize>()) as f64,
                targets,
                points,
                spread,
            );
        }
        let tile_bytes = (96 << 20) * points.min(self.tile_width() * rayon::current_num_threads()) / self.tile_width();
        Cost { flops: (len * (100 + 8 * points)) as f64, bytes: (16 * len + tile_bytes) as u64 }
    }

    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        for (values, vectors) in self.values.iter().zip(&self.vectors) {
            codec::write(out, values)?;
            codec::write(out, &flatten(vectors.clone()))?;
        }
        Ok(())
    }

    fn bytes(&self) -> u64 {
        (16 * self.precisions.len() + self.vectors.iter().map(|vectors| 8 * vectors.len()).sum::<usize>()) as u64
    }
}
