use reqwest::Method;
use serde_json::json;

use crate::common::*;

#[test]
fn listening_beyond_loopback_needs_keys() {
    let refusal = Store::new().command(&["--listen", "0.0.0.0:0", "--api-keys", " "]).output().unwrap();
    assert!(!refusal.status.success() && String::from_utf8_lossy(&refusal.stderr).contains("KRIGED_API_KEYS"));
}

#[test]
fn keys_decide_who_may_do_what() {
    let server = Store::new().serve(&[
        "--api-keys",
        "other,full-secret",
        "--read-only-keys",
        "reader-secret",
        "--log-format",
        "json",
    ]);
    let with = |key: &str, method: Method, path: &str| server.request(method, path).bearer_auth(key);
    ["/healthz", "/readyz", "/openapi.yaml"].iter().for_each(|path| assert_eq!(server.get(path).status, 200));
    ["/v1/models", "/metrics", "/nowhere"].iter().for_each(|path| _ = server.get(path).json(401));
    assert_eq!(send(with("full-secre", Method::GET, "/v1/models")).headers["www-authenticate"], "Bearer");
    let body = json!({"name": "m", "inputs": ["x"], "target": "z", "dataset": {"columns": scattered(10)}});
    send(with("reader-secret", Method::POST, "/v1/models").json(&body)).json(403);
    send(with("full-secret", Method::POST, "/v1/models").json(&body)).json(201);
    send(with("reader-secret", Method::POST, "/v1/models/m/predict").json(&json!({"at": {"points": [[0]]}}))).json(200);
    send(with("reader-secret", Method::DELETE, "/v1/models/m")).json(403);
    let log = eventually("the last refusal is logged", || Some(server.log()).filter(|log| log.contains("DELETE")));
    assert!(!log.contains("secre") && log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
}

#[test]
fn with_no_keys_a_web_page_cannot_drive_the_server() {
    let server =
        Store::new().serve(&["--cors-origins", "https://maps.example.org", "--allowed-hosts", "kriged.example.org"]);
    let with = |name: &str, value: &str| send(server.request(Method::GET, "/v1/models").header(name, value));
    for (name, value, status) in [
        ("host", "rebound.example.org", 403),
        ("host", "localhost.example.org:8080", 403),
        ("host", "localhost:8080", 200),
        ("host", "kriged.example.org", 200),
        ("origin", "https://other.example.org", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", &server.url, 200),
    ] {
        let reply = with(name, value);
        assert_eq!((reply.status, reply.headers.get("access-control-allow-origin")), (status, None), "{value}");
    }
    assert_eq!(
        with("origin", "https://maps.example.org").headers["access-control-allow-origin"],
        "https://maps.example.org"
    );
}

#[test]
fn a_read_only_key_reaches_only_the_routes_that_read() {
    let server = Store::new().serve(&["--api-keys", "full", "--read-only-keys", "reader"]);
    let (description, mut route, mut closed) = (server.get("/openapi.yaml").text, "", Vec::new());
    let status =
        |method: &str, path: &str| send(server.request(method.parse().unwrap(), path).bearer_auth("reader")).status;
    for line in description.lines().take_while(|line| *line != "components:") {
        if line.starts_with("  /") {
            route = line.trim().trim_end_matches(':');
        } else if let Some(method) = ["get", "post", "put", "delete"].iter().find(|name| line == format!("    {name}:"))
            && status(&method.to_uppercase(), &route.replace(['{', '}'], "")) == 403
        {
            closed.push(format!("{method} {route}"));
        }
    }
    closed.sort();
    let deletes = ["datasets", "jobs", "models"].map(|collection| format!("delete /v1/{collection}/{{id}}"));
    let others = [
        "delete /v1/names/{name}",
        "post /v1/datasets",
        "post /v1/models",
        "post /v1/models/{id}/rows",
        "put /v1/names/{name}",
    ];
    assert_eq!(closed, [&deletes[..], &others.map(String::from)].concat());
    assert_eq!(
        [status("PUT", "/v1/models/m"), status("HEAD", "/v1/models"), status("GET", "/nowhere")],
        [403, 200, 404]
    );
}
