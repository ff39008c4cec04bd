//! From a file to a dataset. Its content says what it is, since few clients name a file's type rightly.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use bytesize::ByteSize;

use super::dataset::refusal;
use super::{Context, Dataset, Outcome, only_for, reading_cost};
use crate::formats::archive::{self, Zip};
use crate::formats::gis::{geojson, shapefile};
use crate::formats::json::{self, Records};
use crate::formats::workbook::Workbook;
use crate::formats::{FILE_FORMATS, Headroom, Raw, TableError, Values, delimited, text_start};
use crate::gp::solver::Cost;
use crate::wire::{self, Code, DatasetOptions, Failure, Result, limits};

/// Such as a zip archive that holds a workbook, and was then gzipped.
const MAX_WRAPPINGS: usize = 2;
/// The signatures of files that people send, but that cannot be read as they are.
const UNREAD: [(&[u8], &str); 2] = [
    (&[0xd0, 0xcf, 0x11, 0xe0], "this is an xls workbook, or one with a password; save it as xlsx or CSV"),
    (&[0, 0, 0x27, 0x0a], "this is one part of a shapefile; zip it with its dbf and prj files"),
];

pub fn upload(claims_json: bool, options: &DatasetOptions, body: &Bytes, context: &impl Context) -> Result<Outcome> {
    let reader = Reader { context, claims_json, options: options.clone(), prj: None, wrappings: 0, held: 0 };
    let dataset = reader.read(body)?;
    let outcome = Outcome::json(&dataset.reply);
    Ok(Outcome { dataset: Some(Arc::new(dataset)), ..outcome })
}

impl From<TableError> for Failure {
    fn from(error: TableError) -> Self {
        refusal(error, "")
    }
}

struct Reader<'a, C> {
    context: &'a C,
    claims_json: bool,
    options: DatasetOptions,
    /// The system that a file beside this one states.
    prj: Option<String>,
    wrappings: usize,
    /// The bytes that have been unpacked so far.
    held: u64,
}

