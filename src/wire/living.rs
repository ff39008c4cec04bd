//! Appending rows, moving names, and where to measure next.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{At, Coordinate, Literal, Warning};
use crate::formats::json::{Columns, Records};

/// Exactly one of `columns`, `records` and `dataset`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `columns`, `records` or `dataset`")]
#[schema(example = json!({"records": [{"x": 6, "y": -0.3}]}))]
pub struct AppendRequest {
    #[schema(value_type = Option<HashMap<String, Vec<Value>>>)]
    pub columns: Option<Columns>,
    #[schema(value_type = Option<Vec<HashMap<String, Value>>>)]
    pub records: Option<Records>,
    /// A dataset's id or name.
    pub dataset: Option<String>,
    /// Repeats the model's own request on all rows. Otherwise its parameters stay.
    #[serde(default)]
    pub refit: bool,
    /// Drops all but so many of the rows that were added last.
    pub keep_last: Option<usize>,
    /// In place of the model's own `keep`.
    pub keep: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `model`")]
pub struct Promotion {
    /// An id, or another name.
    pub model: String,
    /// The id that the name must stand for until now, or null if it must be free.
    #[serde(default, with = "serde_with::rust::double_option")]
    #[schema(value_type = Option<String>)]
    pub if_current: Option<Option<String>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The lowest mean variance over `at`.
    Variance,
    /// The least doubt about which side of `threshold` the places of `at` lie.
    Threshold,
    Minimum,
    Maximum,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `goal`, and `at` or `bounds`")]
#[schema(example = json!({"goal": "minimum", "bounds": [[0, 8]]}))]
pub struct SuggestRequest {
    pub goal: Goal,
    /// Left out, 1.
    pub count: Option<usize>,
    pub threshold: Option<f64>,
    /// The places to choose among.
    pub at: Option<At>,
    /// For `minimum` and `maximum`: the lowest and the highest value of each input.
    #[schema(value_type = Option<Vec<Vec<Coordinate>>>)]
    pub bounds: Option<Vec<[Coordinate; 2]>>,
    /// Which of a model's several targets. Left out, the first.
    pub target: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Suggestions {
    pub model: String,
    /// A value for each input.
    pub points: Vec<Vec<Literal>>,
    /// Of each point, given those before it.
    pub gain: Vec<f64>,
    /// With `at`: the place of each among its points, rows or cells, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Vec<usize>>,
    pub warnings: Vec<Warning>,
}
