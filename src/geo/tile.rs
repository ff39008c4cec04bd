//! The XYZ tiles of web maps.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tile {
    zoom: u32,
    x: u32,
    y: u32,
}

impl Tile {
    pub const SIDE: usize = 256;
    const MAX_ZOOM: u32 = 30;

    pub fn new(zoom: u32, x: u32, y: u32) -> Option<Self> {
        (zoom <= Self::MAX_ZOOM && x.max(y) >> zoom == 0).then_some(Self { zoom, x, y })
    }

    /// The longitude and latitude of a pixel's centre. Pixels run row by row from the north-west.
    pub fn centre(self, pixel: usize) -> [f64; 2] {
        let share = |tile: u32, pixel: usize| {
            (f64::from(tile) + (pixel as f64 + 0.5) / Self::SIDE as f64) / f64::from(1 << self.zoom)
        };
        [
            360.0 * share(self.x, pixel % Self::SIDE) - 180.0,
            (PI * (1.0 - 2.0 * share(self.y, pixel / Self::SIDE))).sinh().atan().to_degrees(),
        ]
    }
}
