//! Scaled distance: a length per axis, with the first two or three axes perhaps rotated.

use super::Param;
use super::evaluator::{Derivatives, Pairs};
use crate::gp::Points;
use crate::gp::math::simd::vectorised;

#[derive(Clone, Debug)]
pub struct Metric {
    /// Axes may share a slot.
    pub lengths: Vec<(usize, Param)>,
    /// The bearing of the first length, clockwise from the second axis.
    pub azimuth_deg: Option<Param>,
    /// Beside an azimuth: the dip of the first length above the horizontal, and the roll of the next two about it.
    pub tilt_deg: Option<[Param; 2]>,
    /// The axes that hold codes of categories.
    pub categorical_axes: Vec<usize>,
}

/// A principal direction over its length: the sum of `weights` times the steps along `axes` is a scaled distance.
#[derive(Clone, Copy)]
struct Direction {
    axes: [usize; 3],
    weights: [f64; 3],
}

impl Direction {
    /// Without the third axis, which only a tilt has.
    #[inline(always)]
    fn project_flat<'a>(self, pairs: &'a Pairs) -> impl Iterator<Item = f64> + 'a {
        let [a, b, _] = self.weights;
        pairs.delta(self.axes[0]).iter().zip(pairs.delta(self.axes[1])).map(move |(x, y)| a.mul_add(*x, b * y))
    }

    #[inline(always)]
    fn project<'a>(self, pairs: &'a Pairs) -> impl Iterator<Item = f64> + 'a {
        self.project_flat(pairs).zip(pairs.delta(self.axes[2])).map(move |(flat, z)| self.weights[2].mul_add(*z, flat))
    }
}

/// The three principal directions, as east, north and up. They are those of GSLIB's `setrot` (Deutsch and Journel,
/// 1998), with the second pointing the other way.
pub fn principal_axes(azimuth_deg: f64, dip_deg: f64, roll_deg: f64) -> [[f64; 3]; 3] {
    let [(east, north), (up, level), (sin, cos)] = [azimuth_deg, dip_deg, roll_deg]
        .map(|angle| if angle == 0.0 { (0.0, 1.0) } else { angle.to_radians().sin_cos() });
    let (left, above) = ([-north, east, 0.0], [-up * east, -up * north, level]);
    let mix = |a: f64, b: f64| [0, 1, 2].map(|axis| a * left[axis] + b * above[axis]);
    [[level * east, level * north, up], mix(-cos, -sin), mix(-sin, cos)]
}

impl Metric {
    /// Over plain numbers, with no rotation.
    pub fn new(lengths: Vec<(usize, Param)>) -> Self {
        Self { lengths, azimuth_deg: None, tilt_deg: None, categorical_axes: Vec::new() }
    }

    /// How many of the leading lengths do not lie along their own axes.
    pub fn rotated(&self) -> usize {
        self.azimuth_deg.map_or(0, |_| 2 + usize::from(self.tilt_deg.is_some()))
    }

    /// Azimuth, dip and roll.
    fn angles(&self) -> [Param; 3] {
        let [dip, roll] = self.tilt_deg.unwrap_or([Param::fixed(0.0); 2]);
        [self.azimuth_deg.unwrap_or(Param::fixed(0.0)), dip, roll]
    }

    fn direction(&self, index: usize) -> Direction {
        let ((axis, length), rotated) = (self.lengths[index], self.rotated());
        if index >= rotated {
            return Direction { axes: [axis; 3], weights: [1.0 / length.value, 0.0, 0.0] };
        }
        let [azimuth, dip, roll] = self.angles().map(|angle| angle.value);
        let weights = principal_axes(azimuth, dip, roll)[index].map(|part| part / length.value);
        Direction { axes: [0, 1, rotated - 1].map(|place| self.lengths[place].0), weights }
    }

    /// Coordinates in which this metric is the plain Euclidean one.
    pub fn scale(&self, points: &Points) -> Points {
        let scaled = (0..self.lengths.len()).map(|index| {
            let Direction { axes, weights } = self.direction(index);
            let [xs, ys, zs] = axes.map(|axis| points.axis(axis));
            xs.iter().zip(ys).zip(zs).map(|((x, y), z)| weights[0] * x + weights[1] * y + weights[2] * z).collect()
        });
        Points::from_columns(points.len(), &scaled.collect::<Vec<Vec<f64>>>()).labelled_as(points, |point| point)
    }

    /// The unit vector of a principal direction, in a space of `dims` axes.
    pub fn unit_vector(&self, index: usize, dims: usize) -> Vec<f64> {
        let Direction { axes, weights } = self.direction(index);
        let mut unit = vec![0.0; dims];
        axes.iter().zip(weights).for_each(|(&axis, weight)| unit[axis] += weight * self.lengths[index].1.value);
        unit
    }

    /// Takes this length, unless it has one for that axis.
    pub(super) fn cover(&mut self, axis: usize, length: Param) {
        if self.lengths.iter().all(|&(known, _)| known != axis) {
            self.lengths.push((axis, length));
        }
    }

