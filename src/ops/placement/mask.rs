//! The cells of a grid that lie within polygons.

use rayon::prelude::*;

use super::drawing::Drawing;
use crate::geo::{Crs, Extent, Grid, Mask};
use crate::gp::Progress;
use crate::gp::solver::Cost;
use crate::wire::{Code, Failure, Result};

pub const MASK: &str = "/at/grid/mask";
/// Detailed coasts stay well below this many edges beside a cell. More are allowed only for a small grid.
const EDGES_PER_CELL: f64 = 2000.0;
const EDGE_TESTS: f64 = 2e9;

/// A mask over a grid. Centres go to the mask's CRS, since polygons around a pole or over the date line do not
/// survive the other way.
pub struct GridMask {
    mask: Mask,
    extent: Extent,
    /// The grid's, and the mask's.
    systems: Option<(Crs, Crs)>,
    pub cost: Cost,
}

impl GridMask {
    /// `crs` is the grid's.
    pub fn new(grid: &Grid, crs: Option<&Crs>, Drawing { outlines, extent, crs: own }: Drawing) -> Result<Self> {
        let mut mask =
            Self { mask: Mask::new(&outlines), extent, systems: crs.cloned().zip(own), cost: Cost::default() };
        let (cells, step) = (grid.cells(), grid.cells().div_ceil(251));
        let sample = (0..cells).step_by(step).filter_map(|cell| mask.located(grid.centre(cell)));
        let tests = step as f64 * sample.map(|[_, y]| mask.mask.edges_at(y)).sum::<usize>() as f64;
        if tests > EDGE_TESTS.max(EDGES_PER_CELL * cells as f64) {
            let detail = format!(
                "each row of cells meets about {:.0} edges of the mask, too many for so large a grid; \
                simplify or dissolve it first",
                tests / cells as f64
            );
            return Err(Failure::at(Code::LimitExceeded, MASK, detail));
        }
        mask.cost = Cost { flops: 100.0 * tests, bytes: 200 * outlines.corners() as u64 };
        Ok(mask)
    }

    fn located(&self, centre: [f64; 2]) -> Option<[f64; 2]> {
        self.systems.as_ref().map_or(Some(centre), |(grid, own)| grid.project(own, centre).ok())
    }

    pub fn cells_inside(&self, grid: &Grid, progress: Progress) -> Result<Vec<usize>> {
        let (Extent { low: [west, south], high: [east, north] }, mask) = (self.extent, &self.mask);
        let turns = self.systems.as_ref().map_or(vec![0.0], |(_, own)| own.turns());
        let is_inside = |&cell: &usize| {
            progress.check().is_ok()
                && self.located(grid.centre(cell)).is_some_and(|[x, y]| {
                    turns.iter().any(|turn| (west..=east).contains(&(x + turn)) && mask.contains([x + turn, y]))
                })
        };
        let kept: Vec<usize> = (0..grid.cells()).into_par_iter().with_min_len(4096).filter(is_inside).collect();
        progress.check()?;
        if kept.is_empty() {
            let detail = format!(
                "the mask covers no cell's centre; it spans [{west}, {south}, {east}, {north}], \
                so if that is in another CRS than the grid, give `mask_crs`"
            );
            return Err(Failure::invalid(MASK, detail));
        }
        Ok(kept)
    }
}
