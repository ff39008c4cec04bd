//! The exact solver for kernels of compact support: a sparse Cholesky factor.

mod pattern;
mod supernodal;

use std::io::{Read, Write};

use ndarray::{Axis, s};

pub use pattern::Pattern;

use super::{Abilities, Cost, ExactSolver, Factor, Kriged, Solved, Solver, Spread, System, exact};
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Matrix, ViewMut};
use crate::gp::math::neighbours::Tree;
use crate::gp::math::{parallel, simd, stats, tiles};
use crate::gp::{Points, Progress, Result, Supports, codec};
use pattern::CompactSupport;
use supernodal::{Blocks, Supernodes};

/// Targets are kriged together in groups of this many near ones.
const TILE: usize = 64;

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

    /// Looks only at the data within reach.
    fn krige_tile(
        &self,
        kernel: &Kernel,
        targets: &Supports,
        solved: &Solved,
        spread: Spread,
        progress: Progress,
    ) -> Result<(Matrix, Vec<f64>)> {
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
        let mut variances = Vec::new();
        if spread == Spread::Variances {
            variances = targets.prior_variances(kernel);
            let mut blocks = Blocks::new();
            for (&position, values) in positions.iter().zip(cross.rows()) {
                let node = self.lower.owner(position);
                self.lower
                    .block(&mut blocks, node, targets.len())
                    .row_mut(position - self.lower.firsts[node])
                    .assign(&values);
            }
            let explain = |_, block: Matrix| {
                variances
                    .iter_mut()
                    .zip(linalg::squared_lengths(&block))
                    .for_each(|(variance, explained)| *variance -= explained)
            };
            self.lower.whiten(blocks, explain, progress)?;
        }
        Ok((linalg::product(cross.t(), weights.view()), variances))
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
        if spread == Spread::Covariance {
            return exact::krige(
                &self.system,
                &|cross| self.whiten(cross, progress),
                targets,
                solved,
                spread,
                progress,
            );
        }
        let kernel = self.system.prior.kernel.seen_by_targets(targets.averaged_axes);
        let by_place: Vec<usize> = Tree::new(&targets.anchors(&kernel)).spatial_order().collect();
        let counter = progress.counter(targets.len());
        let width = (TILE * 64 * targets.len() / targets.points.len()).clamp(1, TILE);
        let parts = parallel::try_map(by_place.chunks(width), |tile| {
            counter.add(tile.len())?;
            self.krige_tile(&kernel, &targets.select(tile), solved, spread, progress)
        });
        let (parts, variances): (Vec<Matrix>, Vec<Vec<f64>>) = parts?.into_iter().unzip();
        let mut values = linalg::zeros(targets.len(), solved.weights.ncols());
        by_place
            .iter()
            .zip(parts.iter().flat_map(|part| part.axis_iter(Axis(0))))
            .for_each(|(&target, row)| values.row_mut(target).assign(&row));
        Ok(Kriged { values, variances: super::by_row(by_place.into_iter(), &variances.concat()), covariance: None })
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
