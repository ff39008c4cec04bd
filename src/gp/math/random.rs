//! Seeded random streams that give the same numbers on every machine and thread count.

use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

pub type Stream = ChaCha8Rng;

pub fn stream(seed: u64, index: usize) -> Stream {
    let mut stream = Stream::seed_from_u64(seed);
    stream.set_stream(index as u64);
    stream
}

pub fn normal(stream: &mut impl Rng) -> f64 {
    stream.sample(StandardNormal)
}

pub fn fill_normal(stream: &mut impl Rng, values: &mut [f64]) {
    values.fill_with(|| normal(stream));
}

/// `0..len` in a random order.
pub fn permutation(seed: u64, len: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    rand::seq::SliceRandom::shuffle(&mut order[..], &mut stream(seed, 0));
    order
}
