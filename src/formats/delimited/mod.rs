//! Delimited text, as spreadsheets, scripts and geostatistical programs save it.

mod dialect;
mod gslib;

use std::borrow::Cow;
use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use dialect::Dialect;
use rayon::prelude::*;

use super::header::{self, Header, Line, SAMPLE};
use super::{Cells, MAX_COLUMNS, Raw, TableError, Texts};

const PIECE_BYTES: usize = 1 << 20;

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Only these say anything of the encoding, and the detector is slow.
    let telling = bytes.chunk_by(|a, b| (*a < b' ') == (*b < b' ')).filter(|line| !line.is_ascii());
    telling.take(if bytes.is_ascii() { 0 } else { 10 * SAMPLE }).for_each(|line| _ = detector.feed(line, false));
    // Without a Western hint, a lone `µg` reads as Chinese.
    detector.guess(Some(b"uk"), Utf8Detection::Allow).decode(bytes).0
}

/// A space before a quote hides it from the parser.
fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}

fn cells(record: &StringRecord) -> impl Iterator<Item = &str> + Clone {
    record.iter().map(unquoted)
}

fn is_blank(record: &StringRecord) -> bool {
    cells(record).all(str::is_empty)
}

/// Those that are not blank, cut to what is enough to judge them.
fn first_lines(text: &str) -> Vec<&str> {
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(SAMPLE);
    lines.map(|line| &line[..line.floor_char_boundary(200_000)]).collect()
}

fn offset(record: &StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

pub fn read(bytes: &[u8]) -> Result<Raw, TableError> {
    let text = decode(bytes);
    // DOS ended a file with this letter.
    let text = text.trim_end_matches(['\x1a', '\n', '\r']);
    if text.contains('\0') {
        let formats = super::file::names();
        return Err(TableError::Malformed(format!("this is not a text file; the formats are {formats}")));
    }
    let lines = first_lines(text);
    if lines.len() < 2 {
        return Err(TableError::invalid(
            "the file has no rows; `curl -d` drops line breaks, so use `--data-binary` or `-F file=@...`",
        ));
    }
    let (dialect, Start { names, body, mut skipped }) = match gslib::split(text) {
        Some((names, rows)) => {
            (Dialect::of(&first_lines(rows)), Start { names, body: text.len() - rows.len(), skipped: Vec::new() })
        }
        None => {
            let dialect = Dialect::of(&lines);
            (dialect, Start::find(text, dialect)?)
        }
    };
    let reader = RowReader { text, dialect, width: names.len() };
    let parts = pieces(text, body).into_par_iter().map(|piece| reader.rows(piece)).collect::<Vec<_>>();
    let (parts, footers): (Vec<Vec<Texts>>, Vec<Vec<String>>) = parts.into_iter().collect::<Result<_, _>>()?;
    let joined = |index: usize| Cells::Texts(Texts::concat(parts.iter().map(|part| &part[index])));
    let columns = names.into_par_iter().enumerate().map(|(index, name)| (name, joined(index))).collect();
    skipped.extend(footers.concat());
    let separator = if let Dialect::Separator(separator) = dialect { separator } else { b' ' };
    Ok(Raw { columns, skipped, separator: Some(separator), ..Raw::default() })
}

/// For a message.
pub fn first_line(bytes: &[u8]) -> String {
    format!("{:.200}", first_lines(&decode(bytes)).first().unwrap_or(&"").trim())
}

/// What stands above the rows.
struct Start {
    names: Vec<String>,
    body: usize,
    skipped: Vec<String>,
}

impl Start {
    fn find(text: &str, dialect: Dialect) -> Result<Self, TableError> {
        let (mut records, mut record, mut start) = (dialect.records(text), StringRecord::new(), Vec::new());
        while start.len() < SAMPLE && records.read(&mut record) {
            if record.len() > 20 * MAX_COLUMNS {
                return Err(TableError::too_wide());
            }
            if !is_blank(&record) {
                // The parser's position lies before the blank lines above a record.
                let from = text.len() - text[offset(&record)..].trim_start_matches(['\r', '\n']).len();
                start.push((from, record.clone()));
            }
        }
        let Some(width) = start.get(start.len() / 2).map(|(_, record)| record.len()) else {
            return Err(TableError::invalid("the file has no rows"));
        };
        let is_row = |record: &StringRecord| record.len() >= width && cells(record).any(super::is_value);
        for (from, record) in start.iter_mut() {
            let mended = dialect.by_blanks(record).filter(|mended| record.len() != width && mended.len() == width);
            if let Some(mended) = mended.filter(is_row) {
                *record = mended;
            } else if !is_row(record) && !matches!(dialect, Dialect::Separator(_) if record.len() > 1) {
                *record = dialect.names(text[*from..].split(['\n', '\r']).next().unwrap_or_default(), width);
            }
        }
        let follows_a_blank = |from: usize| {
            let above = text[..from].strip_suffix('\n').unwrap_or(&text[..from]);
            let above = above.strip_suffix('\r').unwrap_or(above).rsplit(['\n', '\r']).next().unwrap_or_default();
            from > 0 && above.chars().all(|letter| letter.is_whitespace() || ",;|\"".contains(letter))
        };
        let lines = start
            .iter()
            .map(|(from, record)| Line { cells: cells(record).collect(), is_set_apart: follows_a_blank(*from) });
        let lines: Vec<Line> = lines.collect();
        // With commas, one cell too many is more likely a decimal comma.
        let Header { names, body, skipped } = Header::find(&lines, dialect != Dialect::Separator(b','))?;
        Ok(Self { names, body: start.get(body).map_or(text.len(), |(from, _)| *from), skipped })
    }
}

/// Whole lines for each thread. A quoted cell may hold a line break, so text with quotes stays in one piece.
pub(super) fn pieces(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let (mut pieces, has_quotes) = (Vec::new(), text[start..].contains('"'));
    while !has_quotes
        && text.len() - start > 2 * PIECE_BYTES
        && let Some(length) =
            text.as_bytes()[start + PIECE_BYTES..text.len() - PIECE_BYTES].iter().position(|&byte| byte == b'\n')
    {
        pieces.push(start..start + PIECE_BYTES + length);
        start += PIECE_BYTES + length;
    }
    pieces.push(start..text.len());
    pieces
}

struct RowReader<'a> {
    text: &'a str,
    dialect: Dialect,
    width: usize,
}

