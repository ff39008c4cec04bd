//! Names and their versions.

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;

fn versions(server: &Server, name: &str) -> Vec<Value> {
    let page = server.get(&format!("/v1/models?name={name}")).json(200);
    page["items"].as_array().unwrap().iter().map(|model| model["id"].clone()).collect()
}

#[test]
fn a_name_is_promoted_rolled_back_and_deleted() {
    let server = Server::start();
    let dataset = server.upload(&scattered(10));
    let [old, new, trial] =
        ["live", "live", "trial"].map(|name| server.fit(&dataset, json!({"name": name}))["id"].take());
    let put = |body: Value| send(server.request(Method::PUT, "/v1/names/live").json(&body));
    let current = || server.get("/v1/models/live").json(200)["id"].take();
    assert_eq!((versions(&server, "live"), current()), (vec![new.clone(), old.clone()], new.clone()));
    assert_eq!(put(json!({"model": old})).json(200)["id"], old);
    for stale in [new.clone(), Value::Null] {
        put(json!({"model": "trial", "if_current": stale})).json(409);
    }
    assert_eq!(current(), old);
    put(json!({"model": "trial", "if_current": old})).json(200);
    put(json!({"model": "nobody"})).is_refused("/model", "no model");
    assert_eq!(current(), trial);
    let next = server.get("/v1/models?name=live&limit=2").json(200)["next"].take();
    assert_eq!(server.get(next.as_str().unwrap()).json(200)["items"][0]["id"], old);

    let newest = server.fit(&dataset, json!({"name": "live", "keep": 3}))["id"].take();
    assert_eq!(versions(&server, "live"), [newest, trial.clone(), old]);
    assert_eq!([204, 404].map(|_| server.delete("/v1/names/live").status), [204, 404]);
    assert_eq!((versions(&server, "live"), versions(&server, "trial")), (vec![], vec![trial]));
    server.get(&format!("/v1/datasets/{dataset}")).json(200);
    server.try_fit(&dataset, json!({"keep": 1})).is_refused("/keep", "name");
}

/// The replica that takes the requests runs no jobs, so the first fit cannot end until a worker comes.
#[test]
fn order_is_that_of_asking_and_not_of_finishing() {
    let store = Store::new();
    let api = store.serve(&["--role", "api"]);
    let [first, second] = [10, 20].map(|rows| api.upload(&scattered(rows)));
    let slow = ["a", "b"].map(|name| api.enqueue("/v1/models", &spec(&first, json!({"name": name}))));
    let newer = api.fit(&second, json!({"name": "a"}));
    let row = json!({"records": [{"x": 0.5, "y": 0.5, "z": 5}]});
    let waiting = send(api.request(Method::POST, "/v1/models/b/rows").header("prefer", "wait=1").json(&row)).json(202);
    let _worker = store.serve(&[]);
    assert_eq!(api.get(&format!("/v1/jobs/{}/result", id(&waiting))).json(201)["rows_used"], 11);
    api.get(&format!("{}/result", slow[0])).json(201);
    assert_eq!((api.get("/v1/models/a").json(200)["id"].take(), versions(&api, "a").len()), (newer["id"].clone(), 2));
}

#[test]
fn an_append_waits_for_a_fit_on_another_replica() {
    let store = Store::new();
    let [one, other] = [(); 2].map(|()| store.serve(&[]));
    one.fit(&one.upload(&scattered(10)), json!({"name": "live"}));
    let slow = json!({"name": "live", "noise": null, "fit": {"method": "mcmc", "draws": 400, "seed": 1}});
    let dataset = one.upload(&scattered(300));
    std::thread::scope(|scope| {
        let fit = scope.spawn(|| one.fit(&dataset, slow));
        eventually("the fit to take its turn", || {
            (fit.is_finished() || store.sql("SELECT count(*) FROM turns") == Some(1)).then_some(())
        });
        let appended =
            other.try_ask(&json!({"id": "live"}), "rows", json!({"records": [{"x": 0.5, "y": 0.5, "z": 5}]})).json(201);
        assert_eq!([&appended["parent"], &appended["rows_used"]], [&fit.join().unwrap()["id"], &json!(301)]);
    });
}

#[test]
fn a_promotion_is_counted_under_its_method() {
    let server = Server::start();
    send(server.request(Method::PUT, "/v1/names/live").json(&json!({"model": "none"}))).json(422);
    assert_eq!(server.gauge(r#"kriged_requests_total{route="/v1/names/{name}",method="PUT",status="422"}"#), 1.0);
}