    pub fn is_isotropic(&self, over: &[usize]) -> bool {
        let lengths: Vec<Param> =
            self.lengths.iter().filter(|(axis, _)| over.contains(axis)).map(|(_, length)| *length).collect();
        lengths.iter().all(|length| *length == lengths[0])
    }

    pub(super) fn is_wide_and_plain(&self) -> bool {
        self.lengths.len() > 4 && self.azimuth_deg.is_none() && self.categorical_axes.is_empty()
    }

    /// For such a metric, the squared distances from one point to those of `to` from `start` on, four axes at a time.
    pub(super) fn fan(&self, from: &Points, index: usize, to: &Points, start: usize, out: &mut [f64]) {
        out.fill(0.0);
        for lengths in self.lengths.chunks(4) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|place| {
                let (axis, weight) =
                    lengths.get(place).map_or((0, 0.0), |(axis, length)| (*axis, length.value.powi(-2)));
                (&to.axis(axis)[start..start + out.len()], from.axis(axis)[index], weight)
            });
            vectorised!(for ((((out, x), y), z), t) in out.iter_mut().zip(a.0).zip(b.0).zip(c.0).zip(d.0) {
                let (x, y, z, t) = (x - a.1, y - b.1, z - c.1, t - d.1);
                *out = (a.2 * x).mul_add(x, (b.2 * y).mul_add(y, *out)) + (c.2 * z).mul_add(z, d.2 * t * t);
            });
        }
    }

    pub(super) fn squared_distances(&self, pairs: &Pairs, out: &mut [f64]) {
        if self.tilt_deg.is_some() {
            out.fill(0.0);
            for direction in (0..self.lengths.len()).map(|index| self.direction(index)) {
                vectorised!(for (out, u) in out.iter_mut().zip(direction.project(pairs)) {
                    *out = u.mul_add(u, *out);
                });
            }
            return;
        }
        // Two directions at once, since most data are maps.
        let first = self.direction(0);
        let second = if self.lengths.len() > 1 { self.direction(1) } else { Direction { weights: [0.0; 3], ..first } };
        vectorised!({
            if self.azimuth_deg.is_some() {
                for ((out, u), v) in out.iter_mut().zip(first.project_flat(pairs)).zip(second.project_flat(pairs)) {
                    *out = u.mul_add(u, v * v);
                }
            } else {
                for ((out, x), y) in out.iter_mut().zip(pairs.delta(first.axes[0])).zip(pairs.delta(second.axes[0])) {
                    let (u, v) = (first.weights[0] * x, second.weights[0] * y);
                    *out = u.mul_add(u, v * v);
                }
            }
            for &(axis, length) in self.lengths.iter().skip(2) {
                let weight = length.value.powi(-2);
                for (out, delta) in out.iter_mut().zip(pairs.delta(axis)) {
                    *out = (weight * delta).mul_add(*delta, *out);
                }
            }
        });
    }

    /// The chain rule, from `scale · slopes`, the derivative by the squared distance.
    pub(super) fn add_derivatives(&self, pairs: &Pairs, scale: f64, slopes: &[f64], derivatives: &mut Derivatives) {
        for (index, &(_, length)) in self.lengths.iter().enumerate() {
            let Some(out) = derivatives.of(length) else { continue };
            let (direction, factor) = (self.direction(index), -2.0 * scale / length.value);
            vectorised!(for ((out, slope), u) in out.iter_mut().zip(slopes).zip(direction.project(pairs)) {
                *out = (u * u * slope).mul_add(factor, *out);
            });
        }
        if self.azimuth_deg.is_none() {
            return;
        }
        // Each angle turns the frame about a line, given here in the frame's own axes. A turn about one of those mixes
        // the other two.
        let angles = self.angles();
        let [(up, level), (sin, cos)] = [1, 2].map(|angle| angles[angle].value.to_radians().sin_cos());
        let lines = [[up, -level * sin, level * cos], [0.0, -cos, -sin], [-1.0, 0.0, 0.0]];
        for (angle, line) in angles.into_iter().zip(lines) {
            let Some(out) = derivatives.of(angle) else { continue };
            for (about, share) in line.into_iter().enumerate().filter(|(_, share)| *share != 0.0) {
                let (first, second) = ((about + 1) % 3, (about + 2) % 3);
                let ratio = self.lengths[second].1.value / self.lengths[first].1.value;
                let factor = (2.0 * scale * share * (ratio - 1.0 / ratio)).to_radians();
                let (first, second) = (self.direction(first), self.direction(second));
                vectorised!({
                    let projections = first.project(pairs).zip(second.project(pairs));
                    for ((out, slope), (u, v)) in out.iter_mut().zip(slopes).zip(projections) {
                        *out = (u * v * slope).mul_add(factor, *out);
                    }
                });
            }
        }
    }
}
