//! How the cells of a line are set apart.

use csv::{Position, StringRecord};

use crate::formats::notation::{is_gap, is_value, plain_number};
use crate::formats::time;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Separator(u8),
    /// By tabs or several spaces, so that a cell may hold single ones.
    Aligned,
    /// By any run of spaces and tabs.
    Blanks,
    OneColumn,
}

/// A tie goes to the earlier one.
const DIALECTS: [Dialect; 7] = [
    Dialect::Separator(b'\t'),
    Dialect::Separator(b';'),
    Dialect::Separator(b'|'),
    Dialect::Separator(b','),
    Dialect::Aligned,
    Dialect::Blanks,
    Dialect::OneColumn,
];
const SEPARATORS: [char; 5] = ['\t', ';', '|', ',', ' '];

impl Dialect {
    /// The one that cuts the rows most evenly, leaves no numbers joined, and finds as many names. Sniffers from
    /// libraries know no columns that are lined up with spaces.
    pub fn of(lines: &[&str]) -> Self {
        let has_number =
            |line: &&str| line.split(SEPARATORS).any(|word| plain_number(word.trim_matches('"')).is_some());
        let first = lines.windows(2).position(|pair| pair.iter().all(has_number)).unwrap_or(1).min(lines.len() - 1);
        let (above, rows) = (&lines[first.saturating_sub(2)..first], &lines[first..]);
        let rows: Vec<&str> = rows.iter().rev().step_by(rows.len().div_ceil(40)).copied().collect();
        if rows.iter().all(|row| time::parse(row.trim()).is_some()) {
            return Self::OneColumn;
        }
        let scores = DIALECTS.map(|dialect| (dialect, dialect.score(above, &rows)));
        let best = scores.into_iter().reduce(|best, other| if other.1 > best.1 + 1e-9 { other } else { best });
        best.filter(|(_, score)| *score > 0.0).map_or(Self::OneColumn, |(dialect, _)| dialect)
    }

    fn score(self, above: &[&str], rows: &[&str]) -> f64 {
        let split: Vec<StringRecord> = rows.iter().map(|row| self.split(row)).collect();
        let with_width = |width: usize| split.iter().filter(move |record| record.len() == width);
        let width = split.iter().map(StringRecord::len).max_by_key(|&width| (with_width(width).count(), width));
        let width = width.unwrap_or(0);
        let cells = || with_width(width).flat_map(|record| record.iter().take(50)).map(super::unquoted);
        let is_read = |cell: &&str| is_value(cell) || is_gap(cell);
        let is_joined = |cell: &str| {
            let is_quoted = || rows.iter().any(|row| row.contains(&format!("\"{cell}\"")));
            cell.split(SEPARATORS).filter(|part| is_value(part)).count() > 1 && !is_read(&cell) && !is_quoted()
        };
        let sound = match self {
            Self::OneColumn => cells().filter(is_read).count(),
            _ if width < 2 => 0,
            // Prose has blanks too.
            Self::Aligned | Self::Blanks if !cells().any(is_value) => 0,
            _ => cells().filter(|cell| !is_joined(cell)).count(),
        };
        let names_it = |line: &&str| match self {
            // A comma among numbers is a decimal one only if the names have none.
            Self::OneColumn => !line.contains([',', ';']),
            Self::Separator(_) => self.split(line).len().abs_diff(width) < 2 && self.split(line).len() > 1,
            _ => self.names(line, width).len().abs_diff(width) < 2 && self.names(line, width).len() > 1,
        };
        let agreement = match self {
            _ if above.is_empty() || above.iter().any(names_it) => 1.0,
            Self::OneColumn => 0.0,
            _ => 0.6,
        };
        agreement * sound as f64 / (split.len() * width.clamp(1, 50)) as f64
    }

    fn split(self, line: &str) -> StringRecord {
        let mut record = StringRecord::new();
        self.records(line).read(&mut record);
        record
    }