impl RowReader<'_> {
    /// The cells of each column, and the lines that were left out.
    fn rows(&self, piece: Range<usize>) -> Result<(Vec<Texts>, Vec<String>), TableError> {
        let mut columns: Vec<Texts> = (0..self.width).map(|_| Texts::default()).collect();
        let fits = |record: &StringRecord| {
            record.len() == self.width
                || (record.len() > self.width && cells(record).skip(self.width).all(str::is_empty))
        };
        let mut add = |record: &StringRecord| -> Result<(), TableError> {
            let mended;
            let record = if fits(record) {
                record
            } else {
                mended = self.dialect.by_blanks(record).filter(fits).ok_or_else(|| self.misfit(record, piece.start))?;
                &mended
            };
            columns.iter_mut().zip(cells(record)).for_each(|(column, text)| column.push(text));
            Ok(())
        };
        let (mut records, mut record, mut footer) =
            (self.dialect.records(&self.text[piece.clone()]), StringRecord::new(), Vec::new());
        let mut remarks = Vec::new();
        while records.read(&mut record) {
            if is_blank(&record) {
                continue;
            }
            if record[0].starts_with('#') && (&record[0] == "#" || record.len() < self.width) {
                remarks.extend((remarks.len() < SAMPLE).then(|| header::describe(cells(&record), "below the names")));
            } else if piece.end == self.text.len()
                && footer.len() < SAMPLE
                && header::is_note(cells(&record), self.width)
            {
                footer.push(record.clone());
            } else {
                footer.drain(..).try_for_each(|record| add(&record))?;
                add(&record)?;
            }
        }
        remarks.extend(footer.iter().map(|record| header::describe(cells(record), "below the table")));
        Ok((columns, remarks))
    }

    fn misfit(&self, record: &StringRecord, piece_start: usize) -> TableError {
        let rest = self.text[piece_start + offset(record)..].trim_start_matches(['\r', '\n']);
        let line = 1 + self.text[..self.text.len() - rest.len()].matches('\n').count();
        let (found, names, separator) = (record.len(), self.width, self.dialect.describe());
        TableError::invalid(format!(
            "line {line} has {found} cells under {names} names; the separator seems to be {separator}, \
            so quote any cell that holds it"
        ))
    }
}
