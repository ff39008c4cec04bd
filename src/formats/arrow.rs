//! Arrow IPC, as a file or a stream, and Parquet.

use std::io::{self, Cursor, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, Float64Array, RecordBatch, RecordBatchReader, RecordBatchWriter, StringArray,
    TimestampMicrosecondArray,
};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::time::MICROSECONDS_PER_DAY;
use super::{Cell, Cells, Raw, Table, TableError, Values};
use crate::gp::math::tiles;

pub const FILE_MAGIC: &[u8] = b"ARROW1";
pub const STREAM_MAGIC: &[u8] = &[0xff; 4];
pub const PARQUET_MAGIC: &[u8] = b"PAR1";
const BATCH_ROWS: usize = 65_536;

fn malformed(error: impl std::fmt::Display) -> TableError {
    TableError::Malformed(format!("the file is damaged or cut short: {error}"))
}

/// What the file says that it unpacks to, read without unpacking it.
pub fn unpacked_bytes(file: &Bytes) -> Result<u64, TableError> {
    if file.starts_with(PARQUET_MAGIC) {
        let reader = ParquetRecordBatchReaderBuilder::try_new(file.clone()).map_err(malformed)?;
        let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
        return Ok(chunks
            .map(|chunk| (chunk.num_values() as u64).saturating_mul(8).max(chunk.uncompressed_size() as u64))
            .fold(0, u64::saturating_add));
    }
    let mut total = 0u64;
    for start in message_starts(file).ok_or_else(|| malformed("its index cannot be read"))? {
        let (message, body) = message_at(file, start).ok_or_else(|| malformed("a message cannot be read"))?;
        let Some(batch) = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data())
        else {
            continue;
        };
        // A compressed buffer starts with its full length.
        let full_length = |buffer: &arrow_ipc::Buffer| {
            let prefix = file
                .get(body.checked_add(buffer.offset() as usize)?..)?
                .first_chunk()
                .filter(|_| batch.compression().is_some() && buffer.length() > 0)?;
            u64::try_from(i64::from_le_bytes(*prefix)).ok()
        };
        let buffers =
            batch.buffers().into_iter().flatten().map(|buffer| full_length(buffer).unwrap_or(buffer.length() as u64));
        let cells = batch.nodes().into_iter().flatten().map(|node| (node.length() as u64).saturating_mul(8));
        total = total.saturating_add(buffers.fold(0, u64::saturating_add).max(cells.fold(0, u64::saturating_add)));
    }
    Ok(total)
}

/// The message, and where its body starts.
fn message_at(file: &[u8], start: usize) -> Option<(arrow_ipc::Message<'_>, usize)> {
    let start = start + if file.get(start..)?.starts_with(STREAM_MAGIC) { 4 } else { 0 };
    let body = start + 4 + u32::from_le_bytes(*file.get(start..)?.first_chunk()?) as usize;
    let message = arrow_ipc::root_as_message(file.get(start + 4..body)?).ok()?;
    (message.bodyLength() as usize <= file.len() - body).then_some((message, body))
}

fn message_starts(file: &[u8]) -> Option<Vec<usize>> {
    if file.starts_with(FILE_MAGIC) {
        let (rest, tail) = file.split_last_chunk::<10>()?;
        let footer = arrow_ipc::root_as_footer(
            rest.get(rest.len().checked_sub(arrow_ipc::reader::read_footer_length(*tail).ok()?)?..)?,
        )
        .ok()?;
        let blocks = || footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
        let fits = |block: &arrow_ipc::Block| {
            block.bodyLength() as usize <= file.len() && block.metaDataLength() as usize <= file.len()
        };
        return blocks().all(fits).then(|| blocks().map(|block| block.offset() as usize).collect());
    }
    let (mut starts, mut next) = (Vec::new(), 0);
    while next < file.len() && !file[next..].starts_with(&[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]) {
        let (message, body) = message_at(file, next)?;
        starts.push(std::mem::replace(&mut next, body + message.bodyLength() as usize));
    }
    Some(starts)
}

/// Text beyond `text_budget` bytes is refused, since a dictionary can repeat one long string without end.
pub fn read(file: &Bytes, mut text_budget: u64) -> Result<Raw, TableError> {
    let batches: Box<dyn RecordBatchReader> = match () {
        () if file.starts_with(PARQUET_MAGIC) => Box::new(
            ParquetRecordBatchReaderBuilder::try_new(file.clone())
                .and_then(|reader| reader.build())
                .map_err(malformed)?,
        ),
        () if file.starts_with(FILE_MAGIC) => {
            Box::new(FileReader::try_new(Cursor::new(file.clone()), None).map_err(malformed)?)
        }
        () => Box::new(StreamReader::try_new(Cursor::new(file.clone()), None).map_err(malformed)?),
    };
    let schema = batches.schema();
    let mut columns: Vec<Option<Cells>> = schema.fields().iter().map(|field| empty_cells(field.data_type())).collect();
    for batch in batches {
        for (cells, array) in columns.iter_mut().zip(batch.map_err(malformed)?.columns()) {
            let Some((cells, cell_at)) = cells.as_mut().zip(cell_reader(array)) else { continue };
            for row in 0..array.len() {
                match cell_at(row) {
                    Cell::Missing => cells.push_number(f64::NAN),
                    Cell::Number(number) | Cell::Time(number) => cells.push_number(number),
                    Cell::Text(text) => {
                        text_budget = text_budget
                            .checked_sub(text.len() as u64)
                            .ok_or_else(|| TableError::invalid("the file unpacks to too much text"))?;
                        cells.push_text(text);
                    }
                }
            }
        }
    }
    let mut raw = Raw::default();
    for (field, cells) in schema.fields().iter().zip(columns) {
        match cells {
            Some(cells) => raw.columns.push((field.name().clone(), cells)),
            None => raw.skipped.push(format!("the column `{}` of type {}", field.name(), field.data_type())),
        }
    }
    Ok(raw)
}

