//! Gzip and zip. What they unpack to is measured before any of it is kept, since their headers may say anything.

use std::io::{self, Cursor, Read};

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use super::TableError;
use super::error::choose;

pub const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const MAX_MEMBERS: usize = 10_000;
/// The first group that an archive has is its data, so that notes beside a map are passed over.
const EXTENSIONS: [&[&str]; 3] = [
    &["shp", "gpkg", "geojson", "parquet", "tif", "tiff", "asc"],
    &["csv", "tsv", "dat", "xyz", "gslib", "xlsx", "ods", "jsonl", "ndjson", "arrow", "feather"],
    &["json", "txt", "out"],
];

/// Stops just past `most` bytes.
fn measure(reader: impl Read, most: u64) -> io::Result<u64> {
    io::copy(&mut reader.take(most + 1), &mut io::sink())
}

fn unpack(mut reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size as usize);
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

/// More than `most` if it is too large.
pub fn gzip_size(file: &[u8], most: u64) -> Result<u64, TableError> {
    measure(MultiGzDecoder::new(file), most).map_err(|error| TableError::damaged("gzip file", error))
}

pub fn gunzip(file: &[u8], size: u64) -> Result<Vec<u8>, TableError> {
    unpack(MultiGzDecoder::new(file), size).map_err(|error| TableError::damaged("gzip file", error))
}

fn damaged(error: impl std::fmt::Display) -> TableError {
    TableError::damaged("zip archive", error)
}

pub struct Zip<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    names: Vec<String>,
}

impl<'a> Zip<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, TableError> {
        let archive = ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
        if archive.len() > MAX_MEMBERS {
            return Err(TableError::TooLarge(format!("an archive holds at most {MAX_MEMBERS} files")));
        }
        let names =
            archive.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>().map_err(damaged)?;
        Ok(Self { archive, names })
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.names.len()).collect()
    }

    pub fn find(&self, path: &str) -> Option<usize> {
        self.names.iter().position(|name| name.eq_ignore_ascii_case(path))
    }

    pub fn has_extension(&self, member: usize, extension: &str) -> bool {
        self.names[member].rsplit_once('.').is_some_and(|(_, own)| own.eq_ignore_ascii_case(extension))
    }

    /// The member of the same name with another extension.
    pub fn beside(&self, member: usize, extension: &str) -> Option<usize> {
        self.find(&format!("{}.{extension}", self.names[member].rsplit_once('.')?.0))
    }

    /// The member that holds the data, and whether `layer` was needed to choose it.
    pub fn data(&self, layer: Option<&str>) -> Result<(usize, bool), TableError> {
        let is_shown =
            |member: &usize| !self.names[*member].split('/').any(|part| part.starts_with("._") || part == "__MACOSX");
        let with = |extensions: &[&str]| -> Vec<usize> {
            let is_data = |&member: &usize| extensions.iter().any(|extension| self.has_extension(member, extension));
            self.all().into_iter().filter(is_shown).filter(is_data).collect()
        };
        let usual = EXTENSIONS.iter().map(|group| with(group)).find(|members| !members.is_empty()).unwrap_or_default();
        if let [only] = usual[..]
            && (layer.is_none() || self.has_extension(only, "gpkg"))
        {
            return Ok((only, false));
        }
        let members = if layer.is_some() { with(&EXTENSIONS.concat()) } else { usual };
        let stem = |&member: &usize| self.names[member].rsplit('/').next()?.rsplit_once('.').map(|(stem, _)| stem);
        let is_unique = |member: &usize| members.iter().filter(|other| stem(other) == stem(member)).count() == 1;
        let label = |member: &usize| stem(member).filter(|_| is_unique(member)).unwrap_or(&self.names[*member]);
        let labels: Vec<&str> = members.iter().take(1000).map(label).collect();
        match layer.and_then(|path| self.find(path)) {
            Some(member) => Ok((member, true)),
            None => Ok((members[choose(&labels, layer, "layer")?], true)),
        }
    }

    /// Of these members together. More than `most` if they are too large.
    pub fn size(&mut self, members: &[usize], most: u64) -> Result<u64, TableError> {
        let mut total = 0u64;
        for &member in members {
            let file = self.archive.by_index(member).map_err(damaged)?;
            let stated = file.size();
            total = total.saturating_add(stated);
            if total > most {
                break;
            }
            if measure(file, stated).map_err(damaged)? != stated {
                return Err(damaged(format!("`{}` does not have the size that it states", self.names[member])));
            }
        }
        Ok(total)
    }

    /// Of a member whose size has been checked.
    pub fn reader(&mut self, member: usize) -> Result<impl Read, TableError> {
        self.archive.by_index(member).map_err(damaged)
    }

    /// The same, whole.
    pub fn unpack(&mut self, member: usize) -> Result<Vec<u8>, TableError> {
        let file = self.archive.by_index(member).map_err(damaged)?;
        let size = file.size();
        unpack(file, size).map_err(damaged)
    }
}
