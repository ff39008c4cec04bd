//! The types of requests and replies. Their doc comments are the text of `openapi.yaml`.

mod dataset;
mod failure;
mod format;
mod job;
mod kernel;
pub mod limits;
mod model;
mod parameter;
mod prediction;
mod targets;
mod tile;
mod validation;
mod variogram;

pub use dataset::*;
pub use failure::*;
pub use format::*;
pub use job::*;
pub use kernel::*;
pub use model::*;
pub use parameter::*;
pub use prediction::*;
pub use targets::*;
pub use tile::*;
pub use validation::*;
pub use variogram::*;
