//! The one place that chooses a solver, and what each is expected to cost.

use super::System;
use crate::gp::math::triangle::Triangle;
use crate::gp::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Auto,
    Dense,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Dense,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub flops: f64,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Task {
    pub kind: Kind,
    pub gradients: usize,
    pub memory_limit: u64,
}

pub fn choose(system: &System, task: Task) -> Result<(Method, Cost)> {
    let n = system.points.len();
    let copies = if task.gradients > 0 { 2 } else { 1 };
    let cost = Cost { flops: (n as f64).powi(3) * (0.34 + task.gradients as f64), bytes: copies * Triangle::bytes_for(n) };
    if cost.bytes > task.memory_limit {
        return Err(Error::OutOfMemory { needed: cost.bytes });
    }
    Ok((Method::Dense, cost))
}
