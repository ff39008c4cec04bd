//! Gaussian-process regression and kriging over HTTP. `docs/architecture.md` describes the layers.

pub mod cli;
pub mod formats;
pub mod geo;
pub mod gp;
pub mod http;
pub mod ops;
pub mod service;
pub mod store;
pub mod wire;
