//! Appending rows.

use std::ops::Range;
use std::sync::Mutex;

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;

fn part(columns: &Value, rows: Range<usize>) -> Value {
    let cut = |(name, values): (&String, &Value)| (name.clone(), values.as_array().unwrap()[rows.clone()].into());
    Value::Object(columns.as_object().unwrap().iter().map(cut).collect())
}

fn append(server: &Server, model: &Value, columns: Value) -> Value {
    server.try_ask(model, "rows", json!({"columns": columns})).json(201)
}

fn answers(server: &Server, model: &Value) -> Value {
    let found = server.ask(
        model,
        "predict",
        json!({"at": {"columns": {"x": [0.1, 0.5, 0.97], "y": [0.8, 0.45, 0.02], "soil": ["b", "c", "b"]}}}),
    );
    json!([found["mean"], found["sd"]])
}

#[test]
fn appended_rows_give_the_model_of_all_rows() {
    let store = Store::new();
    let server = store.serve(&[]);
    let mut rows = scattered(900);
    let z = numbers(&rows["z"]);
    rows["count"] = z.iter().map(|z| (3.0 * (z - 3.0)).round()).collect();
    rows["other"] = z.iter().enumerate().map(|(row, z)| (row % 3 > 0).then_some(2.0 * z)).collect();
    rows["limit"] =
        z.iter().enumerate().map(|(row, z)| if row > 885 && *z < 5.0 { json!("<5") } else { json!(z) }).collect();
    rows["soil"] = (0..900).map(|row| if row == 899 { "a" } else { ["b", "c"][row % 2] }).collect();
    // Some new rows repeat a place.
    (rows["x"][890], rows["y"][890]) = (rows["x"][3].clone(), rows["y"][3].clone());
    let solver = |name: &str| json!({"type": name});
    let pair = json!({"type": "exponential", "length_scale": 0.3, "covariance": [[1, 1], [1, 3]]});
    let (first, all) = (server.upload(&part(&rows, 0..870)), server.upload(&rows));
    let cases = [
        (json!({"solver": solver("dense"), "mean": {"type": "polynomial"}, "transform": {"type": "log"}}), 1e-9),
        (json!({"solver": solver("vecchia")}), 3e-3),
        (json!({"solver": solver("vecchia"), "noise": {"variance": 1e-3}}), 3e-3),
        (json!({"solver": solver("state_space"), "inputs": ["x"]}), 1e-9),
        (json!({"solver": solver("sparse"), "kernel": {"type": "wendland", "variance": 1, "length_scale": 0.2}}), 1e-9),
        (json!({"target": "count", "likelihood": {"type": "poisson"}, "noise": null}), 1e-9),
        (json!({"target": "limit"}), 1e-9),
        (json!({"target": ["z", "other"], "kernel": pair, "noise": {"covariance": [[0.1, 0.05], [0.05, 0.2]]}}), 1e-9),
        (json!({"mean": {"covariates": ["soil"]}}), 1e-9),
    ];
    let models = cases.map(|(spec, tolerance)| {
        println!("{spec}");
        let mut model = server.fit(&first, spec.clone());
        for range in [870..871, 871..872, 872..895, 895..899, 899..900] {
            let parent = model["id"].take();
            model = append(&server, &json!({"id": parent}), part(&rows, range));
            assert_eq!(model["parent"], parent);
            assert_eq!(server.delete(&format!("/v1/models/{}", parent.as_str().unwrap())).status, 204);
        }
        let whole = server.fit(&all, spec);
        assert_eq!([&model["rows_used"], &model["solver"]], [&json!(900), &whole["solver"]]);
        assert_near(&answers(&server, &model), &answers(&server, &whole), tolerance);
        let [ours, theirs] = [&model, &whole]
            .map(|model| server.ask(model, "validate", json!({"method": "loo"}))["scores"]["rmse"].take());
        assert_near(&ours, &theirs, tolerance);
        (answers(&server, &model), model)
    });
    drop(server);
    let server = store.serve(&[]);
    for (before, model) in models {
        assert_near(&answers(&server, &model), &before, 1e-9);
    }
    assert!(!server.log().contains("damaged"));
}

