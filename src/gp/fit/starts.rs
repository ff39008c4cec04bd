//! Starting points for a likelihood that may have several peaks.

use rand::RngExt;

use super::{Role, Space, periodogram};
use crate::gp::Problem;
use crate::gp::kernel::Kernel;
use crate::gp::math::{random, stats};

/// Each start is the best of one group of guesses, so that the starts differ in kind.
pub type Guesses = Vec<Vec<f64>>;

pub fn groups(problem: &Problem, space: &Space) -> Vec<Guesses> {
    let open: Vec<usize> = (0..space.len()).filter(|&slot| space.parameters[slot].steering.initial.is_none()).collect();
    let has = |wanted: fn(&Role) -> bool| open.iter().any(|&slot| wanted(&space.parameters[slot].role));
    if has(|role| *role == Role::Unknown) {
        return blind_guesses(problem, space, &open);
    }
    let places = Place::of_slots(&problem.system.prior.kernel, space.len());
    let periods_of = |slot: usize| match space.parameters[slot].role {
        Role::Period(axis) if open.contains(&slot) => {
            likely_periods(problem.system.prior.points.axis(axis), &problem.residuals, space.limits[slot])
        }
        _ => Vec::new(),
    };
    let periods: Vec<Vec<f64>> = (0..space.len()).map(periods_of).collect();
    let is_rotated = has(|role| *role == Role::Azimuth);

    let guess = |variant: usize, stretch: f64, noise: f64, sharpness: f64| {
        let mut values = space.start.clone();
        let mut periodic_terms = 0;
        for &slot in &open {
            match space.parameters[slot].role {
                Role::Length(_) => values[slot] *= places[slot].factor(variant, stretch, is_rotated),
                Role::UnitlessLength => values[slot] *= stretch.powf(0.25) * sharpness,
                Role::Noise => values[slot] *= noise,
                Role::Azimuth => values[slot] += 90.0 * variant as f64 + if stretch < 0.5 { 45.0 } else { 0.0 },
                Role::Tilt if stretch < 0.5 => values[slot] += if variant.is_multiple_of(2) { 30.0 } else { -30.0 },
                Role::Period(_) if !periods[slot].is_empty() => {
                    values[slot] = periods[slot][(variant + periodic_terms) % periods[slot].len()];
                    periodic_terms += 1;
                }
                _ => {}
            }
        }
        values
    };
    let variants = if has(|role| matches!(role, Role::Period(_))) {
        5
    } else if is_rotated || places.iter().any(|place| place.terms > 1) {
        2
    } else {
        1
    };
    // A week of hours has detail on a twentieth of its period, which a smooth start would leave to the other terms.
    let sharpnesses: &[f64] = if problem.system.prior.kernel.has_seasons() { &[1.0, 0.2] } else { &[1.0] };
    let mut groups: Vec<Guesses> = Vec::new();
    for variant in 0..variants {
        for (stretches, sharpnesses) in [([4.0, 2.0, 1.0, 0.6], &[1.0][..]), ([0.3, 0.15, 0.06, 0.02], sharpnesses)] {
            let shapes =
                stretches.iter().flat_map(|&stretch| sharpnesses.iter().map(move |&sharpness| (stretch, sharpness)));
            let mut group: Guesses = shapes
                .flat_map(|(stretch, sharpness)| [0.1, 3.0].map(|noise| guess(variant, stretch, noise, sharpness)))
                .collect();
            group.dedup();
            if !groups.contains(&group) {
                groups.push(group);
            }
        }
    }

    groups
}

/// For a single climb: `base` along four bearings if it has one to fit, and otherwise at four scales.
pub fn few(problem: &Problem, space: &Space, base: &[f64]) -> Guesses {
    let places = Place::of_slots(&problem.system.prior.kernel, space.len());
    let is_rotated = space.parameters.iter().any(|parameter| parameter.role == Role::Azimuth);
    let guess = |(turn, stretch): (usize, f64)| {
        let values =
            space.parameters.iter().zip(base).zip(&places).map(|((parameter, value), place)| match parameter.role {
                _ if parameter.steering.initial.is_some() => *value,
                Role::Length(_) => value * place.factor(0, if is_rotated { 0.8 } else { stretch }, is_rotated),
                Role::Azimuth => 45.0 * turn as f64,
                _ => *value,
            });
        values.collect()
    };
    let mut guesses: Guesses = [1.0, 3.0, 0.25, 0.05].into_iter().enumerate().map(guess).collect();
    guesses.dedup();
    guesses
}

