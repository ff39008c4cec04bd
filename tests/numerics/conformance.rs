//! One suite for every solver. Vecchia runs on few enough rows that it conditions on all of them.

use kriged::gp::inference::{Effort, infer};
use kriged::gp::predict::{Prediction, Wanted, predict};
use kriged::gp::validate::{self, Split, Validation};

use super::*;

const VALUES: [f64; 4] = [1.3, 0.45, 0.3, 0.2];

/// Every solver can serve this: compact, separable, and on a complete grid in a shuffled order.
fn shared_problem(columns: usize, rows: usize, noise: f64) -> (Problem, [f64; 4]) {
    let points = lattice(columns, rows).select(&random::permutation(0, columns * rows));
    let kernel = Kernel::Product(vec![
        radial(Profile::new(&radial::wendland::CURVE, None), Param::fitted(0), &[(0, Param::fitted(1))]),
        radial(matern_profile(Param::fixed(0.5)), Param::fixed(1.0), &[(1, Param::fitted(2))]),
    ]);
    let values = [VALUES[0], VALUES[1], VALUES[2], noise];
    let data = field(&kernel.at(&values), &points, noise, 0);
    (problem(&points, data, TransformKind::Identity, 1, &kernel, Param::fitted(3)).at(&values), values)
}

/// On a grid in three axes. The first two share a length, and another factor ties them together.
fn shared_length_problem(side: usize, noise: f64) -> (Problem, [f64; 4]) {
    let points =
        Points::from_fn(side * side * 4, 3, |cell, axis| (cell / side.pow(axis as u32) % side) as f64 / side as f64);
    let on_the_map = |length: Param| [(0, length), (1, length)];
    let kernel = Kernel::Product(vec![
        radial(
            Profile::new(&radial::squared_exponential::CURVE, None),
            Param::fitted(0),
            &on_the_map(Param::fitted(1)),
        ),
        radial(Profile::new(&radial::wendland::CURVE, None), Param::fixed(1.0), &on_the_map(Param::fixed(0.6))),
        radial(Profile::new(&radial::spherical::CURVE, None), Param::fixed(1.0), &[(2, Param::fitted(2))]),
    ]);
    let values = [VALUES[0], VALUES[1], VALUES[2], noise];
    let data = field(&kernel.at(&values), &points, noise, 0);
    (problem(&points, data, TransformKind::Identity, 1, &kernel, Param::fitted(3)).at(&values), values)
}

/// The same, with a known error of its own on each row.
pub fn with_errors(problem: &Problem) -> Problem {
    let scale = 2.0 * problem.system.noise.common.value;
    let errors = uniform(problem.len(), 1, 7).axis(0).iter().map(|share| scale * share).collect();
    let observations = Arc::new(Observations { errors: Some(errors), ..(*problem.observations).clone() });
    let (kernel, noise) = (problem.system.prior.kernel.clone(), problem.system.noise.common);
    gaussian(observations, TransformKind::Identity, Level::Polynomial { degree: 1 }, kernel, noise).unwrap()
}

/// With the tolerance of each. The latent form solves by iteration.
fn cases() -> Vec<(Method, Problem, f64)> {
    let large = || shared_problem(25, 14, VALUES[3]).0;
    let [exact_limit, with_features] = [0, 21].map(|rank| Method::Vecchia { neighbours: 80, rank });
    let (times, rough) =
        (uniform(300, 1, 0), radial(matern_profile(Param::fixed(1.5)), Param::fixed(1.3), &[(0, Param::fixed(0.1))]));
    vec![
        (
            Method::StateSpace,
            problem(&times, field(&rough, &times, 0.2, 0), TransformKind::Identity, 1, &rough, Param::fixed(0.2)),
            1e-9,
        ),
        (Method::Sparse, large(), 1e-9),
        (Method::Grid, large(), 1e-9),
        (exact_limit, shared_problem(9, 8, 1e-3).0, 1e-9),
        (exact_limit, shared_problem(9, 8, 0.5).0, 1e-5),
        (Method::Sparse, with_errors(&large()), 1e-9),
        (exact_limit, with_errors(&shared_problem(9, 8, 1e-3).0), 1e-9),
        (exact_limit, with_errors(&shared_problem(9, 8, 0.5).0), 1e-5),
        (Method::Sparse, shared_length_problem(7, 0.2).0, 1e-9),
        (Method::Grid, shared_length_problem(7, 0.2).0, 1e-9),
        (exact_limit, shared_length_problem(4, 0.5).0, 1e-5),
        (with_features, with_errors(&shared_problem(9, 8, 0.5).0), 1e-8),
        (with_features, shared_length_problem(4, 1e-3).0, 1e-8),
    ]
}

