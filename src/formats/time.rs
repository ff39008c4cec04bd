//! Times as days since 1970-01-01 UTC.

use jiff::civil::DateTime;
use jiff::{Timestamp, tz::Offset};

pub(super) const MICROSECONDS_PER_DAY: f64 = 86_400e6;

/// Reads an ISO 8601 date or time. One that names no zone is UTC.
pub fn parse(text: &str) -> Option<f64> {
    // ISO also allows 20250101, which in a table is a number.
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    text.parse().ok().map(days).or_else(|| from_civil(text.trim_end_matches(" UTC").parse().ok()?))
}

pub(super) fn from_civil(time: DateTime) -> Option<f64> {
    Offset::UTC.to_timestamp(time).ok().map(days)
}

fn days(instant: Timestamp) -> f64 {
    instant.as_microsecond() as f64 / MICROSECONDS_PER_DAY
}

pub fn format(days: f64) -> String {
    // A double holds today's date to a third of a microsecond, so rounding recovers what was read.
    Timestamp::from_microsecond((days * MICROSECONDS_PER_DAY).round() as i64)
        .map_or(String::new(), |time| time.to_string())
}
