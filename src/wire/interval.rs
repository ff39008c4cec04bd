//! A stretch along an input.

use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Failure, Result};

/// The mean lengths of a year and a month, from 1901 to 2099.
pub const YEAR_IN_DAYS: f64 = 365.25;
const MONTH_IN_DAYS: f64 = YEAR_IN_DAYS / 12.0;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

/// A number in the input's units, which for times are days, or for times an ISO 8601 duration such as `P7D`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, or a duration such as \"P7D\"")]
pub enum Interval {
    Number(f64),
    Duration(String),
}

impl Interval {
    /// In the units of an input that holds times, or numbers.
    pub fn length(&self, is_of_times: bool, pointer: &str) -> Result<f64> {
        let length = match self {
            Self::Number(number) => *number,
            Self::Duration(_) if !is_of_times => {
                let detail = "the input holds numbers and not times, so give a number in its units";
                return Err(Failure::invalid(pointer, detail));
            }
            Self::Duration(text) => {
                let unread = |_| format!("`{text:.60}` is no ISO 8601 duration, such as `PT6H`, `P7D` or `P1Y`");
                let span: Span = text.parse().map_err(unread).map_err(|detail| Failure::invalid(pointer, detail))?;
                let months = 12.0 * f64::from(span.get_years()) + f64::from(span.get_months());
                let rest = span.years(0).months(0).total(jiff::SpanTotal::from(jiff::Unit::Day).days_are_24_hours());
                months * MONTH_IN_DAYS + rest.unwrap_or(f64::NAN)
            }
        };
        if (1e-100..1e100).contains(&length) {
            Ok(length)
        } else {
            Err(Failure::invalid(pointer, format!("`{pointer}` must be positive")))
        }
    }

    /// From `low` in whole steps up to `high`, both included. At most `most` are allowed.
    pub fn steps(&self, [low, high]: [f64; 2], is_of_times: bool, most: usize, pointer: &str) -> Result<Vec<f64>> {
        let length = self.length(is_of_times, pointer)?;
        let count = super::limits::within(((high - low) / length) as usize, 0, most, "steps", pointer)?;
        let values = (0..).map_while(|steps| self.after(low, steps)).take(count + 2);
        let values: Vec<f64> =
            values.take_while(|value| *value <= high + 1e-6 * length).map(|value| value.min(high)).collect();
        if values.is_empty() {
            Err(Failure::invalid(pointer, "the end lies before the start, or outside the calendar"))
        } else {
            Ok(values)
        }
    }

    /// So many of it after `start`. Months and years follow the calendar. `None` if that leaves the calendar.
    pub fn after(&self, start: f64, count: i64) -> Option<f64> {
        match self {
            Self::Number(length) => Some(start + count as f64 * length),
            Self::Duration(text) => {
                let span = text.parse::<Span>().ok()?.checked_mul(count).ok()?;
                let first = Timestamp::from_second((start * SECONDS_IN_A_DAY).round() as i64).ok()?;
                let last = first.to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_add(span).ok()?.timestamp();
                Some(start + last.duration_since(first).as_secs_f64() / SECONDS_IN_A_DAY)
            }
        }
    }
}
