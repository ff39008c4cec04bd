//! What the errors of rows that are left out say of their noise. Both figures are gains in log-likelihood, and cost
//! little beside the fit that they may call for.

use crate::gp::math::neighbours::Tree;
use crate::gp::math::{optimise, stats};
use crate::gp::observation::Censoring;
use crate::gp::{Points, Posterior, Progress, Result};

/// So many neighbours give a variance to about a third.
const NEIGHBOURS: usize = 20;
/// A row counts as at most this many variances off, so that one outlier does not make a noisy patch.
const WORST_SQUARE: f64 = 9.0;

pub struct Residuals {
    points: Points,
    /// Of the errors over their sds, scaled to a mean of 1.
    squares: Vec<f64>,
}

impl Residuals {
    /// Of the rows that are not censored.
    pub fn new(posterior: &Posterior, progress: Progress) -> Result<Self> {
        let (problem, cavities) = (&posterior.problem, posterior.cavities(true, progress)?);
        let rows: Vec<usize> =
            (0..problem.len()).filter(|&row| problem.datum(row).censoring == Censoring::Exact).collect();
        let square = |&row: &usize| {
            let (datum, cavity) = (problem.datum(row), cavities[row]);
            (datum.score - cavity.mean).powi(2) / (cavity.variance.max(0.0) + datum.noise + datum.known)
        };
        let squares: Vec<f64> = rows.iter().map(square).collect();
        let mean = stats::mean(&squares).max(f64::MIN_POSITIVE);
        Ok(Self {
            points: problem.system.prior.points.select(&rows),
            squares: squares.iter().map(|square| square / mean).collect(),
        })
    }

    /// Of a Student's t with four degrees of freedom over a normal.
    pub fn gain_of_heavy_tails(&self) -> Result<f64> {
        let misfit = |log_variance: f64| {
            let width = 4.0 * log_variance.exp();
            let rows =
                self.squares.iter().map(|square| 2.5 * (square / width).ln_1p() + 0.5 * log_variance - 0.375f64.ln());
            rows.sum::<f64>()
        };
        let normal = 0.5 * self.squares.len() as f64 * (std::f64::consts::TAU.ln() + 1.0);
        Ok(normal - misfit(optimise::golden_section((-20.0, 0.5), 0.05, |trial| Ok(misfit(trial)))?))
    }

    /// Of a variance taken from each row's neighbours, along the most telling input or in all together, over a common
    /// one.
    pub fn gain_of_varying_noise(&self) -> f64 {
        let all = self.points.standardised();
        let squares: Vec<f64> = self.squares.iter().map(|square| square.min(WORST_SQUARE)).collect();
        let common = stats::mean(&squares);
        let misfit = |square: f64, variance: f64| 0.5 * (variance.ln() + square / variance);
        let gain = |points: &Points| {
            let (tree, mut near) = (Tree::new(points), Vec::new());
            let rows = squares.iter().enumerate().map(|(row, &square)| {
                tree.nearest(&points.point(row), NEIGHBOURS + 1, points.len(), &mut near);
                near.retain(|neighbour| neighbour.index as usize != row);
                let sum: f64 = near.iter().map(|neighbour| squares[neighbour.index as usize]).sum();
                misfit(square, common) - misfit(square, (sum + 2.0 * common) / (near.len() + 2) as f64)
            });
            rows.sum::<f64>()
        };
        (0..all.dims()).map(|axis| gain(&all.on_axes(&[axis]))).fold(gain(&all), f64::max)
    }
}
