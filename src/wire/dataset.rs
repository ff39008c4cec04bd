//! Datasets.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{GridReply, Literal, Warning};
use crate::formats::gis::FeatureColumns;
use crate::formats::json::{Columns, Records};
use crate::formats::{Cell, Column, DateOrder, Decimal, Table, Values, time};
use crate::gp::math::stats;

/// A table, as either `columns` or `records`. A cell is a number, a string or null.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a dataset")]
#[schema(example = json!({"columns": {"x": [0, 1, 2, 3], "y": [0.1, 0.8, 0.9, 0.1]}}))]
pub struct DatasetRequest {
    pub name: Option<String>,
    /// The EPSG code of the coordinates.
    #[schema(example = "EPSG:3413")]
    pub crs: Option<String>,
    pub nodata: Option<Markers>,
    #[schema(value_type = Option<HashMap<String, Vec<Value>>>)]
    pub columns: Option<Columns>,
    #[schema(value_type = Option<Vec<HashMap<String, Value>>>)]
    pub records: Option<Records>,
}

/// Numbers or words that mark a missing value. `none` keeps codes such as -9999 as values.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, a word, or a list of them")]
#[schema(as = Nodata)]
pub enum Markers {
    One(Literal),
    Several(Vec<Literal>),
}

impl Markers {
    pub fn none() -> Self {
        Self::One(Literal::Text("none".into()))
    }

    pub fn list(&self) -> &[Literal] {
        match self {
            Self::One(marker) => std::slice::from_ref(marker),
            Self::Several(markers) => markers,
        }
    }
}

/// What a file cannot say of itself.
#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DatasetOptions {
    pub name: Option<String>,
    /// The EPSG code of the coordinates.
    pub crs: Option<String>,
    /// A number or a word that marks a missing value. It may be repeated. `none` keeps codes such as -9999 as values.
    #[param(value_type = Option<Vec<String>>)]
    pub nodata: Option<Markers>,
    /// Of a workbook, by name or by number from 1. Left out, the first that holds numbers.
    pub sheet: Option<String>,
    /// Of a GeoPackage or a zip archive that holds several.
    pub layer: Option<String>,
    /// Deletes it with the last model that uses it, as if it had come within that model's spec.
    pub inline: Option<bool>,
    /// Settles numbers such as `1,250`, where the file does not.
    #[param(inline)]
    pub decimal: Option<Decimal>,
    /// Settles dates such as `03/04/2025`, where the file does not.
    #[param(inline)]
    pub dates: Option<DateOrder>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Dataset)]
pub struct DatasetReply {
    pub id: String,
    pub name: Option<String>,
    pub crs: Option<String>,
    pub created_at: String,
    pub row_count: usize,
    pub columns: Vec<ColumnSummary>,
    /// Whether it goes with the last model that uses it.
    #[serde(default)]
    pub inline: bool,
    /// As it was declared. It holds for appended rows too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodata: Option<Markers>,
    /// Of a raster, whose rows are its cells and whose columns are its bands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raster: Option<GridReply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub features: Option<FeatureColumns>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ColumnSummary {
    pub name: String,
    pub r#type: ColumnType,
    pub missing: usize,
    /// How many cells are limits, such as `<0.5`.
    #[serde(default)]
    pub censored: usize,
    /// The number of digits, if the cells were codes such as `007`. They are carried into results so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zero_padded: Option<usize>,
    /// A number, an ISO 8601 time, or null for text.
    pub min: Value,
    pub max: Value,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Number,
    Time,
    Text,
}

impl ColumnSummary {
    pub fn of(Column { name, values }: &Column, zero_padded: Option<usize>) -> Self {
        let measure = |numbers: &[f64], show: fn(f64) -> Value| {
            let ends =
                <[f64; 2]>::from(stats::span(numbers)).map(|end| if end.is_finite() { show(end) } else { Value::Null });
            (numbers.iter().filter(|number| number.is_nan()).count(), ends)
        };
        let (r#type, (missing, [min, max])) = match values {
            Values::Number(numbers) | Values::Censored(numbers, _) => {
                (ColumnType::Number, measure(numbers, Value::from))
            }
            Values::Time(days) => (ColumnType::Time, measure(days, |day| time::format(day).into())),
            Values::Text(texts) => {
                (ColumnType::Text, (texts.iter().filter(|text| text.is_empty()).count(), Default::default()))
            }
        };
        let limits = if let Values::Censored(numbers, _) = values { 0..numbers.len() } else { 0..0 };
        let censored = limits.filter(|&row| matches!(values.get(row), Cell::Limit(..))).count();
        Self { name: name.clone(), r#type, missing, censored, zero_padded, min, max }
    }
}

#[derive(Serialize, ToSchema)]
pub struct DatasetData<'a> {
    #[schema(value_type = HashMap<String, Vec<Value>>)]
    pub columns: &'a Table,
}
