//! Regions as weighted points, made finer until the answer stops changing.

use rayon::prelude::*;

use super::drawing::{Drawing, Polygons, REGIONS};
use super::named;
use crate::geo::{Allowance, Area, Crs};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::solver::{Cost, Spread};
use crate::gp::{Points, Progress, Supports, Targets};
use crate::ops::rasters::Rasters;
use crate::ops::rows::Encoding;
use crate::ops::{Context, Fitted, coordinates};
use crate::wire::{Code, Failure, Result, Warning, limits};

const USUAL_POINTS: usize = 1024;
/// Of the sd. Four times the points leave about a quarter of the error, so what remains is below 1%.
const SETTLED: f64 = 0.015;

/// Of a region. A raster's coast never quite follows a polygon's, so this much may lack data and is then left out.
const UNCOVERED: f64 = 0.02;

/// With the area that each feature covers.
pub fn areas(
    polygons: &Polygons,
    named: Option<Crs>,
    fitted: &Fitted,
    context: &impl Context,
) -> Result<(Drawing, Vec<Area>)> {
    let own = fitted.rows.frame.crs.as_ref();
    let (drawing, crossings) = context.compute(polygons.reading_cost(), || {
        let drawing = Drawing::read(polygons, REGIONS, (named, "/at/crs"), own, fitted)?;
        coordinates::require_conversion(drawing.crs.as_ref(), own, REGIONS)?;
        let (mut allowance, mut crossings) = (Allowance::for_corners(drawing.outlines.corners()), 0);
        for (index, feature) in drawing.outlines.features.iter().enumerate() {
            if feature.0.is_empty() {
                return Err(Failure::invalid(REGIONS, format!("feature {index} is not a polygon")));
            }
            crossings += allowance.spend(feature).map_err(|fault| {
                let detail = format!("by feature {index}, {fault}; simplify or dissolve the polygons first");
                Failure::at(Code::LimitExceeded, REGIONS, detail)
            })?;
        }
        Ok((drawing, crossings))
    })?;
    let segments = drawing.outlines.corners() + 2 * crossings;
    let areas = context.compute(Cost { flops: 1e5 * segments as f64, bytes: 500 * segments as u64 }, || {
        let united = drawing.outlines.features.par_iter().map(|feature| {
            context.progress().check()?;
            Ok(Area::covered_by(feature))
        });
        united.collect()
    })?;
    Ok((drawing, areas))
}

pub struct Integrated {
    pub targets: Targets,
    /// The features that have their covariates.
    pub kept: Vec<usize>,
    /// Of every feature.
    pub sizes: Vec<f64>,
    pub warnings: Vec<Warning>,
}

pub struct Integrator<'a> {
    pub fitted: &'a Fitted,
    pub rasters: &'a Rasters,
    pub encoding: &'a Encoding,
    /// As they were given, with a value for each feature.
    pub covariates: Vec<Vec<f64>>,
    /// Of the regions.
    pub crs: Option<Crs>,
    pub fixed: Vec<f64>,
    pub variate: usize,
}

struct Rule {
    points: Points,
    weights: Vec<f64>,
    /// With a row for each point if the model has rasters, and otherwise with one.
    drift: Matrix,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// With the mean and sd by the last rule.
    Open(Option<(f64, f64)>),
    /// The next rule costs up to 16 times the last, so it is not tried where it is bound to settle.
    Nearly,
    Settled,
}

struct Region<'a> {
    feature: usize,
    area: &'a Area,
    /// `None` once it is settled, if it lacks a covariate.
    rule: Option<Rule>,
    stage: Stage,
}

impl Region<'_> {
    fn points(&self) -> usize {
        self.rule.as_ref().map_or(0, |rule| rule.weights.len())
    }
}

