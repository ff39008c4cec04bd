//! pandas stores a period as a count of its frequency's unit, from about 1970. A multiple, as in `15min`, does not
//! change the count.

use jiff::civil::Date;

const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// The day on which each period starts. `None` for a frequency that pandas does not write.
pub fn starts(ordinals: Vec<f64>, frequency: &str) -> Option<Vec<f64>> {
    let name = frequency.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let (unit, end) = name.split_once('-').map_or((name, None), |(unit, end)| (unit, Some(end)));
    let place_of_end = |names: &[&str], usual: &str| names.iter().position(|&name| name == end.unwrap_or(usual));
    let each = |start: &dyn Fn(f64) -> f64| Some(ordinals.into_iter().map(start).collect());
    match unit {
        // A year is numbered by the one in which it ends.
        "Y" | "A" | "Q" | "M" => {
            let first = place_of_end(&MONTHS, "DEC")? as f64 - 11.0;
            let months = match unit {
                "M" => 1.0,
                "Q" => 3.0,
                _ => 12.0,
            };
            each(&|ordinal| first_day(first + months * ordinal).unwrap_or(f64::NAN))
        }
        "W" => {
            let first = place_of_end(&WEEKDAYS, "SUN")? as f64 - 10.0;
            each(&|ordinal| first + 7.0 * ordinal)
        }
        // 1970 began on a Thursday, the fourth working day of its week.
        "B" => each(&|ordinal| ordinal + 2.0 * (ordinal + 3.0).div_euclid(5.0)),
        _ => {
            let per_day = units_per_day(unit)?;
            each(&|ordinal| ordinal / per_day)
        }
    }
}

/// The capitals are the names before pandas 2.2.
fn units_per_day(unit: &str) -> Option<f64> {
    Some(match unit {
        "D" => 1.0,
        "h" | "H" => 24.0,
        "min" | "T" => 1440.0,
        "s" | "S" => 86_400.0,
        "ms" | "L" => 86_400e3,
        "us" | "U" => 86_400e6,
        "ns" | "N" => 86_400e9,
        _ => return None,
    })
}

/// Of the month that comes so many after January 1970.
fn first_day(months: f64) -> Option<f64> {
    let date = Date::new((1970.0 + months.div_euclid(12.0)) as i16, 1 + months.rem_euclid(12.0) as i8, 1).ok()?;
    (!months.is_nan()).then(|| date.duration_since(Date::constant(1970, 1, 1)).as_hours() as f64 / 24.0)
}
