//! The exact solver for kernels of compact support: a sparse Cholesky factor.

mod krige;
mod pattern;
mod supernodal;

use std::io::{Read, Write};

use ndarray::s;

pub use pattern::Pattern;

use super::{Abilities, Cost, ExactSolver, Factor, Kriged, Solved, Solver, Spread, System, exact};
use crate::gp::kernel::Evaluator;
use crate::gp::math::linalg::{self, Matrix, ViewMut};
use crate::gp::math::{parallel, simd, stats, tiles};
use crate::gp::{Points, Progress, Result, Supports, codec};
use krige::TILE;
use pattern::CompactSupport;
use supernodal::{Blocks, Supernodes};

pub(super) static SOLVER: ExactSolver = ExactSolver {
    abilities: Abilities { cost_follows_lengths: true, ..Abilities::USUAL },
    cost: |system, memory_limit| Ok(Pattern::new(system, memory_limit)?.cost()),
    new: |_, memory_limit| Ok(Box::new(Sparse { memory_limit })),
    decode,
};

/// The pattern follows the lengths, so each factor is analysed afresh, and held to the limit.
struct Sparse {
    memory_limit: u64,
}

struct SparseFactor {
    system: System,
    /// The row at each position. The points and their support are by position.
    order: Vec<usize>,
    points: Points,
    support: CompactSupport,
    lower: Supernodes,
}

impl Solver for Sparse {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let (pattern, points) = (Pattern::new(system, self.memory_limit)?, &*system.prior.points);
        progress.report(0.3)?;
        let parts = parallel::map(tiles(points.len(), 256), |tile| {
            let (mut evaluator, offset) =
                (Evaluator::new(&system.prior.kernel, points.dims()), pattern.starts[tile.start]);
            let mut entries = vec![0.0; pattern.starts[tile.end] - offset];
            for column in tile {
                let (from, to) = (pattern.starts[column], pattern.starts[column + 1]);
                evaluator.fan(
                    points,
                    column,
                    &points.select(&pattern.rows[from..to]),
                    0,
                    &mut entries[from - offset..to - offset],
                );
                entries[from - offset] += system.noise.of_row(column);
            }
            entries
        });
        let entries: Vec<f64> = parts.into_iter().flatten().collect();
        progress.report(0.4)?;
        let (order, lower) = pattern.factor(&entries)?;
        super::jitter::require_pivots(
            lower.diagonal(&lower.panels),
            order.iter().map(|&row| entries[pattern.starts[row]]),
        )?;
        assemble(system, order, lower)
    }
}

fn assemble(system: &System, order: Vec<usize>, lower: Supernodes) -> Result<Box<dyn Factor>> {
    let points = system.prior.points.select(&order);
    Ok(Box::new(SparseFactor {
        system: system.clone(),
        support: CompactSupport::new(system, &points)?,
        points,
        order,
        lower,
    }))
}

fn decode(system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
    assemble(system, codec::read(input)?, Supernodes::decode(input)?)
}

impl SparseFactor {
    /// From columns by row to `L⁻¹` times them, by position.
    fn whiten(&self, mut columns: ViewMut, progress: Progress) -> Result<()> {
        let blocks = (0..self.lower.count()).map(|node| {
            let rows = &self.order[self.lower.columns(node)];
            (node, linalg::from_fn(rows.len(), columns.ncols(), |place, column| columns[[rows[place], column]]))
        });
        let blocks: Blocks = blocks.filter(|(_, block)| block.iter().any(|&value| value != 0.0)).collect();
        columns.fill(0.0);
        self.lower.whiten(
            blocks,
            |node, block| columns.slice_mut(s![self.lower.columns(node), ..]).assign(&block),
            progress,
        )
    }
}

impl Factor for SparseFactor {
    fn system(&self) -> &System {
        &self.system
    }

    fn log_determinant(&self) -> f64 {
        2.0 * stats::log_product(self.lower.diagonal(&self.lower.panels))
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let (mut by_position, mut by_row) = (columns.clone(), columns.clone());
        self.whiten(by_position.view_mut(), progress)?;
        self.lower.solve_transposed(&mut by_position);
        self.order.iter().zip(by_position.rows()).for_each(|(&row, values)| by_row.row_mut(row).assign(&values));
        Ok(by_row)
    }

    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        let (inverse, weights) =
            (self.lower.selected_inverse(progress)?, linalg::select_rows(&solved.weights, &self.order));
        let parts = parallel::map(tiles(self.order.len(), 256), |tile| {
            let mut evaluator = Evaluator::new(&self.system.prior.kernel, self.points.dims());
            let mut part = vec![0.0; gradient.len()];
            for column in tile {
                let (rows, inverse) = (self.support.column(&self.points, column), self.lower.column(&inverse, column));
                let mut excess: Vec<f64> =
                    rows.iter().map(|&row| weights.row(row).dot(&weights.row(column)) - inverse(row)).collect();
                excess[0] *= 0.5;
                evaluator.fan_gradient(&self.points, column, &self.points.select(&rows), 0, &excess, &mut part);
                let noise = &self.system.noise;
                noise.common.add_slope(&mut part, noise.share(self.order[column]) * excess[0]);
            }
            part
        });
        parts.iter().for_each(|part| simd::add_scaled(gradient, 1.0, part));
        Ok(())
    }

    fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>> {
        Ok(super::by_row(self.order.iter().copied(), &self.lower.diagonal(&self.lower.selected_inverse(progress)?)))
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        self.krige_by_tiles(targets, solved, spread, progress)
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let whitening = self.lower.panels.len() as f64;
        match spread {
            Spread::Covariance => exact::cost(&self.system, whitening, targets, points, spread),
            _ => Cost {
                flops: points as f64 * (1e5 + if spread == Spread::None { 0.0 } else { whitening }),
                bytes: (8 * TILE * self.order.len().min(64 * points)) as u64,
            },
        }
    }

    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        codec::write(out, &self.order)?;
        self.lower.encode(out)
    }

    fn bytes(&self) -> u64 {
        (8 * self.lower.panels.len() + 4 * self.lower.patterns.len() + self.order.len() * (8 * self.points.dims() + 32))
            as u64
            + self.support.bytes()
    }
}
