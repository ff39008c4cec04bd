//! Conjugate gradients on the true covariance and the trend, with the approximate posterior as the preconditioner.
//!
//! It is the flexible form (Notay, "Flexible conjugate gradients"), so the preconditioner may be rough and the products
//! may grow more precise on the way. A vector holds a weight for each row, and then the trend's coefficients in the
//! units of `Posterior::solved`.

use super::Correction;
use crate::gp::math::{linalg, simd};
use crate::gp::summation::Summation;
use crate::gp::{Error, Posterior, Progress, Result, Supports};

#[derive(Clone)]
pub struct Conjugate<'a> {
    posterior: &'a Posterior,
    pub solution: Vec<f64>,
    pub residual: Vec<f64>,
    /// What the approximate posterior makes of the residual.
    pub preconditioned: Vec<f64>,
    /// The last direction, and its product.
    last: Option<(Vec<f64>, Vec<f64>)>,
}

/// The products of a vector with each of the trend's columns.
fn along_trend(columns: &linalg::Matrix, vector: &[f64]) -> Vec<f64> {
    (1..columns.ncols()).map(|term| simd::dot(linalg::column(columns, term), vector)).collect()
}

pub fn add_trend(sum: &mut [f64], scale: f64, columns: &linalg::Matrix, coefficients: &[f64]) {
    (1..)
        .zip(coefficients)
        .for_each(|(term, value)| simd::add_scaled(sum, scale * value, linalg::column(columns, term)));
}

impl<'a> Conjugate<'a> {
    pub fn new(posterior: &'a Posterior) -> Self {
        let (residual, weights) = (posterior.values().to_vec(), &posterior.solved.weights);
        let preconditioned = [linalg::column(weights, 0), &along_trend(weights, &residual)].concat();
        Self { posterior, solution: vec![0.0; preconditioned.len()], residual, preconditioned, last: None }
    }

    /// About the squared error of the solution, in the norm of the covariance.
    pub fn size(&self) -> f64 {
        simd::dot(&self.residual, &self.preconditioned)
    }

    fn multiply(&self, summation: &Summation, vector: &[f64], progress: Progress) -> Result<Vec<f64>> {
        let ((weights, coefficients), noise) =
            (vector.split_at(self.residual.len()), &self.posterior.factor.system().noise);
        let mut product = summation.multiply(weights, progress)?;
        product.iter_mut().zip(weights).enumerate().for_each(|(row, (sum, weight))| *sum += noise.of_row(row) * weight);
        add_trend(&mut product, 1.0, &self.posterior.solved.values, coefficients);
        Ok(product)
    }

    fn precondition(&mut self, progress: Progress) -> Result<()> {
        let (solved, mut detrended) = (&self.posterior.solved, self.residual.clone());
        let first = along_trend(&solved.weights, &self.residual);
        add_trend(&mut detrended, -1.0, &solved.values, &first);
        let mut weights = self.posterior.factor.solve_roughly(&detrended, progress)?;
        // The solve is rough, so the trend is taken out again to keep the weights unbiased.
        add_trend(&mut weights, 1.0, &solved.weights, &first);
        let coefficients = along_trend(&solved.values, &weights);
        add_trend(&mut weights, -1.0, &solved.weights, &coefficients);
        weights.extend(coefficients);
        self.preconditioned = weights;
        Ok(())
    }

    /// Finds the residual of the solution afresh, by these products.
    pub fn restate(&mut self, summation: &Summation, progress: Progress) -> Result<()> {
        let product = self.multiply(summation, &self.solution, progress)?;
        self.residual = self.posterior.values().iter().zip(product).map(|(value, sum)| value - sum).collect();
        self.precondition(progress)
    }

    /// Goes on from the correction of the first rows, whose residuals are known without a product.
    pub fn resume(&mut self, earlier: &Posterior, correction: &Correction, progress: Progress) -> Result<()> {
        let (known, points) = (correction.weights.len(), &self.posterior.factor.system().prior.points);
        self.solution[..known].copy_from_slice(&correction.weights);
        let (own, new) = self.residual.split_at_mut(known);
        simd::add_scaled(own, -1.0, earlier.values());
        simd::add_scaled(own, 1.0, linalg::column(&correction.rest.values, 0));
        add_trend(own, 1.0, &earlier.solved.values, &correction.trend);
        let sums = correction.at(&Supports::points(points.slice(known..points.len())), progress)?;
        simd::add_scaled(new, -1.0, linalg::column(&sums, 0));
        self.precondition(progress)
    }

    /// Fails if the products are too rough to be positive definite.
    pub fn step(&mut self, summation: &Summation, progress: Progress) -> Result<()> {
        let mut direction = self.preconditioned.clone();
        if let Some((last, product)) = &self.last {
            let overlap = simd::dot(product, &direction) / simd::dot(product, last);
            simd::add_scaled(&mut direction, -overlap, last);
        }
        let product = self.multiply(summation, &direction, progress)?;
        let curvature = simd::dot(&product, &direction);
        if !curvature.is_normal() || curvature < 0.0 {
            return Err(Error::NotPositiveDefinite);
        }
        let length = simd::dot(&self.residual, &direction) / curvature;
        simd::add_scaled(&mut self.solution, length, &direction);
        simd::add_scaled(&mut self.residual, -length, &product);
        self.last = Some((direction, product));
        self.precondition(progress)
    }
}
