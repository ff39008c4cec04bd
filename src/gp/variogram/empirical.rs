//! The empirical variogram, over all pairs.
//!
//! Rows are taken in small boxes of near points. A row's distances to one box span few bins, so
//! binning is a handful of masked SIMD sums, and boxes beyond the last bin are never opened.

use crate::gp::data::pick;
use crate::gp::math::neighbours::Tree;
use crate::gp::math::simd::{self, vectorised};
use crate::gp::math::{parallel, stats, tiles};
use crate::gp::solver::Cost;
use crate::gp::{Points, Progress, Result};

const BOX: usize = 128;
const LANES: usize = 8;
/// Where places or times do not repeat, each held axis is cut into cells of about so many rows, within these limits.
const ROWS_IN_A_CELL: f64 = 10.0;
const LEAST_CELLS: f64 = 10.0;
const MOST_CELLS: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Estimator {
    Matheron,
    Cressie,
}

/// Pairs count if they lie within the tolerance of this line.
#[derive(Clone)]
pub struct Cone {
    pub unit: Vec<f64>,
    pub tolerance_deg: f64,
}

impl Cone {
    pub fn along_axis(axis: usize, dims: usize) -> Self {
        Self { unit: (0..dims).map(|other| f64::from(other == axis)).collect(), tolerance_deg: 22.5 }
    }

    /// Clockwise from the second axis, and dipping up towards the third.
    pub fn along_bearing(azimuth_deg: f64, dip_deg: f64, tolerance_deg: f64, dims: usize) -> Self {
        let mut unit = crate::gp::kernel::principal_axes(azimuth_deg, dip_deg, 0.0)[0].to_vec();
        unit.resize(dims, 0.0);
        Self { unit, tolerance_deg }
    }
}

#[derive(Clone)]
pub struct Binning {
    /// Absent, it is a third of the bounding box's diagonal.
    pub max_lag: Option<f64>,
    pub bins: usize,
    pub cone: Option<Cone>,
    pub estimator: Estimator,
    /// Axes that are no part of the distance. Pairs count only if they agree on them, or nearly so where none do.
    pub held_axes: Vec<usize>,
}

impl Default for Binning {
    fn default() -> Self {
        Self { max_lag: None, bins: 15, cone: None, estimator: Estimator::Matheron, held_axes: Vec::new() }
    }
}

impl Binning {
    /// Those that are part of the distance.
    pub fn free_axes(&self, dims: usize) -> Vec<usize> {
        (0..dims).filter(|axis| !self.held_axes.contains(axis)).collect()
    }

    /// With the lag that these points give it, if it has none.
    pub fn reaching_over(&self, points: &Points) -> Self {
        let axes = self.free_axes(points.dims());
        Self { max_lag: self.max_lag.or(Some(points.diagonal(axes) / 3.0)), ..self.clone() }
    }

    /// Lags in space at one time, and then lags in time at one place if the points have both.
    pub fn in_space_and_time(
        &self,
        dims: usize,
        time_axes: &[usize],
        max_time_lag: Option<f64>,
    ) -> (Self, Option<Self>) {
        let Some(&time) = time_axes.first().filter(|_| time_axes.len() < dims) else { return (self.clone(), None) };
        let held_axes = (0..dims).filter(|&axis| axis != time).collect();
        (
            Self { held_axes: time_axes.to_vec(), ..self.clone() },
            Some(Self { held_axes, max_lag: max_time_lag, cone: None, ..self.clone() }),
        )
    }

    /// The rows that agree on the held axes.
    fn groups(&self, points: &Points) -> Vec<Vec<usize>> {
        let held = points.on_axes(&self.held_axes);
        let mut sites = held.sites();
        if 2 * sites.first_rows.len() > points.len() {
            let scaled = held.standardised();
            let cells = (points.len() as f64 / ROWS_IN_A_CELL)
                .powf((held.dims() as f64).recip())
                .clamp(LEAST_CELLS, MOST_CELLS);
            sites =
                Points::from_fn(held.len(), held.dims(), |row, axis| (cells * scaled.axis(axis)[row]).floor()).sites();
        }
        sites.rows()
    }
}

/// Only the bins that hold pairs.
#[derive(Default)]
pub struct Empirical {
    pub lags: Vec<f64>,
    pub semivariances: Vec<f64>,
    pub pairs: Vec<u64>,
}

/// The number of pairs, and the sums of their distances and of their dissimilarities.
pub(super) type Sums = [f64; 3];

impl Empirical {
    pub fn cost(rows: usize) -> Cost {
        Cost { flops: 30.0 * (rows as f64).powi(2), bytes: 64 * rows as u64 }
    }

    pub fn new(points: &Points, values: &[f64], binning: &Binning, progress: Progress) -> Result<Self> {
        Ok(Self::of_sums(Self::sums(points, values, binning, progress)?, binning.estimator))
    }

    /// For each bin.
    pub(super) fn sums(points: &Points, values: &[f64], binning: &Binning, progress: Progress) -> Result<Vec<Sums>> {
        let binning = &binning.reaching_over(points);
        if binning.held_axes.is_empty() {
            return Self::sums_of_all_pairs(points, values, binning, progress);
        }
        let groups = binning.groups(points);
        let parts = parallel::try_map(groups.iter().filter(|rows| rows.len() > 1), |rows| {
            let free = Points::from_fn(rows.len(), points.dims(), |row, axis| {
                if binning.held_axes.contains(&axis) { 0.0 } else { points.axis(axis)[rows[row]] }
            });
            Self::sums_of_all_pairs(&free, &pick(values, rows), binning, progress.silent())
        });
        Ok(total(parts?, binning.bins))
    }

