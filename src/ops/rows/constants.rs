//! Columns that never change.

use super::Rows;
use crate::gp::math::stats;
use crate::wire::{ModelSpec, Warning};

/// Fewer rows agree by chance.
const LEAST_ROWS: usize = 3;

impl Rows {
    /// The one value of a variate, if it has no other. Counts are taken as shares or rates.
    pub fn constant_value(&self, variate: usize) -> Option<f64> {
        let observations = &self.observations;
        let values: Vec<f64> = observations
            .rows_of(variate)
            .iter()
            .map(|&row| observations.values[row] / observations.size(row))
            .collect();
        let (least, greatest) = stats::span(&values);
        (least == greatest).then_some(least)
    }

    pub(super) fn warn_of_constants(&mut self, spec: &ModelSpec) {
        if self.kept.len() < LEAST_ROWS * self.observations.variates() {
            return;
        }
        for (variate, name) in spec.target.names().iter().enumerate() {
            let Some(value) = self.constant_value(variate) else { continue };
            let detail = format!(
                "`{name}` is constant, at {value}, so the data show no pattern and no spread; \
                check that it is the column that you meant"
            );
            self.warnings.push(Warning::new("constant_target", detail).about_field(spec.target.pointer(variate)));
        }
        for (input, name) in spec.inputs.iter().enumerate() {
            if self.observations.points.diagonal(self.frame.axes_moved_by(input)) == 0.0 {
                let detail = format!(
                    "`{name}` is constant, so the data do not show its effect, \
                    and predictions at other values of it are guesses; leave it out of `inputs`"
                );
                self.warnings.push(Warning::new("constant_input", detail).about_field(format!("/inputs/{input}")));
            }
        }
    }
}
