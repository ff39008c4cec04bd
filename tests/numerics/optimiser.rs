use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kriged::gp::math::optimise::{Evaluation, Minimum, Search, golden_section, newton_gain};

use super::*;

fn search(function: impl Fn(f64, f64) -> Evaluation + Sync) -> Minimum {
    let search = Search { function: &|at| Ok(function(at[0], at[1])), bounds: &[(-9.0, 9.0); 2], tolerance: 1e-9 };
    search.run(&[-1.2, 1.0], &mut None, quiet()).unwrap().unwrap()
}

#[test]
fn it_converges_in_rosenbrocks_valley() {
    let found = search(|x, y| {
        let bend = y - x * x;
        Some(((1.0 - x).powi(2) + 100.0 * bend * bend, vec![2.0 * (x - 1.0) - 400.0 * x * bend, 200.0 * bend]))
    });
    assert!(found.converged);
    assert_close(&found.position, &[1.0, 1.0], 1e-3);
}

#[test]
fn a_search_that_is_stuck_on_a_slope_has_not_converged() {
    let bowl = |x: f64, y: f64| 10.0 * ((x - 3.0).powi(2) + y * y);
    let misled = search(|x, y| Some((bowl(x, y), vec![20.0 * (3.0 - x), -20.0 * y])));
    let walled = search(|x, y| (x < 0.0).then(|| (bowl(x, y), vec![20.0 * (x - 3.0), 20.0 * y])));
    assert!(!misled.converged && !walled.converged);
}

/// A narrow, slanted bowl around (3, 1).
fn slanted_bowl(at: &[f64]) -> Evaluation {
    let (x, y) = (at[0] - 3.0, at[1] - 1.0);
    Some((50.0 * x * x + 9.0 * x * y + 0.5 * y * y, vec![100.0 * x + 9.0 * y, 9.0 * x + y]))
}

#[test]
fn it_ends_on_the_bound_that_holds_it_back() {
    let function = |at: &[f64]| {
        assert!(at[0] <= 2.5, "{at:?} is outside the box");
        Ok(slanted_bowl(at))
    };
    let search = Search { function: &function, bounds: &[(-9.0, 2.5), (-9.0, 9.0)], tolerance: 1e-12 };
    for start in [[-4.0, -4.0], [20.0, 0.0]] {
        let found = search.run(&start, &mut None, quiet()).unwrap().unwrap();
        assert!(found.converged);
        assert_close(&found.position, &[2.5, 5.5], 1e-5);
    }
}

#[test]
fn a_measured_curvature_takes_it_to_the_minimum_in_one_step() {
    let evaluations = AtomicUsize::new(0);
    let function = |at: &[f64]| {
        evaluations.fetch_add(1, Relaxed);
        Ok(slanted_bowl(at))
    };
    let (search, start) = (Search { function: &function, bounds: &[(-9.0, 9.0); 2], tolerance: 0.1 }, [2.9, 2.5]);
    let mut curvature = search.curvature(&start).unwrap();
    assert_close(curvature.as_ref().unwrap(), &[100.0, 9.0, 9.0, 1.0], 1e-8);
    let (value, gradient) = slanted_bowl(&start).unwrap();
    assert_close(&[newton_gain(search.bounds, curvature.as_ref().unwrap(), &start, &gradient)], &[value], 1e-7);
    evaluations.store(0, Relaxed);
    let found = search.run(&start, &mut curvature, quiet()).unwrap().unwrap();
    assert_close(&found.position, &[3.0, 1.0], 1e-6);
    assert_eq!(evaluations.into_inner(), 2);
}

#[test]
fn it_gives_nothing_from_a_start_where_the_function_is_undefined() {
    let search = Search { function: &|_| Ok(None), bounds: &[(-9.0, 9.0)], tolerance: 1e-9 };
    assert!(search.run(&[0.0], &mut None, quiet()).unwrap().is_none());
}

#[test]
fn golden_section_finds_a_dip_or_the_lower_end() {
    for (centre, expected) in [(0.3, 0.3), (-5.0, -1.0), (5.0, 2.0)] {
        let found = golden_section((-1.0, 2.0), 1e-4, |x: f64| Ok((x - centre).abs())).unwrap();
        assert_close(&[found], &[expected], 1e-4);
    }
}
