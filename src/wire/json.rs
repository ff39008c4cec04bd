//! Reading a JSON body so that errors point at their field, and writing one.

use serde::{Deserialize, Serialize};
use serde_path_to_error::{Path, Segment};

use super::{Code, Failure, Result};

/// What other tools say, a name that tells where it was said, and what we say.
const OTHER_TOOLS_WORDS: [(&[&str], &str, &str); 11] = [
    (
        &["range", "len_scale", "lengthscale", "lengthscales", "theta"],
        "length_scale",
        "that is `length_scale`; an `exponential`'s practical range is three times it",
    ),
    (
        &["sill", "psill", "partial_sill", "var", "outputscale", "amplitude"],
        "length_scale",
        "the partial sill is `variance`, and the nugget is the model's `noise.variance`",
    ),
    (&["nugget", "alpha", "noise_level"], "target", "the nugget is `noise.variance`"),
    (
        &["nugget"],
        "length_scale",
        "the nugget is the model's `noise.variance`, or a term of the type `nugget` in a `sum`",
    ),
    (&["kappa", "smoothness"], "length_scale", "that is `nu`"),
    (
        &["range", "sill", "psill", "model", "variogram", "variogram_model"],
        "target",
        "a variogram model is a `kernel`, with a `type`, a `variance` for its partial sill and a \
        `length_scale` for its range",
    ),
    (
        &["slope"],
        "length_scale",
        "for a linear variogram take an `exponential` whose `length_scale` is far beyond the data; \
        its slope is `variance` over that",
    ),
    (
        &["lin", "linear_variogram", "power", "pow"],
        "matern",
        "for a linear variogram take an `exponential` whose `length_scale` is far beyond the data; \
        `linear` is a straight line",
    ),
    (
        &["rbf", "gaussian", "gauss", "gau", "se", "expquad"],
        "matern",
        "that is `squared_exponential`; gstat's Gaussian range is √2 times its `length_scale`",
    ),
    (
        &["white", "whitekernel", "white_noise", "nug"],
        "matern",
        "white noise is the model's `noise`, or the type `nugget`",
    ),
    (&["expsinesquared", "exp_sine_squared"], "matern", "that is `periodic`"),
];

/// One step of a JSON pointer.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Tracking the path slows every value, so it is done only once a body is known to be bad.
    serde_json::from_slice(body).map_err(|error| {
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body));
        refusal(body, &error, tracked.as_ref().err().map(|error| error.path()))
    })
}

fn refusal(body: &[u8], error: &serde_json::Error, path: Option<&Path>) -> Failure {
    if let Err(error) = serde_json::from_slice::<serde::de::IgnoredAny>(body) {
        return Failure::malformed(format!("the body is not valid JSON: {error}"));
    }
    let steps = path.into_iter().flatten().map(|segment| match segment {
        Segment::Seq { index } => format!("/{index}"),
        Segment::Map { key } => pointer_step(key),
        _ => String::new(),
    });
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let missing = message.strip_prefix("missing field `").map(|field| pointer_step(field.trim_end_matches('`')));
    let code = match () {
        () if missing.is_some() => Code::MissingField,
        () if message.starts_with("unknown field") => Code::UnknownField,
        () => Code::InvalidValue,
    };
    Failure::at(code, steps.chain(missing).collect::<String>(), with_suggestion(message))
}

/// Reads what the service itself wrote. It goes by bytes as `parse` does, so that a type's reader is compiled once.
pub fn parse_own<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_slice(text.as_bytes()).map_err(Failure::internal)
}

/// Adds the nearest known name to serde's "unknown field `a`, expected one of `b`, `c`".
pub fn with_suggestion(message: &str) -> String {
    let shortened: String = message.chars().take(600).collect();
    let Some((_, rest)) = shortened.split_once("unknown ") else { return shortened };
    let mut names = rest.split('`').skip(1).step_by(2);
    let unknown = names.next().unwrap_or_default().to_lowercase();
    let names: Vec<&str> = names.collect();
    let is_meant = |(words, beside, _): &&(&[&str], &str, &str)| words.contains(&&*unknown) && names.contains(beside);
    if let Some((_, _, hint)) = OTHER_TOOLS_WORDS.iter().find(is_meant) {
        return format!("{shortened}; {hint}");
    }
    let likeness =
        |name: &str| strsim::jaro_winkler(name, &unknown) + strsim::normalized_damerau_levenshtein(name, &unknown);
    match names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("{shortened}; the nearest is `{nearest}`"),
        None => shortened,
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("replies have string keys")
}
