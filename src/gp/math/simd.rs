//! Branch-free elementary functions, written so that loops over them vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

/// Compiles a block once per instruction set, and runs the best that this processor has.
/// Whatever the block calls must be `#[inline(always)]`, or it stays scalar. Iterator adaptors may not be,
/// so prefer plain loops.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::gp::math::simd::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

/// The bound makes the block a `FnOnce`. Any other closure is called through a shim that is not inlined.
#[inline(always)]
pub fn dispatch<T>(block: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(block)
}

/// Adding this rounds to an integer, which is then in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// eˣ to 1e-17 for |x| ≤ ln 2 / 2: 1, plus x times the Chebyshev interpolant of (eˣ − 1) / x.
const EXP_SERIES: [f64; 12] = [
    1.0,
    1.0,
    0.5000000000000006,
    0.1666666666666667,
    0.04166666666657314,
    0.008333333333326141,
    0.0013888888932488599,
    0.00019841269874800493,
    2.4801504346997686e-05,
    2.7557255425746435e-06,
    2.7626357241447223e-07,
    2.510520637395701e-08,
];

const INVERSE_FACTORIALS: [f64; 22] = {
    let mut terms = [1.0; 22];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// The polynomial with `terms` coefficients, lowest power first.
#[inline(always)]
pub fn polynomial(x: f64, terms: usize, coefficient: impl Fn(usize) -> f64) -> f64 {
    let mut sum = coefficient(terms - 1);
    for power in (0..terms - 1).rev() {
        sum = sum.mul_add(x, coefficient(power));
    }
    sum
}

/// Exactly zero below -700, and meaningless above 709.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const BIASED: f64 = ROUNDER + 1023.0;
    let shifted = x.mul_add(LOG2_E, BIASED);
    // The rounding of ln 2 costs less than that of x itself.
    let rest = (shifted - BIASED).mul_add(-LN_2, x);
    // Even and odd powers apart: two short dependency chains in place of one long one.
    let even = polynomial(rest * rest, 6, |k| EXP_SERIES[2 * k]);
    let odd = polynomial(rest * rest, 6, |k| EXP_SERIES[2 * k + 1]);
    let scale = f64::from_bits(shifted.to_bits() << 52);
    if x < -700.0 { 0.0 } else { odd.mul_add(rest, even) * scale }
}

#[inline(always)]
pub fn exp_or_infinity(x: f64) -> f64 {
    if x > 709.0 { f64::INFINITY } else { exp(x) }
}

/// For positive, normal arguments.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let octaves = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    octaves.mul_add(LN_2, s * polynomial(s * s, 10, |k| 2.0 / (2 * k + 1) as f64))
}

/// sin(πx) and cos(πx), both with the same, arbitrary sign.
#[inline(always)]
pub fn sin_cos_pi(x: f64) -> (f64, f64) {
    let angle = PI * (x - ((x + ROUNDER) - ROUNDER));
    let series = -angle * angle;
    (
        angle * polynomial(series, 11, |k| INVERSE_FACTORIALS[2 * k + 1]),
        polynomial(series, 11, |k| INVERSE_FACTORIALS[2 * k]),
    )
}

/// sin(2πx) and cos(2πx).
#[inline(always)]
pub fn sin_cos_turns(x: f64) -> (f64, f64) {
    let (sin, cos) = sin_cos_pi(x);
    (2.0 * sin * cos, cos * cos - sin * sin)
}

/// Sums in a fixed order, so every instruction set gives the same bits.
#[inline(always)]
fn dot_inline(a: &[f64], b: &[f64]) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<16>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<16>();
    let mut sums = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            sums[lane] = a[lane].mul_add(b[lane], sums[lane]);
        }
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>() + sums.iter().sum::<f64>()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorised!(dot_inline(a, b))
}

pub fn add_scaled(sum: &mut [f64], scale: f64, values: &[f64]) {
    vectorised!(for (sum, value) in sum.iter_mut().zip(values) {
        *sum = scale.mul_add(*value, *sum);
    });
}

pub fn multiply(product: &mut [f64], factors: &[f64]) {
    vectorised!(for (product, factor) in product.iter_mut().zip(factors) {
        *product *= factor;
    });
}

/// Calls `each` with parts of the product of every column and each that comes no later. Blocks of columns share their
/// loads, and a part of them all stays in the cache.
pub fn gram(columns: &[&[f64]], mut each: impl FnMut(usize, usize, f64)) {
    const BLOCK: usize = 4;
    const DEPTH: usize = 512;
    for part in super::tiles(columns.first().map_or(0, |column| column.len()), DEPTH) {
        let block = |first: usize| -> [&[f64]; BLOCK] {
            std::array::from_fn(|place| &columns[(first + place).min(columns.len() - 1)][part.clone()])
        };
        for top in (0..columns.len()).step_by(BLOCK) {
            for left in (0..=top).step_by(BLOCK) {
                let sums = vectorised!(block_products(block(top), block(left)));
                for (i, sums) in sums.iter().enumerate().take(columns.len() - top) {
                    sums.iter().enumerate().take(top + i + 1 - left).for_each(|(j, &sum)| each(top + i, left + j, sum));
                }
            }
        }
    }
}

#[inline(always)]
fn block_products<const N: usize>(left: [&[f64]; N], right: [&[f64]; N]) -> [[f64; N]; N] {
    let (steps, mut lanes, mut sums) = (left[0].len() / 8, [[[0.0f64; 8]; N]; N], [[0.0; N]; N]);
    let [mut a, mut b]: [[&[[f64; 8]]; N]; 2] = [[&[]; N]; 2];
    for i in 0..N {
        (a[i], b[i]) = (&left[i].as_chunks().0[..steps], &right[i].as_chunks().0[..steps]);
    }
    for step in 0..steps {
        for i in 0..N {
            for j in 0..N {
                for lane in 0..8 {
                    lanes[i][j][lane] = a[i][step][lane].mul_add(b[j][step][lane], lanes[i][j][lane]);
                }
            }
        }
    }
    // Or else the compiler vectorises across the sums, and not along the lanes.
    let lanes = std::hint::black_box(lanes);
    for i in 0..N {
        for j in 0..N {
            let lane = &lanes[i][j];
            sums[i][j] = ((lane[0] + lane[4]) + (lane[2] + lane[6])) + ((lane[1] + lane[5]) + (lane[3] + lane[7]));
            for rest in 8 * steps..left[0].len() {
                sums[i][j] += left[i][rest] * right[j][rest];
            }
        }
    }
    sums
}
