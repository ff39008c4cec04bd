//! Each kind of data, through every operation and every solver, and back from the store.

use kriged::gp::math::random;
use rand::RngExt;
use serde_json::{Value, json};

use crate::common::*;

pub fn survey(rows: usize) -> Value {
    let (mut columns, mut stream) = (scattered(rows), random::stream(8, 0));
    let z = numbers(&columns["z"]);
    let mut successes = |trials: usize, chance: f64| (0..trials).filter(|_| stream.random_bool(chance)).count();
    columns["found"] = z.iter().map(|z| ["absent", "present"][successes(1, (z - 3.5) / 3.0)]).collect();
    columns["count"] = z.iter().map(|z| successes(200, (2.0 * z - 14.0).exp())).collect();
    columns["lead"] = z.iter().map(|&z| if z < 4.9 { json!("<4.9") } else { json!(z) }).collect();
    columns["rain"] = z.iter().map(|z| (z - 5.0).max(0.0).powi(2)).collect();
    columns["dear"] =
        z.iter().zip(0..).map(|(z, row)| (row % 3 == 0).then_some(z + (row as f64).sin() / 5.0)).collect();
    columns["soil"] = (0..rows).map(|row| ["clay", "sand"][row % 2]).collect();
    columns
}

/// Changes to the common spec, for `survey`.
pub fn kinds() -> Vec<Value> {
    let kinds = [
        json!({"target": "found"}),
        json!({"target": "count", "likelihood": {"type": "poisson"}}),
        json!({"target": "count", "likelihood": {"type": "negative_binomial", "size": 20}}),
        json!({"likelihood": {"type": "student_t", "dof": {}}}),
        json!({"target": "lead", "transform": {"type": "log"}}),
        json!({"target": "rain", "floor": 0, "transform": {"type": "box_cox", "lambda": 0.5}}),
        json!({"noise": {"varies": true}}),
        json!({"target": ["dear", "z"]}),
        json!({"target": ["lead", "dear"], "transform": {"type": "log"}}),
    ];
    let open = |mut kind: Value| {
        (kind["kernel"], kind["noise"]) = (json!({"type": "matern", "nu": 1.5}), kind["noise"].take());
        kind
    };
    kinds.map(open).into()
}

fn summary(server: &Server, model: &Value, dataset: &str) -> Value {
    let found = server.ask(model, "predict", json!({"at": {"dataset": dataset}, "include_noise": true}));
    json!([model["log_likelihood"], found["mean"], found["sd"]])
}

#[test]
fn solvers_agree_and_a_stored_model_is_the_fitted_one() {
    let server = Server::start();
    let (dataset, other) = (server.upload(&survey(60)), server.store.serve(&[]));
    for mut kind in kinds() {
        (kind["inputs"], kind["solver"]) = (json!(["x"]), json!({"type": "dense"}));
        let fitted = server.fit(&dataset, kind);
        let expected = summary(&server, &fitted, &dataset);
        for (solver, tolerance) in [("dense", 1e-9), ("state_space", 1e-4), ("vecchia", 0.01)] {
            let mut spec = fitted["spec"].clone();
            spec["solver"] = json!({"type": solver});
            println!("{spec}");
            let model = server.post("/v1/models", &spec).json(201);
            let found = summary(&server, &model, &dataset);
            assert_near(&found, &expected, tolerance);
            assert_near(&summary(&other, &model, &dataset), &found, 1e-9);
        }
    }
}

#[test]
fn draws_agree_with_predictions_at_points_blocks_and_regions() {
    let server = Server::start();
    let dataset = server.upload(&survey(80));
    let triangle = json!({"type": "Polygon", "coordinates": [[[0, 0], [0.6, 0], [0, 0.6], [0, 0]]]});
    let points = json!({"points": [[0.3, 0.2], [0.8, 0.1]]});
    for kind in kinds() {
        println!("{kind}");
        let model = server.fit(&dataset, kind);
        for mut asked in [
            json!({"at": points}),
            json!({"at": points, "include_noise": true}),
            json!({"at": points, "block": {"size": [0.2, 0.2], "points_per_side": 3}}),
            json!({"at": {"regions": triangle}}),
        ] {
            let predicted = server.ask(&model, "predict", asked.clone());
            (asked["count"], asked["seed"], asked["outputs"]) = (json!(4000), json!(1), json!(["mean", "sd"]));
            let drawn = server.ask(&model, "simulate", asked.clone());
            for (place, sd) in numbers(&predicted["sd"]).into_iter().enumerate() {
                let gap = |field: &str| (numbers(&drawn[field])[place] - numbers(&predicted[field])[place]).abs() / sd;
                assert!(gap("mean") < 0.08 && gap("sd") < 0.25, "{asked}: {drawn} beside {predicted}");
            }
        }
        let median =
            server.ask(&model, "predict", json!({"at": points, "quantiles": [0.3]}))["quantiles"][0][0].clone();
        let above = server.ask(&model, "predict", json!({"at": points, "thresholds": [median]}));
        assert_near(&above["exceedance"][0][0], &json!(0.7), 1e-3);
    }
}

#[test]
fn validation_of_each_kind_beats_the_mean_and_covers() {
    let server = Server::start();
    let dataset = server.upload(&survey(200));
    for kind in kinds() {
        let model = server.fit(&dataset, kind.clone());
        for method in ["loo", "kfold"] {
            let found = server.ask(&model, "validate", json!({"method": method, "seed": 1}));
            let scores = &found["scores"];
            assert!(scores["rmse"].as_f64() < found["baselines"]["mean"]["rmse"].as_f64(), "{kind}: {scores}");
            assert!(scores["coverage_95"].as_f64() > Some(0.88), "{kind}: {scores}");
            assert_eq!(scores["brier"].is_number(), kind["target"] == "found");
        }
    }
}

#[test]
fn auto_passes_over_a_solver_that_cannot_serve() {
    let server = Server::start();
    let [x, y]: [Vec<f64>; 2] = [1, 50].map(|stride| (0..2500).map(|cell| f64::from(cell / stride % 50)).collect());
    let z: Vec<bool> = x.iter().zip(&y).map(|(x, y)| (0.2 * x).sin() > (7.0 * y * x).cos()).collect();
    let dataset = server.upload(&json!({"x": x, "y": y, "z": z}));
    let kernel = json!({"type": "squared_exponential", "variance": 1, "length_scale": 4});
    let mut changes = json!({"kernel": kernel, "noise": null, "likelihood": {"type": "binomial"}});
    assert_ne!(server.fit(&dataset, changes.clone())["solver"], "grid");
    changes["solver"] = json!({"type": "grid"});
    server.try_fit(&dataset, changes).is_refused("/solver", "`grid`");
}
