//! Where a table starts and ends among titles, units and notes.

use std::collections::HashSet;

use super::notation::{is_gap, is_missing, is_value};
use super::{Decimal, MAX_COLUMNS, Notation, TableError};
use crate::gp::math::stats;

/// The dialect and the header are judged from this many lines.
pub const SAMPLE: usize = 200;
const SUMMARIES: &str = "total totals sum mean average median min max minimum maximum count std stdev \
    summe gesamt gesamtsumme insgesamt mittelwert mittel durchschnitt somme moyenne suma promedio media totale somma \
    totaal gemiddelde soma média summa razem celkem итого всего 合计 总计 合計";
const COORDINATES: [&str; 8] = ["x", "y", "lon", "lat", "longitude", "latitude", "easting", "northing"];

/// One line that is not blank.
pub struct Line<'a> {
    pub cells: Vec<&'a str>,
    /// Whether a blank line lies above it.
    pub is_set_apart: bool,
}

impl Line<'_> {
    /// Up to the last cell that holds anything.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn has_values(&self) -> bool {
        self.cells.iter().any(|cell| is_value(cell))
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#') && !is_gap(self.cells[0])
    }

    /// Whether it is a title over the `next` line, rather than names over their units.
    fn is_title_over(&self, next: &Self) -> bool {
        let is_coordinate = |cell: &&str| COORDINATES.iter().any(|name| name.eq_ignore_ascii_case(cell));
        let named = |line: &Self| line.cells.iter().filter(|cell| !is_missing(cell)).collect::<HashSet<_>>().len();
        self.cells.iter().any(|cell| cell.ends_with(':') || cell.contains(": "))
            || (named(next) > named(self) && self.cells[1..self.reach().max(1)].contains(&""))
            || (next.cells.iter().any(is_coordinate) && !self.cells.iter().any(is_coordinate))
    }

    /// Whether a first line of words and numbers is a row like those `below`, rather than names such as years.
    fn is_like(&self, below: &[Self]) -> bool {
        let number =
            |cell: &str| [Decimal::Point, Decimal::Comma].iter().find_map(|&mark| Notation::Number(mark).read(cell));
        let column = |index: usize| below.iter().filter_map(move |line| line.cells.get(index).copied());
        let holds_values = |index: usize| 2 * column(index).filter(|cell| is_value(cell)).count() > below.len();
        let cells = || self.cells.iter().copied().enumerate().filter(|(_, cell)| !is_gap(cell));
        let is_unlike = |(index, cell): (usize, &str)| {
            (!is_value(cell) && holds_values(index))
                || (number(cell).is_none()
                    && is_value(cell)
                    && column(index).any(|other| is_value(other) && number(other).is_some()))
        };
        if below.is_empty() || cells().any(is_unlike) {
            return false;
        }
        let stem = |cell: &str| cell.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_rising = |line: &Self| {
            let numbers: Vec<f64> = line.cells.iter().filter_map(|cell| number(cell)).collect();
            numbers.is_sorted_by(|a, b| a < b) && numbers.iter().all(|number| number.fract() == 0.0)
        };
        let is_among_rows = |(index, cell): (usize, &str)| {
            let numbers: Vec<f64> = column(index).filter_map(number).collect();
            let (low, high) = stats::span(&numbers);
            number(cell).is_none_or(|number| (2.0 * low - high..=2.0 * high - low).contains(&number))
        };
        let is_series = is_rising(self) && cells().count() > 3 && !below.iter().any(is_rising);
        let is_apart = self.cells.iter().filter_map(|cell| number(cell)).is_sorted()
            && !cells().any(|cell| is_value(cell.1) && is_among_rows(cell));
        cells().any(|(index, cell)| !is_value(cell) && column(index).any(|other| stem(other) == stem(cell)))
            || !(is_series || is_apart)
    }
}

pub struct Header {
    pub names: Vec<String>,
    /// The first line of values.
    pub body: usize,
    /// The other lines above it.
    pub skipped: Vec<String>,
}

