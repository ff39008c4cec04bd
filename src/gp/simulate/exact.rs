//! Draws from a Cholesky factor of the targets' joint covariance.

use super::{Sampler, white_noise};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::random::Stream;
use crate::gp::math::simd;
use crate::gp::math::triangle::Cholesky;
use crate::gp::solver::Spread;
use crate::gp::{Error, Posterior, Progress, Result, Subject, Targets};

/// A variance below this share of the prior's is round-off: the target is an exact datum.
const ROUND_OFF: f64 = 1e-14;

pub struct Exact {
    means: Vec<f64>,
    root: Cholesky,
    trend_error: Matrix,
    certain: Vec<usize>,
}

impl Exact {
    pub fn new(posterior: &Posterior, targets: &Targets, conditional: bool, progress: Progress) -> Result<Self> {
        let kernel = posterior.factor.system().kernel.averaged_over(targets.supports.averaged_axes);
        let priors = targets.supports.prior_variances(&kernel);
        // Smooth kernels and crowded targets give singular covariances, so the diagonal is raised a hair.
        for lift in [1e-12, 1e-10, 1e-7] {
            let (means, mut covariance, trend_error) = if conditional {
                let moments = posterior.moments(targets, Spread::Covariance, progress.part(0.0, 0.75))?;
                (moments.means, moments.covariance.expect("it was asked for"), moments.trend_error)
            } else {
                let covariance = targets.supports.prior_covariance(&kernel, progress.part(0.0, 0.1))?;
                (posterior.trend_at(targets), covariance, linalg::zeros(targets.len(), 0))
            };
            let certain = (0..targets.len())
                .filter(|&target| covariance.column(target)[0] <= ROUND_OFF * priors[target])
                .collect();
            for (target, prior) in priors.iter().enumerate() {
                covariance.column_mut(target)[0] += (lift * prior).max(1e-300);
            }
            match covariance.cholesky(progress.part(0.75, 1.0)) {
                Err(Error::NotPositiveDefinite) => {}
                root => return Ok(Self { means, root: root?, trend_error, certain }),
            }
        }
        Err(Subject::Targets.error("the kernel is not positive definite at these targets"))
    }
}

impl Sampler for Exact {
    fn draw(&self, streams: &mut [Stream], width: usize, _: Progress) -> Result<Matrix> {
        let mut draws = self.root.colour(white_noise(streams, self.means.len(), width).view());
        self.certain.iter().for_each(|&target| draws.row_mut(target).fill(0.0));
        let coefficients = white_noise(streams, self.trend_error.ncols(), width);
        linalg::multiply_add(draws.view_mut(), 1.0, self.trend_error.view(), coefficients.view());
        linalg::columns_mut(&mut draws.view_mut()).for_each(|draw| simd::add_scaled(draw, 1.0, &self.means));
        Ok(draws)
    }
}
