//! The exact solver for any kernel: a dense Cholesky factor.

use std::io::{Read, Write};

use ndarray::Axis;

use super::jitter::LEAST_SINGLE_PIVOT;
use super::{Abilities, Cost, ExactSolver, Factor, Kriged, Prior, Solved, Solver, Spread, System, exact};
use crate::gp::kernel::Evaluator;
use crate::gp::math::bordered::Bordered;
use crate::gp::math::linalg::Matrix;
use crate::gp::math::precision::Rounding;
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, simd, stats};
use crate::gp::{Progress, Result, Supports};

pub(super) static SOLVER: ExactSolver = ExactSolver {
    abilities: Abilities { is_dense: true, ..Abilities::USUAL },
    cost: |system, _| Ok(cost(system)),
    new: |_, _| Ok(Box::new(Dense)),
    decode,
};

struct Dense;

struct DenseFactor {
    system: System,
    cholesky: Bordered,
}

/// Among the rows from `first` on.
fn covariance(
    System { prior: Prior { points, kernel }, noise }: &System,
    first: usize,
    progress: Progress,
) -> Result<Triangle> {
    let mut covariance: Triangle =
        Supports::points(points.slice(first..points.len())).prior_covariance(kernel, Rounding::NONE, progress)?;
    (first..points.len()).for_each(|row| covariance.column_mut(row - first)[0] += noise.of_row(row));
    Ok(covariance)
}

impl Solver for Dense {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let covariance = covariance(system, 0, progress.part(0.0, 0.1))?;
        let variances = covariance.diagonal();
        let cholesky = covariance.cholesky(progress.part(0.1, 1.0))?;
        super::jitter::require_pivots(cholesky.0.diagonal(), variances)?;
        Ok(Box::new(DenseFactor { system: system.clone(), cholesky: Bordered::new(cholesky) }))
    }
}

fn cost(system: &System) -> Cost {
    let rows = system.prior.points.len();
    Cost {
        flops: (rows as f64).powi(2) * (rows as f64 / 3.0 + 0.5 * system.prior.kernel.cost()),
        bytes: Triangle::bytes_for(rows),
    }
}

fn decode(system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
    Ok(Box::new(DenseFactor { system: system.clone(), cholesky: Bordered::decode(system.prior.points.len(), input)? }))
}

impl Factor for DenseFactor {
    fn system(&self) -> &System {
        &self.system
    }

    fn log_determinant(&self) -> f64 {
        self.cholesky.corners().map(|corner| corner.log_determinant()).sum()
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let mut solution = columns.clone();
        parallel::try_for_each(solution.axis_chunks_iter_mut(Axis(1), 64), |tile| self.cholesky.solve(tile, progress))?;
        Ok(solution)
    }

    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        let System { prior: Prior { points, kernel }, noise } = &self.system;
        // Each derivative is ½ Σ (WWᵀ − K⁻¹) ∘ dK, so no matrix of derivatives is ever formed.
        let mut excess = self.cholesky.whole(progress)?.inverse(progress)?;
        excess.add_gram(-1.0, solved.weights.t(), progress.silent())?;
        let trace: f64 = excess.diagonal().iter().enumerate().map(|(row, entry)| noise.share(row) * entry).sum();
        (0..excess.size()).for_each(|index| excess.column_mut(index)[0] *= 0.5);
        let parts = parallel::try_map(excess.panels(), |(start, panel)| {
            let mut evaluator = Evaluator::new(kernel, points.dims());
            let mut part = vec![0.0; gradient.len()];
            for index in start..start + panel.ncols() {
                evaluator.fan_gradient(points, index, points, index, excess.column(index), &mut part);
            }
            progress.check().map(|()| part)
        });
        parts?.iter().for_each(|part| simd::add_scaled(gradient, -1.0, part));
        noise.common.add_slope(gradient, -0.5 * trace);
        Ok(())
    }

    fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>> {
        self.cholesky.whole(progress)?.inverse_diagonal(progress)
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        exact::krige(&self.system, &|cross| self.cholesky.whiten(cross, progress), targets, solved, spread, progress)
    }

    fn rounded_covariance(
        &self,
        targets: &Supports,
        rounding: Rounding,
        progress: Progress,
    ) -> Result<Option<Triangle<f32>>> {
        let System { prior: Prior { points, kernel }, .. } = &self.system;
        let largest = stats::span(&kernel.variances(points)).1.max(rounding.unit);
        // Beside few targets, a rounded copy of the factor would take more memory than it saves.
        if 2 * targets.len() < points.len()
            || self.cholesky.corners().any(|corner| corner.least_pivot() < LEAST_SINGLE_PIVOT * largest)
            || largest > 4.0 * rounding.unit
        {
            return Ok(None);
        }
        let rounded = self.cholesky.whole(progress)?.rounded(rounding, progress.silent())?;
        exact::covariance_given(
            &self.system,
            &|_, cross| rounded.whiten(cross, 0, progress),
            targets,
            rounding,
            progress,
        )
        .map(Some)
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        exact::cost(&self.system, (self.system.prior.points.len() as f64).powi(2), targets, points, spread)
    }

    fn extended(&self, system: &System, progress: Progress) -> Result<Option<Box<dyn Factor>>> {
        let (Prior { points, kernel }, first) = (&system.prior, self.cholesky.size());
        let (cross, own) = (
            kernel.matrix(&self.system.prior.points, &points.slice(first..points.len())),
            covariance(system, first, progress.silent())?,
        );
        let variances = own.diagonal();
        let cholesky = self.cholesky.extended(cross, own, progress)?;
        let pivots = cholesky.corners().last().map_or(Vec::new(), |corner| corner.0.diagonal());
        super::jitter::require_pivots(pivots[pivots.len() - variances.len()..].to_vec(), variances)?;
        Ok(Some(Box::new(Self { system: system.clone(), cholesky })))
    }

    fn shared_parts(&self) -> usize {
        self.cholesky.blocks() - 1
    }

    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        Ok(self.cholesky.encode_last(out)?)
    }

    fn bytes(&self) -> u64 {
        Triangle::bytes_for(self.cholesky.size())
    }
}
