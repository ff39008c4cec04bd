//! Markers of a missing value: those that the user declares, and the codes that programs and surveys habitually use.

use foldhash::{HashSet, HashSetExt};

use super::{Cells, is_missing, plain_number};

/// The largest and smallest of single and double precision, Surfer's blank and netCDF's fill, however they are rounded.
const HUGE_CODES: [(f64, f64); 4] = [(3.4e38, 3.403e38), (1.79e308, f64::MAX), (1.7e38, 1.702e38), (9.96e36, 9.97e36)];
/// Those of well logs and of 16-bit rasters.
const OTHER_CODES: [f64; 3] = [-999.25, -32767.0, -32768.0];

#[derive(Default)]
pub struct Nodata {
    numbers: Vec<f64>,
    words: Vec<String>,
    takes_codes_as_values: bool,
}

/// The codes that one column held.
pub struct Coded {
    pub column: String,
    pub codes: Vec<f64>,
    pub rows: Vec<usize>,
}

impl Nodata {
    /// Each marker is a number, a word, or `none`, which turns off the search for codes.
    pub fn new(markers: impl Iterator<Item = String>) -> Self {
        let mut nodata = Self::default();
        for marker in markers {
            let marker = marker.trim();
            match plain_number(marker) {
                Some(number) => nodata.numbers.extend([number, f64::from(number as f32)]),
                None if marker.eq_ignore_ascii_case("none") => nodata.takes_codes_as_values = true,
                None => nodata.words.push(marker.into()),
            }
        }
        nodata
    }

    pub(super) fn without_words(&self, cells: Cells) -> Cells {
        let (Cells::Texts(texts), false) = (&cells, self.words.iter().all(|word| is_missing(word))) else {
            return cells;
        };
        let is_marker = |text: &str| self.words.iter().any(|word| word.eq_ignore_ascii_case(text));
        Cells::Texts(texts.iter().map(|text| if is_marker(text) { "" } else { text }).collect())
    }

    pub fn blank(&self, column: &str, numbers: &mut [f64]) -> Option<Coded> {
        if !self.numbers.is_empty() {
            numbers.iter_mut().filter(|number| self.numbers.contains(number)).for_each(|number| *number = f64::NAN);
        }
        let codes = if self.takes_codes_as_values { Vec::new() } else { far_codes(numbers) };
        if codes.is_empty() {
            return None;
        }
        let rows: Vec<usize> = (0..numbers.len()).filter(|&row| codes.contains(&numbers[row])).collect();
        rows.iter().for_each(|&row| numbers[row] = f64::NAN);
        Some(Coded { column: column.into(), codes, rows })
    }
}

fn is_code(number: f64) -> bool {
    let is = |code: f64| number == code || number == f64::from(code as f32);
    if number.abs() >= 0.99e20 {
        let power = number.abs().log10().round();
        return HUGE_CODES.iter().any(|&(low, high)| (low..=high).contains(&number.abs()))
            || (power <= 38.0 && (number.abs() / 10f64.powf(power) - 1.0).abs() < 1e-7);
    }
    if !(-1e16..-9.89).contains(&number) {
        return false;
    }
    // A run of nines lies one unit of its last place below a power of ten.
    let whole = (-number).ceil() as u64;
    let is_near = [whole, whole + 1].iter().any(|power| *power == 10u64.pow(power.max(&1).ilog10()));
    let nines = |places: i32| {
        let (power, scale) = (10f64.powf((-number).log10().round()), 10f64.powi(places));
        -(power * scale - 1.0) / scale
    };
    (is_near && (0..6).any(|places| is(nines(places)))) || OTHER_CODES.contains(&number)
}

/// The codes in a column that its other values could not include.
fn far_codes(numbers: &[f64]) -> Vec<f64> {
    let mut found: Vec<(f64, usize)> = Vec::new();
    for &number in numbers.iter().filter(|&&number| (number < -9.0 || number > 1e19) && is_code(number)) {
        match found.iter().position(|(code, _)| *code == number) {
            Some(place) => found[place].1 += 1,
            None if found.len() < 20 => found.push((number, 1)),
            None => {}
        }
    }
    if found.is_empty() {
        return Vec::new();
    }
    let rest = || numbers.iter().filter(|number| !number.is_nan() && found.iter().all(|(code, _)| code != *number));
    let (low, high) = rest().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &at| (low.min(at), high.max(at)));
    let mut distinct = HashSet::new();
    _ = rest().find(|number| distinct.insert(number.to_bits()) && distinct.len() == 1000);
    let (span, size) = (high - low, low.abs().max(high.abs()));
    let is_far = |code: f64, count: usize| {
        let (gap, step) = (low - code, span / distinct.len().saturating_sub(1).max(1) as f64);
        match code.abs() {
            huge if huge > 1e19 => distinct.is_empty() || size < 1e-6 * huge,
            _ if distinct.is_empty() => code <= -999.0,
            // Such a number is a common temperature or anomaly.
            ..98.0 => low >= 0.0 && gap > 3.0 * span && distinct.len() > 2,
            _ if gap <= 3.0 * step && (low < 0.0 || code > -999.0) => false,
            _ => {
                low > 0.1 * code
                    || (low > 0.5 * code && gap > span)
                    || (code <= -999.0 && count > 2 && gap > 0.3 * span)
            }
        }
    };
    found.iter().filter(|&&(code, count)| is_far(code, count)).map(|(code, _)| *code).collect()
}
