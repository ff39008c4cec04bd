//! Tests of the mathematics, through the library.

mod accuracy;
mod choice;
mod conformance;
mod coverage;
mod inference;
mod kernels;
mod neighbours;
mod optimiser;
mod sampling;
mod series;
mod summation;

use std::sync::{Arc, LazyLock};

use kriged::gp::kernel::{Kernel, Metric, Param, Profile, radial};
use kriged::gp::math::{linalg, random, stats};
use kriged::gp::observation::Likelihood;
use kriged::gp::simulate::{self, Draws, Simulation, Summaries};
use kriged::gp::solver::Method;
use kriged::gp::transform::TransformKind;
use kriged::gp::trend::Level;
use kriged::gp::{Control, Formulation, Model, NoiseModel, Observations, Points, Problem, Progress, Supports, Targets};
use rand::RngExt;

fn quiet() -> Progress<'static> {
    static CONTROL: LazyLock<Control> = LazyLock::new(Control::default);
    CONTROL.progress()
}

fn uniform(len: usize, dims: usize, seed: u64) -> Points {
    let mut stream = random::stream(seed, 0);
    Points::from_axes(&(0..dims).map(|_| (0..len).map(|_| stream.random()).collect()).collect::<Vec<Vec<f64>>>())
}

fn lattice(columns: usize, rows: usize) -> Points {
    Points::from_fn(columns * rows, 2, |cell, axis| {
        [(cell % columns) as f64 / columns as f64, (cell / columns) as f64 / rows as f64][axis]
    })
}

fn radial(profile: Profile, variance: Param, lengths: &[(usize, Param)]) -> Kernel {
    Kernel::Radial { variance, profile, metric: Metric::new(lengths.to_vec()) }
}

fn matern_profile(nu: Param) -> Profile {
    radial::matern::profile(nu)
}

/// On two axes, with a variance of 1.
fn matern(nu: f64, length: f64) -> Kernel {
    radial(matern_profile(Param::fixed(nu)), Param::fixed(1.0), &[(0, Param::fixed(length)), (1, Param::fixed(length))])
}

fn problem(
    points: &Points,
    values: Vec<f64>,
    family: TransformKind,
    degree: usize,
    kernel: &Kernel,
    noise: Param,
) -> Problem {
    let observations = Observations::plain(Arc::new(points.clone()), values);
    gaussian(Arc::new(observations), family, Level::Polynomial { degree }, kernel.clone(), noise).unwrap()
}

fn gaussian(
    observations: Arc<Observations>,
    kind: TransformKind,
    level: Level,
    kernel: Kernel,
    noise: Param,
) -> kriged::gp::Result<Problem> {
    let (transforms, noise) = (vec![observations.transform(0, kind, None)?], NoiseModel::Common(noise));
    Problem::new(observations, Formulation { transforms, level, kernel, noise, likelihood: Likelihood::Gaussian })
}

fn model(problem: &Problem, method: Method) -> Model {
    Model::new(problem.clone(), method, quiet()).unwrap()
}

fn targets(supports: Supports) -> Targets {
    let covariates = linalg::zeros(supports.len(), 0);
    Targets::new(supports, covariates)
}

/// Means over four points around each centre.
fn blocks(centres: &Points, side: f64) -> Supports {
    let points = Points::from_fn(4 * centres.len(), centres.dims(), |index, axis| {
        centres.axis(axis)[index / 4] + side * ((index >> axis & 1) as f64 - 0.5)
    });
    Supports::means(points, (0..centres.len()).map(|_| 4), vec![0.25; 4 * centres.len()], centres.dims())
}

fn draw(model: &Model, targets: &Targets, count: usize, conditional: bool) -> Simulation {
    let draws = Draws { variate: 0, count, seed: 1, conditional, include_noise: false, memory_limit: u64::MAX };
    simulate::simulate(
        model,
        targets,
        &draws,
        &Summaries { keep_draws: true, moments: true, quantiles: &[], thresholds: &[] },
        quiet(),
    )
    .unwrap()
}

/// What `draw` should give first, by a plain Cholesky factor.
fn first_draw(means: &[f64], mut covariance: linalg::Matrix) -> Vec<f64> {
    linalg::cholesky(covariance.view_mut()).unwrap();
    let mut stream = random::stream(1, 0);
    let white = ndarray::Array1::from_shape_simple_fn(means.len(), || random::normal(&mut stream));
    (covariance.dot(&white) + ndarray::aview1(means)).to_vec()
}

/// One draw of the kernel plus noise, by a plain Cholesky factor.
fn field(kernel: &Kernel, points: &Points, noise: f64, seed: u64) -> Vec<f64> {
    let (mut root, mut stream) = (kernel.matrix(points, points), random::stream(seed, 1));
    root.diag_mut().mapv_inplace(|variance| variance + noise + 1e-10);
    linalg::cholesky(root.view_mut()).unwrap();
    root.dot(&ndarray::Array1::from_shape_simple_fn(points.len(), || random::normal(&mut stream))).to_vec()
}

#[track_caller]
fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected): (Vec<_>, Vec<_>) = (found.into_iter().collect(), expected.into_iter().collect());
    assert_eq!(found.len(), expected.len());
    for (index, (a, b)) in found.into_iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "[{index}] is {a}, not {b}");
    }
}