    /// Over columns that blanks set apart, names may be set apart otherwise, or hold a space before their unit.
    pub fn names(self, line: &str, width: usize) -> StringRecord {
        let (bare, own) = (line.trim_start_matches(['#', '%', ' ']), self.split(line));
        let mut with_units: Vec<String> = Vec::new();
        for word in &Self::Blanks.split(bare) {
            match with_units.last_mut().filter(|_| word.starts_with(['(', '['])) {
                Some(name) => *name = format!("{name} {word}"),
                None => with_units.push(word.into()),
            }
        }
        let ways =
            [Self::Separator(b','), Self::Separator(b';'), Self::Aligned, Self::Blanks].map(|way| way.split(bare));
        let mut fitting = ways.into_iter().chain([with_units.into()]).filter(|names| names.len() == width);
        let is_cut_right = matches!(self, Self::Separator(_)) && own.len() > 1 || self == Self::OneColumn;
        let names = fitting.next().filter(|names| !is_cut_right && !names.iter().any(|name| is_value(name.trim())));
        // It stays a comment, so that it gives way to names that are none.
        let marked = |names: StringRecord| {
            let mark = if line.trim_start().starts_with('#') { "#" } else { "" };
            [format!("{mark}{}", &names[0])].into_iter().chain(names.iter().skip(1).map(String::from)).collect()
        };
        names.map_or(own, marked)
    }

    /// Another reading of a row that does not fit: editors mix tabs and spaces, and a long number closes a gap.
    pub fn by_blanks(self, record: &StringRecord) -> Option<StringRecord> {
        let holds_text = |cell: &str| cell.split_whitespace().skip(1).any(|word| !is_value(word) && !is_gap(word));
        (matches!(self, Self::Separator(b'\t') | Self::Aligned) && !record.iter().any(holds_text))
            .then(|| record.iter().flat_map(str::split_whitespace).collect())
    }

    pub fn describe(self) -> String {
        match self {
            Self::Separator(separator) => format!("{:?}", char::from(separator)),
            _ => "spaces".into(),
        }
    }

    pub fn records(self, text: &str) -> Records<'_> {
        let Self::Separator(separator) = self else { return Records::Lines { dialect: self, text, start: 0 } };
        let mut builder = csv::ReaderBuilder::new();
        Records::Separated(
            builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes()).into(),
        )
    }

    fn cut(self, line: &str, record: &mut StringRecord) {
        let mut rest = line.trim_ascii();
        while !rest.is_empty() {
            let quoted = rest.strip_prefix('"').and_then(|inner| inner.find('"')).map_or(0, |end| end + 2);
            let bytes = rest.as_bytes();
            let is_gap = |&place: &usize| match bytes[place] {
                b'\t' => true,
                b' ' => self == Self::Blanks || bytes.get(place + 1).is_some_and(u8::is_ascii_whitespace),
                _ => false,
            };
            let end = (quoted..bytes.len()).find(is_gap).filter(|_| self != Self::OneColumn).unwrap_or(bytes.len());
            record.push_field(&rest[..end]);
            rest = rest[end..].trim_ascii_start();
        }
    }
}

pub enum Records<'a> {
    Separated(Box<csv::Reader<&'a [u8]>>),
    Lines { dialect: Dialect, text: &'a str, start: usize },
}

impl Records<'_> {
    /// False at the end. Text in memory, with rows of any length, has no other way to fail.
    pub fn read(&mut self, record: &mut StringRecord) -> bool {
        match self {
            Self::Separated(reader) => reader.read_record(record).unwrap_or(false),
            Self::Lines { text, start, .. } if *start >= text.len() => false,
            Self::Lines { dialect, text, start } => {
                let rest = &text[*start..];
                let line = &rest[..rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len())];
                record.clear();
                record.set_position(Some(Position::new().set_byte(*start as u64).clone()));
                dialect.cut(line, record);
                *start += line.len() + 1;
                true
            }
        }
    }
}
