//! Numerical tools that know nothing of Gaussian processes.

pub mod bordered;
pub mod cholesky;
pub mod interpolate;
pub mod linalg;
pub mod neighbours;
pub mod optimise;
pub mod parallel;
pub mod parts;
pub mod precision;
pub mod quadrature;
pub mod random;
pub mod roots;
pub mod simd;
pub mod stats;
pub mod triangle;

use std::ops::Range;

/// Consecutive ranges of at most `width` that cover `0..len`.
pub fn tiles(len: usize, width: usize) -> Vec<Range<usize>> {
    (0..len).step_by(width).map(|start| start..len.min(start + width)).collect()
}
