//! Expected improvement on the best mean at a row.
//!
//! Its logarithm is maximised, since it underflows itself (Ament and others, "Unexpected improvements to expected
//! improvement for Bayesian optimization"). In a batch, each pick is taken to come out at its mean.

use rand::RngExt;

use super::Question;
use super::candidates::Candidates;
use crate::gp::data::pick;
use crate::gp::math::optimise::Search;
use crate::gp::math::{linalg, parallel};
use crate::gp::math::{random, stats};
use crate::gp::observation::Gaussian;
use crate::gp::solver::{Cost, Spread, jitter};
use crate::gp::{Progress, Result, Targets};

/// Places that are tried before any climb: all over the box, and as many around the best rows.
const TRIALS: usize = 1024;
const CLIMBS: usize = 8;
/// A side of the box, in the units of the search.
const SIDE: f64 = 10.0;
const STEP: f64 = 1e-4;

struct Improvement<'a> {
    question: &'a Question<'a>,
    sign: f64,
    /// In the latent units, times the sign.
    best: f64,
    /// From the best.
    rows: Vec<usize>,
    least_variance: f64,
}

impl<'a> Improvement<'a> {
    fn new(question: &'a Question, sign: f64) -> Self {
        let posterior = &question.model.posterior;
        let (means, rows) = (posterior.row_means(), posterior.problem.observations.rows_of(question.variate));
        let losses: Vec<f64> = rows.iter().map(|&row| -sign * means[row]).collect();
        let rows = pick(&rows, &stats::order(&losses));
        let least_variance = jitter::ROUND_OFF * posterior.problem.latent_variance();
        Self { question, sign, best: sign * means[rows[0]], rows, least_variance }
    }

    fn logarithm(&self, Gaussian { mean, variance }: Gaussian) -> f64 {
        let sd = variance.max(self.least_variance).sqrt();
        let z = (self.sign * mean - self.best) / sd;
        let density = -0.5 * z * z + stats::normal_density(0.0).ln();
        sd.ln() + if z > -20.0 { (density.exp() + z * stats::normal_cdf(z)).ln() } else { density - (z * z + 3.0).ln() }
    }

    /// Gives its gain, in the target's units.
    fn take(&mut self, latent: Gaussian) -> f64 {
        let response = self.question.model.problem.response(self.question.variate);
        let signal = |score: f64| self.sign * response.signal(self.sign * score, 0.0);
        // The improvement, times the transform's slope from the best to where an improvement would typically land.
        let (sd, excess) = (latent.variance.max(self.least_variance).sqrt(), self.sign * latent.mean - self.best);
        let reach = excess.max(0.0) + sd / (1.0 + (-excess / sd).max(0.0));
        let gain = self.logarithm(latent).exp() * (signal(self.best + reach) - signal(self.best)) / reach;
        self.best = self.best.max(self.sign * latent.mean);
        gain
    }
}

pub fn among(question: &Question, sign: f64, targets: &Targets, progress: Progress) -> Result<Vec<(usize, f64)>> {
    let mut improvement = Improvement::new(question, sign);
    let scores = |improvement: &Improvement, means: &[f64], variances: &[f64]| -> Vec<f64> {
        parallel::tabulate(means.len(), |place| {
            improvement.logarithm(Gaussian { mean: means[place], variance: variances[place] })
        })
    };
    let most_promising = |targets: &Targets, count: usize| {
        let moments = question.model.posterior.moments(targets, Spread::Variances, progress.silent())?;
        Ok(stats::order(&scores(&improvement, &moments.means, &moments.variances))
            .into_iter()
            .rev()
            .take(count)
            .collect())
    };
    let (mut places, mut picks) =
        (Candidates::new(question, targets, most_promising, progress.part(0.0, 0.5))?, Vec::new());
    for step in 0..question.count {
        progress.part(0.5, 1.0).report(step as f64 / question.count as f64)?;
        let (place, _) = places.best(scores(&improvement, &places.means, &places.variances));
        picks.push((
            places.indices[place],
            improvement.take(Gaussian { mean: places.means[place], variance: places.variances[place] }),
        ));
        if step + 1 < question.count {
            places.pick(place, places.divisors(&vec![0.0; places.means.len()])[place], progress)?;
        }
    }
    Ok(picks)
}

/// A box to search anywhere within. A place in it is a share of each side.
pub struct Region<'a> {
    pub sides: usize,
    pub targets: &'a (dyn Fn(&[Vec<f64>]) -> Result<Targets> + Sync),
    pub place_of_row: &'a (dyn Fn(usize) -> Vec<f64> + Sync),
}

