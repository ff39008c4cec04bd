//! Correlation as a function of scaled distance. Each formula stands here once.

use std::sync::Arc;

use super::Param;
use super::matern::MaternTable;
use crate::gp::math::simd::{exp, ln, vectorised};

#[derive(Clone, Debug)]
pub enum Profile {
    SquaredExponential,
    /// The table is absent where ν has a closed form.
    Matern {
        nu: Param,
        table: Option<Arc<MaternTable>>,
    },
    RationalQuadratic {
        alpha: Param,
    },
    Spherical,
    Wendland,
}

/// A correlation, and its derivatives by the squared distance and by the shape parameter.
pub struct Correlation {
    pub value: f64,
    pub slope: f64,
    pub by_shape: f64,
}

#[inline(always)]
fn shapeless(value: f64, slope: f64) -> Correlation {
    Correlation { value, slope, by_shape: 0.0 }
}

/// Some slopes are infinite at zero distance, where they only ever multiply zero.
#[inline(always)]
fn over_distance(numerator: f64, r: f64) -> f64 {
    numerator / (r + 1e-150)
}

impl Profile {
    pub fn matern(nu: Param) -> Self {
        let mut profile = Self::Matern { nu, table: None };
        if nu.slot.is_none() {
            profile.refresh();
        }
        profile
    }

    pub fn has_compact_support(&self) -> bool {
        matches!(self, Self::Spherical | Self::Wendland)
    }

    /// The power of distance with which the variogram starts to rise.
    pub fn order_at_origin(&self) -> f64 {
        match self {
            Self::Matern { nu, .. } => (2.0 * nu.value).min(2.0),
            Self::Spherical => 1.0,
            _ => 2.0,
        }
    }

    pub(super) fn shape(&self) -> Option<Param> {
        match self {
            Self::Matern { nu: shape, .. } | Self::RationalQuadratic { alpha: shape } => Some(*shape),
            _ => None,
        }
    }

    pub(super) fn shape_mut(&mut self) -> Option<&mut Param> {
        match self {
            Self::Matern { nu: shape, .. } | Self::RationalQuadratic { alpha: shape } => Some(shape),
            _ => None,
        }
    }

    /// Brings the table up to date with ν.
    pub(super) fn refresh(&mut self) {
        if let Self::Matern { nu, table } = self
            && (nu.slot.is_some() || ![0.5, 1.5, 2.5].contains(&nu.value))
            && table.as_ref().is_none_or(|table| table.nu != nu.value)
        {
            *table = Some(Arc::new(MaternTable::new(nu.value, nu.slot.is_some())));
        }
    }

    /// Hands the formula, a function of the squared distance, to a loop that is compiled for it.
    fn run(&self, pass: impl Pass) {
        match *self {
            Self::SquaredExponential => pass.run(
                #[inline(always)]
                |r2| {
                    let value = exp(-0.5 * r2);
                    shapeless(value, -0.5 * value)
                },
            ),
            Self::Matern { table: Some(ref table), .. } => pass.run_table(table),
            Self::Matern { nu: Param { value: 0.5, .. }, .. } => pass.run(
                #[inline(always)]
                |r2| {
                    let r = r2.sqrt();
                    let value = exp(-r);
                    shapeless(value, over_distance(-0.5 * value, r))
                },
            ),
            Self::Matern { nu: Param { value: 1.5, .. }, .. } => pass.run(
                #[inline(always)]
                |r2| {
                    let u = (3.0 * r2).sqrt();
                    let decay = exp(-u);
                    shapeless((1.0 + u) * decay, -1.5 * decay)
                },
            ),
            Self::Matern { .. } => pass.run(
                #[inline(always)]
                |r2| {
                    let u = (5.0 * r2).sqrt();
                    let decay = exp(-u);
                    shapeless((1.0 + u + 5.0 / 3.0 * r2) * decay, -5.0 / 6.0 * (1.0 + u) * decay)
                },
            ),
            Self::RationalQuadratic { alpha: Param { value: alpha, .. } } => pass.run(
                #[inline(always)]
                |r2| {
                    let excess = r2 * (0.5 / alpha);
                    let log_base = ln(1.0 + excess);
                    let value = exp(-alpha * log_base);
                    let over_base = value / (1.0 + excess);
                    Correlation { value, slope: -0.5 * over_base, by_shape: excess * over_base - log_base * value }
                },
            ),
            Self::Spherical => pass.run(
                #[inline(always)]
                |r2| {
                    let r = if r2 < 1.0 { r2.sqrt() } else { 1.0 };
                    shapeless((1.0 - r) * (1.0 - r) * (1.0 + 0.5 * r), over_distance(0.75 * (r * r - 1.0), r))
                },
            ),
            Self::Wendland => pass.run(
                #[inline(always)]
                |r2| {
                    let r = if r2 < 1.0 { r2.sqrt() } else { 1.0 };
                    let cube = (1.0 - r) * (1.0 - r) * (1.0 - r);
                    shapeless(cube * (1.0 - r) * (4.0 * r + 1.0), -10.0 * cube)
                },
            ),
        }
    }

    /// Turns squared distances into covariances.
    pub(super) fn covariances(&self, variance: f64, values: &mut [f64]) {
        self.run(Values { variance, values });
    }

    /// Turns squared distances into correlations, and writes both derivatives.
    pub(super) fn correlations(&self, values: &mut [f64], slopes: &mut [f64], by_shape: &mut [f64]) {
        self.run(Derivatives { values, slopes, by_shape });
    }
}

trait Pass: Sized {
    fn run(self, formula: impl Fn(f64) -> Correlation);
    fn run_table(self, table: &MaternTable);
}

struct Values<'a> {
    variance: f64,
    values: &'a mut [f64],
}

impl Pass for Values<'_> {
    fn run(self, formula: impl Fn(f64) -> Correlation) {
        let Self { variance, values } = self;
        vectorised!(for value in values {
            *value = variance * formula(*value).value;
        });
    }

    fn run_table(self, table: &MaternTable) {
        self.run(
            #[inline(always)]
            |r2| shapeless(table.value(r2), 0.0),
        );
    }
}

struct Derivatives<'a> {
    values: &'a mut [f64],
    slopes: &'a mut [f64],
    by_shape: &'a mut [f64],
}

impl Pass for Derivatives<'_> {
    fn run(self, formula: impl Fn(f64) -> Correlation) {
        let Self { values, slopes, by_shape } = self;
        vectorised!(for ((value, slope), by_shape) in values.iter_mut().zip(slopes).zip(by_shape) {
            Correlation { value: *value, slope: *slope, by_shape: *by_shape } = formula(*value);
        });
    }

    fn run_table(self, table: &MaternTable) {
        self.run(
            #[inline(always)]
            |r2| table.correlation(r2),
        );
    }
}
