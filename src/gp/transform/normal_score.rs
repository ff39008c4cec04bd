//! The normal-score transform.

use crate::gp::math::{interpolate, stats};
use crate::gp::observation::Censoring;

/// A longer table leaves the cache, so sums over many scores read this many even steps of it instead.
const STEPS: usize = 4096;

/// The distinct values and their normal scores, joined by straight lines.
/// Ties share their middle rank, except that a limit lies beyond the rows that are censored at it.
pub struct ScoreTable {
    values: Vec<f64>,
    scores: Vec<f64>,
    /// The values at even steps of the score, if the table is long.
    resampled: Vec<f64>,
}

impl ScoreTable {
    /// Needs two distinct values.
    pub fn new(values: &[f64], censoring: Option<&[Censoring]>) -> Self {
        let limits = |side: Censoring| {
            let rows = values.iter().zip(censoring.unwrap_or_default()).filter(|(_, censoring)| **censoring == side);
            stats::sorted(&rows.map(|(value, _)| *value).collect::<Vec<_>>())
        };
        let (limits, count, mut before) = ([Censoring::Below, Censoring::Above].map(limits), values.len() as f64, 0.0);
        let (values, scores) = (stats::sorted(values).chunk_by(|a, b| a == b))
            .map(|ties| {
                let [below, above] = limits.each_ref().map(|limits| {
                    (limits.partition_point(|&limit| limit <= ties[0])
                        - limits.partition_point(|&limit| limit < ties[0])) as f64
                });
                let size = ties.len() as f64;
                // Kept off the ends of its ties, so that the scores still rise.
                let rank = before + (0.5 * (size + below - above)).clamp(0.25, size - 0.25);
                before += size;
                (ties[0], stats::normal_quantile(rank / count))
            })
            .unzip();
        let mut table = Self { values, scores, resampled: Vec::new() };
        if table.values.len() > STEPS {
            let (low, high) = table.span();
            table.resampled =
                (0..=STEPS).map(|step| table.inverse(low + (high - low) * step as f64 / STEPS as f64)).collect();
        }
        table
    }

    fn span(&self) -> (f64, f64) {
        (self.scores[0], self.scores[self.scores.len() - 1])
    }

    /// Nearly `inverse`, in a time that does not grow with the table.
    pub fn invert(&self, scores: &mut [f64]) {
        let (span, slopes) = (self.span(), self.end_slopes());
        for score in scores {
            *score = interpolate::evenly(span, &self.resampled, *score)
                .unwrap_or_else(|| self.inverse_given(*score, || slopes));
        }
    }

    fn end_slopes(&self) -> [f64; 2] {
        [0, self.values.len() - 1].map(|end| self.slope_around(end))
    }

    pub fn slope(&self, value: f64) -> f64 {
        self.slope_around(self.values.partition_point(|&known| known < value).min(self.values.len() - 1))
    }

    pub fn inverse(&self, score: f64) -> f64 {
        self.inverse_given(score, || self.end_slopes())
    }

    /// Over a window of ranks, since the slope between neighbouring values is mostly chance.
    fn slope_around(&self, middle: usize) -> f64 {
        let last = self.values.len() - 1;
        let reach = last.isqrt().max(1);
        let (low, high) = (middle.saturating_sub(reach), (middle + reach).min(last));
        (self.scores[high] - self.scores[low]) / (self.values[high] - self.values[low])
    }

    /// Beyond the data the line goes on, except that data with no negative value approach zero.
    fn inverse_given(&self, score: f64, end_slopes: impl Fn() -> [f64; 2]) -> f64 {
        let (least, greatest) = (self.values[0], self.values[self.values.len() - 1]);
        match interpolate::between(&self.scores, &self.values, score) {
            Ok(value) => value,
            Err(excess) if excess > 0.0 => greatest + excess / end_slopes()[1],
            Err(excess) if least >= 0.0 => least * (excess / (least * end_slopes()[0])).exp(),
            Err(excess) => least + excess / end_slopes()[0],
        }
    }

    pub fn forward(&self, value: f64) -> f64 {
        let (least, last) = (self.values[0], self.values.len() - 1);
        match interpolate::between(&self.values, &self.scores, value) {
            Ok(score) => score,
            Err(excess) if excess > 0.0 => self.scores[last] + excess * self.slope(value),
            Err(_) if least >= 0.0 && value <= 0.0 => f64::NEG_INFINITY,
            Err(_) if least > 0.0 => self.scores[0] + least * self.slope(least) * (value / least).ln(),
            Err(excess) => self.scores[0] + excess * self.slope(least),
        }
    }
}
