//! Single precision multiplies twice as fast, and serves where a millionth of the prior variance cannot matter.

use super::linalg::Real;
use super::simd::vectorised;

/// How covariances become numbers of another precision.
#[derive(Clone, Copy)]
pub struct Rounding {
    /// What counts as 1.
    pub unit: f64,
    floor: f64,
}

impl Rounding {
    pub const NONE: Self = Self { unit: 1.0, floor: 0.0 };

    /// The floor is far below round-off. It keeps fading entries from becoming subnormal, which is slow.
    pub fn single(unit: f64) -> Self {
        Self { unit, floor: 1e-11 }
    }

    /// For the entries of a Cholesky factor.
    pub fn of_root(self) -> Self {
        Self { unit: self.unit.sqrt(), ..self }
    }

    pub fn write<T: Real>(self, values: &[f64], out: &mut [T]) {
        let scale = self.unit.recip();
        vectorised!(for (out, value) in out.iter_mut().zip(values) {
            *out = T::rounded(value.mul_add(scale, self.floor));
        });
    }
}
