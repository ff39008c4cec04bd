//! Gaussian-process mathematics. Nothing here knows of HTTP, JSON or storage.

pub mod codec;
mod coverage;
mod error;
pub mod fit;
pub mod kernel;
mod marginal;
pub mod math;
mod model;
mod pair_sum;
mod points;
mod posterior;
pub mod predict;
mod problem;
mod progress;
pub mod simulate;
pub mod solver;
mod supports;
pub mod transform;
pub mod trend;
pub mod validate;
pub mod variogram;

pub use coverage::Coverage;
pub use error::{Error, Result, Subject, Warning};
pub use model::Model;
pub use points::Points;
pub use posterior::Posterior;
pub use problem::{Observations, Problem};
pub use progress::{Control, Progress};
pub use supports::{Supports, Targets};
