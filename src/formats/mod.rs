//! Tables, features and rasters, and the formats in which they arrive, leave and are stored.

pub mod archive;
pub mod arrow;
mod cells;
pub mod csv;
pub mod delimited;
mod error;
mod file;
pub mod gis;
mod header;
pub mod json;
mod limit;
mod nodata;
mod notation;
pub mod raster;
mod raw;
pub mod stored;
mod table;
pub mod time;
pub mod workbook;

pub use cells::{Cells, Texts, format_number};
pub use error::TableError;
pub use file::{FileFormat, text_start};
pub use nodata::{Coded, Nodata};
pub use notation::{DateOrder, Decimal, Notation, is_missing, is_value, plain_number};
pub use raw::{Headroom, Raw};
pub use table::{Cell, Column, Hints, MAX_COLUMNS, MAX_ROWS, Table, Values};

/// The first that recognises a file reads it. What none does is an archive, JSON or delimited text.
pub const FILE_FORMATS: &[FileFormat] =
    &[arrow::FORMAT, gis::geopackage::FORMAT, raster::geotiff::FORMAT, raster::ascii::FORMAT];
