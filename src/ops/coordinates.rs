//! Whether a model's first two inputs are coordinates, and in which system.

use super::Dataset;
use crate::geo::{Crs, Frame};
use crate::wire::{Code, Failure, KernelSpec, KernelType, ModelSpec, Parameter, Result, Warning};

pub const NO_CRS: &str = "none";

#[derive(Clone, Copy, PartialEq)]
enum Bearing {
    Longitude,
    Latitude,
    Easting,
    Northing,
    Unknown,
}

/// In German, Spanish, Catalan, Italian, Dutch, the Nordic languages, Finnish, Polish, Czech, Hungarian, Turkish,
/// Indonesian, Russian, Chinese, Japanese and Korean. Many also mean a length and a width.
const FOREIGN: [(Bearing, &str); 2] = [
    (
        Bearing::Longitude,
        "länge laenge lange längengrad laengengrad geolaenge geolänge longitud longitudine lengte lengtegraad \
        længde længdegrad laengde lengde lengdegrad längd pituusaste długość dlugosc délka delka hosszúság boylam \
        bujur долгота довгота 经度 經度 経度 경도",
    ),
    (
        Bearing::Latitude,
        "breite breitengrad geobreite latitud latitudine breedte breedtegraad bredde breddegrad bredd \
        leveysaste szerokość szerokosc šířka sirka szélesség enlem lintang широта 纬度 緯度 위도",
    ),
];
const LENGTH_UNITS: [&str; 8] = ["mm", "cm", "dm", "m", "km", "µm", "ft", "inch"];

