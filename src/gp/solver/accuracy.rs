//! How far the approximate solver is from the exact one.
//!
//! The whole problem is too large to solve exactly, so both solve windows of it. A window holds all the rows around
//! one place, and a thin scatter of the rest for the long range.

use super::{Method, NEIGHBOURS, Solved, Spread, System, ladder};
use crate::gp::math::neighbours::Tree;
use crate::gp::math::{linalg, parallel, random};
use crate::gp::probes::{self, Probes};
use crate::gp::refinement::MeanErrors;
use crate::gp::{Error, Progress, Result, Supports, Warning, summation};

/// The most that a check holds.
pub const BYTES: u64 = 300 << 20;
/// Four small windows serve where only near rows matter. Each is centred in the widest gap among so many places.
const PLACES: [usize; 4] = [1, 3, 12, 48];
const SMALL_ROWS: usize = 1300;
/// Otherwise there is one, which takes about a second.
const LARGE_ROWS: usize = 6000;
/// One row in so many of a window is scattered.
const SCATTERED: usize = 5;
const TARGETS: usize = 96 * probes::KINDS;
/// Refinement removes the first in a few dozen steps. Without it, the second moves a 95% interval's coverage by half a
/// point.
const GOOD_MEAN_ERRORS: [f64; 2] = [0.3, 0.055];
pub const GOOD_SD_ERROR: f64 = 0.03;
/// Pseudo-observations are found with the approximation's variances, so up to about this share of their error reaches
/// the means. It is worth a rung or two to bring that down, and this is the sds' error to aim at with the first.
const SHARE_IN_MEANS: f64 = 0.5;
const PROVISIONAL_SD_ERROR: f64 = 0.005;
/// Errors beyond these are warned of.
const PROMISED_MEAN_ERROR: f64 = 0.01;
const PROMISED_SD_ERROR: f64 = 0.05;
/// Beyond this, an error shows on a map.
pub const WORST_ERROR: f64 = 0.1;
/// Windows cannot vouch for less.
const LEAST_SD_ERROR: f64 = 0.004;
/// A later rung costs several times as much, so it has to cut the error to this share.
const WORTHWHILE: f64 = 0.85;

/// In units of the exact sd, as `probes::size` measures them.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    pub method: Method,
    pub mean_error: f64,
    pub sd_error: f64,
    /// The part of `mean_error` that comes of pseudo-observations.
    from_inference: f64,
    is_provisional: bool,
}

impl Accuracy {
    /// Of Gaussian rows, as it was measured before.
    pub fn known(method: Method, mean_error: f64, sd_error: f64) -> Self {
        Self { method, mean_error, sd_error, from_inference: 0.0, is_provisional: false }
    }

    /// With what refinement measured on all the rows. If windows made too little of the means' error, they did so of
    /// the sds'.
    pub fn refined(self, errors: Option<MeanErrors>) -> Self {
        let Some(MeanErrors { before, after }) = errors else { return self };
        let understatement = (before / self.mean_error.max(PROMISED_MEAN_ERROR)).clamp(1.0, 2.0);
        let sd_error = (understatement * self.sd_error).max(LEAST_SD_ERROR);
        let from_inference = if self.is_provisional { SHARE_IN_MEANS * sd_error } else { 0.0 };
        Self { mean_error: after + from_inference, sd_error, from_inference, ..self }
    }

    /// Whether refinement did its part.
    pub fn is_refined(self) -> bool {
        self.mean_error - self.from_inference <= PROMISED_MEAN_ERROR
    }

    pub fn warning(self) -> Option<Warning> {
        let Self { mean_error, sd_error, .. } = self;
        let advice = "a rougher kernel such as `matern`, more noise or fewer rows would help, and `dense` is exact";
        let detail =
            format!("means may be off by {mean_error:.3} of an sd, and sds by {sd_error:.3} of themselves; {advice}");
        (mean_error > PROMISED_MEAN_ERROR || sd_error > PROMISED_SD_ERROR)
            .then(|| Warning::new("approximation_error", detail))
    }
}

struct Window {
    system: System,
    values: linalg::Matrix,
    targets: Supports,
}

/// Some windows, and the exact mean and sd at their targets.
struct Check {
    windows: Vec<Window>,
    exact: Vec<(f64, f64)>,
    least_sd: f64,
    /// Of all the rows, in one window.
    share: f64,
    good_mean_error: f64,
}

impl Window {
    fn krige(&self, method: Method, progress: Progress) -> Result<Vec<(f64, f64)>> {
        let factor = method.factor(&self.system, progress)?;
        let solved = Solved::new(self.values.clone(), factor.solve(&self.values, progress)?);
        let kriged = factor.krige(&self.targets, &solved, Spread::Variances, progress)?;
        Ok(kriged
            .values
            .iter()
            .zip(&kriged.variances)
            .map(|(&mean, variance)| (mean, variance.max(0.0).sqrt()))
            .collect())
    }
}

