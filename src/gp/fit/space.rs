//! The box in which parameters are searched. It scales with the data, so units do not matter.

use super::periodogram::Spacing;
use super::priors::Priors;
use super::{Parameter, Role, natural};
use crate::gp::Problem;
use crate::gp::kernel::{Kernel, Param};

/// As `Coregion` holds it. This is 0.9993.
const STRONGEST_CORRELATION: f64 = 4.0;
/// Of a Student's t's squared scale, as a share of the variance. Below it any row can pass for an outlier, and
/// inference has many answers.
const LEAST_OUTLIER_SCALE: f64 = 3e-4;
/// In steps between even rows. Any shorter period has a longer alias, and one of two steps is still inside.
const SHORTEST_PERIOD: f64 = 1.99;

/// How an optimiser's coordinate maps to a value.
#[derive(Clone, Copy)]
enum Scale {
    /// The logarithm of the value plus a floor. With a floor, a variance near zero still feels a slope.
    Log {
        floor: f64,
    },
    Linear {
        unit: f64,
    },
}

pub struct Space<'a> {
    pub parameters: &'a [Parameter],
    /// The first guess, and the bounds, as values.
    pub start: Vec<f64>,
    pub limits: Vec<(f64, f64)>,
    naturals: Vec<f64>,
    scales: Vec<Scale>,
    priors: Priors,
}

impl<'a> Space<'a> {
    pub fn new(problem: &Problem, parameters: &'a [Parameter]) -> Self {
        let naturals = natural::values(problem, parameters);
        let mut space = Self {
            parameters,
            start: Vec::new(),
            limits: Vec::new(),
            naturals,
            scales: Vec::new(),
            priors: Priors::default(),
        };
        for (slot, parameter) in parameters.iter().enumerate() {
            space.push(parameter, space.naturals[slot], problem);
        }
        space
    }

    /// A search in it then finds the posterior's mode.
    pub fn with_priors(mut self, problem: &Problem) -> Self {
        for (slot, parameter) in self.parameters.iter().enumerate() {
            if parameter.role == Role::Noise && !problem.likelihood.is_gaussian() && parameter.steering.min.is_none() {
                let (low, high) = self.limits[slot];
                self.limits[slot].0 = (LEAST_OUTLIER_SCALE * problem.variance()).min(self.start[slot]).clamp(low, high);
            }
        }
        Self { priors: Priors::new(problem, &self, &self.naturals), ..self }
    }

    pub(super) fn has_priors(&self) -> bool {
        !self.priors.is_empty()
    }

    /// What its priors, if any, add to the misfit and to its gradient.
    pub(super) fn penalty(&self, position: &[f64]) -> (f64, Vec<f64>) {
        self.priors.penalty(self, position)
    }

    fn push(&mut self, Parameter { role, steering, .. }: &Parameter, natural: f64, problem: &Problem) {
        let given = || [steering.initial, steering.min, steering.max].into_iter().flatten();
        let unit = match role {
            Role::Azimuth | Role::Tilt => Some(1f64.to_degrees()),
            Role::Offset(axis) => Some(problem.system.prior.points.extent([*axis])),
            Role::Correlation => Some(1.0),
            Role::Unknown if given().any(|value| value < 0.0) || steering.initial == Some(0.0) => {
                Some(given().fold(0.0, |largest, value| value.abs().max(largest)))
                    .map(|size| if size > 0.0 { size } else { 1.0 })
            }
            _ => None,
        };
        let guess = steering
            .initial
            .unwrap_or(natural)
            .max(steering.min.unwrap_or(f64::MIN))
            .min(steering.max.unwrap_or(f64::MAX));
        let (mut low, mut high) = if *role == Role::Correlation {
            (-STRONGEST_CORRELATION, STRONGEST_CORRELATION)
        } else if *role == Role::Dof {
            // Below 2 the noise has no variance, and above 100 it is normal.
            (guess.min(2.0), guess.max(100.0))
        } else if let Some(unit) = unit {
            (guess - 100.0 * unit, guess + 100.0 * unit)
        } else {
            let (down, up) = match role {
                // Under a link, perfectly separated rows would take any variance.
                Role::Variance if problem.likelihood.counts().is_some() => (1e-7, 1e3),
                Role::Variance => (1e-7, 1e6),
                Role::Noise => (1e-7, 1e3),
                Role::Length(_) => (1e-5, 1e3),
                Role::Period(axis) => {
                    let even = Spacing::of(problem.system.prior.points.axis(*axis)).filter(|spacing| spacing.is_even);
                    (even.map_or(1e-5, |spacing| SHORTEST_PERIOD * spacing.step / natural), 1e2)
                }
                Role::Nu => (1e-2, 1e2),
                Role::Unknown => (1e-30, 1e30),
                _ => (1e-3, 1e4),
            };
            let leeway = if matches!(role, Role::Period(_)) { 2.0 } else { 100.0 };
            let least = (natural * down).min(if guess > 0.0 && guess != natural { guess / leeway } else { f64::MAX });
            (least, (natural * up).max(guess * 100.0))
        };
        if let Some((from, to)) = steering.prior.and_then(super::Hyperprior::bulk) {
            (low, high) = (if unit.is_some() || from > 0.0 { low.min(from) } else { low }, high.max(to));
        }
        let (least, greatest) = role.domain();
        (low, high) =
            (low.max(least).max(if unit.is_some() { f64::MIN } else { f64::MIN_POSITIVE }), high.min(greatest));
        // A logarithm cannot reach zero, so a `min` of 0 leaves the default bound in place.
        let low = steering.min.filter(|&min| unit.is_some() || min > 0.0).unwrap_or(low);
        let high = steering.max.unwrap_or(high).max(low);
        let floor = if *role == Role::Variance { 1e-4 * natural.min(guess.max(low)) } else { 0.0 };
        self.scales.push(unit.map_or(Scale::Log { floor }, |unit| Scale::Linear { unit }));
        self.start.push(guess.clamp(low, high));
        self.limits.push((low, high));
    }

