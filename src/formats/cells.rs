//! The cells of one column as they are read, and the type that they turn out to have.

use super::notation::{self, Notation};
use super::{Cell, Values, limit};
use crate::gp::observation::Censoring;

/// Strings packed end to end, since a heap string per cell would take ten times the room.
#[derive(Default)]
pub struct Texts {
    pub(super) joined: String,
    pub(super) ends: Vec<u64>,
}

impl<T: AsRef<str>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref()));
        texts
    }
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len() as u64);
    }

    pub(super) fn concat<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut ends = Vec::with_capacity(parts.clone().map(|part| part.ends.len()).sum());
        let mut joined = String::with_capacity(parts.clone().map(|part| part.joined.len()).sum());
        for part in parts {
            ends.extend(part.ends.iter().map(|end| end + joined.len() as u64));
            joined.push_str(&part.joined);
        }
        Self { joined, ends }
    }

    /// Empty where the value is missing.
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.joined[start as usize..self.ends[row] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    /// Whether its cells are words, rather than numbers or times with a few odd ones among them.
    pub fn are_words(&self) -> bool {
        let sample =
            || self.iter().step_by(self.ends.len().div_ceil(10_000).max(1)).filter(|text| !notation::is_missing(text));
        2 * sample().filter(|text| notation::is_value(text)).count() <= sample().count()
    }

    /// If it reads in two ways: the first cell on which they differ, and the choice to make.
    fn ambiguity(&self) -> Option<String> {
        Notation::RIVALS.into_iter().find_map(|[first, second]| {
            let row = first_difference(&self.read(first)?, &self.read(second)?)?;
            let options = if matches!(first, Notation::Number(_)) {
                "`decimal=point` or `decimal=comma`"
            } else {
                "`dates=day_first` or `dates=month_first`"
            };
            Some(format!("{}, which is ambiguous; upload it with {options} in the query", self.quote(row)))
        })
    }

    fn quote(&self, row: usize) -> String {
        format!("row {} holds `{:.80}`", row + 1, self.get(row))
    }

    /// Names the cell that keeps the column from being numbers or times.
    pub fn why_text(&self) -> String {
        self.doubt().unwrap_or_else(|| "it holds ids".into())
    }

    /// The same, or `None` if every cell reads.
    pub fn doubt(&self) -> Option<String> {
        if let Some(ambiguity) = self.ambiguity() {
            return Some(ambiguity);
        }
        // The notation that reads the most is the one that was meant.
        let misfits =
            |notation: &Notation| self.iter().take(10_000).filter(|text| notation.read(text).is_none()).count();
        let meant = Notation::RIVALS
            .as_flattened()
            .iter()
            .min_by_key(|notation| misfits(notation))
            .expect("there are notations");
        let row = self.iter().position(|text| meant.read(text).is_none())?;
        Some(format!(
            "{}, which is no number, or no date with a four-digit year, in the column's notation",
            self.quote(row)
        ))
    }

    fn read(&self, notation: Notation) -> Option<Vec<f64>> {
        self.iter().map(|text| notation.read(text)).collect()
    }
}

fn first_difference(a: &[f64], b: &[f64]) -> Option<usize> {
    a.iter().zip(b).position(|(a, b)| a.to_bits() != b.to_bits())
}

/// Numbers stay numbers until the first text arrives.
pub enum Cells {
    Numbers(Vec<f64>),
    Times(Vec<f64>),
    Texts(Texts),
    /// Text that stays text, whatever it looks like.
    Verbatim(Texts),
}

impl Default for Cells {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

/// What a column says of itself.
pub(super) enum Reading {
    /// With the notation, if no other would have done.
    Clear(Values, Option<Notation>),
    Ambiguous(Texts, [(Notation, Vec<f64>); 2]),
}

impl Cells {
    pub fn count(&self) -> usize {
        match self {
            Self::Numbers(numbers) | Self::Times(numbers) => numbers.len(),
            Self::Texts(texts) | Self::Verbatim(texts) => texts.ends.len(),
        }
    }

    /// The number of digits, if the cells are codes such as `007` that reading them as numbers would shorten.
    pub fn padded_width(&self) -> Option<usize> {
        let Self::Texts(texts) = self else { return None };
        let filled = || texts.iter().filter(|text| !text.is_empty());
        let width = filled().next()?.len();
        let is_code = |text: &str| text.len() == width && text.bytes().all(|byte| byte.is_ascii_digit());
        (width > 1 && filled().all(is_code) && filled().any(|text| text.starts_with('0'))).then_some(width)
    }

