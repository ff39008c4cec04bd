//! Model specs.

use std::fmt;

use indexmap::IndexMap;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{
    CensoringSpec, Condition, Conditions, Covariance, DatasetRequest, Interval, KernelSpec, LikelihoodSpec,
    LikelihoodType, Parameter, PerTarget,
};
use crate::formats::Table;
use crate::gp::solver::{Method, NEIGHBOURS};

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a model spec")]
#[schema(example = json!({
    "name": "demo", "inputs": ["x"], "target": "y",
    "dataset": {"columns": {"x": [0, 1, 2, 3, 4, 5], "y": [0.1, 0.8, 0.9, 0.1, -0.8, -1.0]}}
}))]
pub struct ModelSpec {
    /// In a URL, a name stands for the model that was last asked for under it.
    pub name: Option<String>,
    /// Deletes all but so many versions of the name.
    pub keep: Option<usize>,
    pub dataset: DatasetSource,
    /// Picks rows by the values of their columns.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    #[schema(value_type = HashMap<String, Condition>)]
    pub r#where: Conditions,
    /// With a CRS, the first two are easting and northing, or longitude and latitude.
    pub inputs: Vec<String>,
    pub target: TargetColumns,
    /// Inputs and covariates whose values are categories, beside those that hold words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categorical: Vec<String>,
    /// Left out, it is chosen along with the kernel. Beside a given kernel it is `gaussian`, or `binomial` for two words.
    pub likelihood: Option<LikelihoodSpec>,
    /// Cells such as `<0.5` need none of this.
    pub censoring: Option<CensoringSpec>,
    /// A row at this value would have been at or below it, as on a dry day. No output is below it.
    /// Null keeps one from being chosen.
    #[serde(default, with = "serde_with::rust::double_option", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<PerTarget<f64>>)]
    pub floor: Option<Option<PerTarget<f64>>>,
    /// An EPSG code to project the coordinates to, or `none` if the inputs are not coordinates.
    pub crs: Option<String>,
    /// Left out, it is chosen from the data, and so is each of `transform`, `likelihood`, `floor`, `noise.varies` and
    /// `mean.type` that is left out too.
    pub kernel: Option<KernelSpec>,
    /// The periods of the chosen kernel, in place of those that would be detected.
    pub seasons: Option<Vec<Interval>>,
    #[serde(default)]
    pub noise: NoiseSpec,
    #[serde(default)]
    pub mean: MeanSpec,
    pub transform: Option<TransformSpec>,
    #[serde(default)]
    pub fit: FitSpec,
    #[serde(default)]
    pub solver: SolverSpec,
}

impl ModelSpec {
    pub fn likelihood_type(&self) -> LikelihoodType {
        self.likelihood.as_ref().map_or(LikelihoodType::Gaussian, |likelihood| likelihood.r#type)
    }

    pub fn floors(&self) -> Option<&PerTarget<f64>> {
        self.floor.as_ref()?.as_ref()
    }

    pub fn floor_of(&self, variate: usize) -> Option<f64> {
        self.floors()?.get(variate).copied()
    }

    /// The transform of one target, with its λ if that is Box and Cox's.
    pub fn transform_of(&self, variate: usize) -> (TransformType, Option<Parameter>) {
        match &self.transform {
            Some(TransformSpec { r#type: TransformType::BoxCox, lambda }) => {
                let own = lambda.as_ref().map_or(Some(Parameter::fitted()), |lambda| lambda.get(variate).cloned());
                (if own.is_some() { TransformType::BoxCox } else { TransformType::None }, own)
            }
            other => (other.as_ref().map_or(TransformType::None, |transform| transform.r#type), None),
        }
    }
}

/// The column to model, or a list of several to co-krige.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a column's name, or a list of names")]
#[schema(as = Target)]
pub enum TargetColumns {
    One(String),
    Several(Vec<String>),
}

impl Default for TargetColumns {
    fn default() -> Self {
        Self::One(String::new())
    }
}

impl TargetColumns {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    pub fn pointer(&self, variate: usize) -> String {
        if matches!(self, Self::One(_)) { "/target".into() } else { format!("/target/{variate}") }
    }
}

/// A dataset's id or name, or a dataset to store along with the model.
#[derive(ToSchema)]
#[serde(untagged)]
pub enum DatasetSource {
    Id(String),
    Inline(Box<DatasetRequest>),
}

impl Default for DatasetSource {
    fn default() -> Self {
        Self::Id(String::new())
    }
}

impl DatasetSource {
    /// Empty until an inline dataset has been given an id.
    pub fn id(&self) -> &str {
        if let Self::Id(id) = self { id } else { "" }
    }
}

impl Clone for DatasetSource {
    fn clone(&self) -> Self {
        Self::Id(self.id().into())
    }
}

impl Serialize for DatasetSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

/// A visitor of its own, since an untagged one would pass each cell through dynamic calls.
struct SourceVisitor;

impl<'de> Visitor<'de> for SourceVisitor {
    type Value = DatasetSource;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a dataset's id, or a dataset")
    }

    fn visit_str<E>(self, id: &str) -> Result<DatasetSource, E> {
        Ok(DatasetSource::Id(id.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<DatasetSource, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(map)).map(DatasetSource::Inline)
    }
}

impl<'de> Deserialize<'de> for DatasetSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SourceVisitor)
    }
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"variance\": 0.5}")]
#[schema(as = Noise)]
pub struct NoiseSpec {
    /// A measurement error common to all rows, or the squared scale of a `student_t`. Left out, it is fitted.
    pub variance: Option<Parameter>,
    /// A known error for each row, in the target's own units.
    pub sd_column: Option<PerTarget<String>>,
    pub variance_column: Option<PerTarget<String>>,
    /// With several targets, in place of `variance`: among the values of one row. Left out, it is fitted.
    pub covariance: Option<Covariance>,
    /// Multiplies `variance` by a smooth function of the inputs, which is fitted.
    pub varies: Option<bool>,
    /// Of the logarithm of that function. Left out, a Matérn is fitted.
    pub kernel: Option<KernelSpec>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MeanType {
    Known,
    #[default]
    Constant,
    Polynomial,
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"type\": \"constant\"}")]
#[schema(as = Mean)]
pub struct MeanSpec {
    /// Left out, it is chosen along with the kernel. Beside a given kernel it is `constant`.
    pub r#type: Option<MeanType>,
    /// Of a `known` mean.
    pub value: Option<PerTarget<f64>>,
    /// Of a `polynomial`. Left out, it is 1.
    pub degree: Option<usize>,
    /// Columns for external drift.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covariates: Vec<String>,
    /// For a covariate, the raster to read it from wherever rows or targets lack it.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub rasters: IndexMap<String, String>,
}

