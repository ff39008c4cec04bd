//! A curve with its shape parameter, and the loops that run it.

use std::sync::Arc;

use super::Param;
use super::curves::{Curve, EXPONENTIAL, MATERN, MATERN_3_2, MATERN_5_2};
use super::matern::MaternTable;
use crate::gp::math::simd::vectorised;

#[derive(Clone, Debug)]
pub struct Profile {
    pub curve: &'static Curve,
    pub(super) shape: Option<Param>,
    /// Of a Matérn whose ν has no closed form.
    table: Option<Arc<MaternTable>>,
}

/// A correlation, and its derivatives by the squared distance and by the shape parameter.
pub struct Correlation {
    pub value: f64,
    pub slope: f64,
    pub by_shape: f64,
}

impl Profile {
    pub fn new(curve: &'static Curve, shape: Option<Param>) -> Self {
        let closed_forms = [(0.5, &EXPONENTIAL), (1.5, &MATERN_3_2), (2.5, &MATERN_5_2)];
        let is_asked = |nu: f64| std::ptr::eq(curve, &MATERN) && shape == Some(Param::fixed(nu));
        if let Some((_, curve)) = closed_forms.into_iter().find(|(nu, _)| is_asked(*nu)) {
            return Self { curve, shape: None, table: None };
        }
        let mut profile = Self { curve, shape, table: None };
        profile.refresh();
        profile
    }

    fn tabulated_nu(&self) -> Option<Param> {
        self.shape.filter(|_| std::ptr::eq(self.curve, &MATERN))
    }

    /// The power of distance with which the variogram starts to rise.
    pub fn order_at_origin(&self) -> f64 {
        self.tabulated_nu().map_or(self.curve.order_at_origin, |nu| (2.0 * nu.value).min(2.0))
    }

    /// Brings the table up to date with ν.
    pub(super) fn refresh(&mut self) {
        if let Some(nu) = self.tabulated_nu()
            && self.table.as_ref().is_none_or(|table| table.nu != nu.value)
        {
            self.table = Some(Arc::new(MaternTable::new(nu.value, nu.slot.is_some())));
        }
    }

    pub(super) fn table(&self) -> &MaternTable {
        self.table.as_ref().expect("a Matérn has its ν")
    }

    pub(super) fn run(&self, pass: Pass) {
        (self.curve.run)(self, pass);
    }
}

/// What to do with a strip of squared distances.
pub(super) enum Pass<'a> {
    /// Turn them into covariances.
    Covariances { variance: f64, values: &'a mut [f64] },
    /// Turn them into correlations, and write both derivatives.
    Derivatives { values: &'a mut [f64], slopes: &'a mut [f64], by_shape: &'a mut [f64] },
}

impl Pass<'_> {
    pub fn run(self, formula: impl Fn(f64) -> Correlation) {
        match self {
            Self::Covariances { variance, values } => vectorised!(for value in values {
                *value = variance * formula(*value).value;
            }),
            Self::Derivatives { values, slopes, by_shape } => vectorised!({
                for ((value, slope), by_shape) in values.iter_mut().zip(slopes).zip(by_shape) {
                    Correlation { value: *value, slope: *slope, by_shape: *by_shape } = formula(*value);
                }
            }),
        }
    }
}
