//! Where a table starts and ends among titles, units and notes.

use super::notation::{is_missing, is_value, plain_number};

const SUMMARIES: [&str; 6] = ["total", "totals", "sum", "mean", "average", "grand total"];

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
        self.cells[0].starts_with('#') && !is_missing(self.cells[0])
    }
}

/// Before the separator is known: the line above the first two that hold numbers. Titles mislead a sniffer.
pub fn rough_start(lines: &[&str]) -> usize {
    let has_number = |line: &&str| line.split([',', ';', '|', '"', '\t', ' ']).any(|word| plain_number(word).is_some());
    lines.windows(2).position(|pair| pair.iter().all(has_number)).unwrap_or(0).saturating_sub(1)
}

pub struct Header {
    pub names: Vec<String>,
    /// The line that holds them, if any does, and the first line of values.
    pub line: Option<usize>,
    pub body: usize,
}

impl Header {
    /// `may_lack_index` allows for R's habit of leaving out the name of its first column.
    pub fn find(lines: &[Line], may_lack_index: bool) -> Self {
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
        let line =
            (group..above).find(|&index| could_be_names(&lines[index]) && !lines[index].has_values()).or_else(|| {
                match first_row {
                    // NumPy writes the names as a comment.
                    Some(first) if lines[first].cells.iter().all(|cell| is_value(cell) || is_missing(cell)) => {
                        first.checked_sub(1).filter(|&index| lines[index].reach() >= least)
                    }
                    first => first.or(Some(0)),
                }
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
        Self { names: named.collect(), line, body }
    }
}

/// A remark or a row of totals. It is a footer if no row follows it.
pub fn is_note<'a>(mut cells: impl Iterator<Item = &'a str>, width: usize) -> bool {
    let first = cells.next().unwrap_or_default();
    let is_word = first.starts_with(|letter: char| !letter.is_ascii_digit() && letter != '-') && !is_value(first);
    width > 1
        && is_word
        && (SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(first.trim_end_matches(':')))
            || cells.all(str::is_empty))
}
