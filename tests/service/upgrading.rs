//! `format-1.sql` holds rows as release 0.2.0 wrote them, and `format-1.json` its answers. They never change.

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;

fn on_the_first_format() -> (Server, Value) {
    let store = Store::of_first_format(include_str!("format-1.sql"));
    // The stored jobs must not expire, however old they grow.
    let server = store.serve(&["--result-ttl", &u32::MAX.to_string()]);

    (server, serde_json::from_str(include_str!("format-1.json")).unwrap())
}

#[test]
fn datasets_and_models_of_the_first_format_give_the_same_answers() {
    let (server, expected) = on_the_first_format();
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
    assert_eq!(server.get("/v1/datasets/wells").json(200)["id"], expected["keyed_upload"]);
}

#[test]
fn jobs_of_the_first_format_end_and_their_keys_hold() {
    let (server, expected) = on_the_first_format();
    let result = |job: &str| server.get(&format!("/v1/jobs/{}/result", expected[job].as_str().unwrap()));
    assert_near(&result("unfinished_job").json(200)["mean"], &expected["models"]["grid"]["mean"], 1e-5);
    result("failed_job").is_refused("/at/points/0", "2 inputs");
    assert_eq!(result("failed_job").json(422)["code"], "invalid_value");

    let keyed = |path: &str, key: &str| server.request(Method::POST, path).header("idempotency-key", key);
    let predict = keyed("/v1/models/grid/predict", "predict-once").header("accept", "text/csv");
    assert_eq!(send(predict.body(r#"{"at":{"points":[[0.31,0.42],[0.9,0.1]]}}"#)).text, expected["keyed_prediction"]);
    let upload = with_form(keyed("/v1/datasets", "upload-once"), &[("name", "wells"), ("file", "x,z\n0,1\n")]);
    assert_eq!(send(upload).json(201)["id"], expected["keyed_upload"]);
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
