//! Progress and cancellation, shared between a computation and whoever waits for it.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::{Error, Result};

const STEPS: f64 = 1e6;

#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    steps_done: AtomicU32,
}

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// From 0 to 1. It never falls.
    pub fn fraction_done(&self) -> f64 {
        f64::from(self.steps_done.load(Relaxed)) / STEPS
    }

    pub fn progress(&self) -> Progress<'_> {
        Progress { control: self, start: 0.0, width: 1.0 }
    }
}

/// One step's share of a computation.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    control: &'a Control,
    start: f64,
    width: f64,
}

impl<'a> Progress<'a> {
    pub fn part(self, from: f64, to: f64) -> Self {
        Self { start: self.start + from * self.width, width: (to - from) * self.width, ..self }
    }

    /// The share of step `index` of `count` equal steps.
    pub fn step(self, index: usize, count: usize) -> Self {
        self.part(index as f64 / count as f64, (index + 1) as f64 / count as f64)
    }

    /// For inner work that can be cancelled but should not move the bar.
    pub fn silent(self) -> Self {
        self.part(0.0, 0.0)
    }

    pub fn check(self) -> Result<()> {
        if self.control.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn report(self, fraction: f64) -> Result<()> {
        let done = self.start + fraction.clamp(0.0, 1.0) * self.width;
        self.control.steps_done.fetch_max((done * STEPS) as u32, Relaxed);
        self.check()
    }

    /// Counts units of work that threads finish in any order.
    pub fn counter(self, total: usize) -> Counter<'a> {
        Counter { progress: self, done: AtomicUsize::new(0), total }
    }
}

pub struct Counter<'a> {
    progress: Progress<'a>,
    done: AtomicUsize,
    total: usize,
}

impl Counter<'_> {
    pub fn add(&self, units: usize) -> Result<()> {
        let done = self.done.fetch_add(units, Relaxed) + units;
        self.progress.report(done as f64 / self.total as f64)
    }
}
