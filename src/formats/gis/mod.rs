//! Files of features: each row has a geometry beside its attributes.

pub mod geojson;
mod geometries;
pub mod geopackage;
pub mod shapefile;
pub mod write;

pub use geometries::{FeatureColumns, Geometries, Rings};
