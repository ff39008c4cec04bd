//! The exact solver for a complete grid. The covariance is a Kronecker product, so the
//! eigenvectors of its small factors diagonalise it, noise and all.

mod complete;
mod krige;
mod tensor;

use std::io::{Read, Write};
use std::sync::Arc;

use super::{Abilities, Cost, ExactSolver, Factor, Kriged, Solved, Solver, Spread, System};
use crate::gp::data::pick;
use crate::gp::kernel::Evaluator;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, simd, stats};
use crate::gp::{Error, Progress, Result, Supports, codec};
use complete::CompleteGrid;
use krige::Basis;
use tensor::{as_matrix, flatten, outer_product, product, transform};

/// An eigenvalue below this share of the largest is round-off.
const LEAST_EIGENVALUE: f64 = 1e-14;

pub(super) static SOLVER: ExactSolver = ExactSolver {
    abilities: Abilities { serves_subsets: false, ..Abilities::USUAL },
    cost: |system, _| Ok(CompleteGrid::new(system)?.cost()),
    new: |system, _| Ok(Box::new(Grid(Arc::new(CompleteGrid::new(system)?)))),
    decode,
};

struct Grid(Arc<CompleteGrid>);

struct GridFactor {
    system: System,
    grid: Arc<CompleteGrid>,
    /// The eigenvalues and eigenvectors of each dimension.
    values: Vec<Vec<f64>>,
    vectors: Vec<Matrix>,
    /// One over each eigenvalue of the whole.
    precisions: Vec<f64>,
    basis: Basis,
}

impl Solver for Grid {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let factors = self.0.factors(&system.prior.kernel);
        let parts = parallel::try_map(factors.iter().zip(&self.0.dimensions), |(kernel, dimension)| {
            progress.check()?;
            linalg::symmetric_eigen(kernel.matrix(&dimension.sites, &dimension.sites).view())
        });
        let (values, vectors) = parts?.into_iter().unzip();
        assemble(system, self.0.clone(), values, vectors)
    }
}

fn assemble(
    system: &System,
    grid: Arc<CompleteGrid>,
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
        basis: Basis::new(&values, &vectors, system.noise.of_row(0)),
        grid,
        values,
        vectors,
        precisions: whole.into_iter().map(f64::recip).collect(),
    }))
}

fn decode(system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
    let grid = CompleteGrid::new(system)?;
    let parts = grid.sizes().map(|size| Ok((codec::read(input)?, linalg::copy(as_matrix(&codec::read(input)?, size)))));
    let (values, vectors) = parts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    assemble(system, Arc::new(grid), values, vectors)
}

impl GridFactor {
    fn by_cell(&self, by_row: &[f64]) -> Vec<f64> {
        pick(by_row, &self.grid.rows)
    }

    fn to_eigenbasis(&self, by_row: &[f64]) -> Vec<f64> {
        transform(self.by_cell(by_row), self.vectors.iter().map(|vectors| vectors.view()))
    }
}

impl Factor for GridFactor {
    fn system(&self) -> &System {
        &self.system
    }

    fn log_determinant(&self) -> f64 {
        -stats::log_product(self.precisions.clone())
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let solved = (0..columns.ncols()).map(|column| {
            let mut rotated = self.to_eigenbasis(linalg::column(columns, column));
            simd::multiply(&mut rotated, &self.precisions);
            let by_cell = transform(rotated, self.vectors.iter().map(|vectors| vectors.t()));
            progress.check().map(|()| super::by_row(self.grid.rows.iter().copied(), &by_cell))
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
            self.grid.factors(&self.system.prior.kernel).iter().zip(&self.grid.dimensions).enumerate()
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
            let (sites, mut evaluator) = (&dimension.sites, Evaluator::new(kernel, dimension.sites.dims()));
            for site in 0..size {
                evaluator.fan_gradient(sites, site, sites, 0, linalg::column(&excess, site), gradient);
            }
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
            self.grid.rows.iter().copied(),
            &transform(self.precisions.clone(), squares.iter().map(|squares| squares.t())),
        ))
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        self.krige_supports(targets, solved, spread, progress)
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let (len, rank) = (self.precisions.len(), self.basis.rank());
        let tile_bytes = (96 << 20) * points.min(self.tile_width() * rayon::current_num_threads()) / self.tile_width();
        let alone = Cost { flops: (len * (100 + 8 * points)) as f64, bytes: (16 * len + tile_bytes) as u64 };
        let pairs = |others: usize| self.system.prior.kernel.cost() * points as f64 * others as f64;
        alone
            + match spread {
                Spread::Covariance => Cost {
                    flops: 0.5 * pairs(points) + (targets * targets) as f64 * rank as f64,
                    bytes: (8 * rank * targets) as u64 + Triangle::bytes_for(targets),
                },
                Spread::Variances => Cost { flops: pairs(points / targets), bytes: 0 },
                Spread::None => Cost::default(),
            }
    }

    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        for (values, vectors) in self.values.iter().zip(&self.vectors) {
            codec::write(out, values)?;
            codec::write(out, &flatten(vectors.clone()))?;
        }
        Ok(())
    }

    fn bytes(&self) -> u64 {
        (32 * self.precisions.len() + self.vectors.iter().map(|vectors| 16 * vectors.len()).sum::<usize>()) as u64
    }
}
