//! Coordinate systems, grids and polygons.

mod crs;
mod frame;
mod grid;
mod mask;
mod polygon;
mod tile;

pub use crs::Crs;
pub use frame::{Frame, Misplaced};
pub use grid::Grid;
pub use mask::Mask;
pub use polygon::Area;
pub use tile::Tile;
