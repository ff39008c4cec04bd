use serde_json::{Value, json};

use crate::common::*;

#[test]
fn the_closed_form_folds_and_holdout_agree() {
    let (server, columns) = (Server::start(), scattered(30));
    let changes = json!({"mean": {"type": "polynomial"}, "transform": {"type": "log"}});
    let model = server.fit(&server.upload(&columns), changes.clone());
    let [closed, folded] = [json!({"method": "loo"}), json!({"method": "kfold", "folds": 30})]
        .map(|body| server.ask(&model, "validate", body));
    for pointer in [
        "/mean",
        "/sd",
        "/scores/crps",
        "/scores/log_density",
        "/baselines/idw/rmse",
        "/baselines/mean/rmse",
        "/baselines/nearest/rmse",
    ] {
        assert_near(folded.pointer(pointer).unwrap(), closed.pointer(pointer).unwrap(), 1e-8);
    }
    let part = |rows: std::ops::Range<usize>| {
        columns
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, values)| (name, json!(numbers(values)[rows.clone()])))
            .collect::<Value>()
    };
    let rest = server.fit(&server.upload(&part(1..30)), changes);
    let held = server.ask(&rest, "validate", json!({"method": "holdout", "dataset": server.upload(&part(0..1))}));
    assert_near(&json!([held["mean"], held["sd"]]), &json!([closed["mean"][0], closed["sd"][0]]), 1e-8);
}

#[test]
fn scores_have_their_closed_forms() {
    let server = Server::start();
    let dataset = server.upload(&json!({"x": [0, 1, 3, null], "z": [0, 0, 3, 1]}));
    let model = server.fit(&dataset, json!({"inputs": ["x"], "kernel": {"type": "nugget", "variance": 0.5}, "noise": {"variance": 0.5}, "mean": {"type": "known", "value": 0}}));
    let reply = server.ask(&model, "validate", json!({}));
    assert_near(&reply["sd"], &json!([1, 1, 1, null]), 1e-12);
    let scores = ["rmse", "mae", "coverage_95", "crps", "log_density"].map(|score| &reply["scores"][score]);
    assert_near(
        &json!(scores),
        &json!([3f64.sqrt(), 1, 2.0 / 3.0, (2.0 * 0.233695 + 2.436575) / 3.0, -3.0 * 0.918939 - 4.5]),
        1e-5,
    );
    let baselines = ["mean", "nearest", "idw"].map(|name| reply["baselines"][name]["rmse"].as_f64().unwrap().powi(2));
    assert_near(&json!(baselines), &json!([4.5, 3, (0.09 + 0.36 + 9.0) / 3.0]), 1e-12);
}

#[test]
fn comparisons_rank_the_right_model_first_and_blocks_are_harder() {
    let server = Server::start();
    let dataset = server.upload(&scattered(200));
    let [poor, good] = [json!({"type": "linear"}), json!({"type": "squared_exponential"})]
        .map(|kernel| server.fit(&dataset, json!({"kernel": kernel, "noise": null})));
    let ranked = server.post("/v1/comparisons", &json!({"models": [poor["id"], good["id"]]})).json(200);
    assert_eq!([&ranked["items"][0]["id"], &ranked["items"][1]["id"]], [&good["id"], &poor["id"]]);
    assert_near(&ranked["items"][0]["aic"], &json!(10.0 - 2.0 * good["log_likelihood"].as_f64().unwrap()), 1e-12);
    let blocks = server.ask(&good, "validate", json!({"method": "blocks", "block_size": 0.5}));
    assert!(blocks["scores"]["rmse"].as_f64() > ranked["items"][0]["scores"]["rmse"].as_f64());
    let other = server.fit(&server.upload(&scattered(20)), json!({}));
    server
        .post("/v1/comparisons", &json!({"models": [good["id"], other["id"]]}))
        .is_refused("/models/1", "one dataset");
}

fn rows_of(columns: &Value, keep: impl Fn(usize) -> bool) -> Value {
    let kept = |values: &Value| {
        values
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .filter(|(row, _)| keep(*row))
            .map(|(_, value)| value.clone())
            .collect::<Value>()
    };
    columns.as_object().unwrap().iter().map(|(name, values)| (name, kept(values))).collect()
}

