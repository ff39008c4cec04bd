//! What the EPSG dataset says of each code. `tests/peers/epsg.py` writes the tables, whose heads name their fields.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Extent;

pub struct System {
    /// In PROJ's notation, without an ellipsoid.
    pub projection: &'static str,
    pub unit: Unit,
    /// In degrees from Greenwich.
    pub used_in: Extent,
    pub datum: u16,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    /// In metres or degrees.
    pub size: f64,
    pub name: &'static str,
}

pub struct Figure {
    pub semi_axes: [f64; 2],
    /// In degrees east of Greenwich.
    pub prime_meridian: f64,
    /// Helmert parameters to WGS 84 or `same`, the best first, each with the box in which it holds.
    pub shifts: Vec<(Extent, &'static str)>,
}

fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'))
}

fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    text.split(' ').map(|word| word.parse().ok()).collect::<Option<Vec<f64>>>()?.try_into().ok()
}

fn extent(text: &str) -> Option<Extent> {
    numbers(text).map(|[west, south, east, north]| Extent { low: [west, south], high: [east, north] })
}

pub fn system(code: u16) -> Option<System> {
    static BY_CODE: LazyLock<HashMap<u16, [&str; 3]>> = LazyLock::new(|| {
        let systems = rows(include_str!("systems.tsv")).filter_map(|(projection, rest)| {
            let (details, members) = rest.rsplit_once('\t')?;
            let members = members.split(' ').filter_map(|member| member.split_once(':'));
            Some(members.filter_map(move |(code, datum)| Some((code.parse().ok()?, [projection, details, datum]))))
        });
        systems.flatten().collect()
    });
    let [projection, details, datum] = BY_CODE.get(&code)?;
    let (unit, used_in) = details.split_once('\t')?;
    let (size, name) = unit.split_once(' ')?;
    let unit = Unit { size: size.parse().ok()?, name };
    Some(System { projection, unit, used_in: extent(used_in)?, datum: datum.parse().ok()? })
}

pub fn figure(datum: u16) -> Option<Figure> {
    static BY_CODE: LazyLock<HashMap<u16, &str>> = LazyLock::new(|| {
        rows(include_str!("datums.tsv")).filter_map(|(code, rest)| Some((code.parse().ok()?, rest))).collect()
    });
    let mut fields = BY_CODE.get(&datum)?.split('\t');
    let [major, minor, prime_meridian] = numbers(fields.next()?)?;
    let shifts = fields.map(|shift| shift.rsplit_once(' ').and_then(|(area, values)| Some((extent(area)?, values))));
    Some(Figure { semi_axes: [major, minor], prime_meridian, shifts: shifts.collect::<Option<_>>()? })
}

/// By a name or a definition, as `wkt` spells them. The table holds only their checksums.
pub fn code_for(key: &str) -> Option<u16> {
    let checksum = format!("{:08x}", crc32fast::hash(key.as_bytes()));
    rows(include_str!("keys.tsv")).find(|(_, keys)| keys.split(' ').any(|own| own == checksum))?.0.parse().ok()
}
