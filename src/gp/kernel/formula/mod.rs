//! A covariance function that the user wrote, as a tape that runs on strips of pairs.

mod operations;
mod parse;

use std::sync::Arc;

pub use operations::{Binary, Unary};
pub use parse::parse;

use super::Param;
use super::evaluator::{Derivatives, Pairs};
use crate::gp::math::simd::{self, vectorised};

/// Operands are earlier steps. No step stands twice, and the last one is the covariance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Number(f64),
    /// An index into the formula's parameters.
    Parameter(usize),
    /// A coordinate of the first (side 0) or the second point.
    Coordinate {
        side: usize,
        axis: usize,
    },
    Distance,
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub steps: Arc<[Step]>,
    pub params: Vec<Param>,
    /// The axes over which `d` is measured.
    pub distance_axes: Vec<usize>,
}

/// What a step gave.
struct Computed {
    values: Vec<f64>,
    /// It is the same for all pairs, and so was computed once.
    is_uniform: bool,
    is_fitted: bool,
}

impl Formula {
    pub fn is_stationary(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step, Step::Coordinate { .. }))
    }

    pub(super) fn evaluate(&self, pairs: &Pairs, out: &mut [f64], derivatives: Option<&mut Derivatives>) {
        let mut tape: Vec<Computed> = Vec::with_capacity(self.steps.len());
        for &step in self.steps.iter() {
            let mut computed = self.compute(step, &tape, pairs, out.len());
            computed.values.resize(out.len(), computed.values[0]);
            tape.push(computed);
        }
        out.copy_from_slice(&tape[tape.len() - 1].values);
        if let Some(derivatives) = derivatives {
            self.differentiate(&tape, derivatives);
        }
    }

    fn compute(&self, step: Step, tape: &[Computed], pairs: &Pairs, len: usize) -> Computed {
        let of_pairs = |values: Vec<f64>| Computed { values, is_uniform: false, is_fitted: false };
        let uniform = |value: f64, is_fitted: bool| Computed { values: vec![value], is_uniform: true, is_fitted };
        let from = |a: &Computed, b: &Computed| {
            let is_uniform = a.is_uniform && b.is_uniform;
            let values = a.values[..if is_uniform { 1 } else { len }].to_vec();
            Computed { values, is_uniform, is_fitted: a.is_fitted || b.is_fitted }
        };
        match step {
            Step::Number(number) => uniform(number, false),
            Step::Parameter(index) => uniform(self.params[index].value, self.params[index].slot.is_some()),
            Step::Coordinate { side, axis } => of_pairs(pairs.end(side, axis).to_vec()),
            Step::Distance => of_pairs(self.distances(pairs, len)),
            Step::Unary(operation, a) => {
                let mut computed = from(&tape[a], &tape[a]);
                operation.apply(&mut computed.values, &tape[a].values);
                computed
            }
            Step::Binary(operation, a, b) => {
                let mut computed = from(&tape[a], &tape[b]);
                operation.apply(&mut computed.values, &tape[a].values, &tape[b].values);
                computed
            }
        }
    }

    /// The chain rule, from the last step back: one pass serves all parameters.
    fn differentiate(&self, tape: &[Computed], derivatives: &mut Derivatives) {
        let len = tape[0].values.len();
        let mut pulls: Vec<Vec<f64>> =
            tape.iter().map(|step| vec![0.0; if step.is_fitted { len } else { 0 }]).collect();
        pulls[tape.len() - 1].fill(1.0);
        for (index, &step) in self.steps.iter().enumerate().rev().filter(|(index, _)| tape[*index].is_fitted) {
            let (pull, values) = (std::mem::take(&mut pulls[index]), |step: usize| &tape[step].values[..]);
            match step {
                Step::Unary(operation, a) => operation.pull_back(&mut pulls[a], &pull, values(a), values(index)),
                Step::Binary(operation, a, b) => {
                    let known = [values(a), values(b), values(index)];
                    operation.pull_back(&mut pulls[a], &pull, known, true);
                    operation.pull_back(&mut pulls[b], &pull, known, false);
                }
                Step::Parameter(index) => {
                    let derivative = derivatives.of(self.params[index]).expect("it is fitted");
                    simd::add_scaled(derivative, 1.0, &pull);
                }
                _ => {}
            }
        }
    }

    fn distances(&self, pairs: &Pairs, len: usize) -> Vec<f64> {
        let mut distances = vec![0.0; len];
        vectorised!({
            for &axis in &self.distance_axes {
                distances.iter_mut().zip(pairs.delta(axis)).for_each(|(sum, delta)| *sum += delta * delta);
            }
            distances.iter_mut().for_each(|distance: &mut f64| *distance = distance.sqrt());
        });
        distances
    }
}
