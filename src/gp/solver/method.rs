//! The solvers by name: what each costs, and how it is built and read back.

use std::io::Read;
use std::sync::Arc;

use super::{Cost, Factor, Solver, System, dense, grid, sparse, state_space, vecchia};
use crate::gp::{Progress, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Dense,
    Sparse,
    Grid,
    StateSpace,
    Vecchia { rung: usize },
}

impl Method {
    /// The approximation, before it is tightened.
    pub const VECCHIA: Self = Self::Vecchia { rung: 0 };
    /// The exact solvers that need some structure.
    pub(super) const STRUCTURED: [Self; 3] = [Self::StateSpace, Self::Grid, Self::Sparse];

    /// Of so many likelihoods with their gradients, or of one factor. Fails if the method cannot serve the system.
    pub(super) fn cost(self, system: &System, evaluations: usize, memory_limit: u64) -> Result<Cost> {
        let factor = match self {
            Self::Dense => dense::cost(system),
            Self::Sparse => sparse::Pattern::new(system, memory_limit)?.cost(),
            Self::Grid => grid::Layout::new(system)?.cost(),
            Self::StateSpace => state_space::cost(system, system.points.len())?,
            Self::Vecchia { rung } => return Ok(vecchia::cost(system, rung, evaluations)),
        };
        // A gradient takes an inverse beside the factor, at twice its work.
        Ok(if evaluations == 0 { factor } else { (factor + factor).repeated(3 * evaluations / 2) })
    }

    pub fn solver(self, system: &System, memory_limit: u64, progress: Progress) -> Result<Box<dyn Solver>> {
        Ok(match self {
            Self::Dense => Box::new(dense::Dense),
            Self::Sparse => Box::new(sparse::Sparse { memory_limit }),
            Self::Grid => Box::new(grid::Grid(Arc::new(grid::Layout::new(system)?))),
            Self::StateSpace => Box::new(state_space::StateSpace::new(system)),
            Self::Vecchia { rung } => Box::new(vecchia::Vecchia::new(system, rung, progress)?),
        })
    }

    /// Reads what `Factor::encode` wrote for this system.
    pub fn decode(self, system: &System, input: &mut dyn Read) -> Result<Box<dyn Factor>> {
        match self {
            Self::Dense => dense::decode(system, input),
            Self::Sparse => sparse::decode(system, input),
            Self::Grid => grid::decode(system, input),
            Self::StateSpace => state_space::decode(system, input),
            Self::Vecchia { .. } => vecchia::decode(system, input),
        }
    }

    pub fn factor(self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let solver = self.solver(system, u64::MAX, progress.silent())?;
        system.with_enough_jitter(|system| solver.factor(system, progress))
    }
}
