//! Correlation as a function of the squared scaled distance. Each formula stands here once.

use super::profile::{Correlation, Pass, Profile};
use crate::gp::math::simd::{exp, ln};

/// A formula, and what solvers and fits may assume of it.
#[derive(Debug)]
pub struct Curve {
    /// It is zero from a distance of 1 on, and then a covariance in at most three axes.
    pub is_compact: bool,
    /// It is a product over the axes.
    pub(super) is_separable: bool,
    /// The power of distance with which its variogram starts to rise.
    pub(super) order_at_origin: f64,
    pub markov: Option<Markov>,
    pub(super) run: fn(&Profile, Pass),
}

/// The correlation as e⁻ᵘ Σ coefficient · uᵏ/k!, with u = rate · r. On a line, it has a state of that many numbers.
#[derive(Clone, Copy, Debug)]
pub struct Markov {
    pub rate: f64,
    pub coefficients: &'static [f64],
}

const SMOOTH: Curve =
    Curve { is_compact: false, is_separable: false, order_at_origin: 2.0, markov: None, run: |_, _| () };

/// Gives the value and its slope by `r2`, to loops that are compiled for this formula.
macro_rules! formula {
    (|$r2:ident| $body:block) => {
        |_, pass| {
            pass.run(
                #[inline(always)]
                |$r2: f64| {
                    let (value, slope) = $body;
                    Correlation { value, slope, by_shape: 0.0 }
                },
            )
        }
    };
}

/// Some slopes are infinite at zero distance, where they only ever multiply zero.
#[inline(always)]
fn over_distance(numerator: f64, r: f64) -> f64 {
    numerator / (r + 1e-150)
}

pub static SQUARED_EXPONENTIAL: Curve = Curve {
    is_separable: true,
    run: formula!(|r2| {
        let value = exp(-0.5 * r2);
        (value, -0.5 * value)
    }),
    ..SMOOTH
};

pub static EXPONENTIAL: Curve = Curve {
    order_at_origin: 1.0,
    markov: Some(Markov { rate: 1.0, coefficients: &[1.0] }),
    run: formula!(|r2| {
        let r = r2.sqrt();
        let value = exp(-r);
        (value, over_distance(-0.5 * value, r))
    }),
    ..SMOOTH
};

pub(super) static MATERN_3_2: Curve = Curve {
    markov: Some(Markov { rate: 1.732_050_807_568_877_2, coefficients: &[1.0, 1.0] }),
    run: formula!(|r2| {
        let u = (3.0 * r2).sqrt();
        let decay = exp(-u);
        ((1.0 + u) * decay, -1.5 * decay)
    }),
    ..SMOOTH
};

pub(super) static MATERN_5_2: Curve = Curve {
    markov: Some(Markov { rate: 2.236_067_977_499_79, coefficients: &[1.0, 1.0, 2.0 / 3.0] }),
    run: formula!(|r2| {
        let u = (5.0 * r2).sqrt();
        let decay = exp(-u);
        ((1.0 + u + 5.0 / 3.0 * r2) * decay, -5.0 / 6.0 * (1.0 + u) * decay)
    }),
    ..SMOOTH
};

/// Its shape is ν.
pub static MATERN: Curve = Curve {
    run: |profile, pass| {
        let table = profile.table();
        pass.run(
            #[inline(always)]
            |r2| table.correlation(r2),
        )
    },
    ..SMOOTH
};

/// Its shape is α.
pub static RATIONAL_QUADRATIC: Curve = Curve {
    run: |profile, pass| {
        let alpha = profile.shape.map_or(1.0, |alpha| alpha.value);
        pass.run(
            #[inline(always)]
            move |r2| {
                let excess = r2 * (0.5 / alpha);
                let log_base = ln(1.0 + excess);
                let value = exp(-alpha * log_base);
                let over_base = value / (1.0 + excess);
                Correlation { value, slope: -0.5 * over_base, by_shape: excess * over_base - log_base * value }
            },
        )
    },
    ..SMOOTH
};

pub static SPHERICAL: Curve = Curve {
    is_compact: true,
    order_at_origin: 1.0,
    run: formula!(|r2| {
        let r = if r2 < 1.0 { r2.sqrt() } else { 1.0 };
        ((1.0 - r) * (1.0 - r) * (1.0 + 0.5 * r), over_distance(0.75 * (r * r - 1.0), r))
    }),
    ..SMOOTH
};

pub static WENDLAND: Curve = Curve {
    is_compact: true,
    run: formula!(|r2| {
        let r = if r2 < 1.0 { r2.sqrt() } else { 1.0 };
        let cube = (1.0 - r) * (1.0 - r) * (1.0 - r);
        (cube * (1.0 - r) * (4.0 * r + 1.0), -10.0 * cube)
    }),
    ..SMOOTH
};
