//! A fitted model in memory, and what the store needs to bring it back.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::form::{self, Form};
use super::kernel::find_name;
use super::rasters::Rasters;
use super::rows::{Rows, source};
use super::{Context, Dataset, coordinates};
use crate::gp::math::triangle::Triangle;
use crate::gp::refinement::Correction;
use crate::gp::solver::{Cost, Method};
use crate::gp::{self, Coverage, Model, Progress, Recipe};
use crate::wire::{self, Code, Failure, ModelReply, ModelSpec, Result, SolverType};

/// Of the state, and of the factor's bytes. In format 2, what inference found of the rows may come before the
/// factor, and inducing points and a correction after it.
const FORMAT_VERSION: u32 = 2;

pub struct Fitted {
    pub reply: ModelReply,
    pub state: State,
    pub model: Model,
    pub(super) rows: Rows,
    pub(super) coverage: Coverage,
    /// False if its factor had to be computed again, so that the stored one is of no use to others.
    pub(super) is_as_stored: bool,
}

/// What the resolved spec does not say of a model.
#[derive(Serialize, Deserialize)]
pub struct State {
    format_version: u32,
    pub(super) solver: SolverType,
    /// Of `vecchia`.
    #[serde(rename = "rung")]
    tier: usize,
    #[serde(default)]
    rank: usize,
    /// What its correction takes in memory, or zero if it has none.
    #[serde(default)]
    correction_bytes: u64,
    jitter: f64,
    /// Of the points that were factored. Release 0.2.0 kept none.
    points_checksum: Option<u32>,
    /// The posterior draws that predictions average over, by pointer into the spec.
    pub(super) draws: Vec<IndexMap<String, f64>>,
    /// As it was posted, if it left anything to choose or fit. Release 0.2.0 kept none.
    request: Option<ModelSpec>,
}

impl State {
    pub(super) fn new(model: &Model, draws: Vec<IndexMap<String, f64>>, request: Option<ModelSpec>) -> Self {
        let (Recipe { method, jitter, .. }, (solver, tier)) = (model.recipe(), SolverType::of(model.method));
        Self {
            format_version: FORMAT_VERSION,
            solver,
            tier,
            rank: method.abilities().rank,
            correction_bytes: model.posterior.correction().map_or(0, Correction::bytes),
            jitter,
            points_checksum: Some(checksum(&model.problem.system.prior.points)),
            draws,
            request,
        }
    }

    pub(super) fn ensemble_cost(&self, model: &Model, factoring: Cost) -> Cost {
        Cost { flops: self.draws.len() as f64 * factoring.flops, bytes: (1 + self.draws.len() as u64) * model.bytes() }
    }
}

fn checksum(points: &gp::Points) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    (0..points.dims()).for_each(|axis| hasher.update(bytemuck::cast_slice(points.axis(axis))));
    hasher.finalize()
}

/// How many posterior draws to keep. Each holds a factor, so large models keep fewer.
pub(super) fn ensemble_size(model: &Model) -> usize {
    ((512 << 20) / model.bytes()).clamp(16, 100) as usize
}

impl Fitted {
    pub(super) fn new(reply: ModelReply, state: State, rows: Rows, model: Model, progress: Progress) -> Result<Self> {
        let problems = state.draws.iter().map(|draw| {
            Ok(Form::new(form::with_numbers(&reply.spec, draw)?, &rows.frame, &rows.observations)?.problem)
        });
        let model = model.averaged_over(problems.collect::<Result<_>>()?, progress)?;
        let map_axes = if rows.frame.crs.is_some() { rows.frame.leading_axes(2) } else { 0 };
        Ok(Self {
            coverage: Coverage::new(&model.problem.system, map_axes),
            reply,
            state,
            model,
            rows,
            is_as_stored: true,
        })
    }

    pub fn bytes(&self) -> u64 {
        let observations = &self.rows.observations;
        self.model.bytes() + 8 * (observations.len() * (observations.covariates.ncols() + 3)) as u64
    }

    pub(super) fn dataset(&self, context: &impl Context) -> Result<Arc<Dataset>> {
        training_data(&self.reply.spec, context)
    }

    pub(super) fn rasters(&self, context: &impl Context) -> Result<Rasters> {
        Rasters::load(&self.reply.spec, self.rows.frame.crs.as_ref(), context)
    }

