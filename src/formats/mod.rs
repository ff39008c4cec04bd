//! Tables, and the formats in which they arrive, leave and are stored.

mod cells;
pub mod csv;
pub mod json;
pub mod stored;
mod table;
pub mod time;

pub use cells::{Cells, Texts};
pub use table::{Column, MAX_COLUMNS, Table, TableError, Values};