impl MeanSpec {
    pub fn has_raster(&self, covariate: usize) -> bool {
        self.rasters.keys().any(|name| Table::folded(name) == Table::folded(&self.covariates[covariate]))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransformType {
    None,
    Log,
    BoxCox,
    NormalScore,
}

/// The kernel, the noise and the mean describe the transformed target. Outputs are back in its own units.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"type\": \"log\"}")]
#[schema(as = Transform)]
pub struct TransformSpec {
    pub r#type: TransformType,
    /// Of `box_cox`, from 0 up. Left out, it is fitted between 0 and 2. Null in a list leaves that target as it is.
    pub lambda: Option<PerTarget<Parameter>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FitMethod {
    #[default]
    Map,
    Reml,
    Ml,
    Variogram,
    Mcmc,
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"method\": \"ml\"}")]
#[schema(as = Fit)]
pub struct FitSpec {
    /// Left out, `map`: restricted likelihood with weak priors.
    #[serde(default)]
    pub method: FitMethod,
    /// Of `mcmc`. Left out, one is chosen.
    pub seed: Option<u64>,
    /// Of `mcmc`, over all chains. Left out, 1,000.
    pub draws: Option<usize>,
    /// Of `variogram`.
    pub max_lag: Option<f64>,
    /// Of `variogram`.
    pub bins: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SolverType {
    #[default]
    Auto,
    Dense,
    Vecchia,
    Sparse,
    Grid,
    StateSpace,
}

impl SolverType {
    /// `None` for `auto`. `tier` picks among the numbers of neighbours of `vecchia`.
    pub fn method(self, tier: usize, rank: usize) -> Option<Method> {
        Some(match self {
            Self::Auto => return None,
            Self::Dense => Method::Dense,
            Self::Vecchia => Method::Vecchia { neighbours: NEIGHBOURS[tier], rank },
            Self::Sparse => Method::Sparse,
            Self::Grid => Method::Grid,
            Self::StateSpace => Method::StateSpace,
        })
    }

    pub fn of(method: Method) -> (Self, usize) {
        match method {
            Method::Dense => (Self::Dense, 0),
            Method::Vecchia { neighbours, .. } => {
                (Self::Vecchia, NEIGHBOURS.partition_point(|&count| count < neighbours))
            }
            Method::Sparse => (Self::Sparse, 0),
            Method::Grid => (Self::Grid, 0),
            Method::StateSpace => (Self::StateSpace, 0),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"type\": \"auto\"}")]
#[schema(as = Solver)]
pub struct SolverSpec {
    #[serde(default)]
    pub r#type: SolverType,
}
