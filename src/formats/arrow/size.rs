//! How much memory a compressed file will need.

use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{FILE_MAGIC, PARQUET_MAGIC, STREAM_MAGIC, malformed};
use crate::formats::TableError;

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
