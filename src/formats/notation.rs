//! The ways in which people write numbers and times. A column is read in one of them throughout.

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use serde::{Deserialize, Serialize};

use super::{limit, time};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Number(Decimal),
    Time(DateOrder),
}

const MISSING: [&str; 17] =
    ["", "NA", "N/A", "#N/A", "#NV", "<NA>", "n.a.", "NaN", "-NaN", "NaT", "null", "None", "\\N", "-", "--", "–", "."];
/// What a spreadsheet shows for a formula that failed, in English, German, French and Spanish, and infinities.
const NO_NUMBERS: [&str; 18] = [
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NUM!",
    "#NAME?",
    "#NULL!",
    "#WERT!",
    "#BEZUG!",
    "#ZAHL!",
    "#VALEUR!",
    "#NOMBRE!",
    "#¡DIV/0!",
    "#¡VALOR!",
    "#N/D",
    "#SPILL!",
    "inf",
    "infinity",
    "∞",
];
const DATES: [&str; 13] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%a, %d %b %Y",
    "%a %b %d %Y",
];
const MONTHS: [&str; 4] = ["%Y-%m", "%b %Y", "%B %Y", "%b-%Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

/// Missing, where a number or a time is expected.
pub fn is_gap(text: &str) -> bool {
    is_missing(text) || NO_NUMBERS.iter().any(|word| word.eq_ignore_ascii_case(text.trim_start_matches(['-', '+'])))
}

impl Notation {
    /// In pairs of rivals, which may read one cell in two ways.
    pub const RIVALS: [[Self; 2]; 2] = [
        [Self::Number(Decimal::Point), Self::Number(Decimal::Comma)],
        [Self::Time(DateOrder::DayFirst), Self::Time(DateOrder::MonthFirst)],
    ];

    /// NaN for a missing value.
    pub fn read(self, text: &str) -> Option<f64> {
        let value = match self {
            Self::Number(decimal) => number(text, decimal).or_else(|| number(limit::split(text)?.1, decimal)),
            Self::Time(order) => time::parse(text).or_else(|| time::with_zone(text, |local| local_time(local, order))),
        };
        value.or_else(|| is_gap(text).then_some(f64::NAN))
    }
}

pub fn is_value(text: &str) -> bool {
    !is_gap(text) && Notation::RIVALS.as_flattened().iter().any(|notation| notation.read(text).is_some())
}

pub fn plain_number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// East Asian keyboards type digits and signs in full width.
fn narrowed(letter: char) -> char {
    match letter {
        '−' => '-',
        '！'..='～' => char::from((u32::from(letter) - 0xfee0) as u8),
        // Fortran's exponent.
        'D' => 'E',
        other => other,
    }
}

fn number(text: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    if let Some(number) = plain_number(text).filter(|_| decimal == Decimal::Point || !text.contains('.')) {
        return Some(number);
    }
    let text = if text.is_ascii() && !text.contains("D+") && !text.contains("D-") {
        Cow::from(text)
    } else {
        text.chars().map(narrowed).collect()
    };
    let (whole, fraction) = text.split_once(mark).unwrap_or((&text, ""));
    let separators = [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'];
    if let Some((first, groups)) = whole.trim_start_matches(['-', '+']).split_once(separators) {
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups.split(separators).all(|group| group.len() == 3);
        if !is_grouped
            || !whole
                .chars()
                .all(|letter| letter.is_ascii_digit() || "+-".contains(letter) || separators.contains(&letter))
        {
            return None;
        }
    }
    let digits = whole.chars().filter(|letter| !separators.contains(letter));
    plain_number(&digits.chain((!fraction.is_empty()).then_some('.')).chain(fraction.chars()).collect::<String>())
}

/// Years have four digits, since 59 could as well be 1959 as 2059.
fn local_time(text: &str, order: DateOrder) -> Option<DateTime> {
    if text.len() > 40 || !text.split(|letter: char| !letter.is_ascii_digit()).any(|digits| digits.len() == 4) {
        return None;
    }
    let ordered = if order == DateOrder::DayFirst { ["%d/%m/%Y", "%d-%m-%Y"] } else { ["%m/%d/%Y", "%m-%d-%Y"] };
    let date = ordered.iter().chain(&DATES).find_map(|format| {
        let (fields, used) = strtime::BrokenDownTime::parse_prefix(format, text).ok()?;
        let (date, rest) = (
            fields.to_date().ok().filter(|date| date.year() >= 1000)?,
            text.get(used..)?.trim_start_matches([' ', ',', 'T']),
        );
        let clock = if rest.is_empty() {
            Default::default()
        } else {
            CLOCKS.iter().find_map(|format| strtime::parse(format, rest).ok()?.to_time().ok())?
        };
        Some(date.to_datetime(clock))
    });
    let first_of_month = || {
        let (year, month) = MONTHS
            .iter()
            .filter_map(|format| strtime::parse(format, text).ok())
            .find_map(|fields| fields.year().zip(fields.month()))?;
        Some(jiff::civil::Date::new(year, month, 1).ok().filter(|_| year >= 1000)?.into())
    };
    date.or_else(first_of_month)
}
