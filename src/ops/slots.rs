//! Checks the parameters of a spec, and gives each fitted one a slot.

use indexmap::IndexMap;

use crate::gp::fit::{self, Role};
use crate::gp::kernel::{Coregion, Param};
use crate::gp::math::linalg;
use crate::wire::{Code, Covariance, Failure, Parameter, PriorSpec, Result, Steering, limits};

#[derive(Default)]
pub struct Slots {
    pub parameters: Vec<fit::Parameter>,
    /// Each place in the spec that a slot fills.
    pub places: Vec<(String, usize)>,
    matrices: Vec<FittedMatrix>,
}

struct FittedMatrix {
    pointer: String,
    coregion: Coregion,
    /// What the model adds to its diagonal, and what a latent 1 is worth for each target.
    added: f64,
    units: Vec<f64>,
}

impl Slots {
    pub fn add(&mut self, parameter: &Parameter, role: Role, pointer: String) -> Result<Param> {
        let steering = match parameter {
            Parameter::Fixed(value) => return check_value(*value, &role, &pointer).map(Param::fixed),
            Parameter::PerInput(_) => {
                return Err(Failure::invalid(pointer, "this takes one number or `{}`, not a list"));
            }
            Parameter::Fitted(steering) => check_steering(steering, &role, &pointer)?,
        };
        let slot = self.parameters.len();
        limits::within(self.places.len() + 1, 0, limits::FITTED_PARAMETERS, "fitted parameters", &pointer)?;
        self.parameters.push(fit::Parameter { name: pointer.clone(), role, steering });
        self.places.push((pointer, slot));
        Ok(Param::fitted(slot))
    }

    /// In the latent units.
    pub fn add_matrix(
        &mut self,
        covariance: &Covariance,
        units: &[f64],
        added: f64,
        pointer: String,
    ) -> Result<Coregion> {
        let size = units.len();
        if let Covariance::Fixed(rows) = covariance {
            check_matrix(rows, size, &pointer)?;
            return Ok(Coregion::fixed(linalg::from_fn(size, size, |i, j| {
                rows[i.max(j)][i.min(j)] / units[i] / units[j]
            })));
        }
        let entries = (self.matrices.len() + 1) * size * (size + 1) / 2;
        limits::within(entries, 0, limits::FITTED_COVARIANCES, "fitted covariances", &pointer)?;
        let mut entry = |row: usize, column: usize| {
            let role = if row == column { Role::Variance } else { Role::Correlation };
            self.parameters.push(fit::Parameter {
                name: format!("{pointer}/{row}/{column}"),
                role,
                steering: fit::Steering::default(),
            });
            Param::fitted(self.parameters.len() - 1)
        };
        let variances = (0..size).map(|row| entry(row, row)).collect();
        let coregion = Coregion::fitted(
            variances,
            (0..size).map(|row| (0..row).map(|column| entry(row, column)).collect()).collect(),
        );
        self.matrices.push(FittedMatrix { pointer, coregion: coregion.clone(), added, units: units.to_vec() });
        Ok(coregion)
    }

    /// Each fitted matrix's place in the spec, and its size.
    pub fn matrices(&self) -> impl Iterator<Item = (&str, usize)> {
        self.matrices.iter().map(|matrix| (&*matrix.pointer, matrix.units.len()))
    }

    /// What these values of the slots write into the spec, by pointer.
    pub fn numbers(&self, values: &[f64]) -> IndexMap<String, f64> {
        let mut numbers: IndexMap<_, _> =
            self.places.iter().map(|(pointer, slot)| (pointer.clone(), values[*slot])).collect();
        for FittedMatrix { pointer, coregion, added, units } in &self.matrices {
            for ((i, j), entry) in coregion.at(values).matrix.indexed_iter() {
                numbers.insert(
                    format!("{pointer}/{i}/{j}"),
                    (entry + if i == j { *added } else { 0.0 }) * units[i] * units[j],
                );
            }
        }
        numbers
    }

    /// For each slot, the number that the spec shows for it.
    pub fn shown(&self, values: &[f64]) -> Vec<f64> {
        if self.matrices.is_empty() {
            return values.to_vec();
        }
        let numbers = self.numbers(values);
        self.parameters.iter().map(|parameter| numbers[&parameter.name]).collect()
    }
}

