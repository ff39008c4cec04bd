//! The posterior variance of a weighted sum of a few latent values, without touching the rest.
//!
//! It is the squared length of L⁻ᵀ times the weights. They spread from points to their parents and
//! fade on the way, so only a few hundred rows matter.

use std::collections::BinaryHeap;

use super::columns::{LANES, Lanes, Lower, plus_scaled, scaled};
use super::graph::Graph;
use crate::gp::math::simd::vectorised;

/// Working space. `places` has an entry for every point, so it is kept between calls.
pub struct Whitener {
    /// Where in `pending` each position is, or zero.
    places: Vec<u32>,
    pending: Vec<Lanes>,
    queue: BinaryHeap<u32>,
    /// A row spreads no further if it adds less than this share of the variance.
    negligible: f64,
}

impl Whitener {
    /// A graph of more neighbours is more accurate, and so is followed further.
    pub fn new(graph: &Graph) -> Self {
        let is_exact = graph.len() <= graph.near + 1;
        let negligible = if is_exact { 0.0 } else { 1e-6 * (20.0 / graph.near as f64).powi(4) };
        Self { places: vec![0; graph.len()], pending: vec![[0.0; LANES]], queue: BinaryHeap::new(), negligible }
    }

    #[inline(always)]
    fn add(&mut self, position: u32, scale: f64, values: &Lanes) {
        let place = &mut self.places[position as usize];
        if *place == 0 {
            *place = self.pending.len() as u32;
            self.pending.push([0.0; LANES]);
            self.queue.push(position);
        }
        let sum = &mut self.pending[*place as usize];
        *sum = plus_scaled(*sum, scale, values);
    }

    /// Calls `each` with the rows of L⁻ᵀ · weights, from the last up. Each lane is a sum of its own,
    /// and stops at what is small beside its own variance so far, which starts at `variances`.
    pub fn whiten(
        &mut self,
        factor: &impl Lower,
        weights: impl Iterator<Item = (u32, Lanes)>,
        variances: &mut Lanes,
        mut each: impl FnMut(u32, &Lanes),
    ) {
        vectorised!({
            weights.for_each(
                #[inline(always)]
                |(position, values)| self.add(position, 1.0, &values),
            );
            while let Some(position) = self.queue.pop() {
                let place = std::mem::take(&mut self.places[position as usize]);
                let row = factor.row(position as usize);
                let mut white = scaled(1.0 / row.diagonal, &self.pending[place as usize]);
                each(position, &white);
                let mut matters = false;
                for lane in 0..LANES {
                    let square = white[lane] * white[lane];
                    variances[lane] += square;
                    let counts = square > self.negligible * variances[lane];
                    white[lane] = if counts { white[lane] } else { 0.0 };
                    matters |= counts;
                }
                if matters {
                    for (&parent, &entry) in row.parents.iter().zip(row.entries) {
                        self.add(parent, -entry, &white);
                    }
                }
            }
        });
        self.pending.truncate(1);
    }
}
