//! From a model's inputs to the axes that its kernel sees.

use std::ops::Range;

use rayon::prelude::*;

use super::Crs;
use crate::gp::Points;

const EARTH_RADIUS_M: f64 = 6_371_008.8;

/// With a CRS the first two inputs are coordinates. Unprojected, they become three axes through the
/// sphere, since chords keep every kernel positive definite.
#[derive(Clone)]
pub struct Frame {
    pub crs: Option<Crs>,
    pub inputs: usize,
}

pub struct Misplaced {
    pub row: usize,
    pub detail: String,
}

impl Frame {
    pub fn is_spherical(&self) -> bool {
        self.crs.as_ref().is_some_and(Crs::is_geographic)
    }

    pub fn dims(&self) -> usize {
        self.inputs + usize::from(self.is_spherical())
    }

    /// How many axes the first `inputs` inputs take.
    pub fn leading_axes(&self, inputs: usize) -> usize {
        inputs + usize::from(self.is_spherical() && inputs > 0)
    }

    pub fn axes_of(&self, input: usize) -> Range<usize> {
        self.leading_axes(input)..self.leading_axes(input + 1)
    }

    /// On the sphere, the two coordinates share three axes.
    pub fn axes_moved_by(&self, input: usize) -> Range<usize> {
        if self.is_spherical() && input < 2 { 0..3 } else { self.axes_of(input) }
    }

    /// `inputs` holds a list for each input. `source` is the CRS that they are in, if not this frame's.
    pub fn embed(&self, mut inputs: Vec<Vec<f64>>, source: Option<&Crs>) -> Result<Points, Misplaced> {
        let (Some(crs), [xs, ys, ..]) = (&self.crs, &mut inputs[..]) else { return Ok(Points::from_axes(&inputs)) };
        let source = source.unwrap_or(crs);
        if source != crs || crs.is_geographic() {
            let rows = xs.par_iter_mut().zip(ys.par_iter_mut()).enumerate().with_min_len(4096);
            let failure = rows.find_map_first(|(row, (x, y))| {
                source
                    .project(crs, [*x, *y])
                    .map(|point| [*x, *y] = point)
                    .err()
                    .map(|detail| Misplaced { row, detail })
            });
            failure.map_or(Ok(()), Err)?;
        }
        if crs.is_geographic() {
            let unit = crs.unit_size();
            let chords = xs.par_iter_mut().zip(ys).with_min_len(4096).map(|(x, y)| {
                let (lon, lat) = (*x * unit, *y * unit);
                // Reduced first, so that 180° and −180°, or any longitude at a pole, are one location.
                let (sin_lon, cos_lon) = lon.rem_euclid(360.0).to_radians().sin_cos();
                let ring = EARTH_RADIUS_M * (90.0 - lat.abs()).to_radians().sin();
                let height = EARTH_RADIUS_M * lat.to_radians().sin();
                (*x, *y) = (ring * cos_lon, ring * sin_lon);
                height
            });
            let heights = chords.collect();
            inputs.insert(2, heights);
        }
        Ok(Points::from_axes(&inputs))
    }

    /// What `embed` was given, in this frame's system.
    pub fn inputs_of(&self, points: &Points) -> Vec<Vec<f64>> {
        let list = |input: usize| match input {
            0 | 1 if self.is_spherical() => (0..points.len()).map(|row| self.coordinates(points, row)[input]).collect(),
            _ => points.axis(self.axes_of(input).start).to_vec(),
        };
        (0..self.inputs).map(list).collect()
    }

    /// The first two inputs of an embedded point.
    pub fn coordinates(&self, points: &Points, row: usize) -> [f64; 2] {
        let [x, y] = [0, 1].map(|axis| points.axis(axis)[row]);
        let Some(crs) = self.crs.as_ref().filter(|crs| crs.is_geographic()) else { return [x, y] };
        [y.atan2(x), points.axis(2)[row].atan2(x.hypot(y))].map(|angle| angle.to_degrees() / crs.unit_size())
    }
}
