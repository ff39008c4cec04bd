//! The numbers in one image of a TIFF file.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use rayon::prelude::*;
use tiff::TiffError;
use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use crate::formats::{MAX_COLUMNS, TableError};

const LZW: u16 = 5;

pub type Image<'a> = Decoder<Source<'a>>;

/// The file, or in its place one chunk that is already unpacked. The library fails on sound LZW tiles
/// (image-tiff's issue 395), so it is given those as if they had never been packed.
pub struct Source<'a> {
    file: Cursor<&'a [u8]>,
    chunk: Option<Cursor<Vec<u8>>>,
}

impl Read for Source<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if let Some(chunk) = &mut self.chunk { chunk.read(out) } else { self.file.read(out) }
    }
}

impl Seek for Source<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// At most `size` bytes.
fn unpack_lzw(mut packed: &[u8], size: usize) -> Result<Vec<u8>, TableError> {
    let (mut decoder, mut bytes, mut filled) =
        (weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8), vec![0; size], 0);
    loop {
        let step = decoder.decode_bytes(packed, &mut bytes[filled..]);
        (packed, filled) = (&packed[step.consumed_in..], filled + step.consumed_out);
        // What follows the last sample may be anything.
        if filled == size
            || !matches!(step.status.map_err(|error| TableError::damaged("GeoTIFF", error))?, weezl::LzwStatus::Ok)
        {
            bytes.truncate(filled);
            return Ok(bytes);
        }
    }
}

pub fn open(file: &[u8], subfile: usize) -> Result<Image<'_>, TableError> {
    let mut image = Decoder::new(Source { file: Cursor::new(file), chunk: None })?;
    if subfile > 0 {
        image.seek_to_image(subfile)?;
    }
    Ok(image)
}

/// How one image of the file is cut up.
pub struct Chunking {
    pub rows: usize,
    pub columns: usize,
    bands: usize,
    /// Of a tile or a strip.
    chunk_rows: usize,
    chunk_columns: usize,
    /// Bands that lie side by side in a chunk.
    interleaved: usize,
    pub bits: usize,
}

impl Chunking {
    pub fn of(image: &mut Image) -> Result<Self, TableError> {
        let ((columns, rows), (chunk_columns, chunk_rows)) = (image.dimensions()?, image.chunk_dimensions());
        let mut first = |tag| {
            Ok::<_, TiffError>(
                image.find_tag_unsigned_vec::<usize>(tag)?.and_then(|all| all.first().copied()).unwrap_or(1),
            )
        };
        let (bands, bits) = (first(Tag::SamplesPerPixel)?, first(Tag::BitsPerSample)?);
        let interleaved = if first(Tag::PlanarConfiguration)? == 2 { 1 } else { bands };
        let chunk_rows = if image.get_chunk_type() == ChunkType::Strip { chunk_rows.min(rows) } else { chunk_rows };
        let [rows, columns, chunk_rows, chunk_columns] =
            [rows, columns, chunk_rows, chunk_columns].map(|count| count as usize);
        super::require_modest(rows, columns).and(super::require_modest(chunk_rows, chunk_columns))?;
        if bits > 64 {
            return Err(TableError::invalid("the raster holds complex numbers; save its real part"));
        }
        if bands > MAX_COLUMNS {
            return Err(TableError::too_wide());
        }
        Ok(Self { rows, columns, bands, chunk_rows, chunk_columns, interleaved, bits })
    }

    /// With a chunk in hand on each thread, as it is stored and as doubles.
    pub fn bytes(&self) -> u64 {
        let at_once = self.rows.div_ceil(self.chunk_rows).min(rayon::current_num_threads());
        8 * (self.rows * self.columns * self.bands
            + 2 * at_once * self.chunk_rows * self.chunk_columns * self.interleaved) as u64
    }
}

/// A copy of the file in which these tags of an image are 1, which means plain grey, or not compressed.
fn with_plain(file: &[u8], image: &mut Image, tags: &[Tag]) -> Vec<u8> {
    let [count_bytes, entry_bytes, value_at] = if file[2..4].contains(&b'+') { [8, 20, 12] } else { [2, 12, 8] };
    let short = |value: u16| if file[0] == b'M' { value.to_be_bytes() } else { value.to_le_bytes() };
    let (mut plain, start) = (file.to_vec(), image.ifd_pointer().map_or(0, |pointer| pointer.0 as usize) + count_bytes);
    for tag in tags {
        if let Some(entry) =
            plain[start..].chunks_exact_mut(entry_bytes).find(|entry| entry[..2] == short(tag.to_u16()))
        {
            entry[value_at..value_at + 2].copy_from_slice(&short(1));
        }
    }
    plain
}

