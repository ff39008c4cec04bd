//! Each operation once, as a synchronous function from a request body to its outcome.

mod append;
mod combinations;
mod coordinates;
mod dataset;
mod estimates;
mod export;
mod fit;
mod fitted;
mod form;
mod gradient;
mod kernel;
mod names;
mod outcome;
mod placement;
mod rasters;
mod rows;
mod slots;
mod suggest;
mod tile;
mod upload;
mod validate;
mod variogram;

use std::num::NonZeroUsize;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use dataset::Dataset;
pub use fitted::{Fitted, StoredModel};
pub use names::{check_model_name, name_in};
use names::{check_name, is_model_name};
pub use outcome::{Body, Outcome};

use crate::geo::Tile;
use crate::gp::Progress;
use crate::gp::solver::Cost;
use crate::wire::{Code, DatasetOptions, Failure, Format, Result, TileStyle};

/// All of a request but its body. A queued job stores it as JSON.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum Operation {
    Upload {
        claims_json: bool,
        options: DatasetOptions,
    },
    Download {
        dataset: String,
        format: Format,
        sample: Option<NonZeroUsize>,
    },
    Variogram {
        dataset: String,
    },
    Fit,
    Predict {
        model: String,
        format: Format,
    },
    Simulate {
        model: String,
        format: Format,
    },
    Tile {
        model: String,
        tile: Tile,
        style: TileStyle,
    },
    Validate {
        model: String,
        #[serde(default)]
        format: Format,
    },
    Compare,
    /// `model` is as it was asked for, since a name means its version at the time of the work.
    Append {
        model: String,
    },
    Suggest {
        model: String,
    },
}

/// What an operation needs of the service around it. Each call may block.
pub trait Context: Sync {
    /// By id or by name.
    fn dataset(&self, id: &str) -> Result<Arc<Dataset>>;
    /// By id or by name.
    fn model(&self, reference: &str) -> Result<Arc<Fitted>>;
    /// Calls `work` once threads and memory are free for this cost. Calls do not nest.
    fn admit(&self, cost: Cost, work: Box<dyn FnOnce() -> Result<()> + Send + '_>) -> Result<()>;
    /// The most bytes that `admit` can ever grant.
    fn memory_limit(&self) -> u64;
    fn progress(&self) -> Progress<'_>;

    /// `admit` for work with a value. It is kept thin, since it is compiled again for each step.
    fn compute<T: Send>(&self, cost: Cost, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let mut value = None;
        self.admit(cost, Box::new(|| work().map(|found| value = Some(found))))?;
        Ok(value.expect("admitted work has run"))
    }
}

impl Operation {
    pub fn run(&self, body: &Bytes, context: &impl Context) -> Result<Outcome> {
        match self {
            Self::Upload { claims_json, options } => upload::upload(*claims_json, options, body, context),
            Self::Download { dataset, format, sample } => dataset::download(dataset, *format, *sample, context),
            Self::Variogram { dataset } => variogram::variogram(dataset, body, context),
            Self::Fit => fit::fit(body, context),
            Self::Predict { model, format } => estimates::predict(model, *format, body, context),
            Self::Simulate { model, format } => estimates::simulate(model, *format, body, context),
            Self::Tile { model, tile, style } => tile::tile(model, *tile, style, context),
            Self::Validate { model, format } => validate::validate(model, *format, body, context),
            Self::Compare => validate::compare(body, context),
            Self::Append { model } => append::append(model, body, context),
            Self::Suggest { model } => suggest::suggest(model, body, context),
        }
    }

    /// Whether the reply describes something that it stored.
    pub fn stores(&self) -> bool {
        matches!(self, Self::Upload { .. } | Self::Fit | Self::Append { .. })
    }

    /// The name, if this is an append and its model was given by one.
    pub fn appends_to(&self) -> Option<&str> {
        match self {
            Self::Append { model } if is_model_name(model) => Some(model),
            _ => None,
        }
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Download { format, .. }
            | Self::Predict { format, .. }
            | Self::Simulate { format, .. }
            | Self::Validate { format, .. } => *format,
            Self::Tile { .. } => Format::Png,
            _ => Format::Json,
        }
    }
}

/// Reads a JSON body, once there is memory for it.
fn parse<'a, T: Deserialize<'a> + Send>(body: &'a [u8], context: &impl Context) -> Result<T> {
    context.compute(reading_cost(body.len()), || crate::wire::parse(body))
}

fn reading_cost(bytes: usize) -> Cost {
    Cost { flops: 200.0 * bytes as f64, bytes: 8 * bytes as u64 }
}

/// Ids rise with time, so they also order lists.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Small enough for JavaScript to echo exactly.
fn new_seed() -> u64 {
    u64::from(rand::random::<u32>())
}

fn positive(value: f64, pointer: &str) -> Result<f64> {
    if value > 0.0 {
        Ok(value)
    } else {
        Err(Failure::invalid(pointer, format!("`{pointer}` must be positive, not {value}")))
    }
}

/// Refuses a field that is given where it would have no effect.
fn only_for(is_stray: bool, pointer: &str, owner: &str) -> Result<()> {
    if is_stray {
        Err(Failure::at(Code::NotApplicable, pointer, format!("`{pointer}` applies only to {owner}")))
    } else {
        Ok(())
    }
}
