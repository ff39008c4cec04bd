//! From `at` and `block` to targets.

mod block;
mod centres;
mod drawing;
mod grid;
mod mask;
pub mod named;
mod range;
mod regions;

use block::Lattice;
use centres::Centres;
use drawing::{Drawing, Polygons, REGIONS};
pub use grid::Volume;
use named::fixed_inputs;

use super::rasters::Rasters;
use super::rows::{self, Encoding};
use super::{Context, Dataset, Fitted, coordinates, export, only_for};
use crate::formats::Column;
use crate::geo::{Crs, Outlines};
use crate::gp::math::linalg;
use crate::gp::solver::Cost;
use crate::gp::{Points, Supports, Targets};
use crate::wire::{
    At, Block, DatasetOptions, DatasetRequest, Failure, Format, Literal, Markers, Result, Warning, limits,
};

pub struct Placement {
    pub targets: Targets,
    /// Where each target stands among the `len` entries of the reply.
    pub kept: Vec<usize>,
    pub len: usize,
    /// Of each target as the user gave it, if the format shows them, and their CRS.
    pub inputs: Vec<Vec<f64>>,
    pub crs: Option<Crs>,
    /// With any categories that the request has brought.
    pub encoding: Encoding,
    pub layout: Layout,
    /// What `carry` names, for each entry.
    pub carried: Vec<Column>,
    pub warnings: Vec<Warning>,
}

pub enum Layout {
    /// With their ids, if they are features that the format shows.
    Points(Option<Column>),
    /// With the input at each step, if the format does not show it anyway.
    Range(Vec<Literal>),
    Grid(Volume),
    /// With the area of each.
    Regions(Outlines, Vec<f64>),
}

/// What a request wants of its targets, as far as that decides where they are.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub at: &'a At,
    /// What `inline` took from it.
    pub inline: Option<&'a Dataset>,
    pub block: Option<&'a Block>,
    pub carry: &'a [String],
    pub format: Format,
    pub variate: usize,
    pub include_noise: bool,
}

struct Placer<'a, C> {
    asked: Asked<'a>,
    /// The one that `at` names.
    crs: Option<Crs>,
    lattice: Option<Lattice>,
    fitted: &'a Fitted,
    rasters: &'a Rasters,
    context: &'a C,
}

/// Takes the rows that `at` holds itself. Their numbers are meant as they stand, and are never codes for missing ones.
pub fn inline(at: &mut At, body_bytes: usize, context: &impl Context) -> Result<Option<Dataset>> {
    let (columns, records) = (at.columns.take(), at.records.take());
    let is_given = columns.is_some() || records.is_some();
    let request = DatasetRequest { name: None, crs: None, nodata: Some(Markers::none()), columns, records };
    let read = || {
        context
            .compute(super::reading_cost(body_bytes), || Dataset::from_json(request, DatasetOptions::default(), "/at"))
    };
    is_given.then(read).transpose()
}

impl Placement {
    pub fn new(asked: Asked, fitted: &Fitted, rasters: &Rasters, context: &impl Context) -> Result<Self> {
        let (Asked { at, inline, block, carry, .. }, frame) = (asked, &fitted.rows.frame);
        let crs = coordinates::parse(at.crs.as_deref(), "/at/crs")?;
        only_for(crs.is_some() && frame.crs.is_none(), "/at/crs", "a model that has a `crs`")?;
        coordinates::require_conversion(crs.as_ref(), frame.crs.as_ref(), "/at/crs")?;
        only_for(
            !at.fixed.is_empty() && at.grid.is_none() && at.regions.is_none() && at.range.is_none(),
            "/at/fixed",
            "a range, a grid or regions",
        )?;
        let has_rows = at.dataset.is_some() || inline.is_some();
        only_for(!at.covariates.is_empty() && has_rows, "/at/covariates", "points, a grid or regions")?;
        only_for(!carry.is_empty() && !has_rows && at.regions.is_none(), "/carry", "a dataset or regions")?;
        let lattice = block.map(|block| Lattice::new(block, fitted)).transpose()?;
        let placer = Placer { asked, crs, lattice, fitted, rasters, context };
        let mut placement = match (&at.points, inline, &at.dataset, &at.range, &at.grid, &at.regions) {
            (Some(points), None, None, None, None, None) => {
                context.compute(placer.cost(points.widths.len(), "/at/points")?, || {
                    placer.around(Centres::listed(points, at, placer.crs.clone(), fitted)?, &|index| {
                        format!("/at/points/{index}")
                    })
                })
            }
            (None, Some(rows), None, None, None, None) => placer.dataset(rows, "/at"),
            (None, None, Some(id), None, None, None) => placer
                .dataset(&*context.dataset(id).map_err(|failure| failure.pointing_at("/at/dataset"))?, "/at/dataset"),
            (None, None, None, Some(range), None, None) => placer.range(range),
            (None, None, None, None, Some(spec), None) => placer.grid(spec),
            (None, None, None, None, None, Some(regions)) => placer.regions(&Polygons::of(regions, REGIONS, context)?),
            _ => Err(Failure::invalid(
                "/at",
                "`at` holds exactly one of `points`, `records`, `columns`, `dataset`, `range`, `grid` and `regions`",
            )),
        }?;
        if !fitted.coverage.holds_any(&placement.targets.supports.points) {
            let detail = "no target is near the data; check the units and the order of the coordinates, \
                or name theirs in `at.crs`";
            placement.warnings.push(Warning::new("far_from_data", detail));
        }
        Ok(placement)
    }

