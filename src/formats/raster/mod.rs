//! Grids. One that is read becomes a table with a column for each band, row by row from the north-west corner.

pub mod ascii;
mod georeference;
pub mod geotiff;
mod image;
mod write;

pub use write::{Raster, png};

use super::TableError;
use super::table::MAX_ROWS;

const GDAL_METADATA: u16 = 42112;

fn require_modest(rows: usize, columns: usize) -> Result<(), TableError> {
    if rows.saturating_mul(columns) <= MAX_ROWS {
        return Ok(());
    }
    Err(TableError::TooLarge(format!(
        "the raster has {rows} by {columns} cells, past the limit of {MAX_ROWS}; clip it or make it coarser"
    )))
}

fn band_name(band: usize) -> String {
    format!("band_{}", band + 1)
}
