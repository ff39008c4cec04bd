//! Arrow IPC, as a file or a stream, and Parquet.

mod geometry;
mod pandas;
mod period;
mod size;
mod write;

use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{DataType, TimeUnit};
use bytes::Bytes;
use geometry::GeometryColumn;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use size::unpacked_bytes;
pub use write::write;

use super::file::has_magic;
use super::time::MICROSECONDS_PER_DAY;
use super::{Cell, Cells, FileFormat, Headroom, MAX_COLUMNS, Raw, TableError};

pub const FORMAT: FileFormat = FileFormat {
    name: "Arrow, Parquet",
    extensions: &["parquet"],
    has_layers: false,
    recognises: |file| has_magic(file, &[FILE_MAGIC, STREAM_MAGIC, PARQUET_MAGIC]),
    reading_bytes: |file| Ok(unpacked_bytes(file)?.saturating_mul(8)),
    read: |file, _| read(file, Headroom::of(unpacked_bytes(file)?)),
};

const FILE_MAGIC: &[u8] = b"ARROW1";
const STREAM_MAGIC: &[u8] = &[0xff; 4];
const PARQUET_MAGIC: &[u8] = b"PAR1";

fn malformed(error: impl std::fmt::Display) -> TableError {
    TableError::damaged("file", error)
}

fn read(file: &Bytes, mut headroom: Headroom) -> Result<Raw, TableError> {
    // Parquet's reader drops the schema's metadata, which its builder has.
    let mut whole_schema = None;
    let batches: Box<dyn RecordBatchReader> = match () {
        () if file.starts_with(PARQUET_MAGIC) => {
            let builder = ParquetRecordBatchReaderBuilder::try_new(file.clone()).map_err(malformed)?;
            whole_schema = Some(builder.schema().clone());
            Box::new(builder.build().map_err(malformed)?)
        }
        () if file.starts_with(FILE_MAGIC) => {
            Box::new(FileReader::try_new(Cursor::new(file.clone()), None).map_err(malformed)?)
        }
        () => Box::new(StreamReader::try_new(Cursor::new(file.clone()), None).map_err(malformed)?),
    };
    let schema = whole_schema.unwrap_or_else(|| batches.schema());
    if schema.fields().len() > MAX_COLUMNS {
        return Err(TableError::too_wide());
    }
    let mut columns: Vec<Option<Cells>> = schema.fields().iter().map(|field| empty_cells(field.data_type())).collect();
    let mut geometry = GeometryColumn::of(&schema);
    for batch in batches {
        let batch = batch.map_err(malformed)?;
        for (cells, array) in columns.iter_mut().zip(batch.columns()) {
            let Some((cells, cell_at)) = cells.as_mut().zip(cell_reader(array)) else { continue };
            (0..array.len()).try_for_each(|row| headroom.push(cells, cell_at(row)))?;
        }
        if let Some(geometry) = &mut geometry {
            geometry.extend(batch.column(geometry.index), &mut headroom)?;
        }
    }
    let (mut raw, frame) = (Raw::default(), pandas::Description::of(&schema));
    let attributes = schema.fields().iter().zip(columns).enumerate();
    for (_, (field, cells)) in attributes.filter(|(index, _)| geometry.as_ref().is_none_or(|own| own.index != *index)) {
        let cells = match (cells, frame.frequency(field)) {
            (Some(Cells::Numbers(ordinals)), Some(frequency)) => period::starts(ordinals, &frequency).map(Cells::Times),
            (cells, _) => cells,
        };
        match cells {
            Some(cells) => raw.columns.push((field.name().clone(), cells)),
            None => raw.skipped.push(format!("the column `{}` of type {}", field.name(), field.data_type())),
        }
    }
    frame.restore_index(&mut raw);
    if let Some(GeometryColumn { crs, geometries, .. }) = geometry {
        (raw.crs, raw.geometries) = (crs, Some(geometries));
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
