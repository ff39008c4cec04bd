//! The one place that chooses a solver, and what each is expected to cost.

use super::System;
use crate::gp::math::triangle::Triangle;
use crate::gp::{Error, Result};

pub const FIT_EVALUATIONS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Auto,
    Dense,
    Vecchia,
    Sparse,
    Grid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Dense,
    Sparse,
    Grid,
    Vecchia { rung: usize },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub flops: f64,
    pub bytes: u64,
}

impl std::ops::Add for Cost {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { flops: self.flops + other.flops, bytes: self.bytes.saturating_add(other.bytes) }
    }
}
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub neighbours: usize,
    pub mean_error: f64,
    pub sd_error: f64,
}
impl Accuracy {
    pub fn warning(self) -> Option<crate::gp::Warning> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Task {
    pub kind: Kind,
    pub evaluations: usize,
    pub memory_limit: u64,
}

pub fn choose(system: &System, task: Task) -> Result<(Method, Cost)> {
    let n = system.points.len();
    let copies = if task.evaluations > 0 { 2 } else { 1 };
    let cost =
        Cost { flops: (n as f64).powi(3) * (0.34 + task.evaluations as f64), bytes: copies * Triangle::bytes_for(n) };
    if cost.bytes > task.memory_limit {
        return Err(Error::OutOfMemory { needed: cost.bytes, limit: task.memory_limit });
    }
    Ok((Method::Dense, cost))
}
impl Cost {
    /// The same work several times over, one after the other.
    pub fn repeated(self, times: usize) -> Self {
        Self { flops: self.flops * times as f64, ..self }
    }
}
