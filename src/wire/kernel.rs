//! Kernels.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Covariance, Parameter};
use crate::gp::kernel::{Param, Profile, radial};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KernelType {
    SquaredExponential,
    Exponential,
    #[default]
    Matern,
    RationalQuadratic,
    Spherical,
    Wendland,
    Periodic,
    Linear,
    Constant,
    Nugget,
    Sum,
    Product,
    Expression,
}

impl KernelType {
    /// Of a kernel that is a function of distance. `shape` is its `nu` or `alpha`.
    pub fn profile(self, shape: Option<Param>) -> Option<Profile> {
        let curve = match self {
            Self::Matern => return shape.map(radial::matern::profile),
            Self::SquaredExponential => &radial::squared_exponential::CURVE,
            Self::Exponential => &radial::exponential::CURVE,
            Self::RationalQuadratic => &radial::rational_quadratic::CURVE,
            Self::Spherical => &radial::spherical::CURVE,
            Self::Wendland => &radial::wendland::CURVE,
            _ => return None,
        };
        Some(Profile::new(curve, shape))
    }
}

/// A covariance function. Each type takes only its own fields.
// One flat struct, since serde's tagged enums lose the path to an error.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a kernel, such as {\"type\": \"matern\"}")]
#[schema(as = Kernel)]
pub struct KernelSpec {
    pub r#type: KernelType,
    /// Left out of a factor of a product it is 1, except in the first when no factor gives one.
    pub variance: Option<Parameter>,
    /// With several targets, in place of `variance`. Left out, it is fitted; in a product, only for one factor.
    pub covariance: Option<Covariance>,
    /// Left out, one is fitted for each input, and one for the two coordinates of a CRS.
    pub length_scale: Option<Parameter>,
    /// The bearing of the first length scale, clockwise from north. Left out, there is no rotation.
    pub azimuth_deg: Option<Parameter>,
    /// With three inputs: how far the first length scale points up from the horizontal, as in gstat and GSLIB.
    pub dip_deg: Option<Parameter>,
    /// Turns the second and third length scales about the first, as in gstat and GSLIB.
    pub roll_deg: Option<Parameter>,
    /// The smoothness of `matern`. Left out, it is 1.5.
    pub nu: Option<Parameter>,
    /// Of `rational_quadratic`.
    pub alpha: Option<Parameter>,
    /// Of `periodic`.
    pub period: Option<Parameter>,
    /// Of `linear`.
    pub bias: Option<Parameter>,
    /// Of `linear`. Left out, it is the mean of each input.
    pub offset: Option<Parameter>,
    /// Restricts the term to some of the model's inputs.
    pub inputs: Option<Vec<String>>,
    /// Of `sum` and `product`.
    #[schema(no_recursion)]
    pub terms: Option<Vec<KernelSpec>>,
    /// Of `expression`: the covariance, in `a_<input>`, `b_<input>`, the distance `d` and the `parameters`.
    pub formula: Option<String>,
    pub parameters: Option<IndexMap<String, Parameter>>,
}

impl KernelSpec {
    /// Whether it is a nugget, or a sum that holds one.
    pub fn has_nugget(&self) -> bool {
        self.r#type == KernelType::Nugget
            || self.r#type == KernelType::Sum && self.terms.iter().flatten().any(Self::has_nugget)
    }

    /// The first field that is given although this type has no use for it, and the fields that it takes.
    pub fn stray_field(&self) -> Option<(&'static str, &'static [&'static str])> {
        let taken: &[&str] = match self.r#type {
            KernelType::Matern => {
                &["variance", "covariance", "length_scale", "azimuth_deg", "dip_deg", "roll_deg", "nu", "inputs"]
            }
            KernelType::RationalQuadratic => {
                &["variance", "covariance", "length_scale", "azimuth_deg", "dip_deg", "roll_deg", "alpha", "inputs"]
            }
            KernelType::Periodic => &["variance", "covariance", "length_scale", "period", "inputs"],
            KernelType::Linear => &["variance", "covariance", "bias", "offset", "inputs"],
            KernelType::Constant | KernelType::Nugget => &["variance", "covariance", "inputs"],
            KernelType::Sum | KernelType::Product => &["terms", "inputs"],
            KernelType::Expression => &["formula", "covariance", "parameters", "inputs"],
            _ => &["variance", "covariance", "length_scale", "azimuth_deg", "dip_deg", "roll_deg", "inputs"],
        };
        let given = [
            ("variance", self.variance.is_some()),
            ("covariance", self.covariance.is_some()),
            ("length_scale", self.length_scale.is_some()),
            ("azimuth_deg", self.azimuth_deg.is_some()),
            ("dip_deg", self.dip_deg.is_some()),
            ("roll_deg", self.roll_deg.is_some()),
            ("nu", self.nu.is_some()),
            ("alpha", self.alpha.is_some()),
            ("period", self.period.is_some()),
            ("bias", self.bias.is_some()),
            ("offset", self.offset.is_some()),
            ("terms", self.terms.is_some()),
            ("formula", self.formula.is_some()),
            ("parameters", self.parameters.is_some()),
        ];
        given.into_iter().find(|(field, is_given)| *is_given && !taken.contains(field)).map(|(field, _)| (field, taken))
    }
}
