//! Predictions and simulations. NaN in a reply is written as null, and marks a target with no answer.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{At, Block, GridReply, Literal, Warning};
use crate::formats::Table;

/// Lines of a grid's first output, for `format=geojson`. Give one of the two fields.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `interval` or `levels`")]
pub struct Contours {
    /// Lines lie at its multiples.
    pub interval: Option<f64>,
    pub levels: Option<Vec<f64>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PredictOutput {
    Mean,
    Sd,
    Variance,
    Covariance,
    /// Of the mean, by each of the model's inputs.
    Gradient,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `at`")]
#[schema(example = json!({"at": {"points": [[2.5]]}}))]
pub struct PredictRequest {
    pub at: At,
    /// Which of a model's several targets. Left out, the first.
    pub target: Option<String>,
    /// Left out, `mean` and `sd`.
    pub outputs: Option<Vec<PredictOutput>>,
    /// Probabilities between 0 and 1.
    #[serde(default)]
    pub quantiles: Vec<f64>,
    #[serde(default)]
    pub thresholds: Vec<f64>,
    /// A new measurement, rather than the signal itself. `at.dataset` may give its own error, trials or exposure.
    #[serde(default)]
    pub include_noise: bool,
    pub block: Option<Block>,
    /// Columns of `at.dataset`, or properties of the regions, to copy into the result.
    #[serde(default)]
    pub carry: Vec<String>,
    pub contours: Option<Contours>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SimulateOutput {
    Draws,
    Mean,
    Sd,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `at`")]
#[schema(example = json!({"at": {"points": [[2.5], [3.5]]}, "count": 3, "seed": 1}))]
pub struct SimulateRequest {
    pub at: At,
    /// Which of a model's several targets. Left out, the first.
    pub target: Option<String>,
    /// Left out, 1.
    pub count: Option<usize>,
    /// Left out, one is chosen. Draw k depends on neither `count` nor threads.
    pub seed: Option<u64>,
    /// Left out, true. False draws from the prior, around the fitted mean.
    pub conditional: Option<bool>,
    /// Left out, `draws`.
    pub outputs: Option<Vec<SimulateOutput>>,
    #[serde(default)]
    pub quantiles: Vec<f64>,
    #[serde(default)]
    pub thresholds: Vec<f64>,
    #[serde(default)]
    pub include_noise: bool,
    pub block: Option<Block>,
    /// Columns of `at.dataset`, or properties of the regions, to copy into the result.
    #[serde(default)]
    pub carry: Vec<String>,
    pub contours: Option<Contours>,
}

/// Holds what was asked for. Each innermost list has a value for each target, or null where there is none.
#[skip_serializing_none]
#[derive(Default, Serialize, ToSchema)]
pub struct Estimates {
    /// The id of the model that answered.
    pub model: String,
    pub grid: Option<GridReply>,
    /// Of a range: the input at each step.
    pub range: Option<Vec<Literal>>,
    /// Of a simulation.
    pub seed: Option<u64>,
    #[schema(value_type = Option<Vec<Option<f64>>>)]
    pub mean: Option<Vec<f64>>,
    #[schema(value_type = Option<Vec<Option<f64>>>)]
    pub sd: Option<Vec<f64>>,
    #[schema(value_type = Option<Vec<Option<f64>>>)]
    pub variance: Option<Vec<f64>>,
    #[schema(value_type = Option<Vec<Vec<Option<f64>>>>)]
    pub covariance: Option<Vec<Vec<f64>>>,
    #[schema(value_type = Option<Vec<Vec<Option<f64>>>>)]
    pub draws: Option<Vec<Vec<f64>>>,
    /// A list for each probability.
    #[schema(value_type = Option<Vec<Vec<Option<f64>>>>)]
    pub quantiles: Option<Vec<Vec<f64>>>,
    /// For each threshold, the probability of being above it, or the share of draws above it.
    #[schema(value_type = Option<Vec<Vec<Option<f64>>>>)]
    pub exceedance: Option<Vec<Vec<f64>>>,
    /// For each threshold and draw, the share of targets above it.
    pub fraction_above: Option<Vec<Vec<f64>>>,
    /// Likewise the mean of those targets, or null if there are none.
    #[schema(value_type = Option<Vec<Vec<Option<f64>>>>)]
    pub mean_above: Option<Vec<Vec<f64>>>,
    /// A list for each input: the slope of the mean, per unit of that input. Null along categories.
    #[schema(value_type = Option<Vec<Vec<Option<f64>>>>)]
    pub gradient: Option<Vec<Vec<f64>>>,
    /// Of each region, in square metres of ground if there is a CRS.
    pub area: Option<Vec<f64>>,
    /// What `carry` names.
    #[schema(value_type = Option<HashMap<String, Vec<serde_json::Value>>>)]
    pub carried: Option<Table>,
    pub warnings: Vec<Warning>,
}
