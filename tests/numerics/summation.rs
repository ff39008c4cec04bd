//! Fast sums of a kernel against its matrix.

use kriged::gp::kernel::Coregion;
use kriged::gp::solver::Prior;
use kriged::gp::summation::{EXACT, Summation};

use super::*;

const ROWS: usize = 12_000;

/// Half of them in clumps, the rest around a hole, and some at one place. The last axis may hold categories.
fn layout(dims: usize) -> Points {
    let (spread, centres) = (uniform(ROWS, dims, 0), uniform(7, dims, 1));
    Points::from_fn(ROWS, dims, |row, axis| match (row % 4, spread.axis(axis)[row]) {
        _ if row < 600 => 0.25,
        (0 | 1, x) => centres.axis(axis)[row % 7] + 0.02 * x,
        (_, x) => 0.6 * x + 0.4 * x.round(),
    })
}

fn on_axes(nu: f64, lengths: &[f64]) -> Kernel {
    let lengths: Vec<_> = lengths.iter().map(|&length| Param::fixed(length)).enumerate().collect();
    radial(matern_profile(Param::fixed(nu)), Param::fixed(2.0), &lengths)
}

fn with_metric(mut kernel: Kernel, change: impl Fn(&mut Metric)) -> Kernel {
    if let Kernel::Radial { metric, .. } = &mut kernel {
        change(metric);
    }
    kernel
}

fn cases() -> Vec<(Kernel, Points)> {
    let (fixed, map) = (Param::fixed, layout(2));
    let season = Kernel::Periodic { variance: fixed(1.5), period: fixed(0.013), lengths: vec![(0, fixed(0.6))] };
    let slope = Kernel::Linear { variance: fixed(2.0), bias: fixed(0.5), offsets: vec![(1, fixed(0.3))] };
    let [level, nugget] = [vec![], vec![0, 1]].map(|axes| Kernel::Shared { variance: fixed(0.4), axes });
    let sills = Kernel::Coregion(Coregion::fixed(linalg::from_columns(2, &[[1.0, -0.6], [-0.6, 2.0]])));
    let soils = Points::from_fn(ROWS, 3, |row, axis| if axis < 2 { map.axis(axis)[row] } else { (row % 3) as f64 });
    vec![
        (Kernel::Sum(vec![season.clone(), Kernel::Product(vec![season, on_axes(0.5, &[0.1])])]), layout(1)),
        (with_metric(on_axes(0.5, &[0.3, 0.1]), |metric| metric.azimuth_deg = Some(fixed(62.0))), map.clone()),
        (
            Kernel::Product(vec![Kernel::Sum(vec![slope, level]), Kernel::Sum(vec![matern(2.5, 0.05), nugget])]),
            map.clone(),
        ),
        (
            Kernel::Sum(
                [matern(1.5, 0.2), Kernel::SameRecord].map(|of| Kernel::Product(vec![sills.clone(), of])).into(),
            ),
            map.labelled(|row| (row % 2, row / 2)),
        ),
        (with_metric(on_axes(1.5, &[0.2, 0.2, 1.0]), |metric| metric.categorical_axes = vec![2]), soils),
        (on_axes(1.5, &[0.2, 0.3, 3.0]), layout(3)),
    ]
}

#[test]
fn sums_are_those_of_the_matrix_at_rows_in_gaps_and_far_away() {
    let weights: Vec<f64> = uniform(ROWS, 1, 2).axis(0).iter().map(|share| share - 0.5).collect();
    for (kernel, points) in cases() {
        let rows: Vec<usize> = (0..ROWS).step_by(97).collect();
        let (some, spread) = (points.select(&rows), uniform(rows.len(), points.dims(), 3));
        let places = Points::from_fn(rows.len(), points.dims(), |place, axis| {
            let is_kept = place % 5 == 0 || kernel.categorical_axes().contains(&axis);
            if is_kept { some.axis(axis)[place] } else { 0.5 + (spread.axis(axis)[place] - 0.5) * (place % 5) as f64 }
        });
        let places = places.labelled_as(&some, |place| place);
        let exact = |kernel: &Kernel, at: &Points| kernel.matrix(at, &points).dot(&ndarray::aview1(&weights));
        let prior = Prior { points: Arc::new(points.clone()), kernel: kernel.clone() };
        for (precision, tolerance) in [(0, 3e-2), (2, 3e-4), (EXACT, 1e-9)] {
            println!("{precision} {kernel:?}");
            let summation = Summation::new(&prior, precision).unwrap();
            assert!(precision > 0 || !summation.is_exact(), "the case is too small to interpolate");
            let (sums, expansion) =
                (summation.multiply(&weights, quiet()).unwrap(), summation.expand(&weights, quiet()).unwrap());
            assert_close(rows.iter().map(|&row| &sums[row]), &exact(&kernel, &some), tolerance);
            for averaged in [0, 2] {
                let found = summation.at(&expansion, &places, averaged, quiet()).unwrap();
                assert_close(&found, &exact(&kernel.seen_by_targets(averaged), &places), tolerance);
            }
        }
    }
}

#[test]
fn the_variance_of_a_large_mean_is_the_sum_over_its_lags() {
    const SIDE: usize = 150;
    let (points, count) = (lattice(SIDE, SIDE), SIDE * SIDE);
    let region = Supports::means(points, [count].into_iter(), vec![1.0 / count as f64; count], 2);
    for length in [0.02, 0.3, 30.0] {
        let lags = || (1 - SIDE as i64..SIDE as i64).map(|lag| lag.abs() as f64 / SIDE as f64);
        let of_pairs = lags().flat_map(|x| lags().map(move |y| (1.0 - x) * (1.0 - y) * (-x.hypot(y) / length).exp()));
        assert_close(&region.prior_variances(&matern(0.5, length)), &[of_pairs.sum::<f64>() / count as f64], 1e-11);
    }
}
