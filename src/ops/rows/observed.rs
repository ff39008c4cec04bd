//! One target's column, and what the columns beside it say of each measurement.

use std::borrow::Cow;

use super::categories::{self, Categories};
use super::predictors::{column, numbers, require_modest};
use crate::formats::{Cell, Values};
use crate::gp::observation::Censoring;
use crate::ops::Dataset;
use crate::wire::{Failure, LikelihoodSpec, ModelSpec, Parameter, PerTarget, Result, TransformType, of_target};

/// Beyond this, the log probability of a count loses its digits.
const LARGEST_COUNT: f64 = 1e12;
/// The first five also set a flag.
const YES: [&str; 12] =
    ["yes", "y", "true", "t", "1", "present", "presence", "positive", "detected", "success", "ja", "oui"];
const NO: [&str; 7] = ["no", "n", "false", "f", "0", "none", "="];
/// What else a flag column may hold where there is a limit.
const MARKS: [&str; 6] = ["x", "<", ">", "nd", "u", "bdl"];

/// Of the two commonest words: the later, unless the earlier is like yes. A lone word is set against `yes`.
pub fn positive_word(values: &Values, rows: usize) -> String {
    let (words, _, counts) = tally(values, rows);
    let mut codes: Vec<usize> = (0..counts.len()).collect();
    codes.sort_by_key(|&code| std::cmp::Reverse(counts[code]));
    codes.truncate(2);
    let word = |&code: &usize| words.spelling(code as f64);
    let like_yes = codes.iter().map(word).find(|word| YES.contains(&&*categories::key(&Cell::Text(word))));
    like_yes.or(codes.iter().max().filter(|_| codes.len() == 2).map(word)).unwrap_or(YES[0]).into()
}

/// A column's words, the code on each row, and how often each word occurs.
fn tally(values: &Values, rows: usize) -> (Categories, Vec<f64>, Vec<usize>) {
    let mut words = words_of(values, rows);
    let codes: Vec<f64> = (0..rows).map(|row| words.code(&values.get(row))).collect();
    let mut counts = vec![0; words.seen().len()];
    codes.iter().filter(|code| !code.is_nan()).for_each(|&code| counts[code as usize] += 1);
    (words, codes, counts)
}

pub fn words_of(values: &Values, rows: usize) -> Categories {
    Categories::of(values, (0..rows).filter(|&row| !categories::is_missing(&values.get(row))))
}

/// Reads the columns that belong to one target.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub dataset: &'a Dataset,
    pub spec: &'a ModelSpec,
    pub variate: usize,
    /// Otherwise, a column beside the target is read only if the dataset has it.
    pub is_strict: bool,
}

/// Each list has an entry for each row of the dataset, and NaN where that is missing.
pub struct Observed<'a> {
    pub values: Cow<'a, [f64]>,
    pub censoring: Option<Vec<Censoring>>,
    /// As variances.
    pub errors: Option<Vec<f64>>,
    pub sizes: Option<&'a [f64]>,
}

impl Observed<'_> {
    /// No trial, or no exposure, says nothing.
    pub fn has(&self, row: usize) -> bool {
        !(self.values[row].is_nan() || self.errors.as_ref().is_some_and(|errors| errors[row].is_nan()))
            && self.sizes.is_none_or(|sizes| sizes[row] > 0.0)
    }
}

