//! Subsamples that show every scale of the data.

use crate::gp::Problem;
use crate::gp::data::pick;
use crate::gp::math::neighbours::Tree;
use crate::gp::math::{random, stats};

const CLUSTER: usize = 10;
/// A row this many sds off would spoil a map of any size, so it must not be missed by chance.
const GROSS_ERROR: f64 = 6.0;

/// About so many rows. Neither they nor their order depend on the order of the dataset, or on its units.
pub fn representative_rows(problem: &Problem, size: usize) -> Vec<usize> {
    let (points, values) = (&problem.system.prior.points, &problem.observations.values);
    let scaled = points.standardised();
    // The values of one record stay together.
    let rows: Vec<usize> = (0..points.len()).collect();
    let mut records: Vec<([f64; 3], &[usize])> = (rows.chunk_by(|&a, &b| points.record(a) == points.record(b)))
        .map(|rows| {
            let place = (0..scaled.dims()).map(|axis| scaled.axis(axis)[rows[0]]).map(|x| x * x.exp()).sum();
            ([values[rows[0]], place, scaled.axis(0)[rows[0]]], rows)
        })
        .collect();
    records.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
    let order: Vec<usize> = records.into_iter().flat_map(|(_, rows)| rows).copied().collect();
    if size >= order.len() {
        return order;
    }
    let mut taken = rows_of_subsamples(&problem.select(&order), &[size]).remove(0);
    let distance = |place: &usize| problem.residuals[order[*place]].abs();
    let worst = (0..order.len()).max_by(|a, b| distance(a).total_cmp(&distance(b)));
    taken
        .extend(worst.filter(|worst| {
            distance(worst) > GROSS_ERROR * stats::root_mean_square(problem.residuals.iter().copied())
        }));
    taken.sort_unstable();
    taken.dedup();
    pick(&order, &taken)
}

/// One of about each size: half in tight clusters, which show noise and roughness, and half scattered.
/// Sizes that are no less than the whole are passed over. Every variate gets an equal share, and every term of
/// the trend the rows that it needs.
pub fn subsamples(problem: &Problem, mut sizes: Vec<usize>) -> Vec<Problem> {
    sizes.retain(|&size| size < problem.len());
    if sizes.is_empty() {
        return Vec::new();
    }
    rows_of_subsamples(problem, &sizes).iter().map(|rows| problem.select(rows)).collect()
}

fn rows_of_subsamples(problem: &Problem, sizes: &[usize]) -> Vec<Vec<usize>> {
    let points = &*problem.system.prior.points;
    let scaled = points.standardised();
    let (tree, mut anchors) = rayon::join(|| Tree::new(&scaled), || random::permutation(0, points.len()));
    let variates = problem.observations.variates();
    if variates > 1 {
        let (mut seen, mut turns) = (vec![0; variates], Vec::new());
        for &anchor in &anchors {
            seen[points.variate(anchor)] += 1;
            turns.push(f64::from(seen[points.variate(anchor)]));
        }
        anchors = pick(&anchors, &stats::order(&turns));
    }
    let of_size = |size: usize| {
        let (mut taken, mut count, mut near) = (vec![false; points.len()], 0, Vec::new());
        for &anchor in &anchors {
            near.clear();
            if count < size / 2 {
                tree.nearest(&scaled.point(anchor), CLUSTER * variates, points.len(), &mut near);
            }
            let record = (anchor.saturating_sub(variates - 1)..points.len().min(anchor + variates))
                .filter(|&row| points.record(row) == points.record(anchor));
            for row in near.iter().map(|neighbour| neighbour.index as usize).chain(record) {
                count += usize::from(!std::mem::replace(&mut taken[row], true));
            }
            if count >= size {
                break;
            }
        }
        loop {
            let rows: Vec<usize> = (0..points.len()).filter(|&row| taken[row]).collect();
            if problem.least_squares(&rows, &[]).dependent.is_empty() {
                return rows;
            }
            let others: Vec<usize> = (0..points.len()).filter(|&row| !taken[row]).collect();
            for (_, rest) in problem.least_squares(&rows, &others).dependent {
                let most_telling = others.iter().zip(rest).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
                let Some((&row, _)) = most_telling else { return rows };
                taken[row] = true;
            }
        }
    };
    sizes.iter().copied().map(of_size).collect()
}
