//! The field given noisy values: its precision is WᵀW plus that of the noise.
//!
//! A full factor of that fills in on data that cover an area, so the factor L is incomplete. It
//! gives the determinant and the variances, and it preconditions solves, which are then exact.

use super::columns::{Lower, Row, plus_scaled};
use super::graph::Graph;
use super::inverse_cholesky::InverseCholesky;
use crate::gp::math::simd::vectorised;
use crate::gp::{Error, Progress, Result};

const MAX_ITERATIONS: usize = 200;
/// How far below zero, as a share of the prior's, the precision that data add may seem to be.
const BREAKDOWN: f64 = 0.02;
const CHECK_EVERY: usize = 16_384;

/// A triangle on the whole pattern of a graph.
#[derive(Clone)]
pub struct Filled {
    pub entries: Vec<f64>,
    pub diagonal: Vec<f64>,
}

/// A triangle joined to its pattern.
pub struct OnGraph<'a, T>(pub &'a Graph, pub &'a T);

impl Lower for OnGraph<'_, InverseCholesky> {
    #[inline(always)]
    fn row(&self, position: usize) -> Row<'_> {
        let (entries, diagonal) = self.1.row(position);
        Row { parents: self.0.near_parents(position), entries, diagonal }
    }
}

impl Lower for OnGraph<'_, Filled> {
    #[inline(always)]
    fn row(&self, position: usize) -> Row<'_> {
        let entries = &self.1.entries[self.0.starts[position]..self.0.starts[position + 1]];
        Row { parents: self.0.parents(position), entries, diagonal: self.1.diagonal[position] }
    }
}

/// Sets `spread` to one row of W and of L, side by side, or clears it again.
#[inline(always)]
fn spread_row(spread: &mut [[f64; 2]], parents: &[u32], prior: &[f64], posterior: &[f64]) {
    for (place, &parent) in parents.iter().enumerate() {
        spread[parent as usize] =
            [prior.get(place).copied().unwrap_or(0.0), posterior.get(place).copied().unwrap_or(0.0)];
    }
}

impl Filled {
    /// Hands a point's parents wwᵀ − llᵀ, which is what its data say of them, times `sign`.
    #[inline(always)]
    fn hand_on(&mut self, graph: &Graph, position: usize, weights: &[f64], sign: f64, spread: &mut [[f64; 2]]) {
        let (starts, parents) = (&graph.starts, graph.parents(position));
        let (earlier, row) = self.entries[..starts[position + 1]].split_at_mut(starts[position]);
        spread_row(spread, parents, weights, row);
        for &parent in parents {
            let (parent, [w, l]) = (parent as usize, spread[parent as usize]);
            self.diagonal[parent] += sign * (w - l) * (w + l);
            let (w, l) = (sign * w, -sign * l);
            for (entry, &other) in earlier[starts[parent]..].iter_mut().zip(graph.parents(parent)) {
                let [other_w, other_l] = spread[other as usize];
                *entry = w.mul_add(other_w, l.mul_add(other_l, *entry));
            }
        }
        spread_row(spread, parents, &[], &[]);
    }
}

pub struct Latent {
    /// Of the noise at each position, and zero where nothing was measured.
    pub precisions: Vec<f64>,
    pub factor: Filled,
}

impl Latent {
    pub fn new(graph: &Graph, prior: &InverseCholesky, precisions: Vec<f64>, progress: Progress) -> Result<Self> {
        let handed = Filled { entries: vec![0.0; graph.starts[graph.len()]], diagonal: precisions.clone() };
        Self::completed(graph, prior, precisions, handed, &vec![true; graph.len()], progress)
    }