    /// Keeps each length that has no bound of its own above this share of its first guess.
    pub fn with_least_lengths(mut self, share: f64) -> Self {
        for ((parameter, limits), start) in self.parameters.iter().zip(&mut self.limits).zip(&self.start) {
            if matches!(parameter.role, Role::Length(_)) && parameter.steering.min.is_none() {
                limits.0 = limits.0.max(share * start);
            }
        }
        self
    }

    pub fn len(&self) -> usize {
        self.parameters.len()
    }

    pub fn is_empty(&self) -> bool {
        self.parameters.is_empty()
    }

    pub fn is_logarithmic(&self, slot: usize) -> bool {
        matches!(self.scales[slot], Scale::Log { .. })
    }

    pub fn coordinate(&self, slot: usize, value: f64) -> f64 {
        match self.scales[slot] {
            Scale::Log { floor } => (value + floor).ln(),
            Scale::Linear { unit } => value / unit,
        }
    }

    /// The value at a coordinate, and its derivative by the coordinate.
    pub fn value(&self, slot: usize, coordinate: f64) -> (f64, f64) {
        let (value, slope) = match self.scales[slot] {
            Scale::Log { floor } => (coordinate.exp() - floor, coordinate.exp()),
            Scale::Linear { unit } => (coordinate * unit, unit),
        };
        let (low, high) = self.limits[slot];
        // A parameter at its bound is reported as the bound itself, with no rounding.
        let snapped = [low, high].into_iter().find(|&limit| self.coordinate(slot, limit) == coordinate);
        (snapped.unwrap_or(value.clamp(low, high)), slope)
    }

    /// How far a value is from the first guess. That carries over to a like model in other units.
    pub fn offset(&self, slot: usize, value: f64) -> f64 {
        self.coordinate(slot, value) - self.coordinate(slot, self.start[slot])
    }

    pub fn shifted(&self, slot: usize, offset: f64) -> f64 {
        self.value(slot, self.coordinate(slot, self.start[slot]) + offset).0
    }

    pub fn position(&self, values: &[f64]) -> Vec<f64> {
        values
            .iter()
            .zip(&self.limits)
            .enumerate()
            .map(|(slot, (value, &(low, high)))| self.coordinate(slot, value.clamp(low, high)))
            .collect()
    }

    pub fn values(&self, position: &[f64]) -> Vec<f64> {
        position.iter().enumerate().map(|(slot, &coordinate)| self.value(slot, coordinate).0).collect()
    }

    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.limits
            .iter()
            .enumerate()
            .map(|(slot, &(low, high))| (self.coordinate(slot, low), self.coordinate(slot, high)))
            .collect()
    }

    /// Once all of a term's lengths are far beyond the data, the likelihood has no slope left to bring
    /// them back. Gives the position moved back to the data's size, along the ridge of equal roughness.
    pub fn off_the_plateau(&self, kernel: &Kernel, position: &[f64]) -> Option<Vec<f64>> {
        let (mut values, mut has_moved) = (self.values(position), false);
        for leaf in kernel.at(&values.clone()).leaves() {
            let Kernel::Radial { variance, profile, metric } = leaf else { continue };
            let excess =
                |(_, length): &(usize, Param)| length.slot.map_or(0.0, |slot| length.value / (5.0 * self.start[slot]));
            let excess = metric.lengths.iter().map(excess).fold(f64::INFINITY, f64::min);
            if let Some(slot) = variance.slot.filter(|_| excess > 3.0) {
                values[slot] = variance.value / excess.powf(profile.order_at_origin());
                metric.lengths.iter().for_each(|(_, length)| length.set(&mut values, length.value / excess));
                has_moved = true;
            }
        }
        has_moved.then(|| self.position(&values))
    }

    /// Brings each freely fitted bearing into [0, 180), along the longer of two freely fitted lengths.
    pub fn tidy_bearings(&self, kernel: &Kernel, values: &mut [f64]) {
        let unbounded = |param: Param| {
            param
                .slot
                .filter(|&slot| self.parameters[slot].steering.min.or(self.parameters[slot].steering.max).is_none())
        };
        for leaf in kernel.leaves() {
            let Kernel::Radial { metric, .. } = leaf else { continue };
            if let Some([dip, roll]) = metric.tilt_deg {
                // A half turn of one angle would flip the others.
                for (angle, low, turn) in
                    [(metric.azimuth_deg, 0.0, 360.0), (Some(dip), -180.0, 360.0), (Some(roll), -90.0, 180.0)]
                {
                    angle
                        .and_then(unbounded)
                        .into_iter()
                        .for_each(|slot| values[slot] = (values[slot] - low).rem_euclid(turn) + low);
                }
                continue;
            }
            let Some(bearing) = metric.azimuth_deg.and_then(unbounded) else { continue };
            if let (Some(along), Some(across)) = (unbounded(metric.lengths[0].1), unbounded(metric.lengths[1].1))
                && values[along] < values[across]
            {
                values.swap(along, across);
                values[bearing] += 90.0;
            }
            values[bearing] = values[bearing].rem_euclid(180.0);
        }
    }
}