impl<C: Context> Reader<'_, C> {
    /// The libraries panic on some damaged files.
    fn step<T: Send>(&self, cost: Cost, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let cost = Cost { bytes: cost.bytes.saturating_add(self.held), ..cost };
        self.context.compute(cost, || {
            catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::malformed("the file is damaged")))
        })
    }

    /// `bytes` is the memory that reading takes.
    fn table(&self, bytes: u64, read: impl FnOnce() -> std::result::Result<Raw, TableError> + Send) -> Result<Dataset> {
        self.step(Cost { flops: 25.0 * bytes as f64, bytes }, || self.build(read()?))
    }

    fn build(&self, raw: Raw) -> Result<Dataset> {
        Dataset::new(Raw { crs: raw.crs.or(self.prj.clone()), ..raw }.with_distinct_names(), self.options.clone(), "")
    }

    fn read(self, file: &Bytes) -> Result<Dataset> {
        if file.starts_with(archive::GZIP_MAGIC) {
            let unpacked = self.measure(file, |most| archive::gzip_size(file, most))?;
            let inner = self.step(unpacking_cost(unpacked), || Ok(archive::gunzip(file, unpacked)?))?;
            return self.unwrapped(inner);
        }
        if file.starts_with(archive::ZIP_MAGIC) {
            return self.archive(file);
        }
        only_for(self.options.sheet.is_some(), "/sheet", "a workbook")?;
        let format = FILE_FORMATS.iter().find(|format| (format.recognises)(file));
        let (layer, has_layers) = (self.options.layer.as_deref(), format.is_some_and(|format| format.has_layers));
        only_for(layer.is_some() && !has_layers, "/layer", "a GeoPackage or a zip archive")?;
        if let Some(format) = format {
            let bytes = self.step(reading_cost(file.len()), || Ok((format.reading_bytes)(file)?))?;
            return self.table(bytes, || (format.read)(file, layer));
        }
        match UNREAD.iter().find(|(magic, _)| file.starts_with(magic)) {
            Some((_, advice)) => Err(Failure::new(Code::UnsupportedFormat, *advice)),
            None => self.step(reading_cost(file.len()), || self.text(file)),
        }
    }

    fn text(&self, file: &[u8]) -> Result<Dataset> {
        let start = text_start(file);
        let head = String::from_utf8_lossy(&start[..start.len().min(1000)]);
        // Writers put the type, or the first feature, near the start.
        let place = |keys: &[&str]| keys.iter().filter_map(|key| head.find(key)).min().unwrap_or(usize::MAX);
        let is_first = |keys: &[&str]| place(keys) < place(&["\"columns\"", "\"records\""]);
        let raw = match start {
            [b'{', ..]
                if json::are_lines(start)
                    && is_first(&["\"Feature\""])
                    && is_first(&["\"geometry\"", "\"properties\""]) =>
            {
                geojson::read_lines(start)?
            }
            [b'{', ..] if json::are_lines(start) => json::read_lines(start)?,
            [b'{', ..] if is_first(&["\"FeatureCollection\"", "\"features\""]) => {
                wire::parse::<geojson::Collection>(file)?.into_raw()
            }
            [b'{', ..] if is_first(&["\"type\""]) && is_first(&["\"Feature\"", "Polygon\""]) => {
                geojson::read_one(start)?
            }
            [b'[', rest @ ..] if self.claims_json || rest.trim_ascii_start().starts_with(b"{") => {
                Raw { columns: wire::parse::<Records>(file)?.0.0, ..Raw::default() }
            }
            _ if self.claims_json || start.starts_with(b"{") => {
                return Dataset::from_json(wire::parse(file)?, self.options.clone(), "");
            }
            _ => return self.delimited(file),
        };
        self.build(raw)
    }

    fn delimited(&self, file: &[u8]) -> Result<Dataset> {
        let dataset = self.build(delimited::read(file)?)?;
        match &dataset.table.columns[..] {
            [only] if matches!(&only.values, Values::Text(texts) if texts.are_words()) => {
                Err(Failure::malformed(format!(
                    "the file gives nothing but one column of text, so it is no table, or its separator is not a \
                    comma, a semicolon, a tab, a bar or spaces; its first line is `{}`",
                    delimited::first_line(file)
                )))
            }
            _ => Ok(dataset),
        }
    }

    /// The bytes that it unpacks to, which `size` need not count past its argument.
    fn measure(
        &self,
        file: &[u8],
        size: impl FnOnce(u64) -> std::result::Result<u64, TableError> + Send,
    ) -> Result<u64> {
        let most = limits::UNPACKED_BYTES.min(self.context.memory_limit() / 2);
        let cost = reading_cost(file.len()) + Cost { flops: 1e8, bytes: 0 };
        let unpacked = self.step(cost, || Ok(size(most)?))?;
        if unpacked <= most {
            return Ok(unpacked);
        }
        Err(TableError::TooLarge(format!("the file unpacks to more than the limit of {}", ByteSize(most))).into())
    }

    fn unwrapped(self, inner: Vec<u8>) -> Result<Dataset> {
        if self.wrappings == MAX_WRAPPINGS {
            return Err(Failure::malformed("the file is an archive within archives; unpack it"));
        }
        Self { wrappings: self.wrappings + 1, held: self.held + inner.len() as u64, ..self }.read(&inner.into())
    }

    fn archive(mut self, file: &[u8]) -> Result<Dataset> {
        let mut zip = self.step(reading_cost(file.len()), || Ok(Zip::open(file)?))?;
        if let Some(workbook) = Workbook::of(&zip) {
            only_for(
                self.options.layer.is_some(),
                "/layer",
                "a GeoPackage or a zip archive; a workbook takes `sheet`",
            )?;
            let unpacked = self.measure(file, |_| zip.size(&zip.all()))?;
            let working = self.step(unpacking_cost(unpacked), || {
                Ok(zip.check().and_then(|()| workbook.working_bytes(&mut zip, unpacked))?)
            })?;
            let (headroom, sheet) = (Headroom::of(unpacked), self.options.sheet.as_deref());
            return self.table(working.saturating_add(headroom.bytes()), || workbook.read(file, sheet, headroom));
        }
        let (member, took_layer) = zip.data(self.options.layer.as_deref())?;
        self.options.layer.take_if(|_| took_layer);
        let is_shapefile = zip.has_extension(member, "shp");
        let [prj, dbf, cpg] = ["prj", "dbf", "cpg"]
            .map(|extension| zip.beside(member, extension).filter(|_| is_shapefile || extension == "prj"));
        let members: Vec<usize> = [Some(member), prj, dbf, cpg].into_iter().flatten().collect();
        let unpacked = self.measure(file, |_| zip.size(&members))?;
        let (data, [prj, dbf, cpg]) = self.step(unpacking_cost(unpacked), || {
            let beside = || [prj, dbf, cpg].map(|member| member.map(|member| zip.unpack(member)).transpose());
            let (data, [prj, dbf, cpg]) = rayon::join(|| zip.unpack(member), beside);
            Ok((data?, [prj?, dbf?, cpg?]))
        })?;
        let [prj, cpg] = [prj, cpg]
            .map(|bytes| bytes.map(|bytes| String::from_utf8_lossy(&bytes[..bytes.len().min(20_000)]).into_owned()));
        self.prj = prj.filter(|text| !text.trim().is_empty());
        if !is_shapefile {
            return self.unwrapped(data);
        }
        only_for(self.options.sheet.is_some(), "/sheet", "a workbook")?;
        self.table(10 * unpacked, || shapefile::read(&data, dbf, cpg.as_deref()))
    }
}

fn unpacking_cost(bytes: u64) -> Cost {
    Cost { flops: 100.0 * bytes as f64, bytes }
}