#[test]
fn versions_share_their_storage_and_give_it_back() {
    let server = Server::start();
    let (rows, stored) = (scattered(600), || {
        server.store.sql("SELECT CAST(coalesce(sum(length(data)), 0) AS BIGINT) FROM chunks").unwrap()
    });
    let inline = json!({"name": "live", "dataset": {"columns": part(&rows, 0..560)}, "solver": {"type": "dense"}});
    server.fit("", inline);
    let (live, first) = (json!({"id": "live"}), stored());
    (560..600).for_each(|row| _ = append(&server, &live, part(&rows, row..row + 1)));
    assert!(stored() - first < first / 2, "{} after {first}", stored());
    let last = server
        .try_ask(&live, "rows", json!({"records": [{"x": 0.5, "y": 0.5, "z": 5}], "keep": 2, "keep_last": 100}))
        .json(201);
    assert_eq!(last["rows_used"], 100);
    for listing in ["/v1/models?name=live", "/v1/datasets"] {
        assert_eq!(server.get(listing).json(200)["items"].as_array().unwrap().len(), 2);
    }
    assert_eq!(server.delete("/v1/names/live").status, 204);
    eventually("the space to come back", || (stored() == 0).then_some(()));
    assert_eq!(server.store.sql("SELECT (SELECT count(*) FROM datasets) + (SELECT count(*) FROM segments)"), Some(0));
}

#[test]
fn appends_from_many_clients_and_replicas_are_all_kept() {
    let store = Store::new();
    let (replicas, rows) = ([store.serve(&[]), store.serve(&[])], scattered(70));
    replicas[0].fit("", json!({"name": "live", "keep": 1, "dataset": {"columns": part(&rows, 0..10)}}));
    at_once(0..12, |client| {
        let server = &replicas[client % 2];
        for row in (10 + 5 * client..).take(5) {
            let request = || {
                server
                    .request(Method::POST, "/v1/models/live/rows")
                    .json(&json!({"columns": part(&rows, row..row + 1)}))
            };
            if client % 3 == 0 {
                let [once, again] = [(); 2].map(|()| send(request().header("idempotency-key", row)).json(201));
                assert_eq!(once["id"], again["id"]);
            } else {
                send(request()).json(201);
            }
            server.ask(&json!({"id": "live"}), "predict", json!({"at": {"points": [[0, 0]]}}));
        }
    });
    drop(replicas);
    let server = store.serve(&[]);
    let model = server.get("/v1/models/live").json(200);
    assert_eq!(model["rows_used"], 70);
    assert_near(&answers(&server, &model), &answers(&server, &server.fit(&server.upload(&rows), json!({}))), 1e-9);
}

#[test]
fn a_kill_loses_no_append_that_was_acknowledged() {
    let store = Store::new();
    store.serve(&[]).fit("", json!({"name": "live", "keep": 2, "dataset": {"columns": scattered(10)}}));
    let acknowledged = Mutex::new(Vec::new());
    for round in 1..=3 {
        let server = store.serve(&[]);
        let template = server.request(Method::POST, "/v1/models/live/rows");
        std::thread::scope(|scope| {
            for client in 1..=4 {
                let (template, acknowledged) = (template.try_clone().unwrap(), &acknowledged);
                scope.spawn(move || {
                    for mark in (round * 10 + client) * 1000.. {
                        let row = json!({"records": [{"x": mark, "y": 0, "z": 1}]});
                        let Ok(reply) = template.try_clone().unwrap().json(&row).send() else { break };
                        assert_eq!(reply.status(), 201);
                        acknowledged.lock().unwrap().push(f64::from(mark));
                    }
                });
            }
            eventually("some appends", || (acknowledged.lock().unwrap().len() >= 15 * round as usize).then_some(()));
            drop(server);
        });
        // Spares the wait for the leases of the dead server.
        store.sql("DELETE FROM turns");
    }
    let server = store.serve(&[]);
    let model = server.get("/v1/models/live").json(200);
    let rows = server.get(&format!("/v1/datasets/{}/data", model["spec"]["dataset"].as_str().unwrap())).json(200);
    let kept = numbers(&rows["columns"]["x"]);
    assert!(acknowledged.into_inner().unwrap().iter().all(|mark| kept.contains(mark)));
    assert_near(
        &answers(&server, &model),
        &answers(&server, &server.post("/v1/models", &model["spec"]).json(201)),
        1e-9,
    );
}

