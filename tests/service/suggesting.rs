//! Where to measure next, against models that have the measurements.

use kriged::gp::math::stats;
use serde_json::{Value, json};

use crate::common::*;

fn with_rows(server: &Server, model: &Value, points: &[Value], value: f64) -> Value {
    let records: Value = points.iter().map(|point| json!({"x": point[0], "y": point[1], "z": value})).collect();
    server.try_ask(model, "rows", json!({"records": records})).json(201)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn the_gain_is_the_fall_in_the_mean_variance() {
    let server = Server::start();
    let dataset = server.upload(&scattered(30));
    for (solver, cell, tolerance) in [("dense", 0.2, 1e-8), ("dense", 0.02, 0.05), ("vecchia", 0.02, 0.05)] {
        let (model, at) = (
            server.fit(&dataset, json!({"solver": {"type": solver}})),
            json!({"grid": {"bounds": [0, 0, 1, 1], "cell": cell}}),
        );
        let level = |model: &Value| {
            stats::mean(&numbers(&server.ask(model, "predict", json!({"at": at, "outputs": ["variance"]}))["variance"]))
        };
        let found = server.ask(&model, "suggest", json!({"goal": "variance", "count": 4, "at": at}));
        let fall = |points: &[Value]| level(&model) - level(&with_rows(&server, &model, points, 5.0));
        let gains = numbers(&found["gain"]);
        assert_near(&json!(gains.iter().sum::<f64>() / fall(list(&found["points"]))), &json!(1), tolerance);
        let rivals =
            (0..25).map(|cell| fall(&[json!([0.1 + 0.2 * f64::from(cell % 5), 0.1 + 0.2 * f64::from(cell / 5)])]));
        assert!(rivals.fold(0.0, f64::max) <= gains[0] * (1.0 + tolerance));
    }
}

#[test]
fn the_gain_is_the_expected_fall_in_doubt() {
    let server = Server::start();
    let (model, at) =
        (server.fit(&server.upload(&scattered(12)), json!({})), json!({"grid": {"bounds": [0, 0, 1, 1], "cell": 0.1}}));
    let doubt = |model: &Value| {
        let chances = numbers(&server.ask(model, "predict", json!({"at": at, "thresholds": [5.3]}))["exceedance"]);
        stats::mean(&chances.iter().map(|chance| chance * (1.0 - chance)).collect::<Vec<_>>())
    };
    let found = server.ask(&model, "suggest", json!({"goal": "threshold", "threshold": 5.3, "at": at}));
    let there = server.ask(&model, "predict", json!({"at": {"points": found["points"]}, "include_noise": true}));
    let after = |z: f64| {
        doubt(&with_rows(
            &server,
            &model,
            list(&found["points"]),
            numbers(&there["mean"])[0] + z * numbers(&there["sd"])[0],
        ))
    };
    let expected: f64 =
        (-16..=16).map(|step| 0.25 * f64::from(step)).map(|z| 0.25 * stats::normal_density(z) * after(z)).sum();
    assert_near(&json!(numbers(&found["gain"])[0] / (doubt(&model) - expected)), &json!(1), 0.01);
    server.try_ask(&model, "suggest", json!({"goal": "threshold", "at": at})).is_refused("/threshold", "needs");
    server
        .try_ask(&model, "suggest", json!({"goal": "variance", "bounds": [[0, 1], [0, 1]]}))
        .is_refused("/bounds", "among `at`");
}

#[test]
fn expected_improvement_is_its_closed_form() {
    let server = Server::start();
    let dataset = server.upload(&scattered(25));
    let (model, at) = (server.fit(&dataset, json!({})), json!({"grid": {"bounds": [0, 0, 1, 1], "cell": 0.02}}));
    let (rows, map) = (
        server.ask(&model, "predict", json!({"at": {"dataset": dataset}})),
        server.ask(&model, "predict", json!({"at": at})),
    );
    for (goal, sign) in [("minimum", -1.0), ("maximum", 1.0)] {
        let best = numbers(&rows["mean"]).iter().map(|mean| sign * mean).fold(f64::MIN, f64::max);
        let improvement = |(mean, sd): (f64, f64)| {
            let z = (sign * mean - best) / sd;
            sd * (stats::normal_density(z) + z * stats::normal_cdf(z))
        };
        let all: Vec<f64> = numbers(&map["mean"]).into_iter().zip(numbers(&map["sd"])).map(improvement).collect();
        let [among, within] = [
            json!({"goal": goal, "count": 3, "at": at}),
            json!({"goal": goal, "count": 3, "bounds": [[0, 1], [0, 1]]}),
        ]
        .map(|request| server.ask(&model, "suggest", request));
        assert_near(
            &json!([among["gain"][0], all[among["index"][0].as_u64().unwrap() as usize]]),
            &json!(vec![stats::span(&all).1; 2]),
            1e-9,
        );
        assert!(numbers(&within["gain"])[0] >= 0.999 * stats::span(&all).1);
        for found in [among, within] {
            let places = numbers(&found["points"]);
            assert!((places[0] - places[2]).hypot(places[1] - places[3]) > 0.05, "{found}");
        }
    }
}

#[test]
fn the_default_model_finds_a_minimum() {
    let server = Server::start();
    let bowl = |x: f64, y: f64| (x - 0.3).powi(2) + 2.0 * (y + 0.2).powi(2) + 0.3 * ((x - 0.3) * 5.0).sin().powi(2);
    // Its values are so skewed that a transform suits the first few.
    let valley = |x: f64, y: f64| 100.0 * (1.5 * y + 0.5 - 4.0 * x * x).powi(2) + (1.0 - 2.0 * x).powi(2);
    for (function, steps, regret) in [(bowl as fn(f64, f64) -> f64, 18, 1e-3), (valley, 36, 1e-2)] {
        let mut rows = scattered(8);
        rows["z"] = numbers(&rows["x"]).into_iter().zip(numbers(&rows["y"])).map(|(x, y)| function(x, y)).collect();
        let (mut model, mut least) = (server.default_model(&rows, json!({})), f64::MAX);
        for _ in 0..steps {
            let request = json!({"goal": "minimum", "bounds": [[-1, 1], [-1, 1]]});
            let place = numbers(&server.ask(&model, "suggest", request)["points"]);
            let value = function(place[0], place[1]);
            let row = json!({"records": [{"x": place[0], "y": place[1], "z": value}], "refit": true});
            (model, least) = (server.try_ask(&model, "rows", row).json(201), least.min(value));
        }
        assert!(least < regret, "{least}");
    }
}
