//! Weights on the true kernel, which carry nearly all of an approximate model's mean.

use std::io::{self, Read, Write};
use std::sync::Arc;

use super::conjugate::{self, Conjugate};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::simd;
use crate::gp::solver::{Cost, Prior, Solved};
use crate::gp::summation::{Expansion, Summation};
use crate::gp::{Posterior, Progress, Result, Supports, codec};

pub struct Correction {
    pub(super) summation: Arc<Summation>,
    expansion: Expansion,
    pub weights: Vec<f64>,
    /// In the units of `Posterior::solved`.
    pub trend: Vec<f64>,
    /// What they and the trend leave of the data, in one column. The approximation kriges that.
    pub rest: Solved,
}

impl Correction {
    pub(super) fn new(
        posterior: &Posterior,
        state: &Conjugate,
        summation: Arc<Summation>,
        progress: Progress,
    ) -> Result<Self> {
        let (rows, mut rest) = (state.residual.len(), state.residual.clone());
        let ((weights, own_trend), (rest_weights, more)) =
            (state.solution.split_at(rows), state.preconditioned.split_at(rows));
        conjugate::add_trend(&mut rest, -1.0, &posterior.solved.values, more);
        let mut trend = own_trend.to_vec();
        simd::add_scaled(&mut trend, 1.0, more);
        Self::from_parts(summation, [weights.to_vec(), trend, rest, rest_weights.to_vec()], progress)
    }

    fn from_parts(summation: Arc<Summation>, parts: [Vec<f64>; 4], progress: Progress) -> Result<Self> {
        let [weights, trend, rest, rest_weights] = parts;
        let column = |values: Vec<f64>| linalg::from_columns(values.len(), &[values]);
        let (expansion, rest) =
            (summation.expand(&weights, progress)?, Solved::new(column(rest), column(rest_weights)));
        Ok(Self { summation, expansion, weights, trend, rest })
    }

    /// One column, with a row for each support.
    pub fn at(&self, supports: &Supports, progress: Progress) -> Result<Matrix> {
        let sums = self.summation.at(&self.expansion, &supports.points, supports.averaged_axes, progress)?;
        Ok(supports.average(linalg::from_columns(sums.len(), &[sums])))
    }

    pub fn cost(&self, points: usize) -> Cost {
        Cost { flops: 2.0 * self.summation.flops() * points as f64 / self.weights.len() as f64, bytes: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.summation.bytes() + 24 * self.weights.len() as u64
    }

    pub fn encode(&self, out: &mut dyn Write) -> Result<()> {
        codec::write(out, &[self.summation.precision as u64])?;
        let parts =
            [&self.weights, &self.trend, linalg::column(&self.rest.values, 0), linalg::column(&self.rest.weights, 0)];
        Ok(parts.into_iter().try_for_each(|values| codec::write(out, values))?)
    }

    /// The precision of its sums, and its lists.
    pub fn read(input: &mut dyn Read) -> Result<(usize, [Vec<f64>; 4])> {
        let mut precision = [0u64];
        codec::read_into(input, &mut precision)?;
        Ok((
            precision[0] as usize,
            [codec::read(input)?, codec::read(input)?, codec::read(input)?, codec::read(input)?],
        ))
    }

    pub fn decode(prior: &Prior, input: &mut dyn Read, progress: Progress) -> Result<Self> {
        let (precision, parts) = Self::read(input)?;
        let summation = Summation::new(prior, precision)
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "the stored weights cannot be summed"))?;
        Self::from_parts(Arc::new(summation), parts, progress)
    }
}