#[test]
fn a_refit_without_a_group_is_the_request_posted_without_it() {
    let (server, mut columns) = (Server::start(), field(60, |signal, error, _| (signal + 0.3 * error).exp()));
    // Without its hole the rest are positive, so the model that is chosen rules this row out.
    columns["z"][1] = json!(-0.1);
    columns["hole"] = (0..60).map(|row| ["A", " b", "C", "a", "B", "c"][row % 6]).collect();
    let changes = json!({"inputs": ["x", "y"]});
    let found = server.ask(
        &server.default_model(&columns, changes.clone()),
        "validate",
        json!({"method": "groups", "column": "hole"}),
    );
    assert_eq!((&found["refitted"], &found["scores"]["log_density"]), (&json!(true), &Value::Null));
    assert_near(&found["observed"], &columns["z"], 0.0);
    let rest = server.default_model(&rows_of(&columns, |row| row % 3 != 1), changes);
    let at = json!({"at": {"dataset": server.upload(&rows_of(&columns, |row| row % 3 == 1))}, "include_noise": true});
    let (expected, found) = (
        server.ask(&rest, "predict", at),
        rows_of(&json!({"mean": found["mean"], "sd": found["sd"]}), |row| row % 3 == 1),
    );
    assert_near(&json!([found["mean"], found["sd"]]), &json!([expected["mean"], expected["sd"]]), 1e-9);
}

#[test]
fn an_overfitted_model_is_not_endorsed_and_nor_is_its_spec() {
    let server = Server::start();
    let columns: Value = (0..13)
        .map(|seed| (if seed == 0 { "z".into() } else { format!("v{seed}") }, json!(normals(40, seed))))
        .collect();
    let model =
        server.default_model(&columns, json!({"kernel": {"type": "squared_exponential"}, "fit": {"method": "ml"}}));
    let [honest, fixed] = [json!({}), json!({"method": "loo"})].map(|body| server.ask(&model, "validate", body));
    let skill = |reply: &Value| {
        reply["scores"]["rmse"].as_f64().unwrap() / reply["baselines"]["mean"]["rmse"].as_f64().unwrap()
    };
    assert_eq!(
        [&honest["method"], &honest["refitted"], &fixed["refitted"]],
        [&json!("kfold"), &json!(true), &json!(false)]
    );
    assert!(
        skill(&honest) > 1.0 && skill(&fixed) < 0.9 && warns(&fixed, "optimistic_scores"),
        "{} {}",
        skill(&honest),
        skill(&fixed)
    );
    let again = server.post("/v1/models", &model["spec"]).json(201);
    let ranked = server.post("/v1/comparisons", &json!({"models": [model["id"], again["id"]]})).json(200);
    let [first, second] = [&ranked["items"][0], &ranked["items"][1]];
    assert!(warns(&ranked, "refitted_beside_fixed") && first["refitted"] != second["refitted"]);
    assert_near(&json!([first["aic"], first["bic"]]), &json!([second["aic"], second["bic"]]), 1e-12);
}

#[test]
fn rolling_forecasts_see_only_the_past() {
    let server = Server::start();
    let values: Vec<f64> = (0..60).map(|month| f64::from(month / 12 + month % 12 * 10)).collect();
    let columns = json!({"date": months(60), "z": values});
    let changes =
        json!({"kernel": {"type": "exponential", "variance": 900, "length_scale": 200}, "noise": {"variance": 1}});
    let model = server.default_model(&columns, changes.clone());
    let found = server.ask(&model, "validate", json!({"method": "rolling", "horizon": "P1Y", "folds": 2}));
    let means = found["mean"].as_array().unwrap();
    assert!(means[..36].iter().all(Value::is_null) && found["warnings"] == json!([]));
    let past = server.default_model(&rows_of(&columns, |row| row < 36), changes);
    let expected = server.ask(
        &past,
        "predict",
        json!({"at": {"dataset": server.upload(&rows_of(&columns, |row| (36..48).contains(&row)))}}),
    );
    assert_near(&json!(means[36..48]), &expected["mean"], 1e-9);
    let from_december = ((0..12).map(|month| f64::from(10 * month - 109).powi(2)).sum::<f64>() / 12.0).sqrt();
    assert_near(
        &json!([found["baselines"]["last_value"]["rmse"], found["baselines"]["last_season"]["rmse"]]),
        &json!([from_december, 1]),
        1e-12,
    );
    server
        .try_ask(&model, "validate", json!({"method": "rolling", "horizon": "P2Y", "folds": 3}))
        .is_refused("/horizon", "no rows to learn from");
    server.try_ask(&model, "validate", json!({"method": "groups"})).is_refused("/column", "station");
    server.try_ask(&model, "validate", json!({"horizon": 3})).is_refused("/horizon", "`rolling`");
    let table = server.try_ask(&model, "validate?format=csv", json!({})).text;
    assert!(table.starts_with("date,observed,mean,sd") && table.lines().count() == 61, "{table:.200}");
}

