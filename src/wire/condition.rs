//! Which rows to use.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::formats::Cell;

pub type Conditions = IndexMap<String, Condition>;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, a string or a boolean")]
pub enum Literal {
    Number(f64),
    Text(String),
    Flag(bool),
}

impl Literal {
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text),
            Self::Flag(flag) => Cell::Text(if *flag { "true" } else { "false" }),
        }
    }

    /// A number if it reads as one.
    pub fn parse(text: &str) -> Self {
        crate::formats::plain_number(text).map_or_else(|| Self::Text(text.into()), Self::Number)
    }
}

/// A value, any of several, or limits. A date means that whole UTC day.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a value, a list of values, or an object with `min` or `max`")]
pub enum Condition {
    Is(Literal),
    AnyOf(Vec<Literal>),
    Within(Limits),
}

/// Both are included.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub min: Option<Literal>,
    pub max: Option<Literal>,
}
