//! The log of the odds against each feature of a model before the values are seen, in units of log-likelihood.

use super::design::{Design, Noise, SMOOTHEST, Structure};
use super::sample::Sample;
use crate::wire::LikelihoodType;

/// What the inputs are like, which decides what is plausible.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Series,
    Map,
    Table,
}

/// Beyond so many rows, outliers and noise that varies take minutes: in tables and with seasons, and otherwise.
const DEAR_ROWS: (usize, usize) = (2000, 20_000);

/// With many rows, any data depart from the normal in ways that do not change the answers, so this grows with them.
pub fn of_odd_noise(design: &Design, domain: Domain, sample: &Sample) -> f64 {
    let is_dear = sample.whole.len()
        > if domain == Domain::Table || !design.seasons.is_empty() { DEAR_ROWS.0 } else { DEAR_ROWS.1 };
    2.0 + sample.observations.len() as f64 * if is_dear { 0.15 } else { 0.03 }
}

pub fn of(design: &Design, domain: Domain, sample: &Sample) -> f64 {
    // Where the data are undecided, a rough kernel predicts real fields and series better, and a smooth one tables.
    let of_smoothness = match domain {
        // Values with no noise come from a computer, and not from the field.
        Domain::Map if design.noise == Noise::Absent => [0.0, 1.0, 2.5, 2.0],
        Domain::Map => [0.0, 1.0, 2.5, 5.0],
        Domain::Series => [0.0, 1.0, 2.0, 3.0],
        Domain::Table => [2.0, 0.0, 0.0, 1.0],
    };
    let smoothness = [0.5, 1.5, 2.5, SMOOTHEST].iter().position(|&nu| nu == design.nu).unwrap_or(0);
    let of_structure = match design.structure {
        Structure::Plain => 0.0,
        Structure::Rotated => 1.0,
        Structure::Nested if domain == Domain::Series => 0.0,
        Structure::Nested => 1.5,
        // It holds the squared exponential, and the rows beyond the sample will show finer scales.
        Structure::Blended => -(sample.whole.len() as f64 / sample.observations.len() as f64).ln(),
        Structure::Additive => 2.0,
    };
    // A period that was looked for was the best of about as many as there are rows.
    let search = (sample.observations.len() as f64).ln();
    let of_seasons: f64 = design.seasons.iter().map(|season| if season.is_known { 1.0 } else { search }).sum();
    let features = [
        (design.lambdas.iter().any(Option::is_some), 1.0),
        // Forecasts on a logarithm grow without bound.
        (design.lambdas.contains(&Some(0.0)) && domain == Domain::Series, 1.5),
        // A plane is the usual model of a table, but is risky beyond the edge of a map.
        (design.has_trend && domain == Domain::Map, 1.0),
        (design.has_trend && domain == Domain::Table, -1.0),
        (design.noise == Noise::Absent, 3.0),
        (design.likelihood == LikelihoodType::NegativeBinomial, 1.0),
        (
            design.likelihood == LikelihoodType::StudentT || design.noise == Noise::Varying,
            of_odd_noise(design, domain, sample),
        ),
    ];
    of_smoothness[smoothness]
        + of_structure
        + of_seasons
        + features.iter().filter(|(has, _)| *has).map(|(_, odds)| odds).sum::<f64>()
}