/// The samples of a chunk, with so many in each of its rows.
fn doubles(chunk: DecodingResult, bits: usize, per_row: usize) -> Vec<f64> {
    macro_rules! widened {
        ($($kind:ident)*) => {
            match chunk {
                DecodingResult::U8(packed) if bits < 8 => {
                    let sample = |row: &[u8], at: usize| {
                        let pair = u16::from_be_bytes([row[at / 8], row.get(at / 8 + 1).copied().unwrap_or(0)]);
                        f64::from(pair << (at % 8) >> (16 - bits))
                    };
                    let rows = packed.chunks_exact((per_row * bits).div_ceil(8));
                    rows.flat_map(|row| (0..per_row).map(move |index| sample(row, index * bits))).collect()
                }
                DecodingResult::F16(samples) => samples.into_iter().map(f64::from).collect(),
                DecodingResult::F64(samples) => samples,
                $(DecodingResult::$kind(samples) => samples.into_iter().map(|sample| sample as f64).collect(),)*
            }
        };
    }
    widened!(U8 U16 U32 U64 I8 I16 I32 I64 F32)
}

/// A list for each band. Chunks that a sparse file leaves out hold `absent`.
pub fn bands(file: &[u8], subfile: usize, absent: f64) -> Result<Vec<Vec<f64>>, TableError> {
    let mut image = open(file, subfile)?;
    let Chunking { rows, columns, bands, chunk_rows, chunk_columns, interleaved, bits } = Chunking::of(&mut image)?;
    let tags = if image.get_chunk_type() == ChunkType::Strip {
        [Tag::StripOffsets, Tag::StripByteCounts]
    } else {
        [Tag::TileOffsets, Tag::TileByteCounts]
    };
    let (offsets, sizes) = (image.get_tag_u64_vec(tags[0])?, image.get_tag_u64_vec(tags[1])?);
    let is_lzw = image.find_tag_unsigned(Tag::Compression)? == Some(LZW);
    // The library refuses palettes and masks, and inverts some greys. Only their numbers matter here.
    let is_coloured = matches!(image.find_tag_unsigned(Tag::PhotometricInterpretation)?, Some(0u16 | 3 | 4));
    let changed: Vec<Tag> = is_lzw
        .then_some(Tag::Compression)
        .into_iter()
        .chain(is_coloured.then_some(Tag::PhotometricInterpretation))
        .collect();
    let plain = (!changed.is_empty()).then(|| with_plain(file, &mut image, &changed));
    let file = plain.as_deref().unwrap_or(file);
    let (down, across) = (rows.div_ceil(chunk_rows), columns.div_ceil(chunk_columns));
    let mut values = vec![vec![absent; rows * columns]; bands];
    // Each row of chunks has its own part of every band.
    let mut parts: Vec<Vec<&mut [f64]>> = (0..down).map(|_| Vec::new()).collect();
    for band in &mut values {
        parts.iter_mut().zip(band.chunks_mut(chunk_rows * columns)).for_each(|(parts, part)| parts.push(part));
    }
    let run = down.div_ceil(4 * rayon::current_num_threads());
    parts.par_chunks_mut(run).enumerate().try_for_each(|(index, parts)| {
        // The sizes of the chunks have been checked.
        let mut image = open(file, subfile)?.with_limits(Limits::unlimited());
        for (chunk_row, parts) in (index * run..).zip(parts) {
            for (plane, parts) in parts.chunks_mut(interleaved).enumerate() {
                for chunk_column in 0..across {
                    let chunk = (plane * down + chunk_row) * across + chunk_column;
                    if sizes.get(chunk) == Some(&0) {
                        continue;
                    }
                    if is_lzw {
                        let packed =
                            file.get(offsets[chunk] as usize..).and_then(|rest| rest.get(..sizes[chunk] as usize));
                        let packed =
                            packed.ok_or_else(|| TableError::damaged("GeoTIFF", "a chunk lies past its end"))?;
                        image.inner().chunk = Some(Cursor::new(unpack_lzw(
                            packed,
                            chunk_rows * (chunk_columns * interleaved * bits).div_ceil(8),
                        )?));
                    }
                    let (decoded, width) =
                        (image.read_chunk(chunk as u32)?, image.chunk_data_dimensions(chunk as u32).0 as usize);
                    let samples = doubles(decoded, bits, width * interleaved);
                    for (band, part) in parts.iter_mut().enumerate() {
                        for (row, source) in part.chunks_mut(columns).zip(samples.chunks(width * interleaved)) {
                            let own = source.iter().skip(band).step_by(interleaved);
                            row[chunk_column * chunk_columns..]
                                .iter_mut()
                                .zip(own)
                                .for_each(|(out, value)| *out = *value);
                        }
                    }
                }
            }
        }
        Ok::<_, TableError>(())
    })?;
    Ok(values)
}
