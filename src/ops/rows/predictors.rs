//! A model's inputs and covariates, as columns of a dataset and as numbers.

use super::categories::{self, Categories};
use crate::formats::{Cell, Column, Values};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::trend::MAX_TERMS;
use crate::ops::Dataset;
use crate::wire::{Code, Failure, Literal, ModelSpec, Result, limits};

/// Squares and products of larger numbers overflow.
const LARGEST_VALUE: f64 = 1e100;

pub fn column<'a>(dataset: &'a Dataset, name: &str, pointer: &str) -> Result<&'a Column> {
    dataset.table.column(name).map_err(|detail| Failure::at(Code::UnknownColumn, pointer, detail))
}

pub fn numbers<'a>(dataset: &'a Dataset, name: &str, pointer: &str) -> Result<&'a [f64]> {
    column(dataset, name, pointer)?;
    let values = dataset.table.numbers(name).map_err(|detail| Failure::at(Code::NotNumeric, pointer, detail))?;
    require_modest(values, name, pointer).map(|()| values)
}

pub fn require_modest(values: &[f64], name: &str, pointer: &str) -> Result<()> {
    let Some(row) = values.iter().position(|value| value.abs() > LARGEST_VALUE) else { return Ok(()) };
    let detail = format!(
        "row {} of `{name}` holds {:e}; if that marks a missing value, declare it as `nodata`",
        row + 1,
        values[row]
    );
    Err(Failure::invalid(pointer, detail))
}

/// How one input or covariate becomes a number.
#[derive(Clone)]
pub enum Coding {
    Number,
    Time,
    Categories(Categories),
}

impl Coding {
    pub fn categories(&self) -> Option<&Categories> {
        if let Self::Categories(categories) = self { Some(categories) } else { None }
    }

    /// Of a value in a request. NaN if it is missing.
    pub fn number(&mut self, cell: &Cell, pointer: impl FnOnce() -> String) -> Result<f64> {
        match (self, cell) {
            (Self::Categories(categories), cell) => Ok(categories.code(cell)),
            (_, Cell::Number(number)) => Ok(*number),
            (_, Cell::Missing) => Ok(f64::NAN),
            (_, word) => {
                let detail = format!("expected a number or an ISO 8601 time, and not `{:.80}`", word.text());
                Err(Failure::at(Code::NotNumeric, pointer(), detail))
            }
        }
    }

    /// As a request would give it.
    pub fn shown(&self, number: f64) -> Literal {
        match self {
            Self::Number => Literal::Number(number),
            Self::Time => Literal::Text(crate::formats::time::format(number)),
            Self::Categories(categories) => Literal::Text(categories.spelling(number).into()),
        }
    }

    /// Back into a column of a table.
    pub fn values(&self, numbers: Vec<f64>) -> Values {
        match self {
            Self::Number => Values::Number(numbers),
            Self::Time => Values::Time(numbers),
            Self::Categories(categories) => {
                Values::Text(numbers.into_iter().map(|code| categories.spelling(code)).collect())
            }
        }
    }
}

#[derive(Clone)]
pub struct Encoding {
    pub inputs: Vec<Coding>,
    pub covariates: Vec<Coding>,
}

impl Encoding {
    /// Each covariate's columns in the trend: its own, or an indicator for each category but the first.
    fn terms(&self) -> Vec<(usize, Option<usize>)> {
        let of_covariate = |(covariate, coding): (usize, &Coding)| match coding.categories() {
            None => vec![(covariate, None)],
            Some(categories) => (1..categories.seen().len()).map(|code| (covariate, Some(code))).collect(),
        };
        self.covariates.iter().enumerate().flat_map(of_covariate).collect()
    }

    /// The column in the trend of a covariate that is no category.
    pub fn term_of(&self, covariate: usize) -> Option<usize> {
        self.terms().iter().position(|&term| term == (covariate, None))
    }

    pub fn term_names(&self, covariates: &[String]) -> Vec<String> {
        let name = |(covariate, code): (usize, Option<usize>)| match self.covariates[covariate].categories().zip(code) {
            None => covariates[covariate].clone(),
            Some((categories, code)) => format!("{}={}", covariates[covariate], categories.spelling(code as f64)),
        };
        self.terms().into_iter().map(name).collect()
    }

    /// A row for each of `rows`, which count within the lists of `covariates`.
    pub fn drift(&self, covariates: &[Vec<f64>], rows: &[usize]) -> Matrix {
        let terms = self.terms();
        linalg::from_fn(rows.len(), terms.len(), |row, term| {
            let (value, code) = (covariates[terms[term].0][rows[row]], terms[term].1);
            code.map_or(value, |code| f64::from(value == code as f64))
        })
    }

