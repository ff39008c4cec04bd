//! The cells of one column as they are read, and the type that they turn out to have.

use super::{Values, time};

const MISSING: [&str; 9] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "None"];

/// Strings packed end to end, since a heap string per cell would take ten times the room.
#[derive(Default)]
pub struct Texts {
    pub(super) joined: String,
    pub(super) ends: Vec<u64>,
}

impl Texts {
    fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len() as u64);
    }

    /// Empty where the value is missing.
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.joined[start as usize..self.ends[row] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    /// The first cell that kept the column from being numbers or, if it starts with a time, times.
    pub fn first_misfit(&self) -> Option<(usize, &str)> {
        let mut present = self.iter().enumerate().filter(|(_, text)| !is_missing(text)).peekable();
        let parse = if time::parse(present.peek()?.1).is_some() { time::parse } else { parse_number };
        present.find(|(_, text)| parse(text).is_none())
    }

    fn parsed(&self, parse: impl Fn(&str) -> Option<f64>) -> Option<Vec<f64>> {
        self.iter().map(|text| parse(text).or_else(|| is_missing(text).then_some(f64::NAN))).collect()
    }
}

fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

fn parse_number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// Numbers stay numbers until the first text arrives.
pub enum Cells {
    Numbers(Vec<f64>),
    Texts(Texts),
}

impl Default for Cells {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

impl Cells {
    pub fn count(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.ends.len(),
        }
    }

    /// NaN is a missing value.
    pub fn push_number(&mut self, number: f64) {
        match self {
            Self::Numbers(numbers) => numbers.push(number),
            Self::Texts(texts) if number.is_nan() => texts.push(""),
            Self::Texts(texts) => texts.push(&format_number(number)),
        }
    }

    pub fn push_text(&mut self, text: &str) {
        if let Self::Numbers(numbers) = self {
            let numbers = std::mem::take(numbers);
            *self = Self::Texts(Texts::default());
            numbers.into_iter().for_each(|number| self.push_number(number));
        }
        if let Self::Texts(texts) = self {
            texts.push(text.trim());
        }
    }

    pub fn into_values(self, nodata: Option<f64>) -> Values {
        let mut numbers = match self {
            Self::Numbers(numbers) => numbers,
            Self::Texts(texts) => match texts.parsed(parse_number) {
                Some(numbers) => numbers,
                None => return texts.parsed(time::parse).map_or(Values::Text(texts), Values::Time),
            },
        };
        numbers.iter_mut().filter(|number| Some(**number) == nodata).for_each(|number| *number = f64::NAN);
        Values::Number(numbers)
    }
}

/// The shortest text that reads back as the same number.
pub(super) fn format_number(number: f64) -> String {
    let text = format!("{number:?}");
    text.strip_suffix(".0").map(str::to_owned).unwrap_or(text)
}
