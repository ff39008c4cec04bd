//! Gzip and zip. What they unpack to is known before any of it is kept, whatever their headers say.

use std::io::{self, Cursor, Read, Write};

use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;
use zip::ZipArchive;

use super::error::choose;
use super::{FILE_FORMATS, TableError};

pub const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const MAX_MEMBERS: usize = 10_000;

/// The first group that an archive has is its data, so that notes beside a map are passed over.
fn extensions() -> [Vec<&'static str>; 3] {
    let listed = FILE_FORMATS.iter().flat_map(|format| format.extensions).copied();
    [
        listed.chain(["shp", "geojson"]).collect(),
        vec!["csv", "tsv", "dat", "xyz", "gslib", "xlsx", "ods", "jsonl", "ndjson", "arrow", "feather"],
        vec!["json", "txt", "out"],
    ]
}

/// More than `most` if it is too large.
pub fn gzip_size(file: &[u8], most: u64) -> Result<u64, TableError> {
    io::copy(&mut MultiGzDecoder::new(file).take(most + 1), &mut io::sink())
        .map_err(|error| TableError::damaged("gzip file", error))
}

pub fn gunzip(file: &[u8], size: u64) -> Result<Vec<u8>, TableError> {
    let mut bytes = Vec::with_capacity(size as usize);
    MultiGzDecoder::new(file)
        .read_to_end(&mut bytes)
        .map(|_| bytes)
        .map_err(|error| TableError::damaged("gzip file", error))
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

    fn has_layers(&self, member: usize) -> bool {
        let mut layered = FILE_FORMATS.iter().filter(|format| format.has_layers).flat_map(|format| format.extensions);
        layered.any(|extension| self.has_extension(member, extension))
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
        let usual =
            extensions().iter().map(|group| with(group)).find(|members| !members.is_empty()).unwrap_or_default();
        if let [only] = usual[..]
            && (layer.is_none() || self.has_layers(only))
        {
            return Ok((only, false));
        }
        let members = if layer.is_some() { with(&extensions().concat()) } else { usual };
        let stem = |&member: &usize| self.names[member].rsplit('/').next()?.rsplit_once('.').map(|(stem, _)| stem);
        let is_unique = |member: &usize| members.iter().filter(|other| stem(other) == stem(member)).count() == 1;
        let label = |member: &usize| stem(member).filter(|_| is_unique(member)).unwrap_or(&self.names[*member]);
        let labels: Vec<&str> = members.iter().take(1000).map(label).collect();
        match layer.and_then(|path| self.find(path)) {
            Some(member) => Ok((member, true)),
            None => Ok((members[choose(&labels, layer, "layer")?], true)),
        }
    }

    /// What these members say that they unpack to. None is ever read past that.
    pub fn size(&self, members: &[usize]) -> Result<u64, TableError> {
        members.iter().try_fold(0u64, |total, &member| {
            Ok(total.saturating_add(self.archive.by_index_data(member).map_err(damaged)?.size()))
        })
    }

    fn copy(&self, member: usize, out: &mut impl Write) -> Result<(), TableError> {
        let mut archive = self.archive.clone();
        let file = archive.by_index(member).map_err(damaged)?;
        let stated = file.size();
        if io::copy(&mut file.take(stated.saturating_add(1)), out).map_err(damaged)? == stated {
            return Ok(());
        }
        Err(damaged(format!("`{}` does not have the size that it states", self.names[member])))
    }

    pub fn unpack(&self, member: usize) -> Result<Vec<u8>, TableError> {
        let mut bytes = Vec::with_capacity(self.size(&[member])? as usize);
        self.copy(member, &mut bytes).map(|()| bytes)
    }

    /// Before a library that trusts their sizes reads the members.
    pub fn check(&self) -> Result<(), TableError> {
        self.all().into_par_iter().try_for_each(|member| self.copy(member, &mut io::sink()))
    }

    /// Of an archive that has been checked.
    pub fn reader(&mut self, member: usize) -> Result<impl Read, TableError> {
        self.archive.by_index(member).map_err(damaged)
    }
}