/// A formula's parameter may be a variance, a length, a rate or a pure number, so each is tried.
fn blind_guesses(problem: &Problem, space: &Space, open: &[usize]) -> Vec<Guesses> {
    const GROUP_SIZE: usize = 24;
    let points = &problem.system.prior.points;
    let length = points.extent(0..points.dims());
    let sizes = [1.0, problem.variance(), problem.variance().sqrt(), 0.2 * length, 0.04 * length, 5.0 / length];
    let (mut stream, mut guesses) = (random::stream(0, 0), Guesses::new());
    for _ in 0..6 * GROUP_SIZE {
        let mut values = space.start.clone();
        for &slot in open.iter().filter(|&&slot| space.parameters[slot].role == Role::Unknown) {
            let (low, high) = space.limits[slot];
            let size = sizes[stream.random_range(0..sizes.len())];
            values[slot] = if (low..=high).contains(&size) { size } else { stream.random_range(low..=high) };
        }
        if !guesses.contains(&values) {
            guesses.push(values);
        }
    }
    guesses.chunks(GROUP_SIZE.min(guesses.len().div_ceil(2))).map(<[_]>::to_vec).collect()
}

/// Where a length stands in its kernel.
#[derive(Clone, Copy)]
struct Place {
    /// The number of its term among those over the same axes, and how many such terms there are.
    term: usize,
    terms: usize,
    is_first_of_term: bool,
    /// Its factor multiplies a season, whose drift it describes.
    is_envelope: bool,
}

impl Place {
    fn of_slots(kernel: &Kernel, slots: usize) -> Vec<Self> {
        let mut places = vec![Self { term: 0, terms: 1, is_first_of_term: false, is_envelope: false }; slots];
        let (mut leaves, mut envelopes) = (Vec::new(), Vec::new());
        sort_leaves(kernel, &mut leaves, &mut envelopes);
        for (list, is_envelope) in [(&leaves, false), (&envelopes, true)] {
            for (index, leaf) in list.iter().enumerate() {
                let Kernel::Radial { metric, .. } = leaf else { continue };
                let is_peer = |other: &&&Kernel| {
                    !is_envelope && matches!(other, Kernel::Radial { .. }) && other.axes() == leaf.axes()
                };
                let (term, terms) =
                    (list[..index].iter().filter(is_peer).count(), list.iter().filter(is_peer).count().max(1));
                for (position, (_, length)) in metric.lengths.iter().enumerate() {
                    if let Some(slot) = length.slot {
                        places[slot] = Self { term, terms, is_first_of_term: position == 0, is_envelope };
                    }
                }
            }
        }
        places
    }

    /// What its start is multiplied by. Terms of a sum start at different scales, in an order that changes with the
    /// variant.
    fn factor(self, variant: usize, stretch: f64, is_rotated: bool) -> f64 {
        if self.is_envelope {
            return 8.0 * stretch.powf(0.25);
        }
        let stagger = 0.2f64.powf(((self.term + variant) % self.terms) as f64 - 0.5 * (self.terms - 1) as f64);
        stretch * stagger * if is_rotated && self.is_first_of_term { 1.5 } else { 1.0 }
    }
}

fn sort_leaves<'a>(kernel: &'a Kernel, plain: &mut Vec<&'a Kernel>, seasonal: &mut Vec<&'a Kernel>) {
    match kernel {
        Kernel::Sum(terms) => terms.iter().for_each(|term| sort_leaves(term, plain, seasonal)),
        _ if kernel.has_seasons() => seasonal.extend(kernel.leaves()),
        _ => plain.extend(kernel.leaves()),
    }
}

/// The periodogram's best, twice the first in case that is a harmonic, and one so long that it would pass for a trend.
fn likely_periods(times: &[f64], values: &[f64], (shortest, longest): (f64, f64)) -> Vec<f64> {
    let periods = periodogram::peaks(times, values).into_iter().map(|peak| peak.period);
    let mut periods: Vec<f64> = periods.filter(|period| (shortest..=longest).contains(period)).take(3).collect();
    let (start, end) = stats::span(times);
    let longer = periods.first().map(|first| 2.0 * first).into_iter().chain([(end - start) / 1.4]);
    periods.extend(longer.map(|period| period.clamp(shortest, longest)).collect::<Vec<_>>());
    periods
}