    pub fn push(&mut self, cell: Cell) {
        match cell {
            Cell::Missing => self.push_number(f64::NAN),
            Cell::Number(number) | Cell::Time(number) | Cell::Limit(_, number) => self.push_number(number),
            Cell::Text(text) => self.push_text(text),
        }
    }

    /// What is not finite is missing.
    pub fn push_number(&mut self, number: f64) {
        match self {
            Self::Numbers(numbers) | Self::Times(numbers) => {
                numbers.push(if number.is_finite() { number } else { f64::NAN })
            }
            Self::Texts(texts) | Self::Verbatim(texts) if number.is_finite() => texts.push(&format_number(number)),
            Self::Texts(texts) | Self::Verbatim(texts) => texts.push(""),
        }
    }

    pub fn push_text(&mut self, text: &str) {
        if let Self::Numbers(numbers) = self {
            let numbers = std::mem::take(numbers);
            *self = Self::Texts(Texts::default());
            numbers.into_iter().for_each(|number| self.push_number(number));
        }
        if let Self::Texts(texts) | Self::Verbatim(texts) = self {
            texts.push(text.trim());
        }
    }

    /// Any text in it stays text.
    pub fn verbatim(self) -> Self {
        if let Self::Texts(texts) = self { Self::Verbatim(texts) } else { self }
    }

    /// Read on its own.
    pub fn into_values(self) -> Values {
        self.read().settle(&[], &[], true)
    }

    pub(super) fn read(self) -> Reading {
        let texts = match self {
            Self::Numbers(numbers) => return Reading::Clear(Values::Number(numbers), None),
            Self::Times(days) => return Reading::Clear(Values::Time(days), None),
            Self::Verbatim(texts) => return Reading::Clear(Values::Text(texts), None),
            Self::Texts(texts) => texts,
        };
        for [first, second] in Notation::RIVALS {
            return match (texts.read(first), texts.read(second)) {
                (None, None) => continue,
                (Some(values), None) => Reading::Clear(typed(first, values, &texts), Some(first)),
                (None, Some(values)) => Reading::Clear(typed(second, values, &texts), Some(second)),
                (Some(a), Some(b)) if first_difference(&a, &b).is_none() => {
                    Reading::Clear(typed(first, a, &texts), None)
                }
                (Some(a), Some(b)) => Reading::Ambiguous(texts, [(first, a), (second, b)]),
            };
        }
        Reading::Clear(Values::Text(texts), None)
    }
}

impl Reading {
    /// Whether numbers such as `1.022` stand beside ones such as `640`.
    pub fn looks_grouped(&self) -> bool {
        let Self::Ambiguous(texts, [(Notation::Number(_), _), _]) = self else { return false };
        texts.iter().any(|text| text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_digit()))
    }

    /// The notations that the user `named` come before those that other columns clearly `used`.
    pub fn settle(self, named: &[Notation], used: &[Notation], points_are_decimal: bool) -> Values {
        let (texts, [first, second]) = match self {
            Self::Clear(values, _) => return values,
            Self::Ambiguous(texts, readings) => (texts, readings),
        };
        let known = if named.contains(&first.0) || named.contains(&second.0) { named } else { used };
        // With nothing to the contrary, 1.250 means what it does to any program.
        let bare = |text| limit::split(text).map_or(text, |(_, limit)| limit);
        let is_plain =
            || texts.iter().all(|text| notation::plain_number(bare(text)).is_some() || notation::is_missing(text));
        match (known.contains(&first.0), known.contains(&second.0)) {
            (true, false) => typed(first.0, first.1, &texts),
            (false, true) => typed(second.0, second.1, &texts),
            (false, false) if points_are_decimal && is_plain() => typed(first.0, first.1, &texts),
            _ => Values::Text(texts),
        }
    }
}

fn typed(notation: Notation, values: Vec<f64>, texts: &Texts) -> Values {
    if matches!(notation, Notation::Time(_)) {
        return Values::Time(values);
    }
    let side = |text: &str| limit::split(text).map_or(Censoring::Exact, |(side, _)| side);
    if limit::may_occur(&texts.joined) && texts.iter().any(|text| side(text) != Censoring::Exact) {
        return Values::Censored(values, texts.iter().map(side).collect());
    }
    Values::Number(values)
}

/// The shortest text that reads back as the same number.
pub fn format_number(number: f64) -> String {
    zmij::Buffer::new().format(number).trim_end_matches(".0").to_owned()
}