#[test]
fn days_are_not_added_to_metres() {
    let server = Server::start();
    let cells = || (0..6).flat_map(|site| (0..9).map(move |day| (f64::from(site), f64::from(day))));
    let columns = |metres: f64| {
        json!({
            "x": cells().map(|(site, _)| metres * site).collect::<Vec<_>>(),
            "date": cells().map(|(_, day)| format!("2020-01-{:02}", day + 1.0)).collect::<Vec<_>>(),
            "z": cells().map(|(site, day)| 3.0 * site + day).collect::<Vec<_>>(),
        })
    };
    let [near, far] = [1.0, 1024.0].map(|metres| {
        let model = server.default_model(&columns(metres), json!({"kernel": {"type": "matern"}}));
        server.ask(&model, "validate", json!({"method": "loo"}))["baselines"].take()
    });
    assert_eq!(near, far);
    let request = json!({"inputs": ["x", "date"], "target": "z", "max_lag": 2, "max_time_lag": "P2D", "kernel": {"type": "squared_exponential"}});
    let found = server.post(&format!("/v1/datasets/{}/variogram", server.upload(&columns(1.0))), &request).json(200);
    assert_near(
        &json!([found["lag"], found["semivariance"], found["pairs"]]),
        &json!([[1, 2], [4.5, 18], [45, 36]]),
        1e-12,
    );
    assert_near(
        &json!([found["time"]["lag"], found["time"]["semivariance"], found["time"]["fitted"]]),
        &json!([[1, 2], [0.5, 2], [0.5, 2]]),
        0.05,
    );
}

#[test]
fn a_variogram_takes_its_nugget_from_repeated_readings() {
    let sites = || (0..60).map(|row| f64::from(row / 3));
    let values: Vec<f64> =
        sites().zip([-0.2, 0.0, 0.2].into_iter().cycle()).map(|(x, error)| (0.4 * x).sin() + error).collect();
    let changes = json!({"kernel": {"type": "spherical"}, "fit": {"method": "variogram"}});
    let model = Server::start().default_model(&json!({"x": sites().collect::<Vec<_>>(), "z": values}), changes);
    assert_near(&model["spec"]["noise"]["variance"], &json!(0.04), 0.004);
}

#[test]
fn a_holdout_is_scored_on_values_that_the_chosen_model_rules_out() {
    let server = Server::start();
    let held = server.upload(&json!({"x": [0.2, 0.5, 0.8], "y": [0.3, 0.5, 0.8], "z": [1.0, 0.0, -0.5]}));
    let skewed = field(150, |signal, error, _| (1.5 * signal + 0.5 * error).exp());
    let often_zero = field(150, |signal, error, _| (signal + 0.2 * error).max(0.0));
    for columns in [skewed, often_zero] {
        let model = server.default_model(&columns, json!({}));
        assert!(model["spec"]["floor"] == 0.0 || model["spec"]["transform"]["type"] == "log");
        let found = server.ask(&model, "validate", json!({"method": "holdout", "dataset": held}));
        let misses = numbers(&found["mean"]).into_iter().zip(numbers(&found["observed"]));
        let mae = misses.map(|(mean, value)| (mean - value).abs()).sum::<f64>() / 3.0;
        assert_near(&found["scores"]["mae"], &json!(mae), 1e-9);
        assert!(found["scores"]["log_density"].is_null());
        assert!(found["outliers"].as_array().unwrap().contains(&json!(3)));
    }
}

#[test]
fn calibration_follows_each_forecasts_own_distribution() {
    // Every forecast is a standard log-normal, and the rows lie one in each of its hundredths.
    let server = Server::start();
    let scores = (0..100).map(|row| kriged::gp::math::stats::normal_quantile((f64::from(row) + 0.3) / 100.0));
    let dataset = server.upload(&json!({"x": Vec::from_iter(0..100), "z": Vec::from_iter(scores.map(f64::exp))}));
    let spec = json!({"inputs": ["x"], "kernel": {"type": "nugget", "variance": 0.5}, "noise": {"variance": 0.5},
        "mean": {"type": "known", "value": 0}, "transform": {"type": "log"}});
    let reply = server.ask(&server.fit(&dataset, spec), "validate", json!({}));
    let intervals = reply["calibration"].as_array().unwrap();
    assert_eq!(intervals.len(), 11);
    for interval in intervals {
        assert_near(&interval["coverage"], &interval["level"], 1e-12);
    }
    assert_eq!(intervals[9], json!({"level": 0.95, "coverage": reply["scores"]["coverage_95"]}));
}

#[test]
fn a_comparison_names_the_model_that_cannot_be_scored() {
    let server = Server::start();
    let dataset = server.upload(&json!({"x": [0, 1, 2, 3], "y": [0, 1, 0, 1], "z": [1, 3, 2, 4]}));
    let models = [json!({}), json!({"where": {"x": 0}})].map(|changes| server.fit(&dataset, changes)["id"].take());
    let refusal = server.post("/v1/comparisons", &json!({"models": models})).json(422);
    assert_eq!([&refusal["errors"][0]["pointer"], &refusal["errors"][1]["pointer"]], ["/method", "/models/1"]);
}