/// `None` for a type that a table cannot hold.
fn empty_cells(kind: &DataType) -> Option<Cells> {
    let is_time = matches!(kind, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64);
    cell_reader(&arrow_array::new_empty_array(kind))
        .map(|_| if is_time { Cells::Times(Vec::new()) } else { Cells::default() })
}

fn cell_reader<'a>(array: &'a ArrayRef) -> Option<Box<dyn Fn(usize) -> Cell<'a> + 'a>> {
    macro_rules! number {
        ($kind:ty, $unit:expr) => {{
            let (values, unit) = (array.as_primitive::<$kind>(), $unit);
            Box::new(move |row| Cell::Number(values.value(row) as f64 / unit))
        }};
    }
    let day = MICROSECONDS_PER_DAY;
    let present: Box<dyn Fn(usize) -> Cell<'a> + 'a> = match array.data_type() {
        DataType::Null => Box::new(|_| Cell::Missing),
        DataType::Boolean => Box::new(|row| Cell::Number(array.as_boolean().value(row).into())),
        DataType::Float64 => number!(Float64Type, 1.0),
        DataType::Float32 => number!(Float32Type, 1.0),
        DataType::Int64 => number!(Int64Type, 1.0),
        DataType::Int32 => number!(Int32Type, 1.0),
        DataType::Int16 => number!(Int16Type, 1.0),
        DataType::Int8 => number!(Int8Type, 1.0),
        DataType::UInt64 => number!(UInt64Type, 1.0),
        DataType::UInt32 => number!(UInt32Type, 1.0),
        DataType::UInt16 => number!(UInt16Type, 1.0),
        DataType::UInt8 => number!(UInt8Type, 1.0),
        DataType::Decimal128(_, scale) => number!(Decimal128Type, 10f64.powi((*scale).into())),
        DataType::Date32 => number!(Date32Type, 1.0),
        DataType::Date64 => number!(Date64Type, day / 1e3),
        DataType::Timestamp(TimeUnit::Second, _) => number!(TimestampSecondType, day / 1e6),
        DataType::Timestamp(TimeUnit::Millisecond, _) => number!(TimestampMillisecondType, day / 1e3),
        DataType::Timestamp(TimeUnit::Microsecond, _) => number!(TimestampMicrosecondType, day),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Box::new(move |row| {
            Cell::Time((array.as_primitive::<TimestampNanosecondType>().value(row) / 1000) as f64 / day)
        }),
        DataType::Utf8 => Box::new(|row| Cell::Text(array.as_string::<i32>().value(row))),
        DataType::LargeUtf8 => Box::new(|row| Cell::Text(array.as_string::<i64>().value(row))),
        DataType::Utf8View => Box::new(|row| Cell::Text(array.as_string_view().value(row))),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, entry) = (
                if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() },
                cell_reader(dictionary.values())?,
            );
            Box::new(move |row| entry(keys[row]))
        }
        _ => return None,
    };
    Some(Box::new(move |row| if array.is_null(row) { Cell::Missing } else { present(row) }))
}

pub fn write(table: &Table, as_stream: bool, out: &mut dyn Write) -> io::Result<()> {
    let batch = |rows: std::ops::Range<usize>| {
        let present = |numbers: &'_ [f64]| {
            numbers[rows.clone()].iter().map(|&number| (!number.is_nan()).then_some(number)).collect::<Vec<_>>()
        };
        RecordBatch::try_from_iter_with_nullable(table.columns.iter().map(|column| {
            let array: ArrayRef = match &column.values {
                Values::Number(numbers) => Arc::new(Float64Array::from(present(numbers))),
                Values::Time(days) => {
                    let instants =
                        present(days).into_iter().map(|day| Some((day? * MICROSECONDS_PER_DAY).round() as i64));
                    Arc::new(TimestampMicrosecondArray::from_iter(instants).with_timezone("UTC"))
                }
                Values::Text(texts) => Arc::new(StringArray::from_iter(
                    rows.clone().map(|row| Some(texts.get(row)).filter(|text| !text.is_empty())),
                )),
            };
            (&column.name, array, true)
        }))
    };
    fn drain(
        mut writer: impl RecordBatchWriter,
        mut batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
    ) -> Result<(), ArrowError> {
        batches.try_for_each(|batch| writer.write(&batch?))?;
        writer.close()
    }
    let batches =
        tiles(table.rows, (16 * BATCH_ROWS / table.columns.len()).clamp(1, BATCH_ROWS)).into_iter().map(batch);
    let written = batch(0..0).and_then(|empty| match as_stream {
        true => drain(StreamWriter::try_new(out, &empty.schema())?, batches),
        false => drain(FileWriter::try_new(out, &empty.schema())?, batches),
    });
    written.map_err(|error| if let ArrowError::IoError(_, error) = error { error } else { io::Error::other(error) })
}
