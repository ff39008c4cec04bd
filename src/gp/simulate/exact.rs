//! Draws from a Cholesky factor of the targets' joint covariance.

use super::{Sampler, white_noise};
use crate::gp::math::linalg::Matrix;
use crate::gp::math::random::Stream;
use crate::gp::math::triangle::Cholesky;
use crate::gp::posterior::Moments;
use crate::gp::{Error, Progress, Result, Subject};

/// A variance below this share of the prior's is round-off: the target is an exact datum.
const ROUND_OFF: f64 = 1e-14;

pub struct Exact {
    root: Cholesky,
    certain: Vec<usize>,
}

impl Exact {
    /// `moments` gives a covariance, which factoring uses up. `priors` are the variances before any data.
    pub fn new(moments: impl Fn() -> Result<Moments>, priors: &[f64], progress: Progress) -> Result<(Self, Moments)> {
        // Smooth kernels and crowded targets give singular covariances, so the diagonal is raised a hair.
        for lift in [1e-12, 1e-10, 1e-7] {
            let mut moments = moments()?;
            let mut covariance = moments.covariance.take().expect("it was asked for");
            let certain = (0..priors.len())
                .filter(|&target| covariance.column(target)[0] <= ROUND_OFF * priors[target])
                .collect();
            for (target, prior) in priors.iter().enumerate() {
                covariance.column_mut(target)[0] += (lift * prior).max(1e-300);
            }
            match covariance.cholesky(progress) {
                Err(Error::NotPositiveDefinite) => {}
                root => return Ok((Self { root: root?, certain }, moments)),
            }
        }
        Err(Subject::Targets.error("the kernel is not positive definite at these targets"))
    }
}

impl Sampler for Exact {
    fn width(&self) -> usize {
        32
    }

    fn draw(&self, streams: &mut [Stream]) -> Matrix {
        let mut draws = self.root.colour(white_noise(streams, self.root.0.size(), self.width()).view());
        self.certain.iter().for_each(|&target| draws.row_mut(target).fill(0.0));
        draws
    }
}
