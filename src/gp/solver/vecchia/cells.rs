//! Targets share a neighbourhood with all else in their cell. Cells come from halving a fixed
//! lattice until they are small beside the spacing of the data, so they depend on the data alone.

use super::layout::Layout;
use crate::gp::Points;
use crate::gp::math::parallel;

/// With more axes a cell would hold one target anyway.
const MAX_DIMS: usize = 3;
/// A cell reaches at most this share of the way to the farthest of its nearest points.
const COVER: f64 = 0.85;
/// Each level that is used has at least this many times the points of the next.
const LEVEL_RATIO: u32 = 4;
/// So many points of another variate surround a cell on a map.
const LEAST_OF_EACH: usize = 8;

/// Its targets are of one variate.
pub struct Cell {
    pub centre: Vec<f64>,
    pub targets: Vec<usize>,
}

/// How many neighbours a cell takes from all points, and from each coarser level.
#[derive(Clone, Copy)]
pub struct Reaches {
    pub nearest: usize,
    pub per_level: usize,
}

pub struct Partition<'a> {
    layout: &'a Layout,
    reaches: Reaches,
    /// Only positions below this are neighbours.
    usable: usize,
    corner: Vec<f64>,
    side: f64,
}

impl<'a> Partition<'a> {
    pub fn new(layout: &'a Layout, reaches: Reaches, usable: usize) -> Self {
        let spans = layout.tree.spans();
        let side = spans.iter().map(|(low, high)| high - low).fold(0.0, f64::max);
        Self {
            layout,
            reaches,
            usable,
            corner: spans.iter().map(|(low, _)| *low).collect(),
            side: if side > 0.0 { side } else { 1.0 },
        }
    }

    /// `targets` are in the layout's metric.
    pub fn cells(&self, targets: &Points) -> Vec<Cell> {
        let dims = targets.dims();
        if dims > MAX_DIMS || self.layout.has_seasons() {
            return (0..targets.len())
                .map(|target| Cell { centre: targets.point(target), targets: vec![target] })
                .collect();
        }
        let centre_of = |target: usize, axis: usize| {
            self.corner[axis]
                + self.side * (((targets.axis(axis)[target] - self.corner[axis]) / self.side).floor() + 0.5)
        };
        let root = |&target: &usize| {
            std::array::from_fn::<_, MAX_DIMS, _>(
                |axis| if axis < dims { centre_of(target, axis).to_bits() } else { 0 },
            )
        };
        let mut all: Vec<usize> = (0..targets.len()).collect();
        all.sort_by_cached_key(root);
        let roots = parallel::map(all.chunk_by(|a, b| root(a) == root(b)), |members| {
            let centre = (0..dims).map(|axis| centre_of(members[0], axis)).collect();
            self.divide(targets, Cell { centre, targets: members.to_vec() }, 0, f64::INFINITY)
        });
        let cells: Vec<Cell> = roots.into_iter().flatten().collect();
        if !targets.is_labelled() {
            return cells;
        }
        let by_variate = |mut cell: Cell| {
            cell.targets.sort_by_key(|&target| targets.variate(target));
            let runs = cell.targets.chunk_by(|&a, &b| targets.variate(a) == targets.variate(b));
            runs.map(|run| Cell { centre: cell.centre.clone(), targets: run.to_vec() }).collect::<Vec<_>>()
        };
        cells.into_iter().flat_map(by_variate).collect()
    }

    /// `radius` is at least that of the ball around the centre that holds its nearest points.
    fn divide(&self, targets: &Points, cell: Cell, depth: usize, mut radius: f64) -> Vec<Cell> {
        if cell.targets.is_empty() {
            return Vec::new();
        }
        let dims = targets.dims();
        let half_side = |axis: usize| 0.5 * self.side * 0.5f64.powi(((depth + dims - 1 - axis) / dims) as i32);
        let half_diagonal = (0..dims).map(|axis| half_side(axis).powi(2)).sum::<f64>().sqrt();

        if half_diagonal <= COVER * radius {
            let mut found = Vec::new();
            self.layout.tree.nearest(&cell.centre, self.reaches.nearest, self.usable, &mut found);
            radius = found.last().map_or(f64::INFINITY, |farthest| farthest.distance_squared.sqrt());
            // In a gap the nearest points may all lie on one side, so cells there stay smaller.
            let gap = found.first().map_or(0.0, |nearest| nearest.distance_squared.sqrt());
            if half_diagonal <= COVER * (radius - 0.4 * gap) || found.len() == self.usable {
                return vec![cell];
            }
        }
        if depth == 45 * dims {
            return vec![cell];
        }
        let (axis, is_large) = (depth % dims, cell.targets.len() > 64);
        let shift = 0.5 * half_side(axis);
        let (low, high) = cell.targets.into_iter().partition(|&target| targets.axis(axis)[target] < cell.centre[axis]);
        let half = |members: Vec<usize>, step: f64| {
            let mut centre = cell.centre.clone();
            centre[axis] += step;
            self.divide(targets, Cell { centre, targets: members }, depth + 1, radius + shift)
        };
        let (mut cells, more) = if is_large {
            rayon::join(|| half(low, -shift), || half(high, shift))
        } else {
            (half(low, -shift), half(high, shift))
        };
        cells.extend(more);
        cells
    }

    /// Near points alone would all lie on one track, or on one side of a gap. Coarser levels look further.
    pub fn neighbourhood(&self, Cell { centre, targets }: &Cell, points: &Points) -> Vec<u32> {
        let (variate, mut members, mut found) = (points.variate(targets[0]), Vec::new(), Vec::new());
        let mut take = |count: usize, before: usize| {
            self.layout.nearest_of(variate, centre, count, before, &mut found);
            members.extend(found.iter().map(|neighbour| neighbour.index));
        };
        take(self.reaches.nearest, self.usable);
        let mut finer = self.usable as u32;
        for &end in self.layout.order.level_ends.iter().rev() {
            if end * LEVEL_RATIO <= finer && finer as usize > self.reaches.per_level {
                take(self.reaches.per_level, end as usize);
                finer = end;
            }
        }
        let others = self.layout.variates() - 1;
        // Another variate tells by how it differs here from its values beside this one's rows, so both are taken.
        let mut beside = Vec::new();
        for &member in members.iter().take(self.reaches.nearest.checked_div(others).unwrap_or(0)) {
            self.layout.beside(member as usize, &mut found);
            beside.extend(found.iter().map(|neighbour| neighbour.index));
        }
        for other in (0..=others).filter(|&other| other != variate) {
            self.layout.nearest_of(
                other,
                centre,
                (self.reaches.nearest / others).max(LEAST_OF_EACH),
                self.usable,
                &mut found,
            );
            members.extend(found.iter().map(|neighbour| neighbour.index));
        }
        members.append(&mut beside);
        if self.layout.has_seasons() {
            members.extend(self.layout.alike_in_season(
                &points.select(&targets[..1]),
                self.reaches.nearest,
                self.usable,
            ));
        }
        members.sort_unstable();
        members.dedup();
        members
    }
}
