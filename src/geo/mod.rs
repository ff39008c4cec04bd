//! Coordinate systems, grids and polygons.

mod bands;
pub mod contour;
mod crs;
mod datum;
mod epsg;
mod extent;
mod frame;
mod grid;
mod mask;
mod outlines;
mod polygon;
mod projection;
pub mod rfc7946;
mod tangle;
mod tile;
mod wkt;

pub use crs::Crs;
pub use extent::Extent;
pub use frame::Frame;
pub use grid::Grid;
pub use mask::Mask;
pub use outlines::{Label, Outlines};
pub use polygon::Area;
pub use tangle::Allowance;
pub use tile::Tile;
