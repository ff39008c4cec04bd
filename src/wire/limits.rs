//! Limits on counts. `docs/operations.md` states them.

use super::{Code, Failure, Result};

pub const NAME_LENGTH: usize = 200;
pub const INPUTS: usize = 100;
pub const VARIATES: usize = 20;
pub const KERNEL_TERMS: usize = 64;
/// Deeper, a stored reply would pass the nesting that JSON is read with.
pub const KERNEL_DEPTH: usize = 60;
pub const FITTED_PARAMETERS: usize = 200;
/// Those of covariance matrices among several targets, on top.
pub const FITTED_COVARIANCES: usize = 1000;
pub const SEASONS: usize = 8;
pub const DEGREE: usize = 5;
/// Each point of a block or a region counts.
pub const TARGET_POINTS: usize = 100_000_000;
pub const REPLY_NUMBERS: usize = 100_000_000;
pub const DRAWS: usize = 1_000_000;
/// Draws times target points.
pub const DRAWN_VALUES: usize = 10_000_000_000;
pub const POSTERIOR_DRAWS: usize = 100_000;
/// Of quantiles, and of thresholds.
pub const LEVELS: usize = 1000;
/// Of a gzip file, or of what is read from a zip archive.
pub const UNPACKED_BYTES: u64 = 2 << 30;
/// Of markers for `nodata`, and of values in one condition.
pub const LISTED_VALUES: usize = 1000;
pub const LAYERS: usize = 100_000;
/// Of a GeoTIFF.
pub const BANDS: usize = 65_535;
pub const BLOCK_POINTS: usize = 4096;
pub const SUGGESTIONS: usize = 1000;
pub const FOLDS: usize = 1000;
pub const BINS: usize = 1000;
pub const COMPARED_MODELS: usize = 50;
pub const WARNED_ROWS: usize = 100;

/// Refuses a count of `what` that lies outside `least..=most`.
pub fn within(count: usize, least: usize, most: usize, what: &str, pointer: &str) -> Result<usize> {
    let (code, fault) = match count {
        _ if count < least => (Code::InvalidValue, format!("must be at least {least}, not {count}")),
        usize::MAX => (Code::LimitExceeded, format!("is far past the limit of {most}")),
        _ if count > most => (Code::LimitExceeded, format!("is {count}, past the limit of {most}")),
        _ => return Ok(count),
    };
    Err(Failure::at(code, pointer, format!("the number of {what} {fault}")))
}