/// `places` has an entry for each window. With none, there is one at the end of the data, where forecasts start.
fn windows(system: &System, values: &[f64], size: usize, places: &[usize]) -> Vec<Window> {
    let (points, len) = (&*system.prior.points, values.len());
    let metric = system.prior.kernel.proximity(points);
    let scaled = metric.scale(points);
    let (tree, count) = (Tree::new(&scaled), if len <= size { 1 } else { places.len().max(1) });
    let windows = (0..count).map(|index| {
        let (stream, mut near) = (&mut random::stream(0, index), Vec::new());
        let far: Vec<usize> = rand::seq::index::sample(stream, len, (size / SCATTERED).min(len)).into_vec();
        let last = (0..len).max_by(|&a, &b| points.axis(0)[a].total_cmp(&points.axis(0)[b])).unwrap_or(0);
        let centre = places.get(index).map_or(scaled.point(last), |&count| {
            let places = metric.scale(&Probes::new(&system.prior, &far, count, stream).points);
            let gaps = (0..count).filter(|place| place % probes::KINDS < 2).map(|place| {
                tree.nearest(&places.point(place), 1, len, &mut near);
                (near.first().map_or(0.0, |nearest| nearest.distance_squared), place)
            });
            places.point(gaps.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, place)| place))
        });
        tree.nearest(&centre, if len <= size { len } else { size - far.len() }, len, &mut near);
        let mut rows: Vec<usize> = near.iter().map(|neighbour| neighbour.index as usize).collect();
        let inner = if len <= size { &rows[..] } else { &rows[..2 * rows.len() / 3] };
        let targets = Supports::points(Probes::new(&system.prior, inner, TARGETS / count, stream).points);
        rows.extend(far);
        rows.sort_unstable();
        rows.dedup();
        Window {
            system: system.select(&rows),
            values: linalg::from_fn(rows.len(), 1, |place, _| values[rows[place]]),
            targets,
        }
    });
    windows.collect()
}

impl Check {
    fn new(system: &System, values: &[f64], size: usize, places: &[usize], progress: Progress) -> Result<Self> {
        let (windows, good_mean_error) = (
            windows(system, values, size, places),
            GOOD_MEAN_ERRORS[usize::from(!summation::may_serve(&system.prior))],
        );
        let share = windows[0].values.len() as f64 / values.len() as f64;
        let mut check = Self { windows, exact: Vec::new(), least_sd: probes::least_sd(values), share, good_mean_error };
        check.exact = check.krige(Method::Dense, progress)?;
        Ok(check)
    }

    fn krige(&self, method: Method, progress: Progress) -> Result<Vec<(f64, f64)>> {
        Ok(parallel::try_map(&self.windows, |window| window.krige(method, progress.silent()))?.concat())
    }

    fn measure(&self, method: Method, progress: Progress) -> Result<Accuracy> {
        // The same rank would explain more of a window than of the whole, unless it is for seasons.
        let in_window = match method {
            Method::Vecchia { neighbours, rank } if self.windows[0].system.prior.kernel.steady_seasons().is_none() => {
                Method::Vecchia { neighbours, rank: (rank as f64 * self.share.sqrt()).ceil() as usize }
            }
            method => method,
        };
        let found = self.krige(in_window, progress)?;
        let error = |part: fn(&(f64, f64)) -> f64| {
            let errors = found
                .iter()
                .zip(&self.exact)
                .map(|(found, exact)| (part(found) - part(exact)) / exact.1.max(self.least_sd));
            probes::size(&errors.collect::<Vec<_>>())
        };
        Ok(Accuracy {
            method,
            mean_error: error(|part| part.0),
            sd_error: error(|part| part.1),
            from_inference: 0.0,
            is_provisional: self.windows[0].system.noise.is_provisional,
        })
    }

    /// At most 1 if it is good.
    fn badness(&self, accuracy: Accuracy) -> f64 {
        let good_sd_error = match accuracy.method {
            Method::Vecchia { neighbours, rank: 0 } if accuracy.is_provisional => {
                GOOD_SD_ERROR.min(PROVISIONAL_SD_ERROR * (neighbours as f64 / NEIGHBOURS[0] as f64).powf(1.3))
            }
            _ => GOOD_SD_ERROR,
        };
        (accuracy.mean_error / self.good_mean_error).max(accuracy.sd_error / good_sd_error)
    }

    /// The first that is good, or else the best.
    fn best(&self, methods: impl Iterator<Item = Method>, progress: Progress) -> Result<Option<Accuracy>> {
        let mut best: Option<Accuracy> = None;
        for method in methods {
            let accuracy = match self.measure(method, progress) {
                Err(Error::NotPositiveDefinite) => continue,
                accuracy => accuracy?,
            };
            tracing::debug!(?accuracy, "checked an approximation");
            if self.badness(accuracy) <= 1.0 {
                return Ok(Some(accuracy));
            }
            if self.badness(accuracy) < WORTHWHILE * best.map_or(f64::INFINITY, |best| self.badness(best)) {
                best = Some(accuracy);
            }
        }
        Ok(best)
    }
}

/// At the first of these rungs that is good, or else the best of them. `values` have a mean of zero.
pub fn tighten(system: &System, values: &[f64], rungs: &[Method], bytes: u64, progress: Progress) -> Result<Accuracy> {
    let (mut rungs, is_plain) = (rungs.to_vec(), |method: &Method| method.abilities().rank == 0);
    if ladder::is_local(system) {
        let check = Check::new(system, values, SMALL_ROWS, &PLACES, progress)?;
        let best = check.best(rungs.iter().copied().filter(is_plain), progress)?;
        rungs.retain(|method| !is_plain(method));
        match best {
            Some(best) if check.badness(best) <= 1.0 || rungs.is_empty() => return Ok(best),
            best => rungs.splice(0..0, best.map(|best| best.method)).for_each(drop),
        }
    }
    let size = ((bytes / 8).isqrt() as usize).clamp(SMALL_ROWS, LARGE_ROWS);
    let check = Check::new(system, values, size, &[], progress)?;
    check.best(rungs.into_iter(), progress)?.ok_or(Error::NotPositiveDefinite)
}
