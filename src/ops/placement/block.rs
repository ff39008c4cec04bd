//! The points of a block, from its centre.

use crate::ops::{Fitted, positive};
use crate::wire::{Block, Failure, Result, limits};

pub struct Lattice {
    pub offsets: Vec<Vec<f64>>,
    pub sides: usize,
}

impl Lattice {
    pub fn new(block: &Block, fitted: &Fitted) -> Result<Self> {
        let sides = limits::within(block.size.len(), 1, fitted.rows.frame.inputs, "sides of a block", "/block/size")?;
        if fitted.rows.encoding.inputs[..sides].iter().any(|coding| coding.categories().is_some()) {
            let detail = "a block has no side along categories; give sides only for the inputs before them";
            return Err(Failure::invalid("/block/size", detail));
        }
        let per_side = block.points_per_side.unwrap_or(4);
        let points = per_side.saturating_pow(sides as u32);
        limits::within(points, 1, limits::BLOCK_POINTS, "points in a block", "/block/points_per_side")?;
        let mut offsets = vec![Vec::new()];
        for (side, &size) in block.size.iter().enumerate() {
            let size = positive(size, &format!("/block/size/{side}"))?;
            let steps = (0..per_side).map(|step| size * ((step as f64 + 0.5) / per_side as f64 - 0.5));
            offsets =
                steps.flat_map(|step| offsets.iter().map(move |offset| [&offset[..], &[step]].concat())).collect();
        }
        Ok(Self { offsets, sides })
    }

    /// From a list of centres for each input to one of points, block after block.
    pub fn spread(&self, inputs: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let around = |input: usize, centre: f64| {
            self.offsets.iter().map(move |offset| centre + offset.get(input).unwrap_or(&0.0))
        };
        inputs
            .iter()
            .enumerate()
            .map(|(input, centres)| centres.iter().flat_map(|&centre| around(input, centre)).collect())
            .collect()
    }
}