fn check_matrix(rows: &[Vec<f64>], size: usize, pointer: &str) -> Result<()> {
    /// Of a correlation. A matrix that a program wrote is no further off.
    const ROUND_OFF: f64 = 1e-9;
    if rows.len() != size || rows.iter().any(|row| row.len() != size) {
        let detail = format!("`{pointer}` needs {size} rows of {size} numbers, one for each target");
        return Err(Failure::invalid(pointer, detail));
    }
    (0..size).try_for_each(|i| check_value(rows[i][i], &Role::Variance, &format!("{pointer}/{i}/{i}")).map(drop))?;
    let matrix = linalg::from_fn(size, size, |i, j| rows[i][j]);
    let bound = |i: usize, j: usize| rows[i][i].sqrt() * rows[j][j].sqrt();
    if let Some(((i, j), _)) =
        matrix.indexed_iter().find(|&((i, j), entry)| (entry - rows[j][i]).abs() > ROUND_OFF * bound(i, j))
    {
        return Err(Failure::invalid(format!("{pointer}/{i}/{j}"), format!("`{pointer}` must be symmetric")));
    }
    let is_bounded = matrix.indexed_iter().all(|((i, j), entry)| entry.abs() <= (1.0 + ROUND_OFF) * bound(i, j));
    if !is_bounded || linalg::symmetric_eigen(linalg::correlations(&matrix).view())?.0[0] < -ROUND_OFF {
        let detail = format!(
            "`{pointer}` is not positive semi-definite: no targets can be correlated so strongly in all these ways"
        );
        return Err(Failure::at(Code::NotPositiveDefinite, pointer, detail));
    }
    Ok(())
}

fn check_value(value: f64, role: &Role, pointer: &str) -> Result<f64> {
    let (least, greatest) = role.domain();
    let wanted = match () {
        () if least < 0.0 => format!("between {least:e} and {greatest:e}"),
        () if least == 0.0 => format!("zero or positive, up to {greatest:e}"),
        () => format!("positive, from {least:e} to {greatest:e}"),
    };
    if (least..=greatest).contains(&value) {
        Ok(value)
    } else {
        Err(Failure::invalid(pointer, format!("`{pointer}` must be {wanted}, not {value:?}")))
    }
}

fn check_steering(steering: &Steering, role: &Role, pointer: &str) -> Result<fit::Steering> {
    let Steering { initial, mut min, mut max, prior } = *steering;
    if let Some(PriorSpec::Uniform { min: low, max: high } | PriorSpec::LogUniform { min: low, max: high }) = prior {
        (min, max) = (min.into_iter().chain(low).reduce(f64::max), max.into_iter().chain(high).reduce(f64::min));
    }
    for (value, field) in [(initial, "initial"), (min.filter(|&min| min != 0.0), "min"), (max, "max")] {
        value.map(|value| check_value(value, role, &format!("{pointer}/{field}"))).transpose()?;
    }
    if ![min, initial, max].into_iter().flatten().is_sorted() {
        return Err(Failure::invalid(pointer, "`min`, `initial` and `max` must be in that order"));
    }
    if matches!(role, Role::Variance | Role::Noise) && max == Some(0.0) {
        return Err(Failure::invalid(pointer, "`max` must be positive; to fix the value at zero, give the number 0"));
    }
    let prior = prior.map(|prior| check_prior(prior, &format!("{pointer}/prior"))).transpose()?;
    Ok(fit::Steering { initial, min, max, prior })
}

fn check_prior(prior: PriorSpec, pointer: &str) -> Result<fit::Hyperprior> {
    let positive = |value: f64, field: &str| check_value(value, &Role::Alpha, &format!("{pointer}/{field}"));
    Ok(match prior {
        PriorSpec::LogNormal { median, log_sd } => {
            fit::Hyperprior::LogNormal { median: positive(median, "median")?, log_sd: positive(log_sd, "log_sd")? }
        }
        PriorSpec::Normal { mean, sd } => fit::Hyperprior::Normal { mean, sd: positive(sd, "sd")? },
        PriorSpec::HalfNormal { sd } => fit::Hyperprior::Normal { mean: 0.0, sd: positive(sd, "sd")? },
        PriorSpec::HalfCauchy { scale } => fit::Hyperprior::HalfCauchy { scale: positive(scale, "scale")? },
        PriorSpec::Exponential { rate } => fit::Hyperprior::Gamma { shape: 1.0, rate: positive(rate, "rate")? },
        PriorSpec::Gamma { shape, rate } => {
            fit::Hyperprior::Gamma { shape: positive(shape, "shape")?, rate: positive(rate, "rate")? }
        }
        PriorSpec::InverseGamma { shape, scale } => {
            fit::Hyperprior::InverseGamma { shape: positive(shape, "shape")?, scale: positive(scale, "scale")? }
        }
        PriorSpec::Uniform { .. } => fit::Hyperprior::Uniform,
        PriorSpec::LogUniform { .. } => fit::Hyperprior::LogUniform,
    })
}
