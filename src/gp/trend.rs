//! The mean of the process: a known level, or a polynomial, plus external drift.

use super::least_squares::LeastSquares;
use super::math::linalg::{self, Matrix};
use super::math::stats;
use super::{Observations, Points, Result, Subject, Targets};

pub const MAX_TERMS: usize = 300;

#[derive(Clone, Debug)]
pub enum Level {
    /// For each variate, in the latent units.
    Known(Vec<f64>),
    /// Degree 0 is an unknown constant.
    Polynomial { degree: usize },
}

/// Its variables are the axes and then the covariates, centred and scaled for conditioning.
#[derive(Clone)]
pub struct Trend {
    /// For each variate: what is taken off its scores before anything is estimated.
    pub offsets: Vec<f64>,
    centres: Vec<f64>,
    scales: Vec<f64>,
    pub terms: Vec<Term>,
}

#[derive(Clone)]
pub struct Term {
    pub name: String,
    /// It is zero at the points of any other.
    pub variate: usize,
    /// It is the product of these variables, in rising order.
    factors: Vec<usize>,
}

impl Term {
    pub fn is_intercept(&self) -> bool {
        self.factors.is_empty()
    }
}

impl Trend {
    pub fn new(level: Level, observations: &Observations, scores: &[f64]) -> Result<Self> {
        let Observations { points, covariates, names, .. } = observations;
        let (dims, variates) = (points.dims(), observations.variates());
        let mut products: Vec<Vec<usize>> = Vec::new();
        let offsets = match level {
            Level::Known(values) => values,
            Level::Polynomial { degree } => {
                products.push(Vec::new());
                let mut next = 0;
                while let Some(lower) =
                    products.get(next).filter(|term| term.len() < degree && products.len() <= MAX_TERMS).cloned()
                {
                    let axes = (lower.last().copied().unwrap_or(0)..dims)
                        .filter(|axis| !names.categorical_axes.contains(axis));
                    products.extend(axes.map(|axis| [&lower[..], &[axis]].concat()));
                    next += 1;
                }
                (0..variates).map(|variate| stats::mean(&observations.part(scores, variate))).collect()
            }
        };
        let has_intercept = !products.is_empty();
        products.extend((0..covariates.ncols()).map(|covariate| vec![dims + covariate]));
        let count = products.len() * variates;
        if count > MAX_TERMS {
            return Err(Subject::Mean.error(format!("a trend has at most {MAX_TERMS} terms")));
        }
        if count > scores.len() {
            return Err(
                Subject::Mean.error(format!("the trend has {count} terms, but there are only {} rows", scores.len()))
            );
        }
        let (centres, scales) = (0..dims + covariates.ncols())
            .map(|variable| {
                let values = variable_values(points, covariates, variable);
                let (low, high) = stats::span(values);
                let middle = if has_intercept { 0.5 * (low + high) } else { 0.0 };
                let centre = if has_intercept && low < high { stats::mean(values) } else { middle };
                (centre, (high - middle).max(middle - low).max(f64::MIN_POSITIVE))
            })
            .unzip();
        let terms = (0..variates).flat_map(|variate| {
            let owner = if variates > 1 { format!("{}: ", names.variates[variate]) } else { String::new() };
            products.iter().map(move |factors| Term {
                name: format!("{owner}{}", name(factors, &names.variables)),
                variate,
                factors: factors.clone(),
            })
        });
        Ok(Self { offsets, centres, scales, terms: terms.collect() })
    }

    pub fn only(&self, terms: &[usize]) -> Self {
        Self { terms: terms.iter().map(|&term| self.terms[term].clone()).collect(), ..self.clone() }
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
            if points.is_labelled() {
                let entries = linalg::column_mut(&mut design, index).iter_mut().enumerate();
                entries.for_each(|(point, entry)| *entry = f64::from(points.variate(point) == term.variate));
            }
            for &variable in &term.factors {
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

    /// Refuses, by name, a term that earlier ones explain.
    pub fn require_determined(&self, fit: &LeastSquares) -> Result<()> {
        let Some(&(index, _)) = fit.dependent.first() else { return Ok(()) };
        let Term { name, variate, .. } = &self.terms[index];
        let earlier = self.terms[..index].iter().filter(|term| term.variate == *variate);
        let earlier: Vec<String> = earlier.map(|term| format!("`{}`", term.name)).collect();
        let cause =
            if earlier.is_empty() { "is zero".into() } else { format!("is collinear with {}", earlier.join(", ")) };
        let advice = "leave it out or lower the degree";
        let detail = format!("on these rows the trend's term `{name}` {cause}, so it cannot be estimated; {advice}");
        Err(Subject::Mean.error(detail))
    }

    /// Takes coefficients of the scaled terms to coefficients of the same terms in the user's units.
    pub fn unscaling(&self) -> Matrix {
        let mut map = linalg::zeros(self.len(), self.len());
        for (column, Term { variate, factors, .. }) in self.terms.iter().enumerate() {
            // Multiplying out Π (x − centre) / scale picks x or the centre from each factor.
            for choice in 0..1usize << factors.len() {
                let (mut kept, mut factor) = (Vec::new(), 1.0);
                for (bit, &variable) in factors.iter().enumerate() {
                    if choice >> bit & 1 == 1 {
                        kept.push(variable)
                    } else {
                        factor *= -self.centres[variable]
                    }
                    factor /= self.scales[variable];
                }
                if let Some(row) = self.terms.iter().position(|term| term.variate == *variate && term.factors == kept) {
                    map[[row, column]] += factor;
                }
            }
        }
        map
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
