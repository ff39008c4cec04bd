//! What is known of a parameter before it is fitted.

#[derive(Clone, Debug)]
pub struct Parameter {
    /// How messages refer to it.
    pub name: String,
    pub role: Role,
    pub steering: Steering,
}

/// What a parameter means, which decides where in the data its start and bounds come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Variance,
    Noise,
    /// A distance over these axes.
    Length(Vec<usize>),
    /// The length of a periodic kernel, or along categories. Neither has a unit.
    UnitlessLength,
    Period(usize),
    Alpha,
    Nu,
    Azimuth,
    /// A dip or a roll.
    Tilt,
    Offset(usize),
    /// Between two variates, as `Coregion` holds it.
    Correlation,
    /// Of a Student's t.
    Dof,
    /// Of a negative binomial.
    Size,
    /// A formula's parameter, of unknown meaning.
    Unknown,
}

impl Role {
    /// The values that can be computed with. Beyond its greatest ν, a Matérn is a squared exponential to six digits.
    pub fn domain(&self) -> (f64, f64) {
        match self {
            Self::Azimuth | Self::Tilt | Self::Offset(_) | Self::Unknown | Self::Correlation => (-1e100, 1e100),
            Self::Variance | Self::Noise => (0.0, 1e200),
            Self::Nu => (1e-100, 1e6),
            Self::Dof => (0.5, 1e3),
            Self::Size => (1e-4, 1e8),
            _ => (1e-100, 1e100),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Steering {
    pub initial: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub prior: Option<Hyperprior>,
}

/// The prior of a parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hyperprior {
    LogNormal { median: f64, log_sd: f64 },
    Normal { mean: f64, sd: f64 },
    HalfCauchy { scale: f64 },
    Gamma { shape: f64, rate: f64 },
    InverseGamma { shape: f64, scale: f64 },
    Uniform,
    LogUniform,
}

impl Hyperprior {
    /// The log density up to a constant, and its derivative.
    pub fn log_density(self, x: f64) -> (f64, f64) {
        match self {
            Self::LogNormal { median, log_sd } => {
                let z = (x / median).ln() / log_sd;
                (-0.5 * z * z - x.ln(), -(z / log_sd + 1.0) / x)
            }
            Self::Normal { mean, sd } => (-0.5 * ((x - mean) / sd).powi(2), (mean - x) / (sd * sd)),
            Self::HalfCauchy { scale } => (-(x / scale).powi(2).ln_1p(), -2.0 * x / (scale * scale + x * x)),
            Self::Gamma { shape, rate } => ((shape - 1.0) * x.ln() - rate * x, (shape - 1.0) / x - rate),
            Self::InverseGamma { shape, scale } => (-(shape + 1.0) * x.ln() - scale / x, (scale / x - shape - 1.0) / x),
            Self::Uniform => (0.0, 0.0),
            Self::LogUniform => (-x.ln(), -x.recip()),
        }
    }

    /// An interval that holds nearly all of the prior, where it has one.
    pub fn bulk(self) -> Option<(f64, f64)> {
        match self {
            Self::LogNormal { median, log_sd } => Some((median * (-6.0 * log_sd).exp(), median * (6.0 * log_sd).exp())),
            Self::Normal { mean, sd } => Some((mean - 6.0 * sd, mean + 6.0 * sd)),
            Self::HalfCauchy { scale } => Some((1e-4 * scale, 1e4 * scale)),
            Self::Gamma { shape, rate } => Some((1e-4 * shape / rate, (2.0 * shape + 20.0) / rate)),
            Self::InverseGamma { shape, scale } => Some((scale / (2.0 * shape + 20.0), 1e4 * scale / shape)),
            Self::Uniform | Self::LogUniform => None,
        }
    }
}