    /// Eliminates the open points, from the last to the first. Their rows hold what they have been handed so far. Only
    /// parts of that are dropped, and never parts of the prior.
    pub fn completed(
        graph: &Graph,
        prior: &InverseCholesky,
        precisions: Vec<f64>,
        mut factor: Filled,
        is_open: &[bool],
        progress: Progress,
    ) -> Result<Self> {
        let (len, starts) = (graph.len(), &graph.starts);
        let mut spread = vec![[0.0; 2]; len];
        vectorised!({
            for position in (0..len).rev().filter(|&position| is_open[position]) {
                if position % CHECK_EVERY == 0 {
                    progress.report(1.0 - position as f64 / len as f64)?;
                }
                let ((weights, own), added) = (prior.row(position), factor.diagonal[position]);
                let row = &mut factor.entries[starts[position]..starts[position + 1]];
                // What the data add cannot be negative. If it seems so, too much has been dropped.
                if added < -BREAKDOWN * own * own {
                    return Err(Error::NotPositiveDefinite);
                }
                if added == 0.0 {
                    // No data depend on this point, so its row stays the prior's and it has nothing to hand on.
                    row.iter_mut().zip(weights).for_each(|(entry, weight)| *entry = *weight);
                    factor.diagonal[position] = own;
                    continue;
                }
                let pivot = own.mul_add(own, added).sqrt();
                factor.diagonal[position] = pivot;
                row.iter_mut().zip(weights).for_each(|(entry, weight)| *entry += own * weight);
                row.iter_mut().for_each(|entry| *entry *= 1.0 / pivot);
                factor.hand_on(graph, position, weights, 1.0, &mut spread);
            }
            Ok::<(), Error>(())
        })?;
        if !factor.diagonal.iter().all(|pivot| pivot.is_finite()) {
            return Err(Error::NotPositiveDefinite);
        }
        Ok(Self { precisions, factor })
    }

    /// Undoes the elimination of some points and of all their ancestors, which are then marked as open too.
    /// `None` if they are so many that it is quicker to start again.
    pub fn reopened(&self, graph: &Graph, prior: &InverseCholesky, is_open: &mut [bool]) -> Option<Filled> {
        for position in (0..graph.len()).rev() {
            if is_open[position] {
                graph.parents(position).iter().for_each(|&parent| is_open[parent as usize] = true);
            }
        }
        if 2 * is_open.iter().filter(|&&is_open| is_open).count() > graph.len() {
            return None;
        }
        let (mut factor, mut spread) = (self.factor.clone(), vec![[0.0; 2]; graph.len()]);
        vectorised!(for position in (0..graph.len()).filter(|&position| is_open[position]) {
            let ((weights, own), pivot) = (prior.row(position), factor.diagonal[position]);
            factor.hand_on(graph, position, weights, -1.0, &mut spread);
            factor.diagonal[position] = (pivot - own) * (pivot + own);
            let row = &mut factor.entries[graph.starts[position]..graph.starts[position + 1]];
            row.iter_mut().for_each(|entry| *entry *= pivot);
            row.iter_mut().zip(weights).for_each(|(entry, weight)| *entry -= own * weight);
        });
        Some(factor)
    }

    /// The posterior variances, by Takahashi's recurrence on the pattern. This is exactly the
    /// derivative of the incomplete determinant. `each` gets the covariance among a point's near
    /// parents and itself, times its row of W.
    pub fn variances(
        &self,
        graph: &Graph,
        prior: &InverseCholesky,
        mut each: impl FnMut(usize, &[f64], f64),
        progress: Progress,
    ) -> Result<Vec<f64>> {
        let (len, starts, factor) = (graph.len(), &graph.starts, OnGraph(graph, &self.factor));
        let (mut covariances, mut variances) = (vec![0.0; starts[len]], vec![0.0; len]);
        let (mut spread, mut products, mut adjoints) = (vec![[0.0; 2]; len], vec![[0.0; 2]; len], Vec::new());
        vectorised!({
            for position in 0..len {
                if position % CHECK_EVERY == 0 {
                    progress.report(position as f64 / len as f64)?;
                }
                let (Row { parents, entries, diagonal }, (weights, own)) = (factor.row(position), prior.row(position));
                spread_row(&mut spread, parents, weights, entries);
                // Sums also land on points that are no parents. Those are cleared here before they count.
                spread_row(&mut products, parents, &[], &[]);
                for &parent in parents {
                    let (parent, mine) = (parent as usize, spread[parent as usize]);
                    let mut sum = plus_scaled([0.0; 2], variances[parent], &mine);
                    for (&covariance, &other) in covariances[starts[parent]..].iter().zip(graph.parents(parent)) {
                        sum = plus_scaled(sum, covariance, &spread[other as usize]);
                        products[other as usize] = plus_scaled(products[other as usize], covariance, &mine);
                    }
                    products[parent] = plus_scaled(products[parent], 1.0, &sum);
                }
                let row = &mut covariances[starts[position]..starts[position + 1]];
                row.iter_mut()
                    .zip(parents)
                    .for_each(|(covariance, &parent)| *covariance = products[parent as usize][1] * (-1.0 / diagonal));
                let dot = |values: &[f64]| values.iter().zip(&*row).map(|(a, b)| a * b).sum::<f64>();
                variances[position] = (1.0 / diagonal - dot(entries)) / diagonal;
                adjoints.clear();
                adjoints.extend(
                    graph
                        .near_parents(position)
                        .iter()
                        .zip(&*row)
                        .map(|(&parent, covariance)| products[parent as usize][0] + own * covariance),
                );
                each(position, &adjoints, dot(weights) + own * variances[position]);
                spread_row(&mut spread, parents, &[], &[]);
            }
            Ok(variances)
        })
    }

