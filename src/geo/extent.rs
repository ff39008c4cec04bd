//! A box with sides along the axes.

#[derive(Clone, Copy)]
pub struct Extent {
    pub low: [f64; 2],
    pub high: [f64; 2],
}

impl Extent {
    /// `None` of no points.
    pub fn of(points: impl IntoIterator<Item = [f64; 2]>) -> Option<Self> {
        points.into_iter().map(|point| Self { low: point, high: point }).reduce(|all, next| Self {
            low: [0, 1].map(|axis| all.low[axis].min(next.low[axis])),
            high: [0, 1].map(|axis| all.high[axis].max(next.high[axis])),
        })
    }

    pub fn sides(self) -> [f64; 2] {
        [0, 1].map(|axis| self.high[axis] - self.low[axis])
    }

    pub fn holds(self, other: Self) -> bool {
        (0..2).all(|axis| self.low[axis] <= other.low[axis] && other.high[axis] <= self.high[axis])
    }

    pub fn middle(self) -> [f64; 2] {
        [0, 1].map(|axis| 0.5 * (self.low[axis] + self.high[axis]))
    }

    /// Along the axis on which they lie furthest apart, and 0 if they meet.
    pub fn gap(self, other: Self) -> f64 {
        let [x, y] = [0, 1].map(|axis| (self.low[axis] - other.high[axis]).max(other.low[axis] - self.high[axis]));
        x.max(y).max(0.0)
    }

    /// The same for degrees, where longitudes come round.
    pub fn gap_on_globe(self, other: Self) -> f64 {
        let turn = 360.0 * ((self.middle()[0] - other.middle()[0]) / 360.0).round();
        self.gap(Self { low: [other.low[0] + turn, other.low[1]], high: [other.high[0] + turn, other.high[1]] })
    }

    pub fn degrees_from(self, point: [f64; 2]) -> f64 {
        self.gap_on_globe(Self { low: point, high: point })
    }
}
