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
