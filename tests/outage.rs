//! Stops and starts the test database, so it is a test binary of its own and runs alone.
//! KRIGED_TEST_POSTGRES names a program that takes `stop` and `start`, as `.ci/postgres` does.

#[allow(dead_code, reason = "the service tests use the rest")]
mod common;

use common::*;
use serde_json::json;

#[test]
fn accepted_work_outlives_a_restart_of_the_store() {
    let control = |action: &str| {
        let program = std::env::var("KRIGED_TEST_POSTGRES").ok().filter(|_| std::env::var("DATABASE_URL").is_ok())?;
        assert!(std::process::Command::new(program).arg(action).status().unwrap().success());
        Some(())
    };
    let mut server = Server::start();
    let dataset = server.upload(&scattered(200));
    let body = spec(&dataset, json!({"noise": null, "fit": {"method": "mcmc", "seed": 1, "draws": 200}}));
    let job = server.enqueue("/v1/models", &body);
    eventually("the job runs", || (server.get(&job).json(200)["status"] != "queued").then_some(()));
    if control("stop").is_some() {
        let replies = [server.get("/readyz"), server.get("/v1/models"), server.get("/healthz")];
        control("start");
        assert_eq!(replies.map(|reply| reply.status), [503, 503, 200]);
    } else {
        // The embedded store stops and starts with its server.
        let store = server.store.clone();
        drop(server);
        server = store.serve(&[]);
    }
    let model = eventually("the service has healed", || {
        Some(server.get(&format!("{job}/result"))).filter(|reply| reply.status != 503)
    })
    .json(201);
    assert_eq!(server.get("/v1/models").json(200)["items"], json!([model]));
    assert_eq!(model["spec"], server.post("/v1/models", &body).json(201)["spec"]);
}