impl<'a> Reader<'a> {
    fn name(self) -> &'a str {
        &self.spec.target.names()[self.variate]
    }

    fn beside(self, field: Option<&'a PerTarget<String>>, pointer: &'static str) -> Option<(&'a str, &'static str)> {
        let name = field?.get(self.variate).filter(|name| self.is_strict || self.dataset.table.column(name).is_ok())?;
        Some((name, pointer))
    }

    /// Names the first few rows of a column that are at fault, if any are.
    fn refuse(self, (name, pointer): (&str, &str), rows: impl Iterator<Item = usize>, fault: &str) -> Result<()> {
        let mut rows = rows.peekable();
        let Some(&first) = rows.peek() else { return Ok(()) };
        let more: Vec<String> = rows.by_ref().skip(1).take(5).map(|row| (row + 1).to_string()).collect();
        let others = match (more.len(), rows.count()) {
            (0, _) => String::new(),
            (1, _) => format!("; row {} is like it", more[0]),
            (_, 0) => format!("; rows {} are like it", more.join(", ")),
            (_, rest) => format!("; rows {} and {rest} more are like it", more.join(", ")),
        };
        let cell = column(self.dataset, name, pointer)?.values.get(first).text();
        Err(Failure::invalid(pointer, format!("row {} of `{name}` holds `{cell:.80}`, but {fault}{others}", first + 1)))
    }

    fn rows(self) -> std::ops::Range<usize> {
        0..self.dataset.table.rows
    }

    pub fn errors(self) -> Result<Option<Vec<f64>>> {
        let noise = &self.spec.noise;
        let sds = self.beside(noise.sd_column.as_ref(), "/noise/sd_column");
        let Some(source) = sds.or(self.beside(noise.variance_column.as_ref(), "/noise/variance_column")) else {
            return Ok(None);
        };
        let errors = numbers(self.dataset, source.0, source.1)?;
        self.refuse(
            source,
            self.rows().filter(|&row| errors[row] < 0.0 && self.is_used(row)),
            "an error cannot be negative",
        )?;
        Ok(Some(errors.iter().map(|&error| if sds.is_some() { error * error } else { error }).collect()))
    }

    /// Whatever stands on a row that the model leaves out does no harm.
    fn is_used(self, row: usize) -> bool {
        let spec = self.spec;
        let mut names = spec.inputs.iter().chain(&spec.mean.covariates).map(|name| &**name).chain([self.name()]);
        names.all(|name| {
            !self.dataset.table.column(name).is_ok_and(|column| matches!(column.values.get(row), Cell::Missing))
        })
    }

    pub fn sizes(self) -> Result<Option<&'a [f64]>> {
        let Some(LikelihoodSpec { trials_column, exposure_column, .. }) = &self.spec.likelihood else {
            return Ok(None);
        };
        let trials = self.beside(trials_column.as_ref(), "/likelihood/trials_column");
        let Some(source) = trials.or(self.beside(exposure_column.as_ref(), "/likelihood/exposure_column")) else {
            return Ok(None);
        };
        let sizes = numbers(self.dataset, source.0, source.1)?;
        let is_odd = |size: f64| if trials.is_some() { is_no_count(size) } else { size < 0.0 };
        let fault = if trials.is_some() {
            "trials are a whole number from 0 to 1e12"
        } else {
            "an exposure cannot be negative"
        };
        self.refuse(source, self.rows().filter(|&row| is_odd(sizes[row]) && self.is_used(row)), fault)
            .map(|()| Some(sizes))
    }

    pub fn read(self) -> Result<Observed<'a>> {
        let (name, pointer) = (self.name(), &self.spec.target.pointer(self.variate));
        let positive =
            self.spec.likelihood.as_ref().and_then(|likelihood| of_target(&likelihood.positive, self.variate));
        let (values, censoring) = match (&column(self.dataset, name, pointer)?.values, positive) {
            (words, Some(positive)) => (self.successes(words, positive, pointer)?.into(), None),
            (Values::Censored(values, sides), _) => {
                (require_modest(values, name, pointer).map(|()| values.into())?, Some(sides.clone()))
            }
            _ => (numbers(self.dataset, name, pointer)?.into(), None),
        };
        let mut observed = Observed { values, censoring, errors: self.errors()?, sizes: self.sizes()? };
        self.add_flags(&mut observed)?;
        let refuse = |pointer: &str, is_odd: &dyn Fn(usize, f64) -> bool, fault: &str| {
            self.refuse(
                (name, pointer),
                self.rows().filter(|&row| is_odd(row, observed.values[row]) && self.is_used(row)),
                fault,
            )
        };
        if let Some(family) = self.spec.likelihood_type().counts() {
            let size = |row: usize| observed.sizes.map_or(1.0, |sizes| sizes[row]);
            let is_limit = |row: usize| observed.censoring.as_ref().is_some_and(|sides| sides[row] != Censoring::Exact);
            refuse(
                pointer,
                &|row, _| is_limit(row),
                "counts cannot be censored; use `gaussian` with a `log` transform",
            )?;
            refuse(pointer, &|_, count| is_no_count(count), "a count is a whole number from 0 to 1e12")?;
            let beyond_one = "that is more successes than trials; name the trials in `likelihood.trials_column`";
            let fault = if observed.sizes.is_some() { "that is more successes than its trials" } else { beyond_one };
            refuse(pointer, &|row, count| family.is_bounded && count > size(row), fault)?;
            refuse(pointer, &|row, count| count > 0.0 && size(row) == 0.0, "its exposure is 0")?;
        }
        let floor = self.spec.floor_of(self.variate);
        if let Some(floor) = floor {
            refuse("/floor", &|_, value| value < floor, "no value can be below the floor")?;
        }
        if let (TransformType::Log | TransformType::BoxCox, lambda) = self.spec.transform_of(self.variate) {
            let reaches_zero = lambda.is_some_and(|lambda| lambda != Parameter::Fixed(0.0));
            let fault = "this transform needs positive values; `box_cox` with `\"floor\": 0` takes zeros, \
                and `normal_score` any value";
            refuse(
                "/transform",
                &|_, value| value <= 0.0 && !(reaches_zero && value == 0.0 && floor == Some(0.0)),
                fault,
            )?;
        }
        Ok(observed)
    }

    /// 1 for the positive word, and 0 for the commonest other.
    fn successes(self, values: &Values, positive: &str, pointer: &str) -> Result<Vec<f64>> {
        let (words, codes, counts) = tally(values, self.rows().len());
        let yes = words.find(&Cell::Text(positive));
        if yes.is_none()
            && (counts.len() > 1 || (self.is_strict && !YES.contains(&&*categories::key(&Cell::Text(positive)))))
        {
            let detail = format!("`{}` holds {}, and not `{positive:.80}`", self.name(), words.listed());
            return Err(Failure::invalid("/likelihood/positive", detail));
        }
        let no = (0..counts.len()).filter(|&code| Some(code) != yes).max_by_key(|&code| counts[code]);
        let is_third = |&row: &usize| !codes[row].is_nan() && ![yes, no].contains(&Some(codes[row] as usize));
        let pair = format!(
            "the column's two words are `{positive:.80}` and `{:.80}`",
            words.spelling(no.map_or(f64::NAN, |no| no as f64))
        );
        self.refuse((self.name(), pointer), self.rows().filter(is_third), &pair)?;
        Ok(codes.iter().map(|&code| if code.is_nan() { code } else { f64::from(Some(code as usize) == yes) }).collect())
    }

    fn add_flags(self, observed: &mut Observed) -> Result<()> {
        let Some(flags) = &self.spec.censoring else { return Ok(()) };
        let sources = [
            (self.beside(flags.below_column.as_ref(), "/censoring/below_column"), Censoring::Below),
            (self.beside(flags.above_column.as_ref(), "/censoring/above_column"), Censoring::Above),
        ];
        for (source, side) in sources {
            let Some(source) = source else { continue };
            let values = &column(self.dataset, source.0, source.1)?.values;
            let flags: Vec<Option<bool>> = self.rows().map(|row| flag(&values.get(row))).collect();
            self.refuse(
                source,
                self.rows().filter(|&row| flags[row].is_none()),
                "a flag is true or false, yes or no, 1 or 0, or empty",
            )?;
            let sides = observed.censoring.get_or_insert_with(|| vec![Censoring::Exact; flags.len()]);
            let flagged = || self.rows().filter(|&row| flags[row] == Some(true));
            self.refuse(
                source,
                flagged().filter(|&row| ![side, Censoring::Exact].contains(&sides[row])),
                "the row is censored on the other side too",
            )?;
            flagged().for_each(|row| sides[row] = side);
        }
        Ok(())
    }
}

/// False for NaN.
fn is_no_count(value: f64) -> bool {
    !value.is_nan() && value != value.round().clamp(0.0, LARGEST_COUNT)
}

fn flag(cell: &Cell) -> Option<bool> {
    let word = &*categories::key(cell);
    let is_set = YES[..5].contains(&word) || MARKS.contains(&word);
    (is_set || NO.contains(&word) || categories::is_missing(cell)).then_some(is_set)
}