impl Header {
    /// `may_lack_index` allows for R's habit of leaving out the name of its first column.
    pub fn find(lines: &[Line], may_lack_index: bool) -> Result<Self, TableError> {
        let typical = &lines[lines.len() / 2..];
        let width = typical.iter().map(|line| line.cells.len()).max().unwrap_or(0);
        let least = typical
            .iter()
            .map(Line::reach)
            .max()
            .unwrap_or(0)
            .saturating_sub(usize::from(may_lack_index))
            .max(2.min(width));
        let could_be_names = |line: &Line| (least..=width).contains(&line.reach()) && !line.is_comment();
        let is_row =
            |line: &Line| line.cells.len() >= least && line.reach() <= width && line.has_values() && !line.is_comment();
        let has_names_below = |index: usize| {
            lines[index + 1..]
                .iter()
                .take(8)
                .any(|line| could_be_names(line) && !line.cells.iter().any(|cell| is_value(cell) || is_missing(cell)))
        };
        let first_row = (0..lines.len()).find(|&index| {
            is_row(&lines[index])
                && (!has_names_below(index)
                    || lines[..index].iter().any(|line| could_be_names(line) && !line.has_values()))
        });
        let above = first_row.unwrap_or(0);
        let group = (0..above).rfind(|&index| lines[index].is_set_apart && could_be_names(&lines[index])).unwrap_or(0);
        let is_names = |index: &usize| *index < above && could_be_names(&lines[*index]) && !lines[*index].has_values();
        let is_title = |index: usize| is_names(&(index + 1)) && lines[index].is_title_over(&lines[index + 1]);
        let line = (group..above).filter(is_names).find(|&index| !is_title(index)).or_else(|| match first_row {
            // NumPy writes the names as a comment.
            Some(first)
                if lines[first].cells.iter().all(|cell| is_value(cell) || is_gap(cell))
                    || lines[first].is_like(&lines[first + 1..]) =>
            {
                first.checked_sub(1).filter(|&index| lines[index].reach() >= least)
            }
            first => first.or(Some(0)),
        });
        let is_units =
            |line: &Line| !line.has_values() && line.cells.iter().any(|&cell| cell == "-" || !is_missing(cell));
        let body = line.map_or(above, |line| line + 1 + usize::from(line + 2 == above && is_units(&lines[line + 1])));

        let widest = lines[body..].iter().filter(|line| line.has_values()).map(Line::reach).max().unwrap_or(0);
        let mut names = line.map_or(vec![""; widest], |line| lines[line].cells.clone());
        if line.is_some_and(|line| lines[line].is_comment()) {
            names[0] = names[0].trim_start_matches(['#', ' ']);
            names.drain(..usize::from(names[0].is_empty()));
        }
        if may_lack_index
            && widest == names.len() + 1
            && typical.iter().all(|line| line.cells[0].parse::<u64>().is_ok())
        {
            names.insert(0, "");
        }
        names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1).max(widest));
        let named = names
            .iter()
            .enumerate()
            .map(|(index, &name)| if name.is_empty() { format!("column_{}", index + 1) } else { name.to_owned() });
        let titles = (0..body).filter(|&index| Some(index) != line);
        let skipped = titles.map(|index| describe(lines[index].cells.iter().copied(), "above the values")).collect();
        if names.len() > MAX_COLUMNS {
            Err(TableError::too_wide())
        } else {
            Ok(Self { names: named.collect(), body, skipped })
        }
    }
}

pub fn describe<'a>(cells: impl Iterator<Item = &'a str>, place: &str) -> String {
    format!("the line `{:.60}` {place}", cells.take(60).collect::<Vec<_>>().join(" ").trim())
}

/// A remark or a row of totals. It is a footer if no row follows it.
pub fn is_note<'a>(cells: impl Iterator<Item = &'a str>, width: usize) -> bool {
    let mut filled = cells.enumerate().filter(|(_, cell)| !cell.is_empty());
    let Some((place, first)) = filled.next().filter(|_| width > 1) else { return false };
    if first.starts_with(|letter: char| letter.is_ascii_digit() || letter == '-') {
        return false;
    }
    let is_summary = || {
        let label = first.split([':', '(', '=']).next().unwrap_or_default().trim();
        !label.contains(|letter: char| letter.is_ascii_digit()) && {
            let label = label.to_lowercase();
            SUMMARIES.split(' ').any(|word| word == label.trim_start_matches("grand "))
        }
    };
    (is_summary() || (place == 0 && filled.next().is_none())) && !is_value(first)
}
