//! A north-up raster, with its cells numbered row by row from the north-west corner.

use super::Extent;

/// Of a cell. Nearer to a centre than this is at it, so that round-off draws in no neighbour.
const AT_CENTRE: f64 = 1e-6;

#[derive(Clone)]
pub struct Grid {
    west: f64,
    north: f64,
    /// Width and height.
    pub cell: [f64; 2],
    pub rows: usize,
    pub columns: usize,
}

impl Grid {
    /// `None` unless it has a place and a size.
    pub fn new([west, north]: [f64; 2], cell: [f64; 2], rows: usize, columns: usize) -> Option<Self> {
        let grid = Self { west, north, cell, rows, columns };
        let [west, south, east, north] = grid.bounds();
        (west < east && south < north && (east - west + north - south).is_finite()).then_some(grid)
    }

    /// Grows east and south to a whole number of cells.
    pub fn covering(extent: Extent, cell: [f64; 2]) -> Self {
        let [columns, rows] = [0, 1].map(|axis| Self::steps(extent.sides()[axis], cell[axis]));
        Self { west: extent.low[0], north: extent.high[1], cell, rows, columns }
    }

    /// How many cells cover a length. Counts too large to hold saturate.
    pub fn steps(length: f64, cell: f64) -> usize {
        // 0.3 / 0.1 is a hair off 3, which must not add a cell.
        ((length / cell - 1e-6).ceil() as usize).max(1)
    }

    pub fn cells(&self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    pub fn bounds(&self) -> [f64; 4] {
        let [width, height] = [self.columns as f64 * self.cell[0], self.rows as f64 * self.cell[1]];
        [self.west, self.north - height, self.west + width, self.north]
    }

    pub fn centre(&self, index: usize) -> [f64; 2] {
        let (row, column) = ((index / self.columns) as f64, (index % self.columns) as f64);
        [self.west + (column + 0.5) * self.cell[0], self.north - (row + 0.5) * self.cell[1]]
    }

    /// In cells east and south of the corner. `None` outside.
    fn position(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        let [column, row] = [(x - self.west) / self.cell[0], (self.north - y) / self.cell[1]];
        let is_within = |at: f64, count: usize| (-AT_CENTRE..=count as f64 + AT_CENTRE).contains(&at);
        (is_within(column, self.columns) && is_within(row, self.rows)).then_some([column, row])
    }

    fn index(&self, [column, row]: [f64; 2]) -> usize {
        (row as usize).min(self.rows - 1) * self.columns + (column as usize).min(self.columns - 1)
    }

    /// Of the cell that holds a point, and NaN outside.
    pub fn nearest(&self, values: &[f64], point: [f64; 2]) -> f64 {
        self.position(point).map_or(f64::NAN, |position| values[self.index(position)])
    }

    /// NaN where `nearest` is. Neighbours with no data are left out, as in GDAL.
    pub fn bilinear(&self, values: &[f64], point: [f64; 2]) -> f64 {
        let Some(position) = self.position(point).filter(|&position| !values[self.index(position)].is_nan()) else {
            return f64::NAN;
        };
        let [across, down] = position.map(|at| {
            let before = (at - 0.5 + AT_CENTRE).floor();
            let share = at - 0.5 - before;
            let share = if share < AT_CENTRE { 0.0 } else { share };
            [(before, 1.0 - share), (before + 1.0, share)]
        });
        let (mut sum, mut total) = (0.0, 0.0);
        for (row, of_row) in down {
            for (column, of_column) in across {
                let value = values[self.index([column, row])];
                if !value.is_nan() {
                    (sum, total) = (sum + of_row * of_column * value, total + of_row * of_column);
                }
            }
        }
        sum / total
    }
}