    /// Of the covariance of the noisy values, from the posterior variances.
    pub fn inverse_diagonal(&self, variances: Vec<f64>) -> impl Iterator<Item = f64> {
        self.precisions.iter().zip(variances).map(|(precision, variance)| precision * (1.0 - precision * variance))
    }

    /// Multiplies by the posterior covariance, by conjugate gradients. Each column stops by itself,
    /// once its squared error, in units of that covariance, is within its tolerance.
    pub fn solve<const N: usize>(
        &self,
        graph: &Graph,
        prior: &InverseCholesky,
        mut residual: Vec<[f64; N]>,
        tolerances: [f64; N],
        progress: Progress,
    ) -> Result<Vec<[f64; N]>> {
        let zeros = || vec![[0.0; N]; graph.len()];
        let (mut solution, mut direction, mut work) = (zeros(), zeros(), zeros());
        let (factor, mut last_error) = (OnGraph(graph, &self.factor), [f64::INFINITY; N]);
        let mut is_open = [true; N];
        for _ in 0..MAX_ITERATIONS {
            progress.check()?;
            work.copy_from_slice(&residual);
            factor.solve_transposed(&mut work);
            let error = dots(&work, &work);
            (0..N).for_each(|lane| is_open[lane] &= error[lane] > tolerances[lane]);
            if is_open == [false; N] {
                return Ok(solution);
            }
            let ratio = |above: [f64; N], below: [f64; N]| {
                std::array::from_fn(|lane| if is_open[lane] { above[lane] / below[lane] } else { 0.0 })
            };
            factor.solve(&mut work);
            add_multiples(&mut work, ratio(error, last_error), &direction);
            std::mem::swap(&mut work, &mut direction);
            for ((work, direction), precision) in work.iter_mut().zip(&direction).zip(&self.precisions) {
                *work = direction.map(|value| value * precision);
            }
            OnGraph(graph, prior).add_gram_product(&direction, &mut work);
            let step: [f64; N] = ratio(error, dots(&direction, &work));
            add_multiples(&mut solution, step, &direction);
            add_multiples(&mut residual, step.map(|length| -length), &work);
            last_error = error;
        }
        Err(Error::NotPositiveDefinite)
    }
}

pub fn dots<const N: usize>(a: &[[f64; N]], b: &[[f64; N]]) -> [f64; N] {
    let mut sums = [0.0; N];
    vectorised!(for (a, b) in a.iter().zip(b) {
        (0..N).for_each(|lane| sums[lane] = a[lane].mul_add(b[lane], sums[lane]));
    });
    sums
}

fn add_multiples<const N: usize>(sums: &mut [[f64; N]], scales: [f64; N], values: &[[f64; N]]) {
    vectorised!(for (sum, values) in sums.iter_mut().zip(values) {
        (0..N).for_each(|lane| sum[lane] = scales[lane].mul_add(values[lane], sum[lane]));
    });
}