fn flatten(prediction: Prediction) -> Vec<f64> {
    prediction
        .means
        .into_iter()
        .chain(prediction.variances)
        .chain(prediction.covariance.into_iter().flatten())
        .collect()
}

pub fn assert_equals_dense(method: Method, problem: &Problem, places: &Points, tolerance: f64) {
    println!("{method:?} {:?}", problem.system.prior.kernel);
    let (found, dense) = (model(problem, method), model(problem, Method::Dense));
    assert_close(&[found.log_likelihood()], &[dense.log_likelihood()], tolerance);
    for targets in [targets(Supports::points(places.clone())), targets(blocks(places, 0.1))] {
        for (spread, covariance) in [(false, false), (true, false), (true, true)] {
            let wanted = Wanted { spread, covariance, ..Wanted::default() };
            let [found, dense] =
                [&found, &dense].map(|model| flatten(predict(model, &targets, &wanted, quiet()).unwrap()));
            assert_close(&found, &dense, tolerance);
        }
    }
    for split in [Split::LeaveOneOut, Split::random_folds(problem.len(), 3, 0)] {
        let [found, dense] = [&found, &dense].map(|model| {
            Validation::new(model, &validate::score(model, 0, &split, u64::MAX, quiet()).unwrap()).unwrap()
        });
        assert_close(found.means.iter().chain(&found.sds), dense.means.iter().chain(&dense.sds), tolerance);
    }
}

pub fn assert_gradient_is_right(method: Method, problem: &Problem, values: &[f64], tolerance: f64) {
    println!("{method:?} {values:?}");
    let solver = method.solver(&problem.system, u64::MAX, quiet()).unwrap();
    for restricted in [false, true] {
        let effort = Effort::FULL.restricted(restricted);
        let at = |values: &[f64]| infer(&problem.at(values), &*solver, None, effort, quiet()).unwrap();
        let differences = (0..values.len()).map(|slot| {
            let [up, down, far_up, far_down] = [1.0005, 0.9995, 1.001, 0.999].map(|change| {
                let mut moved = values.to_vec();
                moved[slot] *= change;
                let posterior = at(&moved);
                if restricted { posterior.restricted_log_likelihood } else { posterior.log_likelihood }
            });
            (8.0 * (up - down) - (far_up - far_down)) / (6e-3 * values[slot])
        });
        assert_close(
            &at(values).gradient(restricted, values.len(), quiet()).unwrap(),
            &differences.collect::<Vec<_>>(),
            tolerance,
        );
    }
}

#[test]
fn solvers_equal_dense() {
    let places = Points::from_fn(150, 3, |row, axis| 1.4 * uniform(150, 3, 1).axis(axis)[row] - 0.2);
    for (method, problem, tolerance) in cases() {
        assert_equals_dense(method, &problem, &places.on_axes(&problem.system.prior.kernel.axes()), tolerance);
    }
}

#[test]
fn gradients_match_finite_differences() {
    // The latent form solves by iteration.
    for (method, noise, tolerance) in [
        (Method::Dense, 0.2, 1e-7),
        (Method::Sparse, 0.2, 1e-7),
        (Method::Grid, 0.2, 1e-7),
        (Method::VECCHIA, 2e-3, 1e-7),
        (Method::VECCHIA, 0.5, 1e-4),
        (Method::Vecchia { neighbours: 20, rank: 45 }, 0.2, 1e-7),
    ] {
        for (problem, values) in [shared_problem(25, 14, noise), shared_length_problem(7, noise)] {
            assert_gradient_is_right(method, &problem, &values, tolerance);
            if method != Method::Grid {
                assert_gradient_is_right(method, &with_errors(&problem), &values, tolerance);
            }
        }
    }
}

/// Most of its eigenvectors are left out.
#[test]
fn a_smooth_kernel_on_a_grid_in_three_axes_equals_dense() {
    let points = Points::from_fn(40 * 4 * 3, 3, |cell, axis| {
        [cell % 40, cell / 40 % 4 * 10, cell / 160 * 13][axis] as f64 / 40.0
    });
    let kernel = radial(
        Profile::new(&radial::squared_exponential::CURVE, None),
        Param::fixed(2.0),
        &[0, 1, 2].map(|axis| (axis, Param::fixed(0.3))),
    );
    let problem =
        problem(&points, field(&kernel, &points, 0.1, 0), TransformKind::Identity, 0, &kernel, Param::fixed(0.1));
    let places = Points::from_fn(40, 3, |row, axis| 2.0 * uniform(40, 3, 1).axis(axis)[row] - 0.5);
    assert_equals_dense(Method::Grid, &problem, &places, 1e-9);
}