    fn sums_of_all_pairs(points: &Points, values: &[f64], binning: &Binning, progress: Progress) -> Result<Vec<Sums>> {
        let order: Vec<usize> = Tree::new(points).spatial_order().collect();
        let (points, values) = (points.select(&order), pick(values, &order));
        let max_lag = binning.max_lag.unwrap_or_default();
        let boxes = tiles(points.len(), BOX);
        let spans: Vec<Vec<(f64, f64)>> = boxes
            .iter()
            .map(|rows| (0..points.dims()).map(|axis| stats::span(&points.axis(axis)[rows.clone()])).collect())
            .collect();
        let counter = progress.counter(boxes.len());
        let scan = Scan { points: &points, values: &values, binning, max_lag };
        let parts = parallel::try_map(boxes.iter().enumerate(), |(index, rows)| {
            let mut sums = vec![Sums::default(); binning.bins];
            for (others, span) in boxes.iter().zip(&spans).skip(index) {
                vectorised!(for row in rows.clone() {
                    scan.add_pairs(row, others.start.max(row + 1)..others.end, span, &mut sums);
                });
            }
            counter.add(1).map(|()| sums)
        });
        Ok(total(parts?, binning.bins))
    }

    pub(super) fn of_sums(totals: Vec<Sums>, estimator: Estimator) -> Self {
        let mut variogram = Self::default();
        for [pairs, distance, dissimilarity] in totals.into_iter().filter(|sums| sums[0] > 0.0) {
            variogram.pairs.push(pairs as u64);
            variogram.lags.push(distance / pairs);
            variogram.semivariances.push(match estimator {
                Estimator::Matheron => 0.5 * dissimilarity / pairs,
                Estimator::Cressie => 0.5 * (dissimilarity / pairs).powi(4) / (0.457 + 0.494 / pairs),
            });
        }
        variogram
    }
}

fn total(parts: Vec<Vec<Sums>>, bins: usize) -> Vec<Sums> {
    let mut totals = vec![Sums::default(); bins];
    parts.iter().for_each(|part| simd::add_scaled(totals.as_flattened_mut(), 1.0, part.as_flattened()));
    totals
}

struct Scan<'a> {
    points: &'a Points,
    values: &'a [f64],
    binning: &'a Binning,
    max_lag: f64,
}

impl Scan<'_> {
    /// Adds the pairs of one row with some rows of a box that has this span.
    #[inline(always)]
    fn add_pairs(&self, row: usize, others: std::ops::Range<usize>, span: &[(f64, f64)], sums: &mut [Sums]) {
        let (mut nearest, mut farthest) = (0.0, 0.0);
        for (axis, &(low, high)) in span.iter().enumerate() {
            let x = self.points.axis(axis)[row];
            nearest += (low - x).max(x - high).max(0.0).powi(2);
            farthest += (x - low).max(high - x).powi(2);
        }
        let (nearest, farthest) = (nearest.sqrt() * (1.0 - 1e-12), farthest.sqrt() * (1.0 + 1e-12));
        if nearest > self.max_lag || others.is_empty() {
            return;
        }
        let mut distances = [0.0; BOX];
        for axis in 0..span.len() {
            let (x, xs) = (self.points.axis(axis)[row], &self.points.axis(axis)[others.clone()]);
            distances.iter_mut().zip(xs).for_each(|(sum, other)| *sum += (other - x) * (other - x));
        }
        distances.iter_mut().for_each(|distance: &mut f64| *distance = distance.sqrt());
        distances[others.len()..].fill(f64::INFINITY);
        if let Some(cone) = &self.binning.cone {
            let mut along = [0.0; BOX];
            for (axis, part) in cone.unit.iter().enumerate() {
                let (x, xs) = (self.points.axis(axis)[row], &self.points.axis(axis)[others.clone()]);
                along.iter_mut().zip(xs).for_each(|(sum, other)| *sum += part * (other - x));
            }
            let least_cosine = cone.tolerance_deg.to_radians().cos() - 1e-12;
            for (distance, along) in distances.iter_mut().zip(along) {
                *distance = if f64::abs(along) >= least_cosine * *distance { *distance } else { f64::INFINITY };
            }
        }
        let mut dissimilarities = [0.0; BOX];
        let differences =
            dissimilarities.iter_mut().zip(self.values[others].iter().map(|other| other - self.values[row]));
        match self.binning.estimator {
            Estimator::Matheron => differences.for_each(|(out, difference)| *out = difference * difference),
            Estimator::Cressie => differences.for_each(|(out, difference)| *out = difference.abs().sqrt()),
        }
        let (bins, width) = (sums.len(), self.max_lag / sums.len() as f64);
        let bin_of = |distance: f64| ((distance / width) as usize).min(bins - 1);
        let edge = |bin: usize| if bin == bins { self.max_lag } else { bin as f64 * width };
        for (bin, sums) in sums.iter_mut().enumerate().take(bin_of(farthest) + 1).skip(bin_of(nearest)) {
            let (low, high) = (if bin == 0 { -1.0 } else { edge(bin) }, edge(bin + 1));
            let mut lanes = [[0.0; LANES]; 3];
            for (distances, dissimilarities) in
                distances.as_chunks::<LANES>().0.iter().zip(dissimilarities.as_chunks::<LANES>().0)
            {
                for lane in 0..LANES {
                    let inside = u64::from((distances[lane] > low) & (distances[lane] <= high)).wrapping_neg();
                    let masked = |value: f64| f64::from_bits(value.to_bits() & inside);
                    lanes[0][lane] += masked(1.0);
                    lanes[1][lane] += masked(distances[lane]);
                    lanes[2][lane] += masked(dissimilarities[lane]);
                }
            }
            sums.iter_mut().zip(lanes).for_each(|(sum, lanes)| *sum += lanes.iter().sum::<f64>());
        }
    }
}
