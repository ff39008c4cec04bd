//! Grids, volumes and stacks of days.

use super::centres::Centres;
use super::drawing::{Drawing, Polygons};
use super::mask::{GridMask, MASK};
use super::{Layout, Placement, Placer, named};
use crate::geo::{Crs, Extent, Grid};
use crate::gp::solver::Cost;
use crate::ops::rows::Coding;
use crate::ops::{Context, Fitted, coordinates, only_for, positive, rasters};
use crate::wire::{CellSize, Code, Failure, GridReply, GridSpec, Interval, Literal, Result, limits};

const BOUNDS: &str = "/at/grid/bounds";
const CELL: &str = "/at/grid/cell";
const MASK_CRS: &str = "/at/grid/mask_crs";

pub struct Volume {
    pub plane: Grid,
    /// Along the third input, if the grid spans it.
    pub layers: Option<Layers>,
}

pub struct Layers {
    pub values: Vec<f64>,
    ends: [f64; 2],
    step: Interval,
    are_times: bool,
}

impl Layers {
    /// Times fall on whole steps from the first, and other layers at the centres of their cells.
    fn new([low, high]: [f64; 2], step: Interval, are_times: bool) -> Result<Self> {
        if are_times {
            let values = step.steps([low, high], true, limits::LAYERS, CELL)?;
            return Ok(Self { ends: [low, values[values.len() - 1]], values, step, are_times });
        }
        let length = step.length(false, CELL)?;
        let count = limits::within(Grid::steps(high - low, length), 0, limits::LAYERS, "layers", CELL)?;
        let values = (0..count).map(|layer| low + (layer as f64 + 0.5) * length).collect();
        Ok(Self { values, ends: [low, low + count as f64 * length], step, are_times })
    }

    pub fn shown(&self, value: f64) -> Literal {
        if self.are_times { Coding::Time } else { Coding::Number }.shown(value)
    }
}

impl Volume {
    /// `usual` are the extent and the cell that a raster or a mask suggests.
    fn new(spec: &GridSpec, usual: (Option<Extent>, Option<[f64; 2]>), fitted: &Fitted) -> Result<Self> {
        let codings = &fitted.rows.encoding.inputs;
        let is_time = |input: usize| matches!(codings.get(input), Some(Coding::Time));
        let bounds = spec
            .bounds
            .iter()
            .flatten()
            .enumerate()
            .map(|(index, bound)| Coding::Number.number(&bound.cell(), || format!("{BOUNDS}/{index}")));
        let missing = |pointer: &str, unless: &str| {
            Failure::at(Code::MissingField, pointer, format!("a grid needs `{pointer}`, unless it has {unless}"))
        };
        let (extent, depth) = match bounds.take(7).collect::<Result<Vec<f64>>>()?[..] {
            [] if spec.bounds.is_none() => {
                (usual.0.ok_or_else(|| missing(BOUNDS, "a `mask` or is `like` a raster"))?, None)
            }
            [west, south, east, north] if west < east && south < north => {
                (Extent { low: [west, south], high: [east, north] }, None)
            }
            [west, south, low, east, north, high]
                if west < east && south < north && (low < high || (low == high && is_time(2))) =>
            {
                (Extent { low: [west, south], high: [east, north] }, Some([low, high]))
            }
            _ => {
                let detail = "bounds are [xmin, ymin, xmax, ymax], or [xmin, ymin, zmin, xmax, ymax, zmax], \
                    each minimum below its maximum";
                return Err(Failure::invalid(BOUNDS, detail));
            }
        };
        if depth.is_some() && codings.get(2).is_none_or(|coding| coding.categories().is_some()) {
            return Err(Failure::invalid(BOUNDS, "six bounds need a model whose third input holds numbers or times"));
        }
        let axes = 2 + usize::from(depth.is_some());
        let steps: Vec<Interval> = match (&spec.cell, usual.1) {
            (Some(CellSize::Even(side)), _) => {
                vec![
                    Interval::Number(*side);
                    axes - usize::from(axes == 3 && (is_time(2) || fitted.rows.frame.is_spherical()))
                ]
            }
            (Some(CellSize::PerAxis(steps)), _) => steps.clone(),
            (None, cell) => cell
                .ok_or_else(|| missing(CELL, "the cells of a raster that it is `like`"))?
                .map(Interval::Number)
                .into(),
        };
        if steps.len() != axes {
            return Err(Failure::invalid(
                CELL,
                format!("the grid has {axes} axes, so `cell` needs a list of {axes} sizes, each in its own unit"),
            ));
        }
        let side = |axis: usize| match &steps[axis] {
            Interval::Number(side) => positive(*side, CELL),
            duration => duration.length(is_time(axis), CELL),
        };
        let plane = Grid::covering(extent, [side(0)?, side(1)?]);
        Ok(Self { plane, layers: depth.map(|ends| Layers::new(ends, steps[2].clone(), is_time(2))).transpose()? })
    }

    pub fn depth(&self) -> usize {
        self.layers.as_ref().map_or(1, |layers| layers.values.len())
    }

