//! Whether a point lies in any of some areas.

use super::Area;
use super::polygon::edges;
use crate::gp::math::stats;

/// Edges are filed by bands of northing, so a test looks at few of them.
pub struct Mask {
    south: f64,
    band_height: f64,
    bands: Vec<Vec<([f64; 2], [f64; 2])>>,
}

impl Mask {
    pub fn new(areas: &[Area]) -> Self {
        let sloping: Vec<_> =
            areas.iter().flat_map(|area| &area.0).flat_map(edges).filter(|(a, b)| a[1] != b[1]).collect();
        let (south, north) = stats::span(&sloping.iter().map(|(from, _)| from[1]).collect::<Vec<_>>());
        // Bands as tall as the mean edge file each edge about twice.
        let mean_rise = sloping.iter().map(|(a, b)| (a[1] - b[1]).abs()).sum::<f64>() / sloping.len() as f64;
        let count = (((north - south) / mean_rise) as usize).clamp(1, sloping.len().max(1));
        let mut mask = Self { south, band_height: (north - south) / count as f64, bands: vec![Vec::new(); count] };
        for (a, b) in sloping {
            (mask.band(a[1].min(b[1]))..=mask.band(a[1].max(b[1]))).for_each(|band| mask.bands[band].push((a, b)));
        }
        mask
    }

    fn band(&self, y: f64) -> usize {
        (((y - self.south) / self.band_height) as usize).min(self.bands.len() - 1)
    }

    /// By the winding number, so that areas may overlap.
    pub fn contains(&self, [x, y]: [f64; 2]) -> bool {
        let crossed = self.bands[self.band(y)]
            .iter()
            .filter(|(a, b)| (a[1] <= y) != (b[1] <= y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]));
        crossed.map(|(a, b)| if b[1] > a[1] { 1 } else { -1 }).sum::<i32>() != 0
    }
}
