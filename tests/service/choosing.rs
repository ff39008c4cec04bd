//! The default model, on data whose truth is known.

use serde_json::{Value, json};

use crate::common::*;

const PLACES: [[f64; 2]; 4] = [[0.2, 0.3], [0.5, 0.5], [0.67, 0.5], [0.8, 0.8]];

fn at_places(server: &Server, model: &Value) -> Value {
    server.ask(model, "predict", json!({"at": {"points": PLACES}, "include_noise": true, "quantiles": [0.001]}))
}

#[test]
fn each_kind_of_target_gets_its_model_and_the_spec_says_so() {
    let server = Server::start();
    let mut spoilt = field(120, |signal, error, _| signal + 0.1 * error);
    spoilt["z"][17] = json!(-950);
    for (columns, pointer, expected, word) in [
        (
            field(200, |signal, error, _| (1.5 * signal + 0.5 * error).exp()),
            "/transform/type",
            json!("log"),
            "logarithm",
        ),
        (field(150, |signal, error, _| signal + 0.3 * error), "/transform/type", json!("none"), "kernel"),
        (field(150, |signal, error, _| (signal + 0.3 * error).max(0.0)), "/floor", json!(0.0), "never negative"),
        (
            field(150, |signal, error, _| f64::from(signal + error > 0.0)),
            "/likelihood/type",
            json!("binomial"),
            "probabilities",
        ),
        (spoilt, "/likelihood/type", json!("student_t"), "little weight"),
        (
            field(300, |signal, error, x| signal + error * 0.03 * (3.5 * x).exp()),
            "/noise/varies",
            json!(true),
            "noisier",
        ),
        (field(60, |signal, _, _| signal), "/noise/variance", json!(0.0), "no noise"),
        (field(100, |_, error, x| 9.0 * x - 4.0 + error), "/mean/type", json!("polynomial"), "trend"),
    ] {
        let model = server.default_model(&columns, json!({}));
        assert_eq!(model["spec"].pointer(pointer), Some(&expected), "{}", model["candidates"]);
        assert!(model["reasons"].to_string().contains(word), "{}", model["reasons"]);
        assert_eq!(model["warnings"], json!([]), "{pointer}");
        let again = server.post("/v1/models", &model["spec"]).json(201);
        let [first, second] = [&model, &again].map(|model| at_places(&server, model));
        assert_eq!((&first["mean"], &first["sd"]), (&second["mean"], &second["sd"]), "{pointer}");
        if numbers(&columns["z"]).iter().all(|&value| value >= 0.0) {
            assert!(numbers(&first["quantiles"]).iter().all(|&bound| bound >= 0.0), "{pointer}");
        }
        if ["little weight", "no noise"].contains(&word) {
            assert_near(
                &first["mean"],
                &json!(PLACES.map(|[x, y]| waves(x, y))),
                if word == "no noise" { 1e-3 } else { 0.15 },
            );
        }
    }
}

#[test]
fn units_and_the_order_of_rows_and_columns_change_nothing() {
    let server = Server::start();
    for rows in [90, 1500] {
        let columns = field(rows, |signal, error, _| (signal + 0.4 * error).exp());
        let changed = |name: &str, change: fn(f64) -> f64| {
            numbers(&columns[name]).into_iter().rev().map(change).collect::<Vec<_>>()
        };
        let other = json!({"y": changed("y", |y| 5e6 + 1e3 * y), "x": changed("x", |x| 1e3 * x), "z": changed("z", |z| 1e-4 * z)});
        let [plain, other] = [&columns, &other].map(|columns| server.default_model(columns, json!({})));
        assert_eq!(plain["candidates"][0]["description"], other["candidates"][0]["description"]);
        let found =
            server.ask(&other, "predict", json!({"at": {"points": PLACES.map(|[x, y]| [5e6 + 1e3 * y, 1e3 * x])}}));
        let means: Vec<f64> = numbers(&found["mean"]).iter().map(|mean| 1e4 * mean).collect();
        assert_near(&json!(means), &at_places(&server, &plain)["mean"], 2e-3);
    }
}

