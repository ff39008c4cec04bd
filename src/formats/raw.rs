//! What a file held, before its columns have types.

use std::collections::{HashMap, HashSet};

use super::gis::Geometries;
use super::{Cell, Cells, TableError};
use crate::geo::Grid;

#[derive(Default)]
pub struct Raw {
    pub columns: Vec<(String, Cells)>,
    /// As the file states it: a code, a name, or well-known text.
    pub crs: Option<String>,
    /// One for each row, if the rows are features.
    pub geometries: Option<Geometries>,
    /// The features' ids, and the name for their column.
    pub ids: Option<(String, Cells)>,
    /// If the rows are the cells of a raster, and the columns its bands.
    pub grid: Option<Grid>,
    /// Of delimited text.
    pub separator: Option<u8>,
    /// Parts of the file that are not in the columns.
    pub skipped: Vec<String>,
    /// The old and the new name of each column whose name was used before.
    pub renamed: Vec<(String, String)>,
}

impl Raw {
    /// Numbers each name that was used before.
    pub fn with_distinct_names(mut self) -> Self {
        let mut taken: HashSet<String> = self.columns.iter().map(|(name, _)| name.clone()).collect();
        let (mut uses, mut renamed) = (HashMap::<String, usize>::new(), Vec::new());
        for (name, _) in &mut self.columns {
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            while *count > 1 && !taken.insert(format!("{name}_{count}")) {
                *count += 1;
            }
            if *count > 1 {
                let numbered = format!("{name}_{count}");
                renamed.push((std::mem::replace(name, numbered.clone()), numbered));
            }
        }
        Self { renamed, ..self }
    }
}

/// The bytes that a table may still take. Formats can repeat one long text, or one row, without end.
pub struct Headroom(u64);

impl Headroom {
    /// For a file that unpacks to so many bytes.
    pub fn of(unpacked: u64) -> Self {
        Self(unpacked.saturating_mul(4).saturating_add(16 << 20))
    }

    pub fn bytes(&self) -> u64 {
        self.0
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), TableError> {
        let refusal =
            || TableError::TooLarge("the file unpacks to too much text, or too many cells, for its size".into());
        self.0 = self.0.checked_sub(bytes as u64).ok_or_else(refusal)?;
        Ok(())
    }

    pub(super) fn push(&mut self, cells: &mut Cells, cell: Cell) -> Result<(), TableError> {
        self.spend(8 + if let Cell::Text(text) = cell { text.len() } else { 0 })?;
        cells.push(cell);
        Ok(())
    }
}
