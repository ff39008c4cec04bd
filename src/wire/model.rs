//! Model specs, and fitted models.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_untagged::UntaggedEnumVisitor;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{DatasetRequest, KernelSpec, Parameter, Warning};
use crate::gp::solver::Method;

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a model spec")]
#[schema(example = json!({
    "name": "demo", "inputs": ["x"], "target": "y",
    "dataset": {"columns": {"x": [0, 1, 2, 3, 4, 5], "y": [0.1, 0.8, 0.9, 0.1, -0.8, -1.0]}}
}))]
pub struct ModelSpec {
    /// In a URL, a name stands for the newest model that has it.
    pub name: Option<String>,
    pub dataset: DatasetSource,
    /// With a CRS, the first two are easting and northing, or longitude and latitude.
    pub inputs: Vec<String>,
    pub target: String,
    /// An EPSG code to project the coordinates to, or `none` if the inputs are not coordinates.
    pub crs: Option<String>,
    /// Left out, a Matérn kernel is chosen from the data.
    pub kernel: Option<KernelSpec>,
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

/// A dataset's id, or a dataset to store along with the model.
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

impl<'de> Deserialize<'de> for DatasetSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("a dataset's id, or a dataset")
            .string(|id| Ok(Self::Id(id.into())))
            .map(|map| map.deserialize().map(Self::Inline))
            .deserialize(deserializer)
    }
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"variance\": 0.5}")]
#[schema(as = Noise)]
pub struct NoiseSpec {
    /// A measurement error common to all rows. Left out, it is fitted.
    pub variance: Option<Parameter>,
    /// A known error for each row, in the target's own units.
    pub sd_column: Option<String>,
    pub variance_column: Option<String>,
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
    #[serde(default)]
    pub r#type: MeanType,
    /// Of a `known` mean.
    pub value: Option<f64>,
    /// Of a `polynomial`. Left out, it is 1.
    pub degree: Option<usize>,
    /// Columns for external drift.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covariates: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransformType {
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
    /// Of `box_cox`, from 0 up. Left out, it is fitted between 0 and 2.
    pub lambda: Option<Parameter>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FitMethod {
    #[default]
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
    /// `None` for `auto`. Only `vecchia` has a rung.
    pub fn method(self, rung: usize) -> Option<Method> {
        Some(match self {
            Self::Auto => return None,
            Self::Dense => Method::Dense,
            Self::Vecchia => Method::Vecchia { rung },
            Self::Sparse => Method::Sparse,
            Self::Grid => Method::Grid,
            Self::StateSpace => Method::StateSpace,
        })
    }

    pub fn of(method: Method) -> (Self, usize) {
        match method {
            Method::Dense => (Self::Dense, 0),
            Method::Vecchia { rung } => (Self::Vecchia, rung),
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

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Model)]
pub struct ModelReply {
    pub id: String,
    pub name: Option<String>,
    pub created_at: String,
    /// The request, with every default filled in and every parameter a number.
    pub spec: ModelSpec,
    pub solver: SolverType,
    pub rows_used: usize,
    /// At the generalised least-squares mean, with the Jacobian of any transform.
    pub log_likelihood: f64,
    pub aic: f64,
    pub bic: f64,
    /// Of the mean, in the units of the inputs and covariates.
    pub coefficients: Vec<Coefficient>,
    #[serde(flatten)]
    pub shape: VariogramShape,
    /// The parameters that were estimated.
    pub parameters: Vec<Estimated>,
    /// With no kernel given: those that were tried, the chosen one first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approximation: Option<Approximation>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Coefficient {
    pub name: String,
    pub value: f64,
    pub standard_error: f64,
}

/// Only a stationary kernel has these.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct VariogramShape {
    /// The variance of the kernel and the noise together.
    pub sill: Option<f64>,
    /// The noise, and any `nugget` term.
    pub nugget: Option<f64>,
    /// Where the correlation falls to 5% in the longest direction, or to zero if it does.
    pub practical_range: Option<f64>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Estimated {
    /// Its place in `spec`.
    pub pointer: String,
    /// The estimate, or the posterior median.
    pub value: f64,
    pub posterior: Option<PosteriorSummary>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PosteriorSummary {
    pub mean: f64,
    pub sd: f64,
    pub median: f64,
    pub interval_95: [f64; 2],
    pub r_hat: Option<f64>,
    pub effective_sample_size: Option<f64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub description: String,
    /// The negative log-likelihood on the rows that were compared, plus a penalty for each parameter.
    pub score: f64,
}

/// How far `vecchia` is from a better answer at sample targets, as root mean squares in units of the sd.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Approximation {
    pub neighbours: usize,
    pub mean_error: f64,
    pub sd_error: f64,
}
