//! The posterior density of the parameters, in the coordinates that the sampler moves in.

use std::collections::HashMap;

use nuts_rs::{CpuLogpFunc, CpuMathError, HasDims, LogpError};

use crate::gp::fit::objective::Objective;
use crate::gp::fit::{Hyperprior, Space};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::optimise::{Evaluation, Search};
use crate::gp::math::simd;
use crate::gp::{Error, Progress, Result};

/// The posterior density over unbounded coordinates, which a logistic curve maps into the box.
#[derive(Clone, Copy)]
pub struct Density<'a> {
    pub objective: &'a Objective<'a>,
    pub space: &'a Space<'a>,
    pub priors: &'a [Hyperprior],
    pub bounds: &'a [(f64, f64)],
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Failure(#[from] Error);

impl LogpError for Failure {
    fn is_recoverable(&self) -> bool {
        matches!(self.0, Error::NotPositiveDefinite)
    }
}

impl Density<'_> {
    /// The position in the box, and the share of the way across it.
    pub fn position(&self, unbounded: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let shares = unbounded.iter().map(|x| 1.0 / (1.0 + (-x).exp()));
        shares.zip(self.bounds).map(|(share, (low, high))| (low + share * (high - low), share)).unzip()
    }

    /// The negative log density, and its gradient.
    fn misfit(&self, unbounded: &[f64]) -> Result<Evaluation> {
        let (position, shares) = self.position(unbounded);
        let Some((mut misfit, mut slopes)) = self.objective.evaluate(&position)? else { return Ok(None) };
        for (slot, share) in shares.into_iter().enumerate() {
            let (value, stretch) = self.space.value(slot, position[slot]);
            let (prior, prior_slope) = self.priors[slot].log_density(value);
            let (low, high) = self.bounds[slot];
            misfit -= prior + stretch.ln() + (share * (1.0 - share)).ln();
            let by_position = slopes[slot] - prior_slope * stretch - f64::from(self.space.is_logarithmic(slot));
            slopes[slot] = by_position * (high - low) * share * (1.0 - share) - 1.0 + 2.0 * share;
        }
        Ok((misfit + slopes.iter().sum::<f64>()).is_finite().then_some((misfit, slopes)))
    }
}

/// The density over coordinates in which it is round at its peak. A variance and its length lie on a narrow
/// ridge, along which the sampler would otherwise take many small steps.
#[derive(Clone)]
pub struct Whitened<'a> {
    density: Density<'a>,
    peak: Vec<f64>,
    /// The symmetric root of the inverse curvature there.
    root: Matrix,
}

impl<'a> Whitened<'a> {
    pub fn new(density: Density<'a>, start: &[f64], progress: Progress) -> Result<Self> {
        let shares = start
            .iter()
            .zip(density.bounds)
            .map(|(x, (low, high))| ((x - low) / (high - low).max(1e-300)).clamp(0.02, 0.98));
        let start: Vec<f64> = shares.map(|share| (share / (1.0 - share)).ln()).collect();
        let search =
            Search { function: &|at| density.misfit(at), bounds: &vec![(-30.0, 30.0); start.len()], tolerance: 1e-3 };
        let peak = search.run(&start, &mut None, progress)?.ok_or(Error::NotPositiveDefinite)?.position;
        // Even where the data say nothing, the logistic curve alone bends this much.
        let root = search
            .curvature(&peak)?
            .and_then(|hessian| linalg::with_eigenvalues(&hessian, |value| value.max(0.5).powf(-0.5)));
        Ok(Self { density, root: root.unwrap_or_else(|| linalg::identity(peak.len()) * 0.01), peak })
    }

    pub fn unbounded(&self, round: &[f64]) -> Vec<f64> {
        self.peak
            .iter()
            .enumerate()
            .map(|(slot, peak)| peak + simd::dot(linalg::column(&self.root, slot), round))
            .collect()
    }
}

impl HasDims for Whitened<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl CpuLogpFunc for Whitened<'_> {
    type LogpError = Failure;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.peak.len()
    }

    fn logp(&mut self, round: &[f64], gradient: &mut [f64]) -> std::result::Result<f64, Failure> {
        let (misfit, slopes) = self.density.misfit(&self.unbounded(round))?.ok_or(Error::NotPositiveDefinite)?;
        gradient
            .iter_mut()
            .enumerate()
            .for_each(|(slot, slope)| *slope = -simd::dot(linalg::column(&self.root, slot), &slopes));
        Ok(-misfit)
    }

    fn expand_vector<R: rand::Rng + ?Sized>(
        &mut self,
        _: &mut R,
        round: &[f64],
    ) -> std::result::Result<Vec<f64>, CpuMathError> {
        Ok(round.to_vec())
    }
}
