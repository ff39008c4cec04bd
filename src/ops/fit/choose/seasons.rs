//! The seasons that are worth a try: those of the calendar, and those of the periodogram.

use crate::gp::Observations;
use crate::gp::fit::periodogram::{self, Spacing};
use crate::ops::rows::{Coding, Rows};
use crate::wire::{Code, Failure, Interval, Result, YEAR_IN_DAYS, limits};

/// With less than this of a season, it cannot be told from a trend.
const LEAST_CYCLES: f64 = 1.4;
/// The same for a period that is not known beforehand.
const LEAST_CYCLES_TO_DETECT: f64 = 2.5;
/// Nor does one show that has fewer rows.
const LEAST_STEPS: f64 = 1.9;
const MOST_DETECTED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub struct Season {
    pub period: f64,
    /// From the calendar or the request, so its period is not fitted.
    pub is_known: bool,
}

/// The input along which seasons run.
pub struct Calendar {
    pub input: usize,
    pub holds_times: bool,
    pub spacing: Spacing,
}

impl Calendar {
    pub fn of(rows: &Rows, input: usize) -> Option<Self> {
        let spacing = Spacing::of(rows.observations.points.axis(rows.frame.axes_of(input).start))?;
        Some(Self { input, holds_times: matches!(rows.encoding.inputs[input], Coding::Time), spacing })
    }

    /// The day, the week and the year, as far as the rows can show them.
    pub fn periods(&self) -> Vec<f64> {
        let shows = |period: &f64| (LEAST_STEPS * self.spacing.step..self.spacing.span / LEAST_CYCLES).contains(period);
        [1.0, 7.0, YEAR_IN_DAYS].into_iter().filter(|period| self.holds_times && shows(period)).collect()
    }

    /// `series` is the target, if this is its only input.
    pub fn seasons(&self, series: Option<&Observations>) -> Vec<Season> {
        let known = self.periods();
        let peaks = series.map_or(Vec::new(), |series| periodogram::peaks(series.points.axis(0), &series.values));
        let cycles = |period: f64| self.spacing.span / period;
        let is_new = |period: f64| {
            known.iter().all(|&known| {
                let harmonic = (known / period).round().max(1.0);
                // A year has so many harmonics that any short period would pass for one.
                (cycles(period) - harmonic * cycles(known)).abs() > 0.5 || (known == YEAR_IN_DAYS && harmonic > 12.0)
            })
        };
        let shown = peaks.iter().filter(|peak| cycles(peak.period) >= LEAST_CYCLES_TO_DETECT && is_new(peak.period));
        // A cycle that wanders is no line, but is the strongest peak of a series with no seasons.
        let detected = shown
            .enumerate()
            .filter(|(rank, peak)| peak.is_line || (*rank == 0 && known.is_empty()))
            .take(MOST_DETECTED);
        let detected = detected.map(|(_, peak)| Season { period: peak.period, is_known: false });
        known.iter().map(|&period| Season { period, is_known: true }).chain(detected).collect()
    }
}

/// Those that a request names.
pub fn named(periods: &[Interval], calendar: Option<&Calendar>) -> Result<Vec<Season>> {
    limits::within(periods.len(), 0, limits::SEASONS, "seasons", "/seasons")?;
    let seasons = periods.iter().enumerate().map(|(index, period)| {
        let unplaced = || {
            let detail = "seasons need an input of times that vary, or one number beside any coordinates of a `crs`";
            Failure::at(Code::NotApplicable, "/seasons", detail)
        };
        Ok(Season {
            period: period.length(calendar.ok_or_else(unplaced)?.holds_times, &format!("/seasons/{index}"))?,
            is_known: true,
        })
    });
    seasons.collect()
}
