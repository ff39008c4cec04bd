//! What work is expected to take.

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Time, as the flops of a large matrix product that would take as long.
    pub flops: f64,
    /// Memory at the peak.
    pub bytes: u64,
}

impl Cost {
    /// The same work several times over, one after the other.
    pub fn repeated(self, times: usize) -> Self {
        Self { flops: self.flops * times as f64, ..self }
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { flops: self.flops + other.flops, bytes: self.bytes.saturating_add(other.bytes) }
    }
}
