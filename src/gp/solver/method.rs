//! The solvers by name: what each costs, and how it is built and read back.

use std::io::Read;

use super::{Cost, Factor, Solver, System, ladder, state_space, vecchia};
use crate::gp::{Progress, Result, refinement};

/// About how many times provisional noise is replaced: from a cold start, and at each step of a search.
const FIRST_SWEEPS: usize = 10;
const LATER_SWEEPS: usize = 3;
/// Up to these, a dense factor is as quick as finding neighbours.
const QUICK_ROWS: usize = 700;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Dense,
    Sparse,
    Grid,
    StateSpace,
    /// With a `rank`, so many inducing points at most explain what they can, and neighbours the rest.
    Vecchia {
        neighbours: usize,
        rank: usize,
    },
}

/// What the code around a solver may ask of it.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// Its factor is a full triangle: cubic in time, but with no more to hold for its inverse or for targets.
    pub is_dense: bool,
    /// Its time grows with the number of rows alone.
    pub is_linear: bool,
    /// Its cost follows the kernel's lengths, so it cannot be known before they are.
    pub cost_follows_lengths: bool,
    /// It also serves what is left of its rows when some are taken out.
    pub serves_subsets: bool,
    /// How many neighbours it conditions on, unless it is exact.
    pub neighbours: Option<usize>,
    /// Of the part that it explains without them.
    pub rank: usize,
}

impl Abilities {
    pub(super) const USUAL: Self = Self {
        is_dense: false,
        is_linear: false,
        cost_follows_lengths: false,
        serves_subsets: true,
        neighbours: None,
        rank: 0,
    };
}

/// How the module of an exact solver presents it. Each `u64` is a limit on memory.
pub(super) struct ExactSolver {
    pub abilities: Abilities,
    /// Of one factor. Fails if it cannot serve the system.
    pub cost: fn(&System, u64) -> Result<Cost>,
    pub new: fn(&System, u64) -> Result<Box<dyn Solver>>,
    pub decode: Decoder,
}

type Decoder = fn(&System, &mut dyn Read) -> Result<Box<dyn Factor>>;

enum Kind {
    Exact(&'static ExactSolver),
    Vecchia { neighbours: usize, rank: usize },
}

impl Method {
    /// The approximation, before it is tightened. A workload that wants this takes any rung of its ladder.
    pub const VECCHIA: Self = Self::Vecchia { neighbours: vecchia::NEIGHBOURS[0], rank: 0 };
    /// The exact solvers that need some structure.
    pub(super) const STRUCTURED: [Self; 3] = [Self::StateSpace, Self::Grid, Self::Sparse];

    fn kind(self) -> Kind {
        Kind::Exact(match self {
            Self::Dense => &super::dense::SOLVER,
            Self::Sparse => &super::sparse::SOLVER,
            Self::Grid => &super::grid::SOLVER,
            Self::StateSpace => &super::state_space::SOLVER,
            Self::Vecchia { neighbours, rank } => return Kind::Vecchia { neighbours, rank },
        })
    }

    /// For a process that is needed only roughly, chosen by the system alone.
    pub fn quick(system: &System) -> Self {
        match system.prior.points.len() {
            rows if state_space::cost(system, rows).is_ok() => Self::StateSpace,
            ..=QUICK_ROWS => Self::Dense,
            _ => Self::Vecchia { neighbours: ladder::least_neighbours(system), rank: 0 },
        }
    }

    pub fn abilities(self) -> Abilities {
        match self.kind() {
            Kind::Exact(solver) => solver.abilities,
            Kind::Vecchia { neighbours, rank } => {
                Abilities { is_linear: true, neighbours: Some(neighbours), rank, ..Abilities::USUAL }
            }
        }
    }

    /// Of so many likelihoods with their gradients, or of one factor. Fails if the method cannot serve the system.
    pub(super) fn cost(self, system: &System, evaluations: usize, memory_limit: u64) -> Result<Cost> {
        let rows = system.prior.points.len();
        let sweeps = if system.noise.is_provisional { FIRST_SWEEPS + LATER_SWEEPS * evaluations } else { 0 };
        let tilting = Cost { flops: 4e4 * (rows * sweeps) as f64, bytes: (150 * rows * sweeps.min(1)) as u64 };
        let factor = match self.kind() {
            Kind::Exact(solver) => (solver.cost)(system, memory_limit)?,
            Kind::Vecchia { neighbours, rank } => {
                let refining = if evaluations == 0 { refinement::cost(&system.prior) } else { Cost::default() };
                return Ok(vecchia::cost(system, neighbours, rank, evaluations + sweeps / 3) + tilting + refining);
            }
        };
        // A gradient takes an inverse beside the factor, at twice its work.
        let once = if evaluations == 0 { factor } else { (factor + factor).repeated(3 * evaluations / 2) };
        // So does a sweep, for its diagonal, though at half that.
        let inverse_bytes = if self.abilities().is_dense { 0 } else { factor.bytes };
        Ok(if sweeps == 0 {
            once
        } else {
            once + tilting + Cost { bytes: inverse_bytes, ..factor.repeated(2 * sweeps) }
        })
    }

    pub fn solver(self, system: &System, memory_limit: u64, progress: Progress) -> Result<Box<dyn Solver>> {
        match self.kind() {
            Kind::Exact(solver) => (solver.new)(system, memory_limit),
            Kind::Vecchia { neighbours, rank } => {
                Ok(Box::new(vecchia::Vecchia::new(system, neighbours, rank, progress)?))
            }
        }
    }

    /// Reads what `Factor::encode` wrote for this system.
    pub fn decode(self, system: &System, input: &mut dyn Read, progress: Progress) -> Result<Box<dyn Factor>> {
        match self.kind() {
            Kind::Exact(solver) => (solver.decode)(system, input),
            Kind::Vecchia { rank, .. } => vecchia::decode(system, rank > 0, input, progress),
        }
    }

    pub fn factor(self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let solver = self.solver(system, u64::MAX, progress.silent())?;
        system.with_enough_jitter(|system| solver.factor(system, progress))
    }
}
