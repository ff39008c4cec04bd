//! A north-up raster of square cells, numbered row by row from the north-west corner.

pub struct Grid {
    west: f64,
    north: f64,
    pub cell: f64,
    pub rows: usize,
    pub columns: usize,
}

impl Grid {
    /// Grows east and south to a whole number of cells. Counts too large to hold saturate.
    pub fn covering([west, south, east, north]: [f64; 4], cell: f64) -> Self {
        // 0.3 / 0.1 is a hair off 3, which must not add a cell.
        let count = |length: f64| ((length / cell - 1e-6).ceil() as usize).max(1);
        Self { west, north, cell, rows: count(north - south), columns: count(east - west) }
    }

    pub fn cells(&self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    pub fn bounds(&self) -> [f64; 4] {
        [self.west, self.north - self.rows as f64 * self.cell, self.west + self.columns as f64 * self.cell, self.north]
    }

    pub fn centre(&self, index: usize) -> [f64; 2] {
        let (row, column) = ((index / self.columns) as f64, (index % self.columns) as f64);
        [self.west + (column + 0.5) * self.cell, self.north - (row + 0.5) * self.cell]
    }
}
