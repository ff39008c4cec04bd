//! The process's real peak, as Linux counts it, against KRIGED_MEMORY_LIMIT.

use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;
use crate::disk::after_mounting;
use crate::jobs::{endless, wait_for_progress};

const LIMIT: u64 = 384 << 20;

fn limited(store: &Arc<Store>) -> Server {
    store.serve(&["--memory-limit", &LIMIT.to_string(), "--threads", "2"])
}

#[track_caller]
fn assert_within_limit(server: &Server) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
    let share = (1024 * peak.unwrap()) as f64 / LIMIT as f64;
    assert!(share <= 1.1, "the peak was {share:.2} times the limit");
}

fn one_point(server: &Server, model: &Value) -> Value {
    server.ask(model, "predict", json!({"at": {"points": [[0.5, 0.5]]}}))
}

#[test]
fn maps_that_wait_hold_nothing() {
    let server = limited(&Store::new());
    let (path, body) = endless(&server);
    wait_for_progress(&server, &server.enqueue(&path, &body));
    let model = server.fit(&server.upload(&scattered(400)), json!({}));
    let (path, map) = (
        format!("/v1/models/{}/predict", id(&model)),
        json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.001}}}),
    );
    at_once(0..30, |_| send(server.request(Method::POST, &path).header("prefer", "wait=4").json(&map)).json(202));
    one_point(&server, &model);
    assert_within_limit(&server);
}

#[test]
fn models_count_while_they_are_read_back_and_while_they_are_used() {
    let store = Store::new();
    let server = limited(&store);
    let [few, many] = [330, 3000].map(|rows| server.upload(&scattered(rows)));
    let sampled = server.fit(&few, json!({"noise": null, "fit": {"method": "mcmc", "draws": 100, "seed": 1}}));
    let dense = server.fit(&many, json!({"solver": {"type": "dense"}}));
    let expected = [&sampled, &dense].map(|model| one_point(&server, model)["mean"].take());
    assert_within_limit(&server);
    drop(server);
    // Copies under other ids, which together are several times the limit.
    let copy = |number: usize| {
        format!(
            "INSERT INTO models SELECT id || '-{number}', dataset_id, reply, state, blob_id, blob_size FROM models WHERE length(id) = 36"
        )
    };
    store.sql(&(0..10).map(copy).collect::<Vec<_>>().join(";"));
    let server = limited(&store);
    at_once(0..20, |client| {
        let model = json!({"id": format!("{}-{}", id([&sampled, &dense][client % 2]), client / 2)});
        assert_eq!(one_point(&server, &model)["mean"], expected[client % 2]);
    });
    assert_within_limit(&server);
}

#[test]
fn folds_of_a_grid_count_the_solver_that_serves_them() {
    let server = Store::new().serve(&["--memory-limit", "2GiB"]);
    let [x, y] = [|cell: usize| cell % 110, |cell: usize| cell / 110]
        .map(|index| (0..11_000).map(|cell| index(cell) as f64 / 100.0).collect::<Vec<_>>());
    let dataset = server.upload(&json!({"x": x, "y": y, "z": scattered(11_000)["z"]}));
    let kernel = json!({"type": "squared_exponential", "variance": 1, "length_scale": 0.02});
    let model = server.fit(&dataset, json!({"kernel": kernel, "solver": {"type": "grid"}}));
    wait_for_progress(
        &server,
        &server.enqueue(&format!("/v1/models/{}/validate", id(&model)), &json!({"method": "kfold"})),
    );
    // The dense factor of nine tenths of the rows.
    assert!(server.gauge("kriged_memory_bytes{part=\"work\"}") > 4.0 * 9900.0 * 9900.0);
}

#[test]
fn stored_bodies_and_unread_results_count() {
    let store = Store::new();
    let api = store.serve(&["--role", "api"]);
    let model = api.fit(&api.upload(&scattered(5)), json!({}));
    let path = format!("/v1/models/{}/predict?format=arrow", id(&model));
    let body = json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.0015}}}).to_string() + &" ".repeat(20 << 20);
    let enqueue =
        |_| send(api.request(Method::POST, &path).header("prefer", "respond-async").body(body.clone())).json(202);
    let jobs: Vec<Value> = (0..4).map(enqueue).collect();
    let server = limited(&store);
    let unread = at_once(jobs.iter().cycle().take(32), |job| {
        server
            .request(Method::GET, &format!("/v1/jobs/{}/result", id(job)))
            .header("prefer", "wait=500")
            .send()
            .unwrap()
    });
    assert!(unread.iter().all(|reply| reply.status() == 200 && reply.content_length() > Some(14_000_000)));
    assert_within_limit(&server);
}

#[test]
#[ignore = "needs the right to mount in a namespace of its own"]
fn the_default_limit_follows_the_cgroup_of_the_process() {
    let store = Store::embedded();
    // The limit is on the slice above the service, and the root has none.
    let script = r#"cd "$0"; mkdir -p groups/slice/unit
        for group in groups/slice groups/slice/unit; do
            echo max > $group/memory.max; echo 0 > $group/memory.current; echo anon 0 > $group/memory.stat
        done
        touch groups/cgroup.controllers; echo 2000000000 > groups/slice/memory.max
        echo 0::/slice/unit > cgroup; echo "1 0 0:1 / $0/groups rw - cgroup2 cgroup2 rw" > mountinfo
        mount --bind cgroup /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo"#;
    let server = store.launch(after_mounting(script, &store));
    assert_eq!(server.gauge("kriged_memory_limit_bytes{part=\"work\"}"), 0.8 * 2e9 * 5.0 / 8.0);
}
