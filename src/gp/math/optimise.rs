//! Minimisation within a box.
//!
//! This is BFGS with a full matrix, and not a library's L-BFGS-B, because a fit hands the
//! curvature that it learnt on a subsample to the run on all rows, where each step is dear.

use super::linalg::{self, Matrix};
use super::simd::dot;
use crate::gp::{Progress, Result};

/// Coordinates are logarithms or the like, so a longer step is a leap in the dark.
const LONGEST_STEP: f64 = 2.0;
const MAX_ITERATIONS: usize = 300;
/// Gains shrink by about this factor a step near a minimum, so the last may be this far above the tolerance.
const SLACK: f64 = 30.0;
/// Nearer a bound than this is round-off.
const AT_BOUND: f64 = 1e-9;
/// The step for differences of gradients, which are themselves good to about six digits.
const DIFFERENCE: f64 = 1e-3;
/// A flatter direction would ask for an endless step.
const FLATTEST: f64 = 1e-2;
/// Functions are log-likelihoods or scaled like them, and no test could tell a gain this small from none.
const HARMLESS_GAIN: f64 = 0.1;

/// The value and the gradient, or `None` where the function is undefined.
pub type Evaluation = Option<(f64, Vec<f64>)>;

/// A position, with the value and the gradient there.
type Reached = (Vec<f64>, f64, Vec<f64>);

#[derive(Clone)]
pub struct Minimum {
    pub position: Vec<f64>,
    pub value: f64,
    pub converged: bool,
}

pub struct Search<'a> {
    pub function: &'a (dyn Fn(&[f64]) -> Result<Evaluation> + Sync),
    pub bounds: &'a [(f64, f64)],
    /// The search ends when no more than this is left to gain.
    pub tolerance: f64,
}

impl Search<'_> {
    /// `None` if the function is undefined at `start`. A guess at the Hessian is used and improved.
    pub fn run(&self, start: &[f64], curvature: &mut Option<Matrix>, progress: Progress) -> Result<Option<Minimum>> {
        let mut position = self.clamped(start.iter().copied());
        let Some((mut value, mut gradient)) = (self.function)(&position)? else { return Ok(None) };
        let mut informed = curvature.is_some();
        let was_measured = informed;
        let mut converged = false;
        let mut last_gain = if informed { 0.0 } else { f64::INFINITY };
        let mut restarts = 0;
        for iteration in 0..MAX_ITERATIONS {
            progress.report(1.0 - 0.85f64.powi(iteration as i32))?;
            let hessian =
                curvature.get_or_insert_with(|| linalg::identity(start.len()) * max_norm(&gradient).max(1e-3));
            let step = newton_step(self.bounds, hessian, &position, &gradient);
            let promised = -0.5 * dot(&step, &gradient);
            let settled = promised <= self.tolerance && last_gain <= SLACK * self.tolerance;
            // A guessed Hessian can promise little on a slope. The slope itself cannot lie.
            let slope = self.free_slope(&position, &gradient);
            if promised == 0.0 || (settled && (was_measured || slope <= SLACK * self.tolerance.sqrt())) {
                converged = true;
                break;
            }
            let Some((next, next_value, next_gradient)) = self.line_search(&position, value, &gradient, &step)? else {
                // Round-off, a kink or a wall stops the descent. A fresh start may get past it.
                restarts += 1;
                if promised <= SLACK * self.tolerance || restarts > 1 {
                    converged =
                        slope <= SLACK * self.tolerance.sqrt() || self.is_all_but_minimal(&position, &gradient)?;
                    break;
                }
                (*curvature, informed) = (None, false);
                continue;
            };
            update(hessian, &difference(&next, &position), &difference(&next_gradient, &gradient), !informed);
            informed = true;
            last_gain = value - next_value;
            (position, value, gradient) = (next, next_value, next_gradient);
        }
        Ok(Some(Minimum { position, value, converged }))
    }

    /// By the measured curvature, since a guessed one has just failed.
    fn is_all_but_minimal(&self, position: &[f64], gradient: &[f64]) -> Result<bool> {
        let gain = |hessian: Matrix| newton_gain(self.bounds, &hessian, position, gradient);
        Ok(self.curvature(position)?.is_some_and(|hessian| gain(hessian) <= HARMLESS_GAIN.max(SLACK * self.tolerance)))
    }

    /// The Hessian by differences of the gradient, made positive definite.
    pub fn curvature(&self, position: &[f64]) -> Result<Option<Matrix>> {
        let Some((_, gradient)) = (self.function)(position)? else { return Ok(None) };
        let mut columns = Vec::new();
        for (index, &(_, high)) in self.bounds.iter().enumerate() {
            let step = if position[index] + DIFFERENCE > high { -DIFFERENCE } else { DIFFERENCE };
            let mut moved = position.to_vec();
            moved[index] += step;
            let Some((_, shifted)) = (self.function)(&moved)? else { return Ok(None) };
            columns.push(difference(&shifted, &gradient).iter().map(|change| change / step).collect::<Vec<_>>());
        }
        let size = position.len();
        let symmetric = linalg::from_fn(size, size, |i, j| 0.5 * (columns[i][j] + columns[j][i]));
        Ok(linalg::with_eigenvalues(&symmetric, |value| value.abs().max(FLATTEST)))
    }

    fn clamped(&self, position: impl Iterator<Item = f64>) -> Vec<f64> {
        position.zip(self.bounds).map(|(x, &(low, high))| x.clamp(low, high)).collect()
    }

    fn free_slope(&self, position: &[f64], gradient: &[f64]) -> f64 {
        let free = (0..position.len()).filter(|&index| !is_blocked(self.bounds, position, index, -gradient[index]));
        free.map(|index| gradient[index].abs()).fold(0.0, f64::max)
    }

    fn line_search(&self, position: &[f64], value: f64, gradient: &[f64], step: &[f64]) -> Result<Option<Reached>> {
        let mut length = 1.0;
        for _ in 0..12 {
            let next = self.clamped(position.iter().zip(step).map(|(x, step)| x + length * step));
            let slope = dot(gradient, &difference(&next, position));
            let mut shrink = 0.25;
            if slope < 0.0
                && let Some((next_value, next_gradient)) = (self.function)(&next)?
            {
                if next_value <= value + 1e-4 * slope {
                    return Ok(Some((next, next_value, next_gradient)));
                }
                if -slope < self.tolerance {
                    break;
                }
                shrink = (-0.5 * slope / (next_value - value - slope)).clamp(0.1, 0.5);
            }
            length *= shrink;
        }
        Ok(None)
    }
}