impl Integrator<'_> {
    /// All regions take each step together, so that its cost is known before it starts.
    pub fn targets(&self, areas: &[Area], context: &impl Context) -> Result<Integrated> {
        let within_limit = |points: usize| limits::within(points, 1, limits::TARGET_POINTS, "target points", REGIONS);
        within_limit(areas.len().saturating_mul(USUAL_POINTS))?;
        let regions = areas.iter().enumerate().map(|(feature, area)| Region {
            feature,
            area,
            rule: None,
            stage: Stage::Open(None),
        });
        let mut regions: Vec<Region> = regions.collect();
        let corners: usize = areas.iter().map(Area::corners).sum();
        let drifts = if self.rasters.is_empty() { 0 } else { self.fitted.rows.observations.covariates.ncols() };
        let holding = |points: usize| Cost {
            flops: 0.0,
            bytes: (16 * corners + 8 * (self.fitted.rows.frame.dims() + 1 + drifts) * points) as u64,
        };
        // A transformed target needs the joint covariance of the points, which is far dearer.
        let finest = if self.fitted.model.is_linear() { 16 } else { 12 };
        for cuts in (6..=finest).step_by(2) {
            let (settled, open): (Vec<_>, Vec<_>) =
                regions.iter_mut().partition(|region| region.stage == Stage::Settled);
            if open.is_empty() {
                break;
            }
            let points =
                within_limit((open.len() << cuts) + settled.iter().map(|region| region.points()).sum::<usize>())?;
            context.compute(self.rasters.cost(points) + holding(points) + self.step_cost(&open, cuts), || {
                let progress = context.progress().silent();
                open.into_par_iter().try_for_each(|region| self.refine(region, cuts, progress))
            })?;
        }
        let rough = regions.iter().find(|region| region.stage != Stage::Settled).map(|region| {
            let detail = format!(
                "feature {} is so large beside the kernel's length that its mean or sd may be off by over 1% of the sd",
                region.feature
            );
            Warning::new("integration_error", detail)
        });
        let points: usize = regions.iter().map(Region::points).sum();
        let (kept, rules): (Vec<usize>, Vec<&Rule>) =
            regions.iter().filter_map(|region| Some((region.feature, region.rule.as_ref()?))).unzip();
        let kept = named::require_any(kept)?;
        context.compute(Cost { flops: 2e4 * points as f64, ..holding(3 * points) }, || {
            let sizes = areas.par_iter().map(|area| area.on_ground(self.crs.as_ref())).collect();
            Ok(Integrated { targets: self.joined(&rules), kept, sizes, warnings: rough.into_iter().collect() })
        })
    }

    /// Beyond the rules that are kept.
    fn step_cost(&self, open: &[&mut Region], cuts: u32) -> Cost {
        let (points, model) = (1 << cuts, &self.fitted.model);
        let kriging = model.posterior.factor.krige_cost(1, points, Spread::Variances);
        let tried = open.iter().filter(|region| region.stage != Stage::Nearly).count();
        let corners = open.iter().map(|region| region.area.corners());
        let per_point = 1000 + 32 * self.fitted.rows.frame.dims() + 24 * model.problem.columns.ncols();
        let each = kriging.bytes + (per_point * points + 100 * corners.clone().max().unwrap_or(0)) as u64;
        Cost {
            flops: tried as f64 * kriging.flops
                + 2e4 * (open.len() * points) as f64
                + 500.0 * f64::from(cuts) * corners.sum::<usize>() as f64,
            bytes: each * open.len().min(rayon::current_num_threads()) as u64,
        }
    }

    fn joined(&self, rules: &[&Rule]) -> Targets {
        let frame = &self.fitted.rows.frame;
        let axes: Vec<Vec<f64>> = (0..frame.dims())
            .map(|axis| rules.iter().flat_map(|rule| rule.points.axis(axis)).copied().collect())
            .collect();
        let weights = rules.iter().flat_map(|rule| &rule.weights).copied().collect();
        let sizes = rules.iter().map(|rule| rule.weights.len());
        let terms: Vec<Vec<f64>> = (0..rules[0].drift.ncols())
            .map(|term| rules.iter().flat_map(|rule| linalg::column(&rule.drift, term)).copied().collect())
            .collect();
        let drift = linalg::from_columns(rules.iter().map(|rule| rule.drift.nrows()).sum(), &terms);
        Targets::new(Supports::means(Points::from_axes(&axes), sizes, weights, frame.leading_axes(2)), drift)
    }

    fn refine(&self, region: &mut Region, cuts: u32, progress: Progress) -> Result<()> {
        progress.check()?;
        region.rule = self.rule(region, cuts)?;
        let (Stage::Open(coarser), Some(rule)) = (std::mem::replace(&mut region.stage, Stage::Settled), &region.rule)
        else {
            return Ok(());
        };
        let targets = self.joined(&[rule]);
        let moments = self.fitted.model.posterior.moments(
            &self.fitted.model.address(&targets, self.variate),
            Spread::Variances,
            progress,
        )?;
        let (mean, sd) = (moments.means[0], moments.variances[0].sqrt());
        let change = coarser
            .map_or(f64::INFINITY, |(last_mean, last_sd)| f64::abs(mean - last_mean).max(f64::abs(sd - last_sd)));
        if change > SETTLED * sd {
            region.stage = if change <= 4.0 * SETTLED * sd { Stage::Nearly } else { Stage::Open(Some((mean, sd))) };
        }
        Ok(())
    }

    /// `None` if the region lacks a covariate.
    fn rule(&self, &Region { feature, area, .. }: &Region, cuts: u32) -> Result<Option<Rule>> {
        let refused = |detail: &str| Failure::invalid(REGIONS, format!("feature {feature}: {detail}"));
        let (centroids, sizes) = area.pieces_on_ground(cuts, self.crs.as_ref());
        if sizes.is_empty() {
            return Err(refused("it has no area"));
        }
        let axes = [0, 1].map(|axis| centroids.iter().map(|centroid| centroid[axis]).collect::<Vec<f64>>());
        let (drifts, mut encoding) = (if self.rasters.is_empty() { 1 } else { sizes.len() }, self.encoding.clone());
        let mut covariates: Vec<Vec<f64>> =
            self.covariates.iter().map(|values| vec![values[feature]; drifts]).collect();
        self.rasters.fill(&mut covariates, &axes, self.crs.as_ref(), &mut encoding);
        let is_covered = |piece: &usize| covariates.iter().all(|values| !values[piece % drifts].is_nan());
        let pieces: Vec<usize> = (0..sizes.len()).filter(is_covered).collect();
        let total: f64 = pieces.iter().map(|&piece| sizes[piece]).sum();
        if total < (1.0 - UNCOVERED) * sizes.iter().sum::<f64>() {
            return Ok(None);
        }
        let drift = named::drift(
            &covariates,
            &pieces[..drifts.min(pieces.len())],
            |_| feature,
            self.fitted,
            &encoding,
            "/at/covariates",
        )?;
        let axes = axes.map(|axis| pieces.iter().map(|&piece| axis[piece]).collect());
        let inputs = axes.into_iter().chain(self.fixed.iter().map(|&value| vec![value; pieces.len()])).collect();
        let points =
            self.fitted.rows.frame.embed(inputs, self.crs.as_ref()).map_err(|misplaced| refused(&misplaced.detail))?;
        Ok(Some(Rule { points, weights: pieces.iter().map(|&piece| sizes[piece] / total).collect(), drift }))
    }
}