#[test]
fn parameters_stay_unless_they_are_refitted() {
    let server = Server::start();
    let (rows, open) = (scattered(80), json!({"name": "live", "kernel": {"type": "matern"}, "noise": null}));
    let first = server.fit(&server.upload(&part(&rows, 0..40)), open.clone());
    let kept = append(&server, &first, part(&rows, 40..60));
    assert_eq!(
        [&kept["spec"]["kernel"], &kept["parameters"], &kept["name"]],
        [&first["spec"]["kernel"], &first["parameters"], &first["name"]]
    );
    assert_eq!(server.try_ask(&first, "rows", json!({"columns": part(&rows, 60..80)})).json(409)["code"], "conflict");
    let refitted =
        server.try_ask(&kept, "rows", json!({"dataset": server.upload(&part(&rows, 60..80)), "refit": true})).json(201);
    assert_eq!(refitted["spec"]["kernel"], server.fit(&server.upload(&rows), open)["spec"]["kernel"]);

    let lattice = json!({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "z": [1, 2, 3, 4]});
    let kernel = json!({"type": "squared_exponential", "variance": 1, "length_scale": 1});
    let grid = server.fit(&server.upload(&lattice), json!({"kernel": kernel, "solver": {"type": "grid"}}));
    assert_eq!(append(&server, &grid, json!({"x": [0.5], "y": [0.2], "z": [2]}))["solver"], "dense");
}

#[test]
fn a_constant_is_fitted_once_it_changes() {
    let (server, mut rows) = (Server::start(), scattered(20));
    let later = part(&rows, 5..20);
    rows["z"] = vec![5; 20].into();
    let model = append(&server, &server.default_model(&part(&rows, 0..5), json!({})), later);
    assert!(numbers(&answers(&server, &model)[1]).iter().all(|&sd| sd > 1e-6));
}

#[test]
fn a_row_that_is_sent_twice_is_warned_of() {
    let (server, rows) = (Server::start(), scattered(30));
    let sound = append(&server, &server.fit(&server.upload(&part(&rows, 0..20)), json!({})), part(&rows, 20..21));
    let repeated = append(&server, &sound, part(&rows, 20..22));
    let later = append(&server, &repeated, part(&rows, 22..23));
    assert_eq!([sound, repeated, later].map(|model| warns(&model, "duplicate_rows")), [false, true, true]);
}

#[test]
fn rows_that_do_not_fit_change_nothing() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(20)), json!({"name": "live", "transform": {"type": "log"}}));
    for (record, words) in [
        (json!({"x": 1, "z": 5}), "no column `y`"),
        (json!({"x": 1, "y": 1, "z": 5, "zinc": 3}), "no column `zinc`"),
        (json!({"x": 1, "y": "north", "z": 5}), "`north`"),
        (json!({"x": 1, "y": "2025-01-01", "z": 5}), "holds numbers"),
        (json!({"x": 1, "y": 1, "z": null}), "no new row"),
        (json!({"x": 1, "y": 1, "z": -9999}), "no new row"),
        (json!({"x": 1, "y": 1, "z": -2}), "positive"),
    ] {
        server.try_ask(&json!({"id": "live"}), "rows", json!({"records": [record]})).is_refused("/records", words);
    }
    assert_eq!(server.get("/v1/models/live").json(200)["id"], model["id"]);
    server.try_ask(&json!({"id": "nobody"}), "rows", json!({"records": []})).json(404);
}

#[test]
fn targets_come_by_name_and_by_range() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(20)), json!({}));
    let mean = |at: Value| server.ask(&model, "predict", json!({"at": at}))["mean"].take();
    let expected = mean(json!({"points": [[0.5, 0.1], [0.5, 0.2], [0.5, 0.3]]}));
    for at in [
        json!({"records": [{"y": 0.1, "x": 0.5}, {"y": 0.2, "x": 0.5, "site": "a"}, {"x": 0.5, "y": 0.3}]}),
        json!({"columns": {"Y": [0.1, 0.2, 0.3], "x": [0.5, 0.5, 0.5]}}),
        json!({"range": {"from": 0.1, "to": 0.3, "step": 0.1}, "fixed": {"x": 0.5}}),
    ] {
        assert_near(&mean(at), &expected, 1e-12);
    }
    server
        .try_ask(&model, "predict", json!({"at": {"range": {"from": 0, "to": 1, "step": 1}}}))
        .is_refused("/at/fixed", "one input");
    let series = server.fit(&server.upload(&json!({"x": months(3), "z": [1, 2, 3]})), json!({"inputs": ["x"]}));
    let found = server.ask(
        &series,
        "predict",
        json!({"at": {"range": {"from": "2024-01-01", "to": "2024-03-01", "step": "P1M"}}}),
    );
    assert_eq!(found["range"], json!(["2024-01-01T00:00:00Z", "2024-02-01T00:00:00Z", "2024-03-01T00:00:00Z"]));
}
