//! The posterior at places to choose among, as picks are added to it.

use std::sync::OnceLock;

use ndarray::Axis;

use super::Question;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::neighbours::Tree;
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, simd, tiles};
use crate::gp::posterior::Moments;
use crate::gp::solver::{Cost, Spread, jitter};
use crate::gp::{Posterior, Progress, Result, Targets};

/// Up to so many places have their whole covariance in hand.
pub const JOINT: usize = 2000;
/// Of more, so many stand for the rest.
pub const SAMPLE: usize = 800;
/// Beyond these rows, or with an approximation, the choice is among a shortlist of `JOINT`.
const SOLVED_ROWS: usize = 20_000;
const MOST_PLACES: usize = 100_000;
/// The kernel between rows and places is kept from pick to pick, as far as it has no more entries.
const KEPT_ENTRIES: usize = 1 << 25;
const TILE: usize = 256;

pub struct Candidates<'a> {
    posterior: &'a Posterior,
    pub targets: Targets,
    /// Of each among those that were asked for.
    pub indices: Vec<usize>,
    pub means: Vec<f64>,
    /// Given the picks so far.
    pub variances: Vec<f64>,
    trend_error: Matrix,
    joint: Option<Triangle>,
    /// For the first tiles of places.
    cross: Vec<OnceLock<Matrix>>,
    /// For each pick, what it explains: its covariances with all, over its sd.
    explained: Vec<Vec<f64>>,
    pub is_picked: Vec<bool>,
}

/// So many of the targets, evenly through them in space.
pub fn spread_sample(posterior: &Posterior, targets: &Targets, count: usize) -> Vec<usize> {
    let prior = &posterior.problem.system.prior;
    let order: Vec<usize> =
        Tree::new(&prior.kernel.proximity(&prior.points).scale(&targets.supports.points)).spatial_order().collect();
    (0..count.min(order.len())).map(|rank| order[(2 * rank + 1) * order.len() / (2 * count.min(order.len()))]).collect()
}

impl<'a> Candidates<'a> {
    /// How many can be chosen among.
    fn most(question: &Question) -> usize {
        let model = question.model;
        if model.method.abilities().neighbours.is_none() && model.problem.len() <= SOLVED_ROWS {
            MOST_PLACES
        } else {
            JOINT
        }
    }

    pub fn cost(question: &Question, targets: usize) -> Cost {
        let (places, rows) = (targets.min(Self::most(question)), question.model.problem.len());
        let references = if places <= JOINT { places } else { SAMPLE };
        let picking = Cost {
            flops: 200.0 * (places * (references + rows.min(SOLVED_ROWS)) * question.count) as f64,
            bytes: (8 * places * (references + question.count + 30) + 200 * targets) as u64,
        };
        picking
            + match places {
                ..=JOINT => question.model.posterior.krige_cost(places, places, Spread::Covariance),
                _ => Cost {
                    flops: (2 * rows * SAMPLE * (places + rows)) as f64,
                    bytes: (32 * rows * SAMPLE + 8 * (rows * places).min(KEPT_ENTRIES)) as u64,
                },
            }
    }

    /// `shortlist` gives so many of the targets, if there are too many.
    pub fn new(
        question: &Question<'a>,
        targets: &Targets,
        shortlist: impl FnOnce(&Targets, usize) -> Result<Vec<usize>>,
        progress: Progress,
    ) -> Result<Self> {
        let (posterior, most) = (&question.model.posterior, Self::most(question));
        let all = question.model.address(targets, question.variate);
        let indices = if all.len() > most { shortlist(&all, most)? } else { (0..all.len()).collect() };
        let targets = Targets::new(all.supports.select(&indices), linalg::select_rows(&all.covariates, &indices));
        let spread = if targets.len() <= JOINT { Spread::Covariance } else { Spread::Variances };
        let mut moments = posterior.moments(&targets, spread, progress)?;
        let joint = (spread == Spread::Covariance).then(|| moments.joint_covariance(progress)).transpose()?;
        let Moments { means, variances, trend_error, .. } = moments;
        Ok(Self {
            posterior,
            is_picked: vec![false; targets.len()],
            cross: vec![OnceLock::new(); (KEPT_ENTRIES / posterior.problem.len()).min(targets.len() + TILE) / TILE],
            targets,
            indices,
            means,
            variances,
            trend_error,
            joint,
            explained: Vec::new(),
        })
    }

    /// Before any pick: a row for each of a few of the places, and a column for each of all.
    pub fn covariances(&self, few: &[usize], progress: Progress) -> Result<Matrix> {
        if let Some(joint) = &self.joint {
            return Ok(linalg::from_fn(few.len(), joint.size(), |row, column| joint.get(few[row], column)));
        }
        let (prior, points) = (&self.posterior.factor.system().prior, &self.targets.supports.points);
        let (kernel, chosen) = (prior.kernel.seen_by_targets(0), points.select(few));
        let weights = self.posterior.factor.solve(&kernel.matrix(&prior.points, &chosen), progress.silent())?;
        let mut all = linalg::product(linalg::select_rows(&self.trend_error, few).view(), self.trend_error.t());
        let parts = all.axis_chunks_iter_mut(Axis(1), TILE).zip(tiles(points.len(), TILE));
        parallel::try_for_each(parts, |(mut out, tile)| {
            let (passing, part) = (OnceLock::new(), points.slice(tile.clone()));
            let cross = self
                .cross
                .get(tile.start / TILE)
                .unwrap_or(&passing)
                .get_or_init(|| kernel.matrix(&prior.points, &part));
            out += &kernel.matrix(&chosen, &part);
            linalg::multiply_add(out, -1.0, weights.t(), cross.view());
            progress.check()
        })?;
        Ok(all)
    }

    /// What a measurement would be divided by. The floor keeps a place that is known exactly from counting.
    pub fn divisors(&self, noises: &[f64]) -> Vec<f64> {
        let floor = jitter::DRAWS[1] * self.posterior.problem.latent_variance();
        self.variances.iter().zip(noises).map(|(variance, noise)| variance.max(0.0) + noise + floor).collect()
    }

    /// Conditions on a measurement there, and gives what that explains of each place.
    pub fn pick(&mut self, place: usize, divisor: f64, progress: Progress) -> Result<&[f64]> {
        let mut column: Vec<f64> = self.covariances(&[place], progress)?.into_iter().collect();
        self.explained.iter().for_each(|earlier| simd::add_scaled(&mut column, -earlier[place], earlier));
        column.iter_mut().for_each(|entry| *entry /= divisor.sqrt());
        self.variances
            .iter_mut()
            .zip(&column)
            .for_each(|(variance, entry)| *variance = (*variance - entry * entry).max(0.0));
        self.is_picked[place] = true;
        Ok(self.explained.push_mut(column))
    }

    /// Of those not yet picked, with its score.
    pub fn best(&self, scores: Vec<f64>) -> (usize, f64) {
        let open = scores.into_iter().enumerate().filter(|(place, _)| !self.is_picked[*place]);
        open.reduce(|best, other| if other.1 > best.1 { other } else { best })
            .expect("there are more places than picks")
    }
}
