//! `format-1.sql` holds rows as release 0.2.0 wrote them, and `format-1.json` its answers. `format-2` is the same for
//! release 0.3.0. They never change.

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;

fn on_fixture(migrations: usize, rows: &str, answers: &str) -> (Server, Value) {
    // The stored jobs must not expire, however old they grow.
    let server = Store::of_release(migrations, rows).serve(&["--result-ttl", &u32::MAX.to_string()]);
    (server, serde_json::from_str(answers).unwrap())
}

fn on_the_first_format() -> (Server, Value) {
    on_fixture(1, include_str!("format-1.sql"), include_str!("format-1.json"))
}

fn on_the_second_format() -> (Server, Value) {
    on_fixture(3, include_str!("format-2.sql"), include_str!("format-2.json"))
}

fn assert_same_answers(server: &Server, expected: &Value) {
    for (dataset, columns) in expected["datasets"].as_object().unwrap() {
        assert_eq!(server.get(&format!("/v1/datasets/{dataset}/data")).json(200)["columns"], *columns);
    }
    for (name, then) in expected["models"].as_object().unwrap() {
        let model = server.get(&format!("/v1/models/{name}")).json(200);
        assert_eq!(model["solver"], then["solver"]);
        let now = server.ask(&model, "predict", then["request"].clone());
        assert_near(&json!([now["mean"], now["sd"]]), &json!([then["mean"], then["sd"]]), 1e-5);
    }
    assert!(!server.log().contains("damaged"));
}

fn keyed_prediction(server: &Server) -> String {
    let request = server.request(Method::POST, "/v1/models/grid/predict").header("idempotency-key", "predict-once");
    send(request.header("accept", "text/csv").body(r#"{"at":{"points":[[0.31,0.42],[0.9,0.1]]}}"#)).text
}

#[test]
fn datasets_and_models_of_the_first_format_give_the_same_answers() {
    let (server, expected) = on_the_first_format();
    assert_same_answers(&server, &expected);
    assert_eq!(server.get("/v1/datasets/wells").json(200)["id"], expected["keyed_upload"]);
}

#[test]
fn jobs_of_the_first_format_end_and_their_keys_hold() {
    let (server, expected) = on_the_first_format();
    let result = |job: &str| server.get(&format!("/v1/jobs/{}/result", expected[job].as_str().unwrap()));
    assert_near(&result("unfinished_job").json(200)["mean"], &expected["models"]["grid"]["mean"], 1e-5);
    result("failed_job").is_refused("/at/points/0", "2 inputs");
    assert_eq!(result("failed_job").json(422)["code"], "invalid_value");

    assert_eq!(keyed_prediction(&server), expected["keyed_prediction"]);
    let upload = server.request(Method::POST, "/v1/datasets").header("idempotency-key", "upload-once");
    let upload = with_form(upload, &[("name", "wells"), ("file", "x,z\n0,1\n")]);
    assert_eq!(send(upload).json(201)["id"], expected["keyed_upload"]);
    assert_eq!(server.store.sql("SELECT count(*) FROM jobs"), Some(4));
}

#[test]
fn datasets_models_and_names_of_the_second_format_give_the_same_answers() {
    let (server, expected) = on_the_second_format();
    assert_same_answers(&server, &expected);
    for (name, then) in expected["versions"].as_object().unwrap() {
        let versions = server.get(&format!("/v1/models?name={name}")).json(200);
        assert_eq!(versions["items"].as_array().unwrap().iter().map(id).collect::<Value>(), *then);
        assert_eq!(server.get(&format!("/v1/models/{name}")).json(200)["id"], expected["current"][name]);
    }
    assert_eq!(server.delete("/v1/datasets/height").json(409)["code"], "dataset_in_use");
}

#[test]
fn models_of_the_second_format_take_more_rows() {
    let (server, _) = on_the_second_format();
    let at = json!({"at": {"points": [[0.31, 0.42]]}});
    for (name, refit) in [("chain", false), ("vecchia", false), ("chosen", true)] {
        let request = json!({"records": [{"x": 0.3, "y": 0.4, "z": 5}], "refit": refit});
        let model = server.post(&format!("/v1/models/{name}/rows"), &request).json(201);
        let mut spec = model["spec"].clone();
        (spec["name"], spec["keep"]) = (Value::Null, Value::Null);
        let afresh = server.post("/v1/models", &spec).json(201);
        let [appended, afresh] = [model, afresh].map(|model| server.ask(&model, "predict", at.clone())["mean"].take());
        assert_near(&appended, &afresh, 1e-3);
    }
}

#[test]
fn jobs_of_the_second_format_end_and_their_keys_hold() {
    let (server, expected) = on_the_second_format();
    let result = |job: &Value| server.get(&format!("/v1/jobs/{}/result", job.as_str().unwrap()));
    let [first, second] = [0, 1].map(|job| result(&expected["waiting_jobs"][job]).json(201));
    assert_eq!(second["parent"], first["id"]);
    let found = server.ask(&second, "predict", expected["models"]["chain"]["request"].clone());
    assert_near(&found["mean"], &expected["after_waiting_jobs"], 1e-5);
    assert_eq!(result(&expected["failed_job"]).json(422)["code"], "unknown_column");
    assert_eq!(keyed_prediction(&server), expected["keyed_prediction"]);
    assert_eq!(server.store.sql("SELECT count(*) FROM jobs"), Some(4));
}

#[test]
fn what_a_later_format_stored_is_left_alone() {
    let store = Store::new();
    let api = store.serve(&["--role", "api"]);
    let model = api.fit(&api.upload(&scattered(10)), json!({}));
    let [later, current] = [(); 2].map(|()| api.enqueue(&format!("/v1/models/{}/validate", id(&model)), &json!({})));
    store.sql(
        r#"UPDATE jobs SET format_version = 1000 WHERE id = (SELECT min(id) FROM jobs);
           UPDATE models SET state = replace(state, '"format_version":', '"format_version":1000')"#,
    );
    let server = store.serve(&[]);
    server.get(&format!("{current}/result")).json(500);
    eventually("the cause is logged", || server.log().contains("later release").then_some(()));
    assert_eq!(server.get(&later).json(200)["status"], "queued");
}

#[test]
fn models_of_the_first_format_refit_what_their_parameters_list() {
    let (server, expected) = on_the_first_format();
    let refitted = expected["models"].as_object().unwrap().keys().filter(|name| {
        let model = server.get(&format!("/v1/models/{name}")).json(200);
        let reply = server.ask(&model, "validate", json!({"refit": true, "method": "kfold", "folds": 4}));
        assert_eq!(reply["refitted"], model["parameters"] != json!([]), "{name}");
        reply["refitted"] == true
    });
    assert!(refitted.count() > 0);
}