    pub fn reply(&self, crs: Option<&Crs>) -> GridReply {
        let mut reply = GridReply::of(&self.plane, crs);
        if let Some(layers) = &self.layers {
            reply.shape.insert(0, layers.values.len());
            reply.bounds.insert(2, layers.shown(layers.ends[0]));
            reply.bounds.push(layers.shown(layers.ends[1]));
            reply.cell = CellSize::PerAxis(
                self.plane.cell.map(Interval::Number).into_iter().chain([layers.step.clone()]).collect(),
            );
            reply.layers = Some(layers.values.iter().map(|&value| layers.shown(value)).collect());
        }
        reply
    }
}

impl<C: Context> Placer<'_, C> {
    pub(super) fn grid(&self, spec: &GridSpec) -> Result<Placement> {
        let (fitted, context, own) = (self.fitted, self.context, self.fitted.rows.frame.crs.as_ref());
        let like = spec.like.as_ref().map(|id| rasters::load(id, "/at/grid/like", context)).transpose()?;
        let (stated, like) = like.map_or((None, None), |(raster, grid)| (raster.crs.clone(), Some(grid)));
        if let Some((named, stated)) = self.crs.as_ref().zip(stated.as_ref()).filter(|(named, stated)| named != stated)
        {
            let detail = format!("the raster is in {stated} and not in {named}; leave `at.crs` out");
            return Err(Failure::invalid("/at/crs", detail));
        }
        coordinates::require_conversion(stated.as_ref(), own, "/at/grid/like")?;
        let crs = own.and(self.crs.as_ref().or(stated.as_ref()).or(own));
        let drawing = self.mask(spec, crs)?;
        let of_mask = || {
            let Drawing { outlines, extent, crs: drawn } = drawing.as_ref().filter(|_| spec.bounds.is_none())?;
            drawn
                .as_ref()
                .zip(crs)
                .filter(|(drawn, crs)| drawn != crs)
                .map_or(Some(*extent), |(drawn, crs)| outlines.extent_in(drawn, crs))
        };
        let of_raster = like
            .as_ref()
            .map(Grid::bounds)
            .map(|[west, south, east, north]| Extent { low: [west, south], high: [east, north] });
        let corners = drawing.as_ref().map_or(0, |drawing| drawing.outlines.corners());
        let tracing = Cost { flops: 2e4 * corners as f64, bytes: 300 * corners as u64 };
        let volume = context
            .compute(tracing, || Volume::new(spec, (of_raster.or_else(of_mask), like.map(|grid| grid.cell)), fitted))?;
        let cost = self.cost(volume.plane.cells().saturating_mul(volume.depth()), "/at/grid")?;
        let mask = drawing
            .map(|drawing| context.compute(tracing, || GridMask::new(&volume.plane, crs, drawing)))
            .transpose()?;
        let (Volume { plane, layers }, len) = (&volume, volume.plane.cells() * volume.depth());
        let mut encoding = fitted.rows.encoding.clone();
        let fixed = named::fixed_inputs(
            &self.asked.at.fixed,
            2 + usize::from(layers.is_some()),
            fitted,
            &mut encoding,
            "/at/fixed",
        )?;
        let placement = context.compute(cost + mask.as_ref().map_or(Cost::default(), |mask| mask.cost), || {
            let inside = mask.map_or_else(
                || Ok((0..plane.cells()).collect()),
                |mask| mask.cells_inside(plane, context.progress()),
            )?;
            let kept: Vec<usize> = (0..volume.depth())
                .flat_map(|layer| inside.iter().map(move |cell| layer * plane.cells() + cell))
                .collect();
            let axes = [0, 1].map(|axis| {
                inside.iter().map(|&cell| plane.centre(cell)[axis]).collect::<Vec<f64>>().repeat(volume.depth())
            });
            let third = layers.as_ref().map(|layers| {
                layers.values.iter().flat_map(|&value| std::iter::repeat_n(value, inside.len())).collect()
            });
            let inputs =
                axes.into_iter().chain(third).chain(fixed.iter().map(|&value| vec![value; kept.len()])).collect();
            let covariates = named::covariates(self.asked.at, fitted, &mut encoding, len)?;
            self.around(Centres { inputs, covariates, encoding, crs: crs.cloned(), kept, len }, &|_| BOUNDS.into())
        })?;
        // A model without a system still puts its map where the raster lies.
        Ok(Placement { layout: Layout::Grid(volume), crs: placement.crs.or(stated), ..placement })
    }

    fn mask(&self, spec: &GridSpec, crs: Option<&Crs>) -> Result<Option<Drawing>> {
        only_for(spec.mask_crs.is_some() && spec.mask.is_none(), MASK_CRS, "a grid with a `mask`")?;
        let Some(given) = &spec.mask else { return Ok(None) };
        let (polygons, named) =
            (Polygons::of(given, MASK, self.context)?, coordinates::parse(spec.mask_crs.as_deref(), MASK_CRS)?);
        only_for(named.is_some() && crs.is_none(), MASK_CRS, "a model that has a `crs`")?;
        let drawing = self
            .context
            .compute(polygons.reading_cost(), || Drawing::read(&polygons, MASK, (named, MASK_CRS), crs, self.fitted))?;
        coordinates::require_conversion(crs, drawing.crs.as_ref(), MASK).map(|()| Some(drawing))
    }
}