fn words(name: &str) -> Vec<String> {
    name.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn foreign_bearing(name: &str) -> Option<Bearing> {
    let words = words(name);
    let found = FOREIGN.iter().find(|(_, names)| names.split(' ').any(|name| words.iter().any(|word| word == name)));
    found.filter(|_| !words.iter().any(|word| LENGTH_UNITS.contains(&&**word))).map(|(bearing, _)| *bearing)
}

fn is_within(dataset: &Dataset, name: &str, most: f64) -> bool {
    dataset.table.numbers(name).is_ok_and(|values| !values.iter().any(|value| value.abs() > most))
}

/// Of each input. Names in other languages count only as a pair whose values are degrees.
fn bearings(dataset: &Dataset, inputs: &[String]) -> Vec<Bearing> {
    let fitting = |name: &String| {
        let bearing = foreign_bearing(name)?;
        let most = if bearing == Bearing::Longitude { 360.0 } else { 90.0 };
        is_within(dataset, name, most).then_some(bearing)
    };
    let all: Vec<Bearing> = inputs.iter().map(|name| fitting(name).unwrap_or_else(|| bearing(name))).collect();
    if DEGREES.iter().all(|wanted| all.contains(wanted)) {
        all
    } else {
        inputs.iter().map(|name| bearing(name)).collect()
    }
}

/// Reads names such as `lon`, `Longitude (deg)`, `decimalLatitude` and `UTM_Y`.
fn bearing(name: &str) -> Bearing {
    let (words, name) = (words(name), name.to_lowercase());
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_long = has(&["long"]) && words.iter().all(|word| ["long", "deg", "dd", "wgs", "gps"].contains(word));
    match () {
        () if is_long || has(&["lon", "lng"]) || name.contains("longitude") => Bearing::Longitude,
        () if has(&["lat"]) || name.contains("latitude") => Bearing::Latitude,
        () if has(&["x", "east", "easting"]) => Bearing::Easting,
        () if has(&["y", "north", "northing"]) => Bearing::Northing,
        () => Bearing::Unknown,
    }
}

const DEGREES: [Bearing; 2] = [Bearing::Longitude, Bearing::Latitude];

fn are_named_as_degrees(dataset: &Dataset, inputs: &[String]) -> bool {
    bearings(dataset, &inputs[..inputs.len().min(2)]) == DEGREES
}

/// Tells of a system that only names in another language suggest.
pub fn inference(dataset: &Dataset, spec: &ModelSpec) -> Option<Warning> {
    let [east, north] = spec.inputs.first_chunk()?;
    let is_foreign = [east, north].map(|name| bearing(name)) != DEGREES && are_named_as_degrees(dataset, &spec.inputs);
    let detail = format!(
        "the system was inferred: `{east}` and `{north}` are taken as longitude and latitude in EPSG:4326; \
        give `\"crs\": \"none\"` if they are not"
    );
    (is_foreign && dataset.crs.is_none() && spec.crs.is_none()).then(|| Warning::new("crs_inferred", detail))
}

pub fn parse(text: Option<&str>, pointer: &str) -> Result<Option<Crs>> {
    let code = text.filter(|text| !text.eq_ignore_ascii_case(NO_CRS));
    code.map(Crs::parse).transpose().map_err(|detail| Failure::at(Code::UnknownCrs, pointer, detail))
}

/// Refuses, by name, two systems between which nothing can be converted.
pub fn require_conversion(from: Option<&Crs>, to: Option<&Crs>, pointer: &str) -> Result<()> {
    let check = from.zip(to).map_or(Ok(()), |(from, to)| from.check_conversion(to));
    check.map_err(|detail| Failure::at(Code::UnknownCrs, pointer, detail))
}

/// The system that a dataset's coordinates are in, if it says so or their names do.
pub fn source(dataset: &Dataset, inputs: &[String]) -> Option<Crs> {
    dataset.crs.clone().or_else(|| are_named_as_degrees(dataset, inputs).then(Crs::wgs84))
}

/// Whether the rows' places depend on the definitions of their systems, which a release may correct.
pub fn are_converted(dataset: &Dataset, spec: &ModelSpec) -> bool {
    let Ok(Some(own)) = parse(spec.crs.as_deref(), "") else { return false };
    source(dataset, &spec.inputs).is_some_and(|source| source != own) || (own.is_geographic() && own.unit_size() != 1.0)
}

/// A model that was fitted by a conversion that is now refused must still open. This gives a copy of its dataset that
/// converts as it then did.
pub fn as_once_accepted(dataset: &Dataset, spec: &ModelSpec) -> Dataset {
    let crs = source(dataset, &spec.inputs).map(Crs::unchecked);
    Dataset { crs, ..dataset.with_table(dataset.table.thinned(1)) }
}

/// Of a model that has been fitted, whatever its names would now suggest.
pub fn resolved_frame(spec: &ModelSpec) -> Result<Frame> {
    Ok(Frame { crs: parse(spec.crs.as_deref(), "/crs")?, inputs: spec.inputs.len() })
}

pub fn frame(spec: &ModelSpec, dataset: &Dataset) -> Result<Frame> {
    let inputs = spec.inputs.len();
    let own = parse(spec.crs.as_deref(), "/crs")?;
    if own.is_some() && inputs < 2 {
        let detail = "a `crs` needs two inputs: easting and northing, or longitude and latitude";
        return Err(Failure::invalid("/crs", detail));
    }
    if inputs < 2 || (spec.crs.is_some() && own.is_none()) {
        return Ok(Frame { crs: None, inputs });
    }
    let opt_out = r#"or give `"crs": "none"` if the inputs are not coordinates"#;
    let is_declared = own.is_some() || dataset.crs.is_some();
    let bearings = bearings(dataset, &spec.inputs);
    let is_out_of_order = |east: Bearing, north: Bearing| {
        bearings.contains(&east) && bearings.contains(&north) && bearings[..2] != [east, north]
    };
    let leads_with_metres = bearings[..2] == [Bearing::Easting, Bearing::Northing];
    if (is_out_of_order(Bearing::Longitude, Bearing::Latitude) && !leads_with_metres)
        || (is_declared
            && is_out_of_order(Bearing::Easting, Bearing::Northing)
            && !are_named_as_degrees(dataset, &spec.inputs))
    {
        let detail = format!(
            "the first input must be the longitude or easting, and the second the latitude or northing; \
            reorder them, {opt_out}"
        );
        return Err(Failure::invalid("/inputs", detail));
    }
    let crs = own.or_else(|| source(dataset, &spec.inputs));
    if crs.is_some() && !is_declared && spec.kernel.as_ref().is_some_and(gives_a_length) {
        return Err(Failure::invalid(
            "/crs",
            "the inputs are named like longitude and latitude, so the unit of the kernel's length is ambiguous; \
            give `\"crs\": \"EPSG:4326\"` for metres, or `\"crs\": \"none\"` for degrees",
        ));
    }
    if let Some(projected) = dataset.crs.as_ref().filter(|crs| !crs.is_geographic())
        && are_named_as_degrees(dataset, &spec.inputs)
        && spec.inputs[..2].iter().all(|name| is_within(dataset, name, 360.0))
    {
        let detail = format!(
            "the inputs hold degrees, but the dataset's `crs` is {projected}, which is projected; \
            use its projected columns"
        );
        return Err(Failure::invalid("/inputs", detail));
    }
    Ok(Frame { crs, inputs })
}

fn gives_a_length(kernel: &KernelSpec) -> bool {
    fn is_given(length: &Parameter) -> bool {
        if let Parameter::PerInput(lengths) = length {
            lengths.iter().any(is_given)
        } else {
            *length != Parameter::fitted()
        }
    }
    let reads_coordinates = |inputs: &Vec<String>| {
        inputs.iter().any(|name| foreign_bearing(name).unwrap_or_else(|| bearing(name)) == Bearing::Longitude)
    };
    kernel.inputs.as_ref().is_none_or(reads_coordinates)
        && (kernel.r#type == KernelType::Expression
            || kernel.length_scale.as_ref().is_some_and(is_given)
            || kernel.terms.iter().flatten().any(gives_a_length))
}
