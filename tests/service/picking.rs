//! Picking rows with `where`, and datasets by name.

use serde_json::{Value, json};

use crate::common::*;

#[test]
fn picked_rows_give_the_model_of_those_rows() {
    let store = Store::new();
    let server = store.serve(&[]);
    let mut all = scattered(60);
    all["time"] = (0..60).map(|row| format!("2016-10-{:02}T{:02}:00:00Z", 3 + row / 24, row % 24)).collect();
    all["depth"] = (0..60).map(|row| row % 5).collect();
    all["soil"] = (0..60).map(|row| ["Clay", "sand", "peat"][row % 3]).collect();
    // A row that is not picked cannot spoil the logarithm.
    all["z"][59] = json!(-1);
    let (dataset, at) = (server.upload(&all), json!({"at": {"points": [[0.3, 0.6]]}}));
    type IsPicked = fn(usize) -> bool;
    let cases: [(Value, IsPicked); 4] = [
        (json!({"time": "2016-10-04"}), |row| (24..48).contains(&row)),
        (json!({"time": {"min": "2016-10-03T12:00:00Z", "max": "2016-10-04"}}), |row| (12..48).contains(&row)),
        (json!({"depth": {"min": 1, "max": 3}, "soil": "clay"}), |row| (1..=3).contains(&(row % 5)) && row % 3 == 0),
        (json!({"soil": ["clay", "sand"], "depth": [0, 2]}), |row| row % 3 < 2 && [0, 2].contains(&(row % 5))),
    ];
    let models = cases.map(|(conditions, is_picked)| {
        let part =
            |name: &str| (0..60).filter(|&row| is_picked(row)).map(|row| all[name][row].clone()).collect::<Value>();
        let alone = server.upload(&json!({"x": part("x"), "y": part("y"), "z": part("z")}));
        let variogram = |dataset: &str, conditions: &Value| {
            server
                .post(
                    &format!("/v1/datasets/{dataset}/variogram"),
                    &json!({"inputs": ["x", "y"], "target": "z", "where": conditions}),
                )
                .json(200)
        };
        assert_eq!(variogram(&dataset, &conditions), variogram(&alone, &json!({})));
        let model = server.fit(&dataset, json!({"where": conditions, "transform": {"type": "log"}}));
        assert!(!warns(&model, "rows_dropped"));
        let scored = numbers(&server.ask(&model, "validate", json!({}))["mean"]);
        assert!(scored.iter().enumerate().all(|(row, mean)| mean.is_nan() != is_picked(row)));
        (model, server.ask(&server.fit(&alone, json!({"transform": {"type": "log"}})), "predict", at.clone()))
    });
    server.try_fit(&dataset, json!({"where": {"soil": "loam"}})).is_refused("/where/soil", "no row");
    server.try_fit(&dataset, json!({"where": {"time": "4 October"}})).is_refused("/where/time", "times");
    server.try_fit(&dataset, json!({"where": {"site": 1}})).is_refused("/where/site", "no column");
    drop(server);
    let server = store.serve(&[]);
    for (model, expected) in models {
        assert_near(&server.ask(&model, "predict", at.clone())["mean"], &expected["mean"], 1e-12);
    }
}

#[test]
fn a_name_stands_for_the_newest_dataset() {
    let server = Server::start();
    let upload =
        |rows: usize| server.post("/v1/datasets", &json!({"name": "wells", "columns": scattered(rows)})).json(201);
    let first = upload(10);
    assert_eq!(server.fit("wells", json!({}))["spec"]["dataset"], first["id"]);
    let second = upload(20);
    assert_eq!(server.get("/v1/datasets/wells").json(200)["id"], second["id"]);
    let model = server.fit(id(&first), json!({}));
    assert_eq!(numbers(&server.ask(&model, "predict", json!({"at": {"dataset": "wells"}}))["mean"]).len(), 20);
    assert_eq!(server.delete("/v1/datasets/wells").status, 204);
    assert_eq!(server.fit("wells", json!({}))["rows_used"], 10);
}
