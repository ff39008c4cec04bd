//! Summaries of draws, gathered one draw at a time. Only quantiles need the draws kept.

use rayon::prelude::*;

use crate::gp::Warning;
use crate::gp::math::stats;

pub struct Summaries<'a> {
    pub keep_draws: bool,
    /// Means and sds.
    pub moments: bool,
    pub quantiles: &'a [f64],
    pub thresholds: &'a [f64],
}

pub struct Simulation {
    /// Empty unless they were to be kept.
    pub draws: Vec<Vec<f64>>,
    pub means: Vec<f64>,
    pub sds: Vec<f64>,
    pub quantiles: Vec<Vec<f64>>,
    /// For each threshold and target, the share of draws above.
    pub exceedance: Vec<Vec<f64>>,
    /// For each threshold and draw, the share of targets above.
    pub fraction_above: Vec<Vec<f64>>,
    /// Likewise the mean of those targets, or NaN if there are none.
    pub mean_above: Vec<Vec<f64>>,
    pub warnings: Vec<Warning>,
}

pub struct Accumulator<'a> {
    wanted: &'a Summaries<'a>,
    seen: f64,
    /// Until `finish`, `sds` holds sums of squares and `exceedance` holds counts.
    sums: Simulation,
}

impl<'a> Accumulator<'a> {
    pub fn new(wanted: &'a Summaries, targets: usize, count: usize) -> Self {
        let kept = if wanted.keep_draws || !wanted.quantiles.is_empty() { count } else { 0 };
        let sums = Simulation {
            draws: vec![Vec::new(); kept],
            means: vec![0.0; if wanted.moments { targets } else { 0 }],
            sds: vec![0.0; if wanted.moments { targets } else { 0 }],
            quantiles: Vec::new(),
            exceedance: vec![vec![0.0; targets]; wanted.thresholds.len()],
            fraction_above: vec![vec![0.0; count]; wanted.thresholds.len()],
            mean_above: vec![vec![0.0; count]; wanted.thresholds.len()],
            warnings: Vec::new(),
        };
        Self { wanted, seen: 0.0, sums }
    }

    pub fn add(&mut self, number: usize, draw: Vec<f64>) {
        self.seen += 1.0;
        let share = self.seen.recip();
        for ((mean, squares), value) in self.sums.means.iter_mut().zip(&mut self.sums.sds).zip(&draw) {
            let change = value - *mean;
            *mean += change * share;
            *squares += change * (value - *mean);
        }
        for (index, threshold) in self.wanted.thresholds.iter().enumerate() {
            self.sums.exceedance[index]
                .iter_mut()
                .zip(&draw)
                .for_each(|(count, value)| *count += f64::from(value > threshold));
            let (above, sum) = (draw.iter()).fold((0.0, 0.0), |(above, sum), value| {
                let counts = f64::from(value > threshold);
                (above + counts, sum + counts * value)
            });
            self.sums.fraction_above[index][number] = above / draw.len() as f64;
            self.sums.mean_above[index][number] = sum / above;
        }
        if let Some(kept) = self.sums.draws.get_mut(number) {
            *kept = draw;
        }
    }

    pub fn finish(self) -> Simulation {
        let Self { wanted, seen, mut sums } = self;
        sums.sds.iter_mut().for_each(|squares| *squares = (*squares / (seen - 1.0).max(1.0)).sqrt());
        sums.exceedance.iter_mut().flatten().for_each(|count| *count /= seen);
        if !wanted.quantiles.is_empty() {
            let by_target = (0..sums.draws[0].len()).into_par_iter().flat_map_iter(|target| {
                let sorted = stats::sorted(&sums.draws.iter().map(|draw| draw[target]).collect::<Vec<_>>());
                wanted.quantiles.iter().map(move |&probability| stats::quantile(&sorted, probability))
            });
            let (by_target, levels): (Vec<f64>, _) = (by_target.collect(), wanted.quantiles.len());
            sums.quantiles =
                (0..levels).map(|level| by_target.iter().skip(level).step_by(levels).copied().collect()).collect();
        }
        if !wanted.keep_draws {
            sums.draws = Vec::new();
        }
        sums
    }
}
