use reqwest::Method;
use serde_json::json;

use crate::common::*;

fn upload_csv(server: &Server, query: &str, csv: impl Into<Vec<u8>>) -> Reply {
    send(
        server
            .request(Method::POST, &format!("/v1/datasets{query}"))
            .header("content-type", "text/csv")
            .body(csv.into()),
    )
}

#[test]
fn columns_records_and_csv_give_the_same_table() {
    let server = Server::start();
    let columns = json!({"x": [0.1, null, 1e-300], "day": ["2025-01-01T00:00:00Z", "2025-02-01T12:00:00Z", null], "site": ["a", "b, c", "7"]});
    let records = json!([{"x": 0.1, "day": "2025-01-01", "site": "a"}, {"site": "b, c", "day": "2025-02-01T14:00+02:00"}, {"x": 1e-300, "site": 7}]);
    let csv = "\u{feff}x, day ,site\r\n0.1,2025-01-01,a\r\n-9999,2025-02-01 12:00,\"b, c\"\r\n,,\r\n1E-300,NA,7\r\n";
    for reply in [
        server.post("/v1/datasets", &json!({"columns": columns})),
        server.post("/v1/datasets", &json!({"records": records})),
        upload_csv(&server, "?nodata=-9999", csv),
    ] {
        let dataset = reply.json(201);
        assert_eq!(
            dataset["columns"][0],
            json!({"name": "x", "type": "number", "missing": 1, "censored": 0, "min": 1e-300, "max": 0.1})
        );
        assert_eq!([&dataset["columns"][1]["type"], &dataset["columns"][2]["type"]], ["time", "text"]);
        assert_eq!(server.get(reply.headers["location"].to_str().unwrap()).json(200), dataset);
        assert_eq!(server.get(&format!("/v1/datasets/{}/data", id(&dataset))).json(200)["columns"], columns);
    }
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    let server = Server::start();
    let dataset = server.upload(&json!({"=name": ["=1+1", "@x", "plain"], "n": [-1, 2.5, null]}));
    assert_eq!(
        server.get(&format!("/v1/datasets/{dataset}/data?format=csv")).text,
        "'=name,n\n'=1+1,-1\n'@x,2.5\nplain,\n"
    );
}

#[test]
fn a_cell_that_is_no_number_is_named_when_used() {
    let server = Server::start();
    let dataset = upload_csv(&server, "", "X,Y,Z\n0,0,1\n1,0,trace\n0,1,2\n").json(201);
    server.try_fit(id(&dataset), json!({})).is_refused("/target", "row 2 holds `trace`");
}

#[test]
fn tables_that_cannot_be_read_say_why() {
    let server = Server::start();
    upload_csv(&server, "", "x,y\n1,2\n3\n").is_refused("", "line 3");
    upload_csv(&server, "", "x,y1,2").is_refused("", "--data-binary");
    upload_csv(&server, "", r#"{"columns": {"x": [1], "x": [2]}}"#).is_refused("/columns/x", "two columns");
    upload_csv(&server, "?crs=EPSG:1", "x\n1\n").is_refused("/crs", "EPSG");
    server.post("/v1/datasets", &json!({"columns": {"a": [1, 2], "b/c": [1]}})).is_refused("/columns/b~1c", "1 values");
    server.post("/v1/datasets", &json!({"columns": {"a": [1, [2]]}})).is_refused("/columns/a/1", "a number");
    server.post("/v1/datasets", &json!({"name": "a\0b", "columns": {"a": [1]}})).is_refused("/name", "control");
    assert_eq!(server.get("/v1/datasets").json(200)["items"], json!([]));
}

#[test]
fn lists_come_newest_first_in_pages() {
    let server = Server::start();
    let mut ids: Vec<String> = (0..5).map(|_| server.upload(&scattered(3))).collect();
    let mut next = json!("/v1/datasets?limit=2");
    while let Some(path) = next.as_str() {
        let page = server.get(path).json(200);
        page["items"].as_array().unwrap().iter().for_each(|item| assert_eq!(id(item), ids.pop().unwrap()));
        next = page["next"].clone();
    }
    assert!(ids.is_empty());
}

#[test]
fn a_name_means_the_newest_model_and_a_used_dataset_stays() {
    let server = Server::start();
    let first = server
        .post(
            "/v1/models",
            &json!({"name": "a b", "inputs": ["x"], "target": "z", "dataset": {"columns": scattered(20)}}),
        )
        .json(201);
    let dataset = first["spec"]["dataset"].as_str().unwrap();
    let answering = || server.post("/v1/models/a%20b/predict", &json!({"at": {"points": [[0.5]]}}));
    assert_eq!(answering().json(200)["model"], first["id"]);
    let second = server.fit(dataset, json!({"name": "a b", "inputs": ["y"]}));
    assert_eq!(answering().json(200)["model"], second["id"]);
    server.delete(&format!("/v1/datasets/{dataset}")).json(409);
    assert_eq!(server.delete("/v1/models/a%20b").status, 204);
    assert_eq!(answering().json(200)["model"], first["id"]);
    assert_eq!(server.delete(&format!("/v1/models/{}", id(&first))).status, 204);
    answering().json(404);
    // It was inline, so it went with its last model.
    server.get(&format!("/v1/datasets/{dataset}")).json(404);
    eventually("the chunks are gone", || (server.store.sql("SELECT count(*) FROM chunks") == Some(0)).then_some(()));
}
