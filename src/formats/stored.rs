//! A table's bytes in the store: a header of version, rows and columns, and then each column. Rows that were
//! appended follow as further such parts.

use std::io::{self, Read, Write};

use super::{Column, Table, Texts, Values};
use crate::gp::codec;
use crate::gp::observation::Censoring;

/// Format 2 adds censored columns.
const VERSION: u64 = 2;
const SIDES: [Censoring; 3] = [Censoring::Exact, Censoring::Below, Censoring::Above];

/// One part, with the rows from `first` on.
pub fn write(table: &Table, first: usize, out: &mut dyn Write) -> io::Result<()> {
    let part = (first > 0).then(|| table.part(first..table.rows));
    let table = part.as_ref().unwrap_or(table);
    codec::write(out, &[VERSION, table.rows as u64, table.columns.len() as u64])?;
    for Column { name, values } in &table.columns {
        codec::write(out, name.as_bytes())?;
        match values {
            Values::Number(numbers) => out.write_all(b"n").and_then(|()| codec::write(out, numbers))?,
            Values::Time(days) => out.write_all(b"d").and_then(|()| codec::write(out, days))?,
            Values::Censored(numbers, sides) => {
                out.write_all(b"c")?;
                codec::write(out, numbers)?;
                codec::write(out, &sides.iter().map(|&side| side as u8).collect::<Vec<_>>())?;
            }
            Values::Text(texts) => {
                out.write_all(b"t")?;
                codec::write(out, texts.joined.as_bytes())?;
                codec::write(out, &texts.ends)?;
            }
        }
    }
    Ok(())
}

/// Also gives the number of rows in each part.
pub fn read(input: &mut dyn Read, rows: usize) -> io::Result<(Table, Vec<usize>)> {
    let mut table = read_part(input)?;
    let mut parts = vec![table.rows];
    while table.rows < rows {
        let part = read_part(input)?;
        parts.push(part.rows);
        table.append(part);
    }
    Ok((table, parts))
}

fn read_part(input: &mut dyn Read) -> io::Result<Table> {
    let [1..=VERSION, rows, columns] = codec::read::<u64>(input)?[..] else {
        return Err(io::Error::other("the table was stored by a later release"));
    };
    let text = |input: &mut dyn Read| String::from_utf8(codec::read(input)?).map_err(io::Error::other);
    let columns = (0..columns).map(|_| {
        let (name, mut kind) = (text(input)?, [0]);
        input.read_exact(&mut kind)?;
        let values = match &kind {
            b"n" => Values::Number(codec::read(input)?),
            b"c" => Values::Censored(
                codec::read(input)?,
                codec::read::<u8>(input)?.iter().map(|&side| SIDES[usize::from(side.min(2))]).collect(),
            ),
            b"d" => Values::Time(codec::read(input)?),
            _ => Values::Text(Texts { joined: text(input)?, ends: codec::read(input)? }),
        };
        Ok(Column { name, values })
    });
    Ok(Table { columns: columns.collect::<io::Result<_>>()?, rows: rows as usize })
}