impl Region<'_> {
    pub fn cost(question: &Question, sides: usize) -> Cost {
        let at_once = question.count + (2 * sides + 1).max(64);
        let kriging = question.model.posterior.krige_cost(at_once, at_once, Spread::Covariance);
        let each = kriging
            + Cost {
                flops: (at_once * at_once * question.count) as f64 + 1e7,
                bytes: 8 * (at_once * at_once + 4 * TRIALS * sides) as u64,
            };
        (each + each).repeated(question.count * (TRIALS / 32 + 10 * CLIMBS))
    }

    /// At some places, given exact values at the picks.
    fn latents(
        &self,
        question: &Question,
        picks: &[Vec<f64>],
        places: &[Vec<f64>],
        progress: Progress,
    ) -> Result<Vec<Gaussian>> {
        let (model, known) = (question.model, picks.len());
        let targets = (self.targets)(&[picks, places].concat())?;
        let spread = if picks.is_empty() { Spread::Variances } else { Spread::Covariance };
        let mut moments =
            model.posterior.moments(&model.address(&targets, question.variate), spread, progress.silent())?;
        if known > 0 {
            let joint = moments.joint_covariance(progress)?;
            let lower = jitter::climb(&jitter::APPROXIMATE_DRAWS, |share| {
                let floor = share * model.problem.latent_variance();
                let mut own = linalg::from_fn(known, known, |i, j| joint.get(i, j) + f64::from(i == j) * floor);
                linalg::cholesky(own.view_mut()).map(|()| own)
            })?;
            let mut cross = linalg::from_fn(known, places.len(), |pick, place| joint.get(pick, known + place));
            linalg::solve_lower(lower.view(), cross.view_mut());
            moments.variances[known..]
                .iter_mut()
                .zip(linalg::squared_lengths(&cross))
                .for_each(|(variance, explained)| *variance -= explained);
        }
        Ok(moments
            .means
            .into_iter()
            .zip(moments.variances)
            .skip(known)
            .map(|(mean, variance)| Gaussian { mean, variance })
            .collect())
    }

    /// Half anywhere, and half around the best rows at many scales, where the peaks are narrow.
    fn trials(&self, best_rows: &[usize], seed: usize) -> Vec<Vec<f64>> {
        let mut stream = random::stream(0, seed);
        let centres: Vec<Vec<f64>> = best_rows.iter().take(5).map(|&row| (self.place_of_row)(row)).collect();
        let trial = |index: usize| {
            let (centre, scale) = (&centres[index / 2 % centres.len()], 0.3 * 1e-3f64.powf(stream.random()));
            let share = |share: &f64| {
                if index.is_multiple_of(2) {
                    stream.random()
                } else {
                    (share + scale * random::normal(&mut stream)).clamp(0.0, 1.0)
                }
            };
            centre.iter().map(share).collect()
        };
        (0..2 * TRIALS).map(trial).collect()
    }

    /// Each pick, and its gain.
    pub fn search(&self, question: &Question, sign: f64, progress: Progress) -> Result<Vec<(Vec<f64>, f64)>> {
        let (mut improvement, mut picks, mut gains) = (Improvement::new(question, sign), Vec::new(), Vec::new());
        for step in 0..question.count {
            progress.report(step as f64 / question.count as f64)?;
            let trials = self.trials(&improvement.rows, question.model.problem.len() + step);
            let sides = self.sides;
            let scores = |places: &[Vec<f64>]| -> Result<Vec<f64>> {
                Ok(self
                    .latents(question, &picks, places, progress)?
                    .into_iter()
                    .map(|latent| -improvement.logarithm(latent))
                    .collect())
            };
            let function = |position: &[f64]| {
                let moved = |axis: usize, by: f64| {
                    position.iter().enumerate().map(|(own, at)| (at + f64::from(own == axis) * by) / SIDE).collect()
                };
                let stencil: Vec<Vec<f64>> = (0..sides)
                    .flat_map(|axis| [moved(axis, -STEP), moved(axis, STEP)])
                    .chain([moved(0, 0.0)])
                    .collect();
                let values = scores(&stencil)?;
                let gradient: Vec<f64> =
                    values.as_chunks().0.iter().map(|[behind, ahead]| (ahead - behind) / (2.0 * STEP)).collect();
                Ok(values.iter().all(|value| value.is_finite()).then(|| (values[2 * sides], gradient)))
            };
            let first = parallel::try_map(trials.chunks(64), scores)?.concat();
            let (search, order) = (
                Search { function: &function, bounds: &vec![(0.0, SIDE); sides], tolerance: 1e-3 },
                stats::order(&first),
            );
            // The best of each kind of trial, lest all climbs end on one peak.
            let starts: Vec<usize> = (0..2)
                .flat_map(|kind| order.iter().copied().filter(move |trial| trial % 2 == kind).take(CLIMBS / 2))
                .collect();
            let peaks = parallel::try_map(starts, |start| {
                let peak = search.run(
                    &trials[start].iter().map(|share| SIDE * share).collect::<Vec<_>>(),
                    &mut None,
                    progress.silent(),
                )?;
                Ok(peak.map_or((first[start], trials[start].clone()), |peak| {
                    (peak.value, peak.position.iter().map(|at| at / SIDE).collect())
                }))
            })?;
            let (_, place) = peaks.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are climbs");
            gains.push(improvement.take(self.latents(question, &picks, std::slice::from_ref(&place), progress)?[0]));
            picks.push(place);
        }
        Ok(picks.into_iter().zip(gains).collect())
    }
}
