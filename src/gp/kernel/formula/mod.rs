//! A covariance function that the user wrote, run as a stack machine on strips of pairs.

mod parse;

use std::sync::Arc;

pub use parse::parse;

use super::Param;
use super::evaluator::{Derivatives, Pairs};
use crate::gp::math::simd::{self, vectorised};

#[derive(Clone, Copy, Debug)]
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
    Unary(Unary),
    Binary(Binary),
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Negate,
    Square,
    Exp,
    Log,
    Sqrt,
    Abs,
    Sin,
    Cos,
    Tanh,
    Asin,
    Atan,
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub steps: Arc<[Step]>,
    pub params: Vec<Param>,
    /// The axes over which `d` is measured.
    pub distance_axes: Vec<usize>,
}

/// A strip of values, and its derivative by each fitted parameter that it depends on.
struct Dual {
    values: Vec<f64>,
    tangents: Vec<(Param, Vec<f64>)>,
}

impl Dual {
    /// The chain rule. A zero stays zero under an infinite slope, as in `sqrt(d / l)` at d = 0.
    #[inline(always)]
    fn chain(&mut self, slope: impl Fn(usize, f64) -> f64) {
        for (_, tangents) in &mut self.tangents {
            for (index, (tangent, &value)) in tangents.iter_mut().zip(&self.values).enumerate() {
                *tangent = if *tangent == 0.0 { 0.0 } else { *tangent * slope(index, value) };
            }
        }
    }

    fn apply(&mut self, function: impl Fn(f64) -> f64, slope: impl Fn(f64) -> f64) {
        vectorised!({
            self.chain(|_, x| slope(x));
            for value in &mut self.values {
                *value = function(*value);
            }
        });
    }

    fn combine(
        &mut self,
        mut other: Self,
        function: impl Fn(f64, f64) -> f64,
        slopes: impl Fn(f64, f64) -> (f64, f64),
    ) {
        vectorised!({
            self.chain(|index, a| slopes(a, other.values[index]).0);
            other.chain(|index, b| slopes(self.values[index], b).1);
            for (a, &b) in self.values.iter_mut().zip(&other.values) {
                *a = function(*a, b);
            }
        });
        for (param, added) in other.tangents {
            match self.tangents.iter_mut().find(|(known, _)| known.slot == param.slot) {
                Some((_, tangents)) => simd::add_scaled(tangents, 1.0, &added),
                None => self.tangents.push((param, added)),
            }
        }
    }

    fn unary(&mut self, operation: Unary) {
        #[inline(always)]
        fn exp(x: f64) -> f64 {
            if x > 709.0 { f64::INFINITY } else { simd::exp(x) }
        }
        match operation {
            Unary::Negate => self.apply(|x| -x, |_| -1.0),
            Unary::Square => self.apply(|x| x * x, |x| 2.0 * x),
            Unary::Exp => self.apply(exp, exp),
            Unary::Log => self.apply(f64::ln, f64::recip),
            Unary::Sqrt => self.apply(f64::sqrt, |x| 0.5 / x.sqrt()),
            Unary::Abs => self.apply(f64::abs, f64::signum),
            Unary::Sin => self.apply(f64::sin, f64::cos),
            Unary::Cos => self.apply(f64::cos, |x| -x.sin()),
            Unary::Tanh => self.apply(f64::tanh, |x| 1.0 - x.tanh().powi(2)),
            Unary::Asin => self.apply(f64::asin, |x| 1.0 / (1.0 - x * x).sqrt()),
            Unary::Atan => self.apply(f64::atan, |x| 1.0 / (1.0 + x * x)),
        }
    }

    fn binary(&mut self, operation: Binary, other: Self) {
        let either = |first: bool| if first { (1.0, 0.0) } else { (0.0, 1.0) };
        match operation {
            Binary::Add => self.combine(other, |a, b| a + b, |_, _| (1.0, 1.0)),
            Binary::Subtract => self.combine(other, |a, b| a - b, |_, _| (1.0, -1.0)),
            Binary::Multiply => self.combine(other, |a, b| a * b, |a, b| (b, a)),
            Binary::Divide => self.combine(other, |a, b| a / b, |a, b| (1.0 / b, -a / (b * b))),
            Binary::Power => self.combine(other, f64::powf, |a, b| {
                (b * a.powf(b - 1.0), if a == 0.0 { 0.0 } else { a.powf(b) * a.ln() })
            }),
            Binary::Min => self.combine(other, f64::min, |a, b| either(a <= b)),
            Binary::Max => self.combine(other, f64::max, |a, b| either(a >= b)),
        }
    }
}

impl Formula {
    pub fn size(&self) -> usize {
        self.steps.len()
    }

    pub fn is_stationary(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step, Step::Coordinate { .. }))
    }

    pub fn axes(&self) -> Vec<usize> {
        self.distance_axes.clone()
    }

    pub(super) fn evaluate(&self, pairs: &Pairs, out: &mut [f64], derivatives: Option<&mut Derivatives>) {
        const BALANCED: &str = "the parser gives each operation its operands";
        let len = out.len();
        let plain = |values: Vec<f64>| Dual { values, tangents: Vec::new() };
        let mut distances = None;
        let mut stack: Vec<Dual> = Vec::new();
        for &step in self.steps.iter() {
            match step {
                Step::Number(number) => stack.push(plain(vec![number; len])),
                Step::Parameter(index) => {
                    let param = self.params[index];
                    let tangent = (derivatives.is_some() && param.slot.is_some()).then(|| (param, vec![1.0; len]));
                    stack.push(Dual { values: vec![param.value; len], tangents: tangent.into_iter().collect() });
                }
                Step::Coordinate { side, axis } => stack.push(plain(pairs.end(side, axis).to_vec())),
                Step::Distance => {
                    stack.push(plain(distances.get_or_insert_with(|| self.distances(pairs, len)).clone()))
                }
                Step::Unary(operation) => stack.last_mut().expect(BALANCED).unary(operation),
                Step::Binary(operation) => {
                    let right = stack.pop().expect(BALANCED);
                    stack.last_mut().expect(BALANCED).binary(operation, right);
                }
            }
        }
        let result = stack.pop().expect(BALANCED);
        out.copy_from_slice(&result.values);
        if let Some(derivatives) = derivatives {
            for (param, tangents) in result.tangents {
                derivatives.of(param).expect("only fitted parameters have tangents").copy_from_slice(&tangents);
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
