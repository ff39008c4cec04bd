//! Delimited text, as spreadsheets and scripts save it.

use std::borrow::Cow;
use std::io::{self, Write};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;

use super::notation::{is_missing, is_value};
use super::{Cell, Cells, MAX_COLUMNS, Raw, Table, TableError, format_number, time};

/// The dialect and the header are judged from this many lines.
const SAMPLE: usize = 200;

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Only these say anything of the encoding, and the detector is slow.
    let telling = bytes.chunk_by(|a, b| (*a < b' ') == (*b < b' ')).filter(|line| !line.is_ascii());
    telling.take(if bytes.is_ascii() { 0 } else { 10 * SAMPLE }).for_each(|line| _ = detector.feed(line, false));
    // Without a Western hint, a lone `µg` reads as Chinese.
    detector.guess(Some(b"uk"), Utf8Detection::Allow).decode(bytes).0
}

/// Cells that are lined up with spaces have any number of them between.
fn cells(record: &StringRecord, delimiter: u8) -> impl Iterator<Item = &str> + Clone {
    record.iter().map(str::trim).filter(move |cell| delimiter != b' ' || !cell.is_empty())
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

pub fn read(bytes: &[u8]) -> Result<Raw, TableError> {
    let text = decode(bytes);
    if text.contains('\0') {
        return Err(TableError::Malformed(
            "this is not a text file; the formats are CSV, JSON, GeoJSON, Arrow and Parquet".into(),
        ));
    }
    let lines: Vec<&str> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(SAMPLE).collect();
    if lines.len() < 2 {
        return Err(TableError::invalid(
            "the file has no rows; `curl -d` drops line breaks, so use `--data-binary` or `-F file=@...`",
        ));
    }
    let sample: String = lines.iter().flat_map(|line| [&line[..line.floor_char_boundary(2000)], "\n"]).collect();
    let dialect = csv_nose::Sniffer::new().quote(csv_nose::Quote::Some(b'"')).sniff_bytes(sample.as_bytes());
    let delimiter = dialect.map_err(|error| TableError::Malformed(error.to_string()))?.dialect.delimiter;
    let reader = || {
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
    };
    let unreadable = |error: csv::Error| TableError::Malformed(error.to_string());
    let mut start = Vec::new();
    for record in reader().into_records().filter(|record| !record.as_ref().is_ok_and(is_blank)).take(SAMPLE) {
        let record = record.map_err(unreadable)?;
        if record.len() > 20 * MAX_COLUMNS {
            return Err(TableError::too_wide());
        }
        start.push(record);
    }
    let Head { names, first_row, titles } = Head::find(&start, delimiter)?;
    let mut raw =
        Raw { columns: names.into_iter().map(|name| (name, Cells::default())).collect(), skipped: titles, crs: None };

    let (mut reader, mut record, mut footer) = (reader(), StringRecord::new(), Vec::new());
    while reader.read_record(&mut record).map_err(unreadable)? {
        let position = record.position().expect("the reader sets it");
        if position.byte() < first_row || is_blank(&record) {
            continue;
        }
        let (width, found) = (raw.columns.len(), cells(&record, delimiter));
        let is_note =
            width > 1 && !is_value(record[0].trim()) && record.iter().skip(1).all(|cell| cell.trim().is_empty());
        if is_note && (record.len() < width || width > 2) && footer.len() < SAMPLE {
            footer.push(record.clone());
            continue;
        }
        // Only notes with no row after them are a footer.
        for record in footer.drain(..) {
            add_row(&mut raw, &record, cells(&record, delimiter))?;
        }
        add_row(&mut raw, &record, found)?;
    }
    raw.skipped.extend(footer.iter().map(|record| describe(record, "below the table")));
    Ok(raw)
}

fn add_row<'a>(
    raw: &mut Raw,
    record: &StringRecord,
    mut found: impl Iterator<Item = &'a str>,
) -> Result<(), TableError> {
    let filled = raw.columns.iter_mut().zip(found.by_ref()).map(|((_, cells), text)| cells.push_text(text)).count();
    if filled == raw.columns.len() && found.all(str::is_empty) {
        return Ok(());
    }
    let (line, names) = (record.position().map_or(0, csv::Position::line), raw.columns.len());
    Err(TableError::invalid(format!(
        "line {line} has {} cells under {names} names; quote any cell that holds the separator",
        record.len()
    )))
}

fn describe(record: &StringRecord, place: &str) -> String {
    format!("the line `{:.60}` {place}", record.iter().collect::<Vec<_>>().join(" ").trim())
}

struct Head {
    names: Vec<String>,
    /// In bytes.
    first_row: u64,
    titles: Vec<String>,
}

