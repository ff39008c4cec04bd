//! Every accepted job ends once, with the right answer, whatever happens to the processes.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::*;
use crate::jobs::{endless, wait_for_progress};

/// Asks it to stop, and waits until it has.
fn stop(server: &mut Server) {
    Command::new("sh").args(["-c", &format!("kill {}", server.process.id())]).status().unwrap();
    assert!(server.process.wait().unwrap().success());
}

/// Kills the server at some moment of a job, and gives the result that the next server produces.
fn after_a_kill(server: Server, path: &str, body: &Value, is_the_moment: impl Fn(&Server, &str)) -> (Server, Reply) {
    let (store, job) = (server.store.clone(), server.enqueue(path, body));
    let models = store.sql("SELECT count(*) FROM models");
    is_the_moment(&server, &job);
    drop(server);
    assert_eq!(store.sql("SELECT count(*) FROM jobs WHERE ended_at IS NULL"), Some(1), "the kill came too late");
    assert_eq!(store.sql("SELECT count(*) FROM models"), models);
    let server = store.serve(&[]);
    let result = server.get(&format!("{job}/result"));
    (server, result)
}

#[test]
fn a_fit_survives_a_kill() {
    let server = Server::start();
    let body = spec(
        &server.upload(&scattered(200)),
        json!({"noise": null, "fit": {"method": "mcmc", "seed": 1, "draws": 200}}),
    );
    let (server, result) = after_a_kill(server, "/v1/models", &body, wait_for_progress);
    assert_eq!(server.get("/v1/models").json(200)["items"], json!([result.json(201)]));
    assert_eq!(result.json(201)["spec"], server.post("/v1/models", &body).json(201)["spec"]);
}

#[test]
fn a_kill_while_the_factor_is_written_leaves_no_half_model() {
    let server = Server::start();
    let body = spec(&server.upload(&scattered(6000)), json!({}));
    let is_writing = |server: &Server, _: &str| {
        eventually("chunks appear", || (server.store.sql("SELECT count(*) FROM chunks") > Some(2)).then_some(()))
    };
    let (server, result) = after_a_kill(server, "/v1/models", &body, is_writing);
    let (model, at) = (result.json(201), json!({"at": {"points": [[0.5, 0.5]]}}));
    assert_eq!(server.store.sql("SELECT count(*) FROM models"), Some(1));
    let reloading = server.store.serve(&[]);
    assert_eq!(reloading.ask(&model, "predict", at.clone()), server.ask(&model, "predict", at));
    assert!(!reloading.log().contains("damaged"));
}

#[test]
fn a_simulation_survives_a_kill() {
    let server = Server::start();
    let (path, mut body) = endless(&server);
    (body["count"], body["seed"]) = (json!(3000), json!(4));
    let (server, result) = after_a_kill(server, &path, &body, wait_for_progress);
    assert!(result.json(200) == server.post(&path, &body).json(200));
}

#[test]
fn a_job_that_keeps_killing_its_workers_is_given_up() {
    let api = Store::new().serve(&["--role", "api"]);
    let job = api.enqueue("/v1/models", &spec(&api.upload(&scattered(10)), json!({})));
    api.store.sql("UPDATE jobs SET attempt = 4");
    let _worker = api.store.serve(&["--role", "worker"]);
    assert!(api.get(&format!("{job}/result")).json(500)["detail"].as_str().unwrap().contains("given up"));
}

#[test]
fn a_worker_that_lost_its_lease_publishes_nothing() {
    let mut stalled = Server::start();
    let job = stalled.enqueue(
        "/v1/models",
        &spec(&stalled.upload(&scattered(200)), json!({"noise": null, "fit": {"method": "mcmc", "draws": 200}})),
    );
    wait_for_progress(&stalled, &job);
    let other = stalled.store.serve(&[]);
    stalled.store.sql("UPDATE jobs SET attempt = attempt + 1, lease_until = 0");
    let model = other.get(&format!("{job}/result")).json(201);
    stop(&mut stalled);
    assert_eq!(other.get("/v1/models").json(200)["items"], json!([model]));
}

#[test]
fn stopping_hands_running_work_back() {
    let mut server = Store::new().serve(&["--drain-timeout", "0"]);
    let (path, body) = endless(&server);
    let job = server.enqueue(&path, &body);
    wait_for_progress(&server, &job);
    stop(&mut server);
    assert_eq!(server.store.sql("SELECT count(*) FROM jobs WHERE status = 'queued' AND lease_until = 0"), Some(1));
    wait_for_progress(&server.store.serve(&[]), &job);
}

#[test]
fn replicas_share_the_queue_and_see_each_others_changes() {
    let store = Store::new();
    let (api, workers) = (store.serve(&["--role", "api"]), [store.serve(&["--role", "worker"]), store.serve(&[])]);
    workers[0].get("/v1/models").json(404);
    let dataset = api.upload(&scattered(300));
    let jobs: Vec<String> =
        (0..24).map(|_| api.enqueue("/v1/models", &spec(&dataset, json!({"name": "shared"})))).collect();
    jobs.iter().for_each(|job| _ = api.get(&format!("{job}/result")).json(201));
    assert_eq!(
        [store.sql("SELECT count(*) FROM models"), store.sql("SELECT count(*) FROM jobs WHERE attempt = 1")],
        [Some(24); 2]
    );

    let answering =
        || workers[1].post("/v1/models/shared/predict", &json!({"at": {"points": [[0, 0]]}})).json(200)["model"].take();
    answering();
    let renewed = api.fit(&dataset, json!({"name": "shared"}));
    eventually("the new model answers", || (answering() == renewed["id"]).then_some(()));
    api.delete("/v1/models/shared");
    eventually("the deleted model is gone", || {
        (workers[1].try_ask(&renewed, "validate", json!({})).status == 404).then_some(())
    });

    let (path, mut body) = endless(&api);
    body["count"] = json!(10);
    api.post(&path, &body).json(200);
    assert_eq!(store.sql("SELECT count(*) FROM jobs"), Some(25), "long work goes to a worker");
}