    /// From a value for each target to one for each entry of the reply.
    pub fn scatter(&self, values: Vec<f64>) -> Result<Vec<f64>> {
        if !values.iter().all(|value| value.is_finite()) {
            let detail = "the answer overflows at some targets; they are too far from the data for this model";
            return Err(Failure::invalid("/at", detail));
        }
        Ok(rows::scatter(values, &self.kept, self.len))
    }

    pub fn scatter_matrix(&self, matrix: &linalg::Matrix) -> Result<Vec<Vec<f64>>> {
        let mut rows = vec![vec![f64::NAN; self.len]; self.len];
        for (target, &row) in self.kept.iter().enumerate() {
            rows[row] = self.scatter(linalg::column(matrix, target).to_vec())?;
        }
        Ok(rows)
    }
}

impl<C: Context> Placer<'_, C> {
    fn cost(&self, count: usize, pointer: &str) -> Result<Cost> {
        let points = count.saturating_mul(self.lattice.as_ref().map_or(1, |lattice| lattice.offsets.len()));
        let (points, rows) =
            (limits::within(points, 1, limits::TARGET_POINTS, "target points", pointer)?, &self.fitted.rows);
        let drifts = if self.rasters.is_empty() { count } else { points };
        let bytes = points * (16 * rows.frame.dims() + 16) + drifts * 16 * rows.observations.covariates.ncols();
        Ok(Cost { flops: 2000.0 * points as f64, bytes: bytes as u64 } + self.rasters.cost(points))
    }

    fn dataset(&self, dataset: &Dataset, pointer: &str) -> Result<Placement> {
        let (asked, in_dataset) = (self.asked, |failure: Failure| failure.pointing_at(pointer));
        let features = dataset.reply.features.as_ref();
        if dataset.reply.raster.is_some() {
            let detail = r#"this is a raster; for its cells give `"grid": {"like": ...}`"#;
            return Err(Failure::invalid("/at/dataset", detail));
        }
        if features.is_some_and(|features| features.polygons.is_some() && features.coordinates.is_none())
            && dataset.table.column(&self.fitted.reply.spec.inputs[0]).is_err()
        {
            let detail = "this dataset holds polygons; for their means give its id as `at.regions`";
            return Err(Failure::invalid("/at/dataset", detail));
        }
        let id = features.and_then(|features| features.id.as_ref()).filter(|_| asked.format == Format::Geojson);
        let copies =
            Cost { flops: 0.0, bytes: if id.is_some() || !asked.carry.is_empty() { dataset.table.bytes() } else { 0 } };
        self.context.compute(self.cost(dataset.table.rows, pointer)? + copies, || {
            let carried = export::carried(asked.carry, || dataset.carry(asked.carry))?;
            let ids = id.and_then(|name| dataset.table.column(name).ok()).map(|column| dataset.carried(column));
            let (centres, measurements) =
                Centres::of_dataset(dataset, asked, self.crs.clone(), self.fitted).map_err(in_dataset)?;
            let mut placement = self.around(centres, &|_| pointer.into()).map_err(in_dataset)?;
            placement.targets.measurements =
                measurements.map(|all| placement.kept.iter().map(|&row| all[row]).collect());
            Ok(Placement { carried, layout: Layout::Points(ids), ..placement })
        })
    }

    fn regions(&self, polygons: &Polygons) -> Result<Placement> {
        let (Asked { at, carry, variate, .. }, fitted, context) = (self.asked, self.fitted, self.context);
        only_for(self.lattice.is_some(), "/block", "points, a dataset or a grid")?;
        let (drawing, areas) = regions::areas(polygons, self.crs.clone(), fitted, context)?;
        let (Drawing { outlines, crs, .. }, len, mut encoding) = (drawing, areas.len(), fitted.rows.encoding.clone());
        let carried = export::carried(carry, || drawing::properties(&outlines, carry))?;
        let fixed = fixed_inputs(&at.fixed, 2, fitted, &mut encoding, "/at/fixed")?;
        let covariates = named::covariates(at, fitted, &mut encoding, len)?;
        let integrator = regions::Integrator {
            fitted,
            rasters: self.rasters,
            encoding: &encoding,
            covariates,
            crs: crs.clone(),
            fixed,
            variate,
        };
        let regions::Integrated { targets, kept, sizes, warnings } = integrator.targets(&areas, context)?;
        let layout = Layout::Regions(outlines, sizes);
        Ok(Placement { targets, kept, len, inputs: Vec::new(), crs, encoding, layout, carried, warnings })
    }

    /// `pointer` leads from an entry to its place in the request.
    fn around(&self, centres: Centres, pointer: &dyn Fn(usize) -> String) -> Result<Placement> {
        let Centres { mut inputs, covariates, mut encoding, crs, mut kept, len } = centres;
        let (frame, lattice) = (&self.fitted.rows.frame, self.lattice.as_ref());
        // A raster is read at each point of a block.
        let sampled = lattice.filter(|_| !self.rasters.is_empty());
        let each = sampled.map_or(1, |lattice| lattice.offsets.len());
        let at_points =
            |values: Vec<f64>| kept.iter().flat_map(|&entry| std::iter::repeat_n(values[entry], each)).collect();
        let mut covariates: Vec<Vec<f64>> = covariates.into_iter().map(at_points).collect();
        let spread = sampled.map(|lattice| lattice.spread(&inputs[..2]));
        self.rasters.fill(&mut covariates, spread.as_ref().unwrap_or(&inputs), crs.as_ref(), &mut encoding);
        let points_of = |row: usize| row * each..(row + 1) * each;
        let rows = named::with_covariates(kept.len(), &covariates, points_of)?;
        let drifting: Vec<usize> = rows.iter().flat_map(|&row| points_of(row)).collect();
        let drift =
            named::drift(&covariates, &drifting, |point| kept[point / each], self.fitted, &encoding, "/at/covariates")?;
        if rows.len() < kept.len() {
            inputs.iter_mut().for_each(|values| *values = rows.iter().map(|&row| values[row]).collect());
            kept = rows.iter().map(|&row| kept[row]).collect();
        }
        let embed = |inputs: Vec<Vec<f64>>, per_target: usize| -> Result<Points> {
            frame
                .embed(inputs, crs.as_ref())
                .map_err(|misplaced| Failure::invalid(pointer(kept[misplaced.row / per_target]), misplaced.detail))
        };
        let shown = if self.asked.format == Format::Json || self.asked.format.is_raster() {
            Vec::new()
        } else {
            inputs.clone()
        };
        let supports = match lattice {
            None => Supports::points(embed(inputs, 1)?),
            Some(lattice @ Lattice { offsets, sides }) => {
                let points = embed(lattice.spread(&inputs), offsets.len())?;
                let weights = vec![1.0 / offsets.len() as f64; points.len()];
                Supports::means(points, kept.iter().map(|_| offsets.len()), weights, frame.leading_axes(*sides))
            }
        };
        Ok(Placement {
            targets: Targets::new(supports, drift),
            encoding,
            kept,
            len,
            inputs: shown,
            crs: crs.or_else(|| frame.crs.clone()).filter(|_| frame.crs.is_some()),
            layout: Layout::Points(None),
            carried: Vec::new(),
            warnings: Vec::new(),
        })
    }
}
