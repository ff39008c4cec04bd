use kriged::gp::kernel::Evaluator;
use kriged::gp::kernel::formula::{self, Formula, Step};
use rand::seq::IndexedRandom;

use super::*;

fn parse(text: &str) -> Result<Kernel, String> {
    let variable = |name: &str| match name {
        "d" => Ok(Step::Distance),
        "a" | "b" => Ok(Step::Coordinate { side: usize::from(name == "b"), axis: 0 }),
        "p" | "q" => Ok(Step::Parameter(usize::from(name == "q"))),
        _ => Err(name.to_owned()),
    };
    let steps = formula::parse(text, &variable)?.into();
    Ok(Kernel::Formula(Formula {
        steps,
        params: vec![Param::fitted(0), Param::fitted(1)],
        distance_axes: vec![0, 1],
        categorical_axes: Vec::new(),
    }))
}

#[test]
fn every_derivative_matches_its_finite_difference() {
    let (slot, values) = (Param::fitted, [1.3, 0.7, 0.9, 1.7, 33.0, 0.4, 25.0, -50.0]);
    let lengths = vec![(0, slot(1)), (1, slot(2))];
    let rotated = |profile: Profile| Kernel::Radial {
        variance: slot(0),
        profile,
        metric: Metric { azimuth_deg: Some(slot(4)), ..Metric::new(lengths.clone()) },
    };
    let closed_forms = [0.5, 1.5, 2.5].map(|nu| matern_profile(Param::fixed(nu)));
    let others = [
        Profile::new(&radial::squared_exponential::CURVE, None),
        matern_profile(slot(3)),
        Profile::new(&radial::rational_quadratic::CURVE, Some(slot(3))),
        Profile::new(&radial::spherical::CURVE, None),
        Profile::new(&radial::wendland::CURVE, None),
    ];
    let kernels = closed_forms.into_iter().chain(others).map(rotated).chain([
        Kernel::Radial {
            variance: Param::fixed(1.0),
            profile: matern_profile(Param::fixed(1.5)),
            metric: Metric {
                azimuth_deg: Some(slot(4)),
                tilt_deg: Some([slot(6), slot(7)]),
                ..Metric::new(vec![(0, slot(1)), (1, slot(3)), (2, slot(5))])
            },
        },
        Kernel::Periodic { variance: slot(0), period: slot(3), lengths: lengths.clone() },
        Kernel::Linear { variance: slot(0), bias: slot(3), offsets: lengths.clone() },
        Kernel::Product(vec![
            rotated(Profile::new(&radial::wendland::CURVE, None)),
            Kernel::Sum(vec![
                Kernel::Shared { variance: slot(3), axes: vec![] },
                Kernel::Shared { variance: slot(5), axes: vec![0] },
            ]),
        ]),
        parse("p ^ q * exp(-sqrt(d / q)) + tanh(p * a * b) + cos(d * p) / max(q, abs(sin(a))) - log(p + min(a, b))")
            .unwrap(),
        parse("p * exp(-(d / q) ^ p) + (d / q) ^ 2 * atan(q * a) + asin(a / (p + q)) + (-p) ^ 3").unwrap(),
    ]);
    let (points, weights) = (uniform(300, 3, 0), uniform(300, 1, 1));
    for kernel in kernels {
        let total = |values: &[f64]| {
            kernel
                .at(values)
                .matrix(&points, &points.slice(0..1))
                .iter()
                .zip(weights.axis(0))
                .map(|(a, b)| a * b)
                .sum::<f64>()
        };
        let differences = [0, 1, 2, 3, 4, 5, 6, 7].map(|slot| {
            let moved =
                |step: f64| std::array::from_fn::<_, 8, _>(|other| values[other] + step * f64::from(other == slot));
            (total(&moved(1e-5)) - total(&moved(-1e-5))) / 2e-5
        });
        let (here, mut gradient) = (kernel.at(&values), [0.0; 8]);
        Evaluator::new(&here, 3).fan_gradient(&points, 0, &points, 0, weights.axis(0), &mut gradient);
        assert_close(&gradient, &differences, 1e-5);
    }
}

#[test]
fn profiles_match_their_closed_forms() {
    let distances: Vec<f64> = (0..400).map(|step| if step == 0 { 0.0 } else { 1e-6 * 1.05f64.powi(step) }).collect();
    let check = |profile: Profile, formula: &dyn Fn(f64) -> f64| {
        let found = radial(profile, Param::fixed(1.0), &[(0, Param::fixed(1.0))])
            .matrix(&Points::from_axes(&[&distances]), &Points::from_axes(&[[0.0]]));
        assert_close(&found, &distances.iter().map(|&r| formula(r)).collect::<Vec<_>>(), 1e-11);
    };
    check(Profile::new(&radial::wendland::CURVE, None), &|r| (1.0 - r).max(0.0).powi(4) * (4.0 * r + 1.0));
    check(matern_profile(Param::fixed(3.5)), &|r| {
        let u = 7f64.sqrt() * r;
        (1.0 + u + 0.4 * u * u + u.powi(3) / 15.0) * (-u).exp()
    });
}

/// A random formula, and its value where p is 1.5 and q is 0.5.
fn random_formula(stream: &mut random::Stream, depth: usize) -> (String, f64) {
    if depth == 0 {
        let (text, value) = [("p", 1.5), ("q", 0.5), ("2", 2.0), ("2.5e-1", 0.25)].choose(stream).unwrap();
        return (text.to_string(), *value);
    }
    let [(a, x), (b, y), (c, z)] = [(); 3].map(|()| random_formula(stream, depth - 1));
    match stream.random_range(0..7) {
        0 => (format!("({a} - {b} - {c})"), x - y - z),
        1 => (format!("({a} + {b} * {c})"), x + y * z),
        2 => (format!("({a} / exp(sin({b})) * {c})"), x / y.sin().exp() * z),
        3 => (format!("(-{a} ^ 2)"), -(x * x)),
        4 => (format!("(cos({a}) + log(abs({b}) + 1))"), x.cos() + (y.abs() + 1.0).ln()),
        5 => (format!("(abs({a}) ^ tanh(abs({b})) + ({c}) ^ 3)"), x.abs().powf(y.abs().tanh()) + z.powi(3)),
        _ => (format!("max({a}, sqrt(abs({b})))"), x.max(y.abs().sqrt())),
    }
}

#[test]
fn random_formulas_evaluate_as_written_and_mangled_ones_never_panic() {
    let (mut stream, origin) = (random::stream(0, 0), uniform(1, 2, 0));
    let mut refused = 0;
    for _ in 0..2000 {
        let (mut text, expected) = random_formula(&mut stream, 2);
        assert_close(&parse(&text).unwrap().at(&[1.5, 0.5]).variances(&origin), &[expected], 1e-9);
        text.insert(
            stream.random_range(0..text.len()),
            *['(', ')', ',', '^', '-', 'é', '.', ' ', 'e'].choose(&mut stream).unwrap(),
        );
        refused += usize::from(parse(&text).map(|kernel| kernel.variances(&origin)).is_err());
    }
    assert!(refused > 1000);
}

#[test]
fn the_vectorised_exponential_is_as_good_as_its_argument() {
    use kriged::gp::math::simd::exp;
    assert_eq!([exp(0.0), exp(-701.0)], [1.0, 0.0]);
    for x in (-70_000..70_000).map(|step| f64::from(step) / 100.003) {
        assert!((exp(x) / x.exp() - 1.0).abs() <= f64::EPSILON * (2.0 + 0.25 * x.abs()), "at {x}");
    }
}