    /// The first covariate that holds, on this row, a category for which the model has no coefficient.
    pub fn unseen(&self, covariates: &[Vec<f64>], row: usize) -> Option<(usize, &Categories)> {
        let mut categorical = self
            .covariates
            .iter()
            .enumerate()
            .filter_map(|(covariate, coding)| Some((covariate, coding.categories()?)));
        categorical.find(|(covariate, categories)| covariates[*covariate][row] >= categories.seen().len() as f64)
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Numbers(&'a [f64]),
    Times(&'a [f64]),
    Categories(&'a Values),
    /// Targets leave it to a raster.
    Absent,
}

impl Source<'_> {
    fn has(self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) | Self::Times(numbers) => !numbers[row].is_nan(),
            Self::Categories(values) => !categories::is_missing(&values.get(row)),
            Self::Absent => false,
        }
    }
}

/// The columns of one dataset.
pub struct Predictors<'a> {
    inputs: Vec<Source<'a>>,
    covariates: Vec<Source<'a>>,
    /// Of each covariate.
    has_raster: Vec<bool>,
}

impl<'a> Predictors<'a> {
    /// The spec's `categorical` must be complete.
    pub fn find(dataset: &'a Dataset, spec: &ModelSpec) -> Result<Self> {
        let has_raster: Vec<bool> =
            (0..spec.mean.covariates.len()).map(|covariate| spec.mean.has_raster(covariate)).collect();
        let listed = |names: &[String], list: &str, optional: &[bool]| {
            let sources = names.iter().enumerate().map(|(index, name)| {
                let pointer = &format!("{list}/{index}");
                if optional.get(index) == Some(&true) && dataset.table.column(name).is_err() {
                    return Ok(Source::Absent);
                }
                match &column(dataset, name, pointer)?.values {
                    values if spec.categorical.contains(name) => Ok(Source::Categories(values)),
                    Values::Time(days) => Ok(Source::Times(days)),
                    _ => numbers(dataset, name, pointer).map(Source::Numbers),
                }
            });
            sources.collect::<Result<Vec<_>>>()
        };
        Ok(Self {
            inputs: listed(&spec.inputs, "/inputs", &[])?,
            covariates: listed(&spec.mean.covariates, "/mean/covariates", &has_raster)?,
            has_raster,
        })
    }

    pub fn is_complete(&self, row: usize) -> bool {
        self.inputs.iter().chain(&self.covariates).all(|source| source.has(row))
    }

    /// Whether it has all that no raster can give.
    pub fn is_usable(&self, row: usize) -> bool {
        let mut covariates = self.covariates.iter().zip(&self.has_raster);
        self.inputs.iter().all(|source| source.has(row))
            && covariates.all(|(source, has_raster)| *has_raster || source.has(row))
    }

    /// For a model of these rows.
    pub fn encoding(&self, rows: &[usize]) -> Result<Encoding> {
        let coding = |source: &Source| match source {
            Source::Numbers(_) | Source::Absent => Coding::Number,
            Source::Times(_) => Coding::Time,
            Source::Categories(values) => Coding::Categories(Categories::of(values, rows.iter().copied())),
        };
        let encoding = Encoding {
            inputs: self.inputs.iter().map(coding).collect(),
            covariates: self.covariates.iter().map(coding).collect(),
        };
        let terms = encoding.terms().len();
        limits::within(terms, 0, MAX_TERMS, "covariates, counting each category,", "/mean/covariates")?;
        Ok(encoding)
    }

    /// A list for each input and for each covariate, with a number for each of these rows.
    pub fn read(&self, rows: &[usize], encoding: &mut Encoding) -> [Vec<Vec<f64>>; 2] {
        let read = |(source, coding): (&Source, &mut Coding)| match (source, coding) {
            (Source::Categories(values), Coding::Categories(categories)) => {
                rows.iter().map(|&row| categories.code(&values.get(row))).collect()
            }
            (Source::Numbers(numbers) | Source::Times(numbers), _) => rows.iter().map(|&row| numbers[row]).collect(),
            (Source::Absent, _) => vec![f64::NAN; rows.len()],
            _ => unreachable!("one spec says which columns are categorical"),
        };
        [
            self.inputs.iter().zip(&mut encoding.inputs).map(read).collect(),
            self.covariates.iter().zip(&mut encoding.covariates).map(read).collect(),
        ]
    }
}