impl Head {
    /// The names are in the first of the full lines of text that lie right above the values.
    fn find(records: &[StringRecord], delimiter: u8) -> Result<Self, TableError> {
        let rows: Vec<Vec<&str>> = records.iter().map(|record| cells(record, delimiter).collect()).collect();
        let reach = |row: &[&str]| row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let mut reaches: Vec<usize> = rows.iter().map(|row| reach(row)).collect();
        reaches.sort_unstable();
        let usual = *reaches.get(reaches.len() / 2).ok_or_else(|| TableError::invalid("the file has no rows"))?;
        // R leaves out the name of its index column.
        let is_full = |row: &[&str]| {
            reach(row) >= usual || (reach(row) + 1 == usual && usual > 2 && !row.iter().any(|cell| is_value(cell)))
        };
        let is_comment = |row: &[&str]| row[0].starts_with('#') && !is_missing(row[0]);
        let first_full = rows.iter().position(|row| is_full(row) && !is_comment(row)).unwrap_or(0);
        let first_values =
            (first_full..rows.len()).find(|&row| is_full(&rows[row]) && rows[row].iter().any(|cell| is_value(cell)));
        let is_all_values = |row: &[&str]| row.iter().all(|cell| is_value(cell) || is_missing(cell));
        let header = match first_values {
            Some(first) if first > first_full => {
                let text_lines = (first_full..first).filter(|&row| is_full(&rows[row]) && !is_units(&rows[row]));
                // Of a title and the names, the names come last. A first row with nothing but missing values is neither.
                text_lines
                    .filter(|&row| {
                        !rows[row].iter().any(|cell| !cell.is_empty() && is_missing(cell) && row > first_full)
                    })
                    .max_by_key(|&row| (rows[row].iter().filter(|cell| !cell.is_empty()).count().min(usual - 1), row))
            }
            // NumPy writes the names as a comment.
            Some(first) if is_all_values(&rows[first]) => {
                first.checked_sub(1).filter(|&above| is_comment(&rows[above]) && is_full(&rows[above]))
            }
            _ => Some(first_full),
        };
        let body = header.map_or(first_full, |header| {
            header + 1 + usize::from(rows.get(header + 1).is_some_and(|row| is_units(row)))
        });
        let mut names: Vec<&str> = header.map_or(vec![""; reaches[reaches.len() - 1]], |header| rows[header].clone());
        if header.is_some_and(|header| header < first_full) {
            names[0] = names[0].trim_start_matches(['#', ' ']);
            names.drain(..usize::from(names[0].is_empty()));
        }
        let widest = rows[body..].iter().map(|row| reach(row)).max().unwrap_or(0);
        if widest == names.len() + 1
            && rows[body..].iter().all(|row| row.len() == widest && row[0].parse::<u64>().is_ok())
            && widest > 2
            && delimiter != b','
        {
            names.insert(0, "");
        }
        names.truncate(reach(&names).max(widest));
        if names.len() > MAX_COLUMNS {
            return Err(TableError::too_wide());
        }
        let named = names
            .iter()
            .enumerate()
            .map(|(index, name)| if name.is_empty() { format!("column_{}", index + 1) } else { (*name).to_owned() });
        Ok(Self {
            names: named.collect(),
            first_row: records.get(body).and_then(StringRecord::position).map_or(u64::MAX, csv::Position::byte),
            titles: (0..body)
                .filter(|&row| Some(row) != header)
                .map(|row| describe(&records[row], "above the values"))
                .collect(),
        })
    }
}

/// Such as `m, m, ppm` or `(m), (m), (°C)`. Names cannot repeat, and are not all in brackets.
fn is_units(row: &[&str]) -> bool {
    let given: Vec<&str> = row.iter().copied().filter(|cell| !cell.is_empty()).collect();
    let is_unit = |cell: &&str| cell.chars().count() <= 8 && !is_value(cell) && !is_missing(cell);
    let repeats = given.iter().all(is_unit)
        && given.len() > 1
        && given[..2] == [given[0]; 2]
        && ["m", "km", "ft", "deg", "°"].contains(&given[0]);
    repeats
        || (!given.is_empty() && given.iter().all(|cell| cell.starts_with(['(', '[']) && cell.ends_with([')', ']'])))
}

pub fn write(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(table.columns.iter().map(|column| inert(&column.name)))?;
    for row in 0..table.rows {
        writer.write_record(table.columns.iter().map(|column| match column.values.get(row) {
            Cell::Missing => String::new(),
            Cell::Number(number) => format_number(number),
            Cell::Time(days) => time::format(days),
            Cell::Text(text) => inert(text),
        }))?;
    }
    writer.flush()
}

/// A spreadsheet would run such text as a formula.
fn inert(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
