//! The variograms of each pair of variates, from sums that plain variograms give.

use super::{Binning, Empirical, Estimator};
use crate::gp::data::pick;
use crate::gp::math::simd;
use crate::gp::{Problem, Progress, Result};

pub struct Cross {
    pub variates: [usize; 2],
    /// The two share no pair of records. It is then half the mean squared difference between one here and the other
    /// there.
    pub is_pseudo: bool,
    pub variogram: Empirical,
}

/// Of the residuals, in the units of the spec, on one set of bins. Each variate is also paired with itself.
pub fn all(problem: &Problem, binning: &Binning, progress: Progress) -> Result<Vec<Cross>> {
    let points = &*problem.system.prior.points;
    let binning = &binning.reaching_over(points);
    let (rows, residuals) = (points.by_variate(), &problem.residuals);
    let unit = |row: usize| problem.transforms[points.variate(row)].unit;
    let pairs: Vec<[usize; 2]> = (0..rows.len()).flat_map(|a| (a..rows.len()).map(move |b| [a, b])).collect();
    let variograms = pairs.iter().enumerate().map(|(index, &[a, b])| {
        let progress = progress.step(index, pairs.len());
        let sums = |rows: &[usize], values: Vec<f64>| Empirical::sums(&points.select(rows), &values, binning, progress);
        let plain = |rows: &[usize]| sums(rows, rows.iter().map(|&row| unit(row) * residuals[row]).collect());
        let partner =
            |row: usize| rows[b].binary_search_by_key(&points.record(row), |&other| points.record(other)).ok();
        let (firsts, seconds): (Vec<usize>, Vec<usize>) =
            rows[a].iter().filter_map(|&row| Some((row, rows[b][partner(row)?]))).unzip();
        let is_pseudo = a != b && firsts.len() < 2;
        let totals = if a == b {
            plain(&rows[a])?
        } else if is_pseudo {
            let mut between = plain(&[&rows[a][..], &rows[b]].concat())?;
            for within in [plain(&rows[a])?, plain(&rows[b])?] {
                simd::add_scaled(between.as_flattened_mut(), -1.0, within.as_flattened());
            }
            between
        } else {
            // A product of differences is a quarter of the square of their sum, less that of their difference.
            let [mut together, apart] = [1.0, -1.0].map(|sign| {
                let mut values = pick(residuals, &firsts);
                simd::add_scaled(&mut values, sign, &pick(residuals, &seconds));
                sums(&firsts, values)
            });
            let scale = 0.25 * unit(firsts[0]) * unit(seconds[0]);
            together
                .iter_mut()
                .flatten()
                .zip(apart?)
                .for_each(|(together, apart)| together[2] = scale * (together[2] - apart[2]));
            together?
        };
        Ok(Cross { variates: [a, b], is_pseudo, variogram: Empirical::of_sums(totals, Estimator::Matheron) })
    });
    variograms.collect()
}
