//! Rows that repeat one another.

use std::sync::Arc;

use rayon::prelude::*;

use super::Rows;
use crate::gp::math::neighbours::Tree;
use crate::gp::math::stats;
use crate::gp::observation::Censoring;
use crate::gp::{Observations, Points};
use crate::wire::{Failure, KernelSpec, ModelSpec, Result, Warning};

/// Two rows are near if they are this share of the way to the next, and at odds if they differ by so many times what
/// that distance explains.
const NEAR: f64 = 0.02;
const AT_ODDS: f64 = 4.0;
/// With more axes and more rows, finding neighbours would take longer than the fit.
const SEARCHED_DIMS: usize = 6;
const SEARCHED_ROWS: usize = 10_000;

impl Rows {
    /// Copies of a row, as a careless join leaves them, look like measurements that agree perfectly.
    /// The first so many records were `checked` before, and gave no cause.
    pub(super) fn warn_of_copies(&mut self, checked: usize) {
        let Observations { points, values, .. } = &*self.observations;
        if checked > 0 {
            let digest = |row: usize| [points.axis(0)[row], values[row]].map(|number| (number + 0.0).to_bits());
            let new: foldhash::HashSet<_> =
                (0..values.len()).filter(|&row| self.kept[row] >= checked).map(digest).collect();
            if (0..values.len()).filter(|&row| new.contains(&digest(row))).count() == new.len() {
                return;
            }
        }
        let columns: Vec<&[f64]> = (0..points.dims()).map(|axis| points.axis(axis)).chain([&values[..]]).collect();
        let sites = Points::from_axes(&columns).labelled_as(points, |row| row).sites();
        let is_copy = |&row: &usize| {
            sites.first_rows[sites.site_of_row[row]] != row && self.observations.censoring(row) == Censoring::Exact
        };
        let mut rows: Vec<usize> = (0..values.len()).filter(is_copy).map(|row| self.kept[row]).collect();
        rows.dedup();
        let copies = rows.len();
        // Among many repeats that differ, a few agree by rounding.
        if copies > 0 && 4 * (values.len() - sites.first_rows.len()) >= values.len() - points.sites().first_rows.len() {
            let detail = format!(
                "{copies} rows repeat another's location and value; unless they were measured twice, remove them, \
                since they make the noise seem too small"
            );
            self.warnings.push(Warning::new("duplicate_rows", detail).about_rows(rows.into_iter()));
        }
    }

    /// With no noise, a second exact value at one location either adds nothing or is a contradiction.
    pub(super) fn merge_exact_repeats(&mut self, spec: &ModelSpec) -> Result<()> {
        let Observations { points, values, errors, .. } = &*self.observations;
        let sites = points.sites();
        let mut exact_row_of_site = vec![None; sites.first_rows.len()];
        let mut distinct = Vec::new();
        for (row, &site) in sites.site_of_row.iter().enumerate() {
            let is_exact = self.observations.censoring(row) == Censoring::Exact
                && errors.as_ref().is_none_or(|errors| errors[row] == 0.0);
            let first = if is_exact { *exact_row_of_site[site].get_or_insert(row) } else { row };
            if first == row {
                distinct.push(row);
            } else if values[first] != values[row] {
                let rows = format!("rows {} and {}", self.kept[first] + 1, self.kept[row] + 1);
                let detail = format!(
                    "{rows} give different values at one location, which needs noise; \
                    leave `noise.variance` out to fit it"
                );
                return Err(Failure::invalid("/noise/variance", detail));
            }
        }
        if distinct.len() < values.len() {
            let detail =
                format!("{} rows repeat an earlier row exactly, and were left out", values.len() - distinct.len());
            self.warnings.push(Warning::new("rows_merged", detail).about_rows(
                (0..values.len()).filter(|row| distinct.binary_search(row).is_err()).map(|row| self.kept[row]),
            ));
            self.kept = distinct.iter().map(|&row| self.kept[row]).collect();
            self.observations = Arc::new(self.observations.select(&distinct));
        }
        if !spec.kernel.as_ref().is_some_and(KernelSpec::has_nugget) {
            self.warn_of_near_repeats();
        }
        Ok(())
    }

    /// An exact model must pass through both of two rows that all but share a place, and swings wildly to do so.
    fn warn_of_near_repeats(&mut self) {
        let observations = &*self.observations;
        if observations.errors.is_some()
            || observations.len() < 4
            || observations.points.dims() > SEARCHED_DIMS && observations.len() > SEARCHED_ROWS
        {
            return;
        }
        let mut rows = Vec::new();
        for own in observations.points.by_variate().iter().filter(|own| own.len() >= 4) {
            let points = observations.points.select(own).standardised();
            let tree = Tree::new(&points);
            let steps = (0..own.len()).into_par_iter().with_min_len(1024).map_init(Vec::new, |near, row| {
                tree.nearest(&points.point(row), 3, own.len(), near);
                near.retain(|neighbour| neighbour.index as usize != row);
                let jump = |rank: usize| {
                    (observations.values[own[row]] - observations.values[own[near[rank].index as usize]]).abs()
                };
                ((near[0].distance_squared / near[1].distance_squared).sqrt(), (jump(0), jump(1)))
            });
            let (nearness, (jumps, usual)): (Vec<f64>, (Vec<f64>, Vec<f64>)) = steps.unzip();
            let usual = stats::root_mean_square(usual);
            // Even a rough field changes only with the root of the distance.
            let is_at_odds = |&row: &usize| nearness[row] < NEAR && jumps[row] > AT_ODDS * nearness[row].sqrt() * usual;
            rows.extend((0..own.len()).filter(is_at_odds).map(|row| self.kept[own[row]]));
        }
        rows.sort_unstable();
        rows.dedup();
        if !rows.is_empty() {
            let detail = format!(
                "{} rows lie almost on another row but differ from it, so a model with no noise swings wildly near \
                them; fit `noise.variance`, or average them",
                rows.len()
            );
            self.warnings.push(Warning::new("near_duplicates", detail).about_rows(rows.into_iter()));
        }
    }
}
