//! The mean of the process: a known level, or a polynomial, plus external drift.

use super::math::linalg::{self, Matrix};
use super::math::{simd, stats};
use super::{Points, Result, Subject, Targets};

const MAX_TERMS: usize = 300;

#[derive(Clone, Copy, Debug)]
pub enum Level {
    Known(f64),
    /// Degree 0 is an unknown constant.
    Polynomial {
        degree: usize,
    },
}

/// Its variables are the axes and then the covariates, centred and scaled for conditioning.
#[derive(Clone)]
pub struct Trend {
    /// Taken off the values before anything is estimated.
    pub offset: f64,
    centres: Vec<f64>,
    scales: Vec<f64>,
    /// Each term is the product of these variables, in rising order.
    terms: Vec<Vec<usize>>,
    pub names: Vec<String>,
}

impl Trend {
    /// `variables` names the axes and the covariates.
    pub fn new(
        level: Level,
        points: &Points,
        covariates: &Matrix,
        values: &[f64],
        variables: &[String],
    ) -> Result<Self> {
        let dims = points.dims();
        let mut terms: Vec<Vec<usize>> = Vec::new();
        let offset = match level {
            Level::Known(value) => value,
            Level::Polynomial { degree } => {
                terms.push(Vec::new());
                let mut next = 0;
                while let Some(lower) = terms.get(next).filter(|term| term.len() < degree).cloned() {
                    terms.extend((lower.last().copied().unwrap_or(0)..dims).map(|axis| [&lower[..], &[axis]].concat()));
                    next += 1;
                    if terms.len() > MAX_TERMS {
                        break;
                    }
                }
                stats::mean(values)
            }
        };
        let has_intercept = !terms.is_empty();
        terms.extend((0..covariates.ncols()).map(|covariate| vec![dims + covariate]));
        if terms.len() > MAX_TERMS {
            return Err(Subject::Mean.error(format!("a trend has at most {MAX_TERMS} terms")));
        }
        if terms.len() > values.len() {
            return Err(Subject::Mean.error(format!(
                "the trend has {} terms, but there are only {} rows",
                terms.len(),
                values.len()
            )));
        }
        let (centres, scales) = (0..dims + covariates.ncols())
            .map(|variable| {
                let (low, high) = stats::span(variable_values(points, covariates, variable));
                let centre = if has_intercept { 0.5 * (low + high) } else { 0.0 };
                (centre, (high - centre).max(centre - low).max(f64::MIN_POSITIVE))
            })
            .unzip();
        let names = terms.iter().map(|term| name(term, variables)).collect();
        Ok(Self { offset, centres, scales, terms, names })
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// A row for each point, and a column for each term.
    pub fn design(&self, points: &Points, covariates: &Matrix) -> Matrix {
        let mut design = linalg::zeros(points.len(), self.len());
        design.fill(1.0);
        for (index, term) in self.terms.iter().enumerate() {
            for &variable in term {
                let values = variable_values(points, covariates, variable);
                for (entry, value) in linalg::column_mut(&mut design, index).iter_mut().zip(values) {
                    *entry *= (value - self.centres[variable]) / self.scales[variable];
                }
            }
        }
        design
    }

    pub fn design_at(&self, targets: &Targets) -> Matrix {
        if targets.supports.are_points() {
            return self.design(&targets.supports.points, &targets.covariates);
        }
        targets.supports.average(self.design_at(&targets.ungrouped()))
    }

    /// The residuals of ordinary least squares. A term that earlier ones explain is refused by name.
    pub fn residuals(&self, design: &Matrix, values: &[f64]) -> Result<Vec<f64>> {
        let mut basis: Vec<Vec<f64>> = Vec::new();
        let project_out = |basis: &[Vec<f64>], mut vector: Vec<f64>| {
            for unit in basis {
                let overlap = simd::dot(unit, &vector);
                simd::add_scaled(&mut vector, -overlap, unit);
            }
            vector
        };
        for (index, name) in self.names.iter().enumerate() {
            let column = linalg::column(design, index);
            let rest = project_out(&basis, column.to_vec());
            let length = simd::dot(&rest, &rest).sqrt();
            if length <= 1e-6 * simd::dot(column, column).sqrt() {
                let earlier = self.names[..index].iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
                let cause = if index == 0 { "is zero".into() } else { format!("is collinear with {earlier}") };
                return Err(Subject::Mean.error(format!(
                    "on these rows the trend's term `{name}` {cause}, so it cannot be estimated; leave it out or lower the degree"
                )));
            }
            basis.push(rest.iter().map(|value| value / length).collect());
        }
        Ok(project_out(&basis, values.to_vec()))
    }

    /// Takes coefficients of the scaled terms to coefficients of the same terms in the user's units.
    pub fn unscaling(&self) -> Matrix {
        let mut map = linalg::zeros(self.len(), self.len());
        for (column, term) in self.terms.iter().enumerate() {
            // Multiplying out Π (x − centre) / scale picks x or the centre from each factor.
            for choice in 0..1usize << term.len() {
                let (mut kept, mut factor) = (Vec::new(), 1.0);
                for (bit, &variable) in term.iter().enumerate() {
                    if choice >> bit & 1 == 1 {
                        kept.push(variable)
                    } else {
                        factor *= -self.centres[variable]
                    }
                    factor /= self.scales[variable];
                }
                if let Some(row) = self.terms.iter().position(|term| *term == kept) {
                    map[[row, column]] += factor;
                }
            }
        }
        map
    }

    pub fn has_intercept(&self) -> bool {
        self.terms.first().is_some_and(Vec::is_empty)
    }
}

fn variable_values<'a>(points: &'a Points, covariates: &'a Matrix, variable: usize) -> &'a [f64] {
    variable
        .checked_sub(points.dims())
        .map_or_else(|| points.axis(variable), |covariate| linalg::column(covariates, covariate))
}

fn name(term: &[usize], variables: &[String]) -> String {
    let powers = term.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => variables[run[0]].clone(),
        power => format!("{}^{power}", variables[run[0]]),
    });
    if term.is_empty() { "intercept".into() } else { powers.collect::<Vec<_>>().join("*") }
}
