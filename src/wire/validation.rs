//! Validation, and comparisons of models.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Interval, Warning};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValidationMethod {
    Loo,
    Kfold,
    Blocks,
    Groups,
    Rolling,
    Holdout,
}

/// One side for both coordinates, or a side for each leading input.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, or a list of numbers")]
pub enum BlockSize {
    Square(f64),
    Sides(Vec<f64>),
}

/// Which rows to hold out, and whether to fit again without them.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `method`")]
#[schema(example = json!({"method": "loo"}))]
pub struct ValidateRequest {
    /// Left out, `kfold` if the model is refitted, and otherwise `loo`.
    pub method: Option<ValidationMethod>,
    /// Repeats the model's own request on each split. Left out, it is done if something was fitted and the work is
    /// under about ten seconds, but not for `holdout` or a `method` of `loo`.
    pub refit: Option<bool>,
    /// Left out, 10 for `kfold` and `blocks`, up to 5 for `rolling`, and for `groups` one for each of up to 200.
    pub folds: Option<usize>,
    /// Of `groups`: the column that names them. Of `rolling`: the input to forecast along, by default the one of times.
    pub column: Option<String>,
    /// Of `rolling`: how far each forecast reaches. Left out, a tenth of the span.
    pub horizon: Option<Interval>,
    /// Of `blocks`. Left out, a tenth of the diagonal of the data's box.
    pub block_size: Option<BlockSize>,
    /// Of `holdout`: the id of the dataset to predict.
    pub dataset: Option<String>,
    /// Deals rows or blocks to folds. Left out, 0.
    pub seed: Option<u64>,
    /// Which of a model's several targets. Left out, the first.
    pub target: Option<String>,
    /// Columns of the dataset to copy into the result.
    #[serde(default)]
    pub carry: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Validation)]
pub struct ValidateReply {
    pub model: String,
    pub method: ValidationMethod,
    /// Whether each split had a fit of its own. If not, the parameters were held fixed.
    pub refitted: bool,
    /// What `carry` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Vec<serde_json::Value>>>)]
    pub carried: Option<crate::formats::Table>,
    /// For each row of the dataset, or null where it was not used.
    #[schema(value_type = Vec<Option<f64>>)]
    pub observed: Vec<f64>,
    /// Null where the row was not predicted.
    #[schema(value_type = Vec<Option<f64>>)]
    pub mean: Vec<f64>,
    /// Noise included.
    #[schema(value_type = Vec<Option<f64>>)]
    pub sd: Vec<f64>,
    pub scores: Scores,
    /// `coverage_95` at other levels too. The intervals are those of each forecast's own distribution.
    pub calibration: Vec<Coverage>,
    pub baselines: Baselines,
    /// The rows, counted from 1, that lie further from their prediction than chance explains.
    pub outliers: Vec<usize>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, ToSchema)]
pub struct Scores {
    pub rmse: f64,
    pub mae: f64,
    pub crps: f64,
    pub coverage_95: f64,
    /// Summed over rows. Null if the model rules out a value that was seen.
    #[schema(value_type = Option<f64>)]
    pub log_density: f64,
    /// Of a `binomial` model: the mean squared error of the probability, over all trials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brier: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct Coverage {
    /// The probability of a central interval.
    pub level: f64,
    /// The share of rows that it holds.
    pub coverage: f64,
}

/// Simpler predictors on the same splits.
#[derive(Serialize, ToSchema)]
pub struct Baselines {
    pub mean: Baseline,
    pub nearest: Baseline,
    /// Inverse distance squared, over the 12 nearest rows.
    pub idw: Baseline,
    /// Of `rolling`: the last value before the origin, at the nearest site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_value: Option<Baseline>,
    /// Of `rolling`, if there is a season: the value at the same phase of the last one before the origin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_season: Option<Baseline>,
}

#[derive(Serialize, ToSchema)]
pub struct Baseline {
    pub rmse: f64,
}

/// The other fields choose the cross-validation, as in `validate`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `models`")]
#[schema(example = json!({"models": ["demo"]}))]
pub struct ComparisonRequest {
    /// Ids or names of models of one dataset and target.
    pub models: Vec<String>,
    pub method: Option<ValidationMethod>,
    /// All that had something fitted are refitted, or none.
    pub refit: Option<bool>,
    pub folds: Option<usize>,
    pub column: Option<String>,
    pub horizon: Option<Interval>,
    pub block_size: Option<BlockSize>,
    pub dataset: Option<String>,
    pub seed: Option<u64>,
    /// Which of a model's several targets. Left out, the first.
    pub target: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Comparison {
    pub method: ValidationMethod,
    /// Lowest `crps` first.
    pub items: Vec<Compared>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, ToSchema)]
pub struct Compared {
    pub id: String,
    pub name: Option<String>,
    pub refitted: bool,
    pub log_likelihood: f64,
    /// It and `bic` also count the numbers that were given, since those may have come from a fit.
    pub aic: f64,
    pub bic: f64,
    pub scores: Scores,
}