fn is_blocked(bounds: &[(f64, f64)], position: &[f64], index: usize, direction: f64) -> bool {
    let (low, high) = bounds[index];
    (position[index] <= low + AT_BOUND && direction <= 0.0) || (position[index] >= high - AT_BOUND && direction >= 0.0)
}

/// The Newton step in the coordinates that no bound holds back, damped until it is short enough.
fn newton_step(bounds: &[(f64, f64)], hessian: &Matrix, position: &[f64], gradient: &[f64]) -> Vec<f64> {
    let mut free: Vec<usize> =
        (0..position.len()).filter(|&index| !is_blocked(bounds, position, index, -gradient[index])).collect();
    let mut damping = 0.0;
    loop {
        let size = free.len();
        let mut factor = linalg::from_fn(size, size, |i, j| hessian[[free[i], free[j]]]);
        factor.diag_mut().mapv_inplace(|entry| entry + damping);
        let mut solution = linalg::from_fn(size, 1, |i, _| -gradient[free[i]]);
        let mut step = vec![0.0; position.len()];
        if linalg::cholesky(factor.view_mut()).is_ok() {
            linalg::solve_factored(factor.view(), solution.view_mut());
            free.iter().zip(&solution).for_each(|(&index, &length)| step[index] = length);
            if max_norm(&step) <= LONGEST_STEP {
                free.retain(|&index| !is_blocked(bounds, position, index, step[index]));
                if free.len() == size {
                    return step;
                }
                continue;
            }
        }
        damping = (2.0 * damping).max(1e-6 * max_norm(gradient)).max(1e-300);
        if !damping.is_finite() {
            return vec![0.0; position.len()];
        }
    }
}

/// What a Newton step would gain.
pub fn newton_gain(bounds: &[(f64, f64)], hessian: &Matrix, position: &[f64], gradient: &[f64]) -> f64 {
    -0.5 * dot(&newton_step(bounds, hessian, position, gradient), gradient)
}

/// The BFGS update with Powell's damping, which keeps the matrix positive definite.
fn update(hessian: &mut Matrix, step: &[f64], change: &[f64], rescale: bool) {
    let observed = dot(step, change);
    if rescale && observed > 0.0 {
        *hessian = linalg::identity(step.len()) * (observed / dot(step, step));
    }
    let pushed: Vec<f64> = (0..step.len()).map(|index| dot(linalg::column(hessian, index), step)).collect();
    let expected = dot(step, &pushed);
    let trust = if observed >= 0.2 * expected { 1.0 } else { 0.8 * expected / (expected - observed) };
    let change: Vec<f64> = change.iter().zip(&pushed).map(|(y, p)| trust * y + (1.0 - trust) * p).collect();
    let observed = dot(step, &change);
    if expected > 0.0 && observed > 0.0 {
        for ((i, j), entry) in hessian.indexed_iter_mut() {
            *entry += change[i] * change[j] / observed - pushed[i] * pushed[j] / expected;
        }
    }
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn max_norm(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// The minimum of a function of one variable that has one dip, by golden section.
pub fn golden_section(
    (mut low, mut high): (f64, f64),
    tolerance: f64,
    mut function: impl FnMut(f64) -> Result<f64>,
) -> Result<f64> {
    let ratio = (5f64.sqrt() - 1.0) / 2.0;
    let mut best = low + ratio * (high - low);
    let mut best_value = function(best)?;
    while high - low > tolerance {
        let trial = low + high - best;
        let value = function(trial)?;
        let worse = if value < best_value {
            best_value = value;
            std::mem::replace(&mut best, trial)
        } else {
            trial
        };
        if worse < best { low = worse } else { high = worse }
    }
    Ok(best)
}