    /// What would fit it again, or `None` if it was given whole. Failing the request itself, that is the spec with all
    /// that `parameters` lists left open.
    pub(super) fn request(&self) -> Result<Option<ModelSpec>> {
        let ModelReply { spec, parameters, .. } = &self.reply;
        if self.state.request.is_some() || parameters.is_empty() {
            return Ok(self.state.request.clone());
        }
        let tree = serde_json::to_value(spec).map_err(Failure::internal)?;
        let pointers = parameters.iter().flat_map(|parameter| {
            // Two coordinates that share a length list it once.
            let twin = parameter.pointer.strip_suffix("/0").map(|list| format!("{list}/1"));
            twin.filter(|twin| tree.pointer(twin) == tree.pointer(&parameter.pointer))
                .into_iter()
                .chain([parameter.pointer.clone()])
        });
        form::with_values(spec, pointers.map(|pointer| (pointer, serde_json::json!({})))).map(Some)
    }

    /// The place among its targets of the one that a request names.
    pub(super) fn variate(&self, target: Option<&str>) -> Result<usize> {
        let (names, Some(target)) = (self.reply.spec.target.names(), target) else { return Ok(0) };
        let unknown = || {
            let detail = format!("the model has no target `{target:.80}`; it has `{}`", names.join("`, `"));
            Failure::at(Code::UnknownColumn, "/target", detail)
        };
        find_name(names, target).ok_or_else(unknown)
    }
}

/// A model as its row in the store describes it.
pub struct StoredModel {
    reply: ModelReply,
    state: State,
}

impl StoredModel {
    pub fn parse(reply: &str, state: &str) -> Result<Self> {
        let (reply, state): (ModelReply, State) = (wire::parse_own(reply)?, wire::parse_own(state)?);
        if state.format_version > FORMAT_VERSION {
            return Err(Failure::internal(format!("model {} was stored by a later release", reply.id)));
        }
        Ok(Self { reply, state })
    }

    /// What `restore` takes in place of the dataset itself.
    pub fn training_data(&self, context: &impl Context) -> Result<Arc<Dataset>> {
        training_data(&self.reply.spec, context)
    }

    /// The least and the most that `restore` takes, given the size of the stored factor.
    pub fn restoring_bytes(&self, stored: u64) -> Range<u64> {
        let Self { reply, state } = self;
        let (values, members) = (reply.rows_used * reply.spec.target.names().len(), 1 + state.draws.len() as u64);
        let (rows, rank) = (values as u64, state.rank as u64);
        let factor = match state.solver {
            SolverType::Dense => Triangle::bytes_for(values).min(2 * stored),
            // Only the order of the rows is stored.
            SolverType::StateSpace => 1200 * rows,
            _ => 3 * stored + 100 * rows + 2 * state.correction_bytes + 8 * rank * (rows + 3 * rank + 2048),
        };
        let columns = (reply.spec.inputs.len() + reply.coefficients.len() + 2) as u64;
        members * stored..members * (factor + 32 * rows * columns) + 48 * rows * columns
    }

    /// A factor is computed again from the data if it is damaged, or if the rows now convert to other places.
    pub fn restore(self, dataset: &Dataset, factor: &mut dyn Read, progress: Progress) -> Result<Fitted> {
        let Self { reply, state } = self;
        let read =
            |dataset: &Dataset| Rows::in_frame(dataset, &reply.spec, coordinates::resolved_frame(&reply.spec)?, 0);
        let rows = read(dataset).or_else(|_| read(&coordinates::as_once_accepted(dataset, &reply.spec)))?;
        let problem = Form::new(reply.spec.clone(), &rows.frame, &rows.observations)?.problem;
        let method = state.solver.method(state.tier, state.rank).unwrap_or(Method::Dense);
        let has_moved = coordinates::are_converted(dataset, &reply.spec)
            && state.points_checksum != Some(checksum(&problem.system.prior.points));
        let recipe = Recipe { method, jitter: state.jitter, is_corrected: state.correction_bytes > 0 };
        let decoded = match (!has_moved).then(|| Model::decode(problem.clone(), recipe, factor, progress)).transpose() {
            Err(gp::Error::Io(error)) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) => {
                tracing::warn!(model = reply.id, %error, "the stored factor is damaged; computing it again");
                None
            }
            decoded => decoded?,
        };
        let is_as_stored = decoded.is_some();
        let model = decoded.map_or_else(|| Model::new(problem, method, progress), Ok)?;
        Ok(Fitted { is_as_stored, ..Fitted::new(reply, state, rows, model, progress)? })
    }
}

fn training_data(spec: &ModelSpec, context: &impl Context) -> Result<Arc<Dataset>> {
    source::prepared(context.dataset(spec.dataset.id())?, &mut spec.clone(), context)
}
