//! A choice in plain words.

use indexmap::IndexSet;

use super::contest::Contest;
use super::design::{Design, Noise, SMOOTHEST, Structure};
use crate::wire::{LikelihoodType, Result, YEAR_IN_DAYS};

/// To three digits.
fn rounded(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

fn power(lambda: f64) -> &'static str {
    match lambda {
        0.0 => "logarithm",
        0.25 => "fourth root",
        _ => "square root",
    }
}

fn kernel(design: &Design) -> String {
    let plain = if design.nu == SMOOTHEST { "squared exponential".into() } else { format!("Matérn {}", design.nu) };
    match design.structure {
        Structure::Plain => plain,
        Structure::Rotated => format!("{plain} with rotated anisotropy"),
        Structure::Blended => "rational quadratic".into(),
        Structure::Nested => format!("{plain} beside a smooth term of long range"),
        Structure::Additive => format!("{plain} beside a term for each input"),
    }
}

pub fn description(design: &Design) -> String {
    let mut parts = vec![kernel(design)];
    parts.extend(design.seasons.iter().map(|season| format!("period {}", rounded(season.period))));
    parts.extend(design.has_trend.then(|| "linear trend".into()));
    let powers: IndexSet<&str> = design.lambdas.iter().flatten().map(|&lambda| power(lambda)).collect();
    parts.extend(powers.into_iter().map(String::from));
    let of_rows = match (design.likelihood, design.noise) {
        (LikelihoodType::Poisson, _) => Some("Poisson"),
        (LikelihoodType::NegativeBinomial, _) => Some("negative binomial"),
        (_, Noise::Varying) => Some("noise that varies"),
        (_, Noise::Absent) => Some("no noise"),
        (_, Noise::Nugget) => Some("a nugget"),
        (LikelihoodType::StudentT, _) => Some("Student's t"),
        _ => None,
    };
    parts.extend(of_rows.map(String::from));
    parts.join(", ")
}

/// A sentence for each feature that was chosen, and one for how.
pub fn reasons(contest: &Contest) -> Result<Vec<String>> {
    let (design, names) = (&contest.leader()?.design, contest.request.target.names());
    let mut reasons: Vec<String> = Vec::new();
    let of_likelihood = match design.likelihood {
        _ if !contest.free.likelihood => None,
        LikelihoodType::Gaussian => None,
        LikelihoodType::StudentT => Some(
            "A few rows lie far from what the others predict, so the noise is a Student's t, \
            which gives them little weight.",
        ),
        LikelihoodType::Binomial => Some("Every value is 0 or 1, so the model gives probabilities."),
        LikelihoodType::Poisson => Some(
            "The values are small whole numbers that scatter as counts do, so the model gives the rate of a Poisson.",
        ),
        LikelihoodType::NegativeBinomial => Some(
            "The values are counts that scatter more than a Poisson's, \
            so the model gives the rate of a negative binomial.",
        ),
    };
    reasons.extend(of_likelihood.map(String::from));
    let spec = contest.spec(design);
    for (variate, name) in names.iter().enumerate() {
        reasons.extend(design.lambdas[variate].map(|lambda| {
            format!(
                "`{name}` scatters more where it is high, so its {} is modelled; answers are in its own units.",
                power(lambda)
            )
        }));
        if contest.free.floor && spec.floor_of(variate).is_some() {
            reasons.push(format!("`{name}` is never negative, so no answer is below zero."));
        }
    }
    let look = match design.nu {
        0.5 => "rough",
        1.5 => "fairly smooth",
        _ => "smooth",
    };
    let structure = match design.structure {
        Structure::Plain => "",
        Structure::Rotated => ", and more alike along one bearing than across it",
        Structure::Blended => " on many scales",
        Structure::Nested => " at short range, over a slower change",
        Structure::Additive => ", and each input has an effect of its own",
    };
    reasons.push(format!("The values look {look}{structure}, so the kernel is a {}.", kernel(design)));
    let holds_times = contest.calendar.as_ref().is_some_and(|calendar| calendar.holds_times);
    for season in design.seasons.iter().filter(|_| contest.request.seasons.is_none()) {
        let when = match (season.period, season.is_known) {
            (1.0, true) => "every day".into(),
            (7.0, true) => "every week".into(),
            (YEAR_IN_DAYS, true) => "every year".into(),
            (period, _) => format!("about every {}{}", rounded(period), if holds_times { " days" } else { "" }),
        };
        reasons.push(format!("A pattern repeats {when}, and may change slowly."));
    }
    reasons.extend(design.has_trend.then(|| {
        "The values rise or fall steadily, so the mean has a linear trend, which goes on beyond the data.".into()
    }));
    reasons.extend(match design.noise {
        Noise::Even => None,
        Noise::Nugget => Some(
            "Some places hold only some of the targets, so the noise is a nugget, \
            by which those tell of the others there."
                .into(),
        ),
        Noise::Varying => Some("Some parts are noisier than others, so the noise varies.".into()),
        Noise::Absent => Some("The values show no noise, so the model passes through each.".into()),
    });
    reasons.push(format!(
        "It had the most evidence among {} models, compared on {} rows.",
        contest.trials.len(),
        contest.sample.observations.len()
    ));
    Ok(reasons)
}
