//! Sheets of Excel (xlsx) and OpenDocument (ods) workbooks.

mod ods;
mod sheet;

use std::io::Cursor;

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Xlsx};
use sheet::Sheet;

use super::archive::Zip;
use super::error::choose;
use super::{Cells, Headroom, Raw, TableError};

#[derive(Clone, Copy)]
pub enum Workbook {
    Xlsx,
    Ods,
}

fn damaged(error: impl std::fmt::Display) -> TableError {
    TableError::damaged("workbook", error)
}

impl Workbook {
    pub fn of(zip: &Zip) -> Option<Self> {
        let is_ods = zip.find("content.xml").and(zip.find("mimetype")).is_some();
        zip.find("xl/workbook.xml").map(|_| Self::Xlsx).or(is_ods.then_some(Self::Ods))
    }

    /// The memory that the library takes, beside the table. `unpacked` is the size of the archive's members.
    pub fn working_bytes(self, zip: &mut Zip, unpacked: u64) -> Result<u64, TableError> {
        match (self, zip.find("content.xml")) {
            (Self::Ods, Some(content)) => Ok(ods::expanded_bytes(zip.reader(content)?)?.saturating_add(unpacked)),
            _ => Ok(2 * unpacked),
        }
    }

    pub fn read(self, file: &[u8], wanted: Option<&str>, mut headroom: Headroom) -> Result<Raw, TableError> {
        match self {
            Self::Xlsx => {
                let mut book = Xlsx::new(Cursor::new(file)).map_err(damaged)?;
                first_table(book.sheets_metadata().to_vec(), wanted, |name| {
                    let (mut cells, mut sheet) =
                        (book.worksheet_cells_reader(name).map_err(damaged)?, Sheet::new(&mut headroom));
                    while let Some(cell) = cells.next_cell().map_err(damaged)? {
                        let (row, column) = cell.get_position();
                        sheet.push(row as usize, column as usize, Data::from(cell.get_value().clone()))?;
                    }
                    sheet.finish()
                })
            }
            Self::Ods => {
                let mut book = Ods::new(Cursor::new(file)).map_err(damaged)?;
                first_table(book.sheets_metadata().to_vec(), wanted, |name| {
                    let (range, mut sheet) = (book.worksheet_range(name).map_err(damaged)?, Sheet::new(&mut headroom));
                    range.used_cells().try_for_each(|(row, column, cell)| sheet.push(row, column, cell.clone()))?;
                    sheet.finish()
                })
            }
        }
    }
}

/// The sheet that is `wanted`, or else the first visible one with numbers, since a cover or notes often come before it.
fn first_table(
    mut sheets: Vec<calamine::Sheet>,
    wanted: Option<&str>,
    mut read: impl FnMut(&str) -> Result<Option<Raw>, TableError>,
) -> Result<Raw, TableError> {
    sheets.retain(|sheet| {
        sheet.typ == SheetType::WorkSheet && (wanted.is_some() || sheet.visible == SheetVisible::Visible)
    });
    let names: Vec<&str> = sheets.iter().map(|sheet| &*sheet.name).collect();
    if let Some(wanted) = wanted {
        let numbered = wanted.parse::<usize>().ok().filter(|number| (1..=names.len()).contains(number));
        let name = names
            [choose(&names, Some(wanted), "sheet").or_else(|error| numbered.map(|number| number - 1).ok_or(error))?];
        return read(name)?.ok_or_else(|| TableError::invalid(format!("the sheet `{name}` is empty")));
    }
    let holds_numbers =
        |(_, cells): &(String, Cells)| cells.count() > 1 && !matches!(cells, Cells::Texts(texts) if texts.are_words());
    let mut chosen = None;
    for &name in names.iter().take(100) {
        let Some(raw) = read(name)? else { continue };
        let is_table = raw.columns.iter().any(holds_numbers);
        if is_table || chosen.is_none() {
            chosen = Some((name, raw));
        }
        if is_table {
            break;
        }
    }
    let (name, mut raw) = chosen.ok_or_else(|| TableError::invalid("every sheet of the workbook is empty"))?;
    let others = names.iter().filter(|other| **other != name);
    raw.skipped
        .splice(..0, others.map(|other| format!("the sheet `{other}`, which `sheet` chooses in place of `{name}`,")));
    Ok(raw)
}