/// Its points span several strips, most of which a compact kernel passes over.
#[test]
fn the_mean_over_a_large_region_has_the_variance_of_its_points() {
    let points = lattice(30, 40);
    let region = targets(Supports::means(points.clone(), [1200].into_iter(), vec![1.0 / 1200.0; 1200], 2));
    let problem = shared_problem(25, 14, 0.2).0;
    let kernel = radial(
        Profile::new(&radial::spherical::CURVE, None),
        Param::fixed(1.0),
        &[0, 1].map(|axis| (axis, Param::fixed(0.15))),
    );
    let compact = super::problem(
        &problem.system.prior.points,
        problem.observations.values.clone(),
        TransformKind::Identity,
        0,
        &kernel,
        Param::fixed(0.2),
    );
    for (method, problem) in [(Method::Sparse, compact), (Method::Grid, problem)] {
        let joint = Wanted { covariance: true, ..Wanted::default() };
        let by_point =
            predict(&model(&problem, Method::Dense), &targets(Supports::points(points.clone())), &joint, quiet())
                .unwrap();
        let found =
            predict(&model(&problem, method), &region, &Wanted { spread: true, ..Wanted::default() }, quiet()).unwrap();
        assert_close(
            &flatten(found),
            &[stats::mean(&by_point.means), by_point.covariance.unwrap().mean().unwrap()],
            1e-10,
        );
    }
}

#[test]
fn a_covariance_among_many_tiles_of_targets_is_that_of_dense() {
    let (points, length) = (uniform(900, 2, 5), Param::fixed(0.12));
    let kernel = radial(Profile::new(&radial::wendland::CURVE, None), Param::fixed(1.0), &[(0, length), (1, length)]);
    let problem =
        problem(&points, field(&kernel, &points, 0.1, 5), TransformKind::Identity, 1, &kernel, Param::fixed(0.1));
    let (places, joint) =
        (targets(Supports::points(uniform(300, 2, 6))), Wanted { covariance: true, ..Wanted::default() });
    let [sparse, dense] = [Method::Sparse, Method::Dense]
        .map(|method| flatten(predict(&model(&problem, method), &places, &joint, quiet()).unwrap()));
    assert_close(&sparse, &dense, 1e-10);
}

#[test]
fn draws_have_the_covariance_of_dense() {
    const COUNT: usize = 20_000;
    for (method, problem, _) in cases() {
        let places = targets(Supports::points(Points::from_axes(
            &[[0.51, 0.53, 1.4], [0.5, 0.52, 1.1], [0.2, 0.2, 0.6]][..problem.system.prior.points.dims()],
        )));
        let expected = predict(
            &model(&problem, Method::Dense),
            &places,
            &Wanted { covariance: true, ..Wanted::default() },
            quiet(),
        )
        .unwrap();
        let draws = draw(&model(&problem, method), &places, COUNT, true).draws;
        for ((i, j), covariance) in expected.covariance.as_ref().unwrap().indexed_iter() {
            let found =
                draws.iter().map(|draw| (draw[i] - expected.means[i]) * (draw[j] - expected.means[j])).sum::<f64>()
                    / COUNT as f64;
            assert!(
                (found - covariance).abs() < 0.04 * (expected.variances[i] * expected.variances[j]).sqrt(),
                "{method:?}"
            );
        }
    }
}

#[test]
fn a_decoded_factor_is_the_encoded_one() {
    for (method, problem, _) in cases().into_iter().chain([(Method::Dense, shared_problem(25, 14, 0.2).0, 0.0)]) {
        let places = targets(Supports::points(uniform(20, problem.system.prior.points.dims(), 1)));
        let (original, mut bytes) = (model(&problem, method), Vec::new());
        original.encode(&mut bytes).unwrap();
        let decoded = Model::decode(problem.clone(), original.recipe(), &mut &bytes[..], quiet()).unwrap();
        let [found, expected] = [&decoded, &original].map(|model| {
            flatten(predict(model, &places, &Wanted { spread: true, ..Wanted::default() }, quiet()).unwrap())
        });
        assert_eq!(found, expected);
        assert!(Model::decode(problem, original.recipe(), &mut &bytes[..bytes.len() - 1], quiet()).is_err());
    }
}

#[test]
fn a_dense_factor_of_many_panels_solves_its_system() {
    let points = uniform(2700, 2, 0);
    let problem = problem(
        &points,
        points.axis(0).iter().map(|x| (9.0 * x).sin()).collect(),
        TransformKind::Identity,
        0,
        &matern(1.5, 0.2),
        Param::fixed(0.1),
    );
    let solved = &model(&problem, Method::Dense).posterior.solved;
    let product = problem.system.prior.kernel.matrix(&points, &points).dot(&solved.weights) + 0.1 * &solved.weights;
    assert_close(&product, &solved.values, 1e-9);
}