#[test]
fn what_is_given_is_kept_and_keeps_its_units() {
    let (server, skewed) = (Server::start(), field(80, |signal, error, _| (1.5 * signal + 0.5 * error).exp()));
    let spec = |changes: Value| server.default_model(&skewed, changes)["spec"].take();
    let noisy = spec(json!({"noise": {"variance": 2}}));
    assert_eq!(
        (&noisy["noise"]["variance"], noisy.get("transform"), &noisy["floor"]),
        (&json!(2.0), None, &json!(0.0))
    );
    let plain = spec(json!({"transform": {"type": "none"}, "floor": null}));
    assert_eq!(
        (&plain["transform"]["type"], &plain["floor"], &plain["likelihood"]["type"]),
        (&json!("none"), &Value::Null, &json!("gaussian"))
    );
    assert!(spec(json!({"transform": {"type": "log"}})).get("floor").is_none());
    let told = spec(json!({"kernel": {"type": "matern"}}));
    assert!(told.get("transform").or(told.get("floor")).is_none() && told["fit"]["method"] == "map");
    let dry = field(80, |signal, error, _| (signal + 0.3 * error).max(0.0));
    assert_eq!(
        server.default_model(&dry, json!({"transform": {"type": "box_cox", "lambda": 0.5}}))["spec"]["floor"],
        0.0
    );
    for method in ["reml", "ml", "variogram"] {
        assert_eq!(spec(json!({"fit": {"method": method}}))["fit"]["method"], method);
    }
}

#[test]
fn each_of_several_targets_gets_its_own_transform_and_floor() {
    let (server, mut columns) = (Server::start(), field(120, |signal, error, _| (1.5 * signal + 0.5 * error).exp()));
    columns["w"] = numbers(&field(120, |signal, _, _| signal)["z"])
        .iter()
        .zip(normals(120, 9))
        .map(|(signal, error)| signal + 0.3 * error)
        .collect();
    let model = server.default_model(&columns, json!({"inputs": ["x", "y"], "target": ["z", "w"]}));
    assert_eq!(model["spec"]["transform"], json!({"type": "box_cox", "lambda": [0.0, null]}));
    let again = server.post("/v1/models", &model["spec"]).json(201);
    let means = server.ask(&again, "predict", json!({"at": {"points": PLACES}, "target": "w"}));
    assert_near(&means["mean"], &json!(PLACES.map(|[x, y]| waves(x, y))), 0.4);
}

#[test]
fn a_constant_is_predicted_as_itself() {
    let server = Server::start();
    for (rows, value) in [(40, 0.0), (40, 7.5), (20_000, 1.0)] {
        let model = server.default_model(&field(rows, |_, _, _| value), json!({}));
        let found = server.ask(&model, "predict", json!({"at": {"points": [[0.5, 3]]}, "thresholds": [value]}));
        assert_near(&json!([found["mean"], found["sd"], found["exceedance"]]), &json!([value, 0, 0]), 1e-12);
        assert!(warns(&model, "constant_target"));
    }
}

#[test]
fn weak_priors_tame_a_sill_and_a_prior_replaces_them() {
    let (server, columns) = (Server::start(), field(40, |_, error, x| 9.0 * x + 0.1 * error));
    let fit = |length: Value, method: &str| {
        server.default_model(
            &columns,
            json!({"kernel": {"type": "exponential", "length_scale": length}, "fit": {"method": method}}),
        )
    };
    let [pure, tamed] = ["reml", "map"].map(|method| fit(json!({}), method)["sill"].as_f64().unwrap());
    // The values have a variance of about 7.
    assert!(pure > 30.0 * 7.0 && tamed < 2.0 * 7.0, "{pure} {tamed}");
    let told = fit(json!({"prior": {"type": "log_normal", "median": 0.07, "log_sd": 0.001}}), "map");
    assert_near(&told["spec"]["kernel"]["length_scale"], &json!(0.07), 1e-4);
}
