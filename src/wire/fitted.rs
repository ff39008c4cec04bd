//! Fitted models.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{ModelSpec, SolverType, Warning};

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Model)]
pub struct ModelReply {
    pub id: String,
    pub name: Option<String>,
    pub created_at: String,
    /// The model that it was appended to, which may since have been deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The request, with every default filled in and every parameter a number.
    pub spec: ModelSpec,
    /// With a CRS, the unit of lengths along its two inputs: `metre`, `foot`, `US survey foot` and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_unit: Option<String>,
    pub solver: SolverType,
    /// The solver whose likelihood gave the parameters, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_with: Option<SolverType>,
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
    /// With no kernel given: what was chosen, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// With no kernel given: the models that were tried, the chosen one first.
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
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Estimated {
    /// Its place in `spec`.
    pub pointer: String,
    /// The estimate, or the posterior median.
    pub value: f64,
    pub posterior: Option<PosteriorSummary>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PosteriorSummary {
    pub mean: f64,
    pub sd: f64,
    pub median: f64,
    pub interval_95: [f64; 2],
    pub r_hat: Option<f64>,
    pub effective_sample_size: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub description: String,
    /// The negative log posterior on the rows that were compared, plus a penalty for each feature.
    pub score: f64,
}

/// How far `vecchia` is from the exact answer, in units of the sd: root mean squares over sample targets beside,
/// between or beyond the rows, whichever fare worst.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Approximation {
    pub neighbours: usize,
    /// The most inducing points that stand beside the neighbours.
    #[serde(default)]
    pub rank: usize,
    pub mean_error: f64,
    pub sd_error: f64,
}
