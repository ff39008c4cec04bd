//! Files as people save them, and results in each format.

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;

#[test]
fn respellings_give_the_clean_table() {
    let server = Server::start();
    let clean = "x,y,Zn µg\n0.5,10,1.5\n1.75,12,-2.25\n3,11,1250.5\n4.25,9,\n";
    let expected = server.columns(server.send_file("", clean));
    assert_eq!(expected["Zn µg"], json!([1.5, -2.25, 1250.5, null]));
    let continental = clean.replace(',', ";").replace('.', ",");
    let texts = [
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', " | "),
        clean.replace(",\n", ",NA\n").replace(',', "   ").replace("Zn µg", "\"Zn µg\""),
        clean.replace('\n', ",\n"),
        clean.replace("1250.5", "\"1,250.5\"").replace("-2", "−2").replace(",\n", ",#N/A\n"),
        continental.replace("1250", "1.250"),
        format!("sep=;\n{}", continental.replace("1250", "1 250")),
        format!("Soil survey, spring\n\n{clean},,\n\nSource: the lab\n"),
        format!("Soil survey,,\nRound,2,\n,,\n{clean}"),
        format!("Survey of the year 2024\n{continental}Total;44;1249,75\n"),
        clean.replace("y,", " \"y\", ").replacen('\n', "\nm,m,-\n", 1),
        format!("# made by a script\n# {clean}"),
        clean.replacen('\n', "\n(m),(m),(µg/g)\n", 1),
    ];
    let utf_16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in
        texts.map(String::into_bytes).into_iter().chain([utf_16, clean.chars().map(|letter| letter as u8).collect()])
    {
        println!("{:?}", String::from_utf8_lossy(&file));
        assert_eq!(server.columns(server.send_file("", file)), expected);
    }
    assert_eq!(
        server.columns(server.send_file("", "1,2\n3,4\n")),
        json!({"column_1": [1.0, 3.0], "column_2": [2.0, 4.0]})
    );
    let from_r: String = (1..=12).map(|row| format!("\"{row}\" {row}.5 7\n")).collect();
    assert_eq!(server.columns(server.send_file("", format!("\"x\" \"y\"\n{from_r}")))["y"], json!(vec![7.0; 12]));
    assert!(warns(&server.send_file("", format!("Soil survey\n{clean}")).json(201), "not_read"));
}

#[test]
fn a_large_file_keeps_its_rows_in_order_and_its_line_numbers() {
    let server = Server::start();
    let file: String =
        ["x,z\r\n".to_owned()].into_iter().chain((0..400_000).map(|row| format!("{row},0.5\r\n"))).collect();
    assert!(numbers(&server.columns(server.send_file("", &*file))["x"]).into_iter().eq((0..400_000).map(f64::from)));
    server.send_file("", file.replace("\n300000,", "\n300000,1,")).is_refused("", "line 300002 ");
}

#[test]
fn what_is_ambiguous_is_never_guessed() {
    let server = Server::start();
    for (cells, option, words, settled) in [
        (
            ["03/04/2025", "05/06/2025"],
            "?dates=day_first",
            "row 1 holds `03/04/2025`, which is ambiguous",
            json!("2025-04-03T00:00:00Z"),
        ),
        (["1,250", "2,500"], "?decimal=comma", "row 1 holds `1,250`, which is ambiguous", json!(1.25)),
    ] {
        let file = format!("x\ty\tz\n{}\t0\t1\n{}\t1\t2\n", cells[0], cells[1]);
        server.try_fit(id(&server.send_file("", &*file).json(201)), json!({})).is_refused("/inputs/0", words);
        assert_eq!(server.columns(server.send_file(option, file))["x"][0], settled);
    }
    for (cell, other) in [
        ("03/04/2025", "13/04/2025"),
        ("4/3/2025 12:00 AM", "4/13/2025 1:30 PM"),
        ("03.04.2025", "05.06.2025"),
        ("3 Apr 2025", "May 6, 2025"),
    ] {
        assert_eq!(
            server.columns(server.send_file("", format!("day;z\n{cell};1\n{other};2\n")))["day"][0],
            "2025-04-03T00:00:00Z"
        );
    }
    assert_eq!(
        server.columns(server.send_file("", "x;z\n181.072;0,5\n179.500;1\n"))["x"],
        json!([181_072.0, 179_500.0])
    );
}

#[test]
fn geojson_points_and_forms_are_tables() {
    let server = Server::start();
    let point = |at: Value, properties: Value| json!({"type": "Feature", "geometry": {"type": "Point", "coordinates": at}, "properties": properties});
    let mut collection = json!({"type": "FeatureCollection", "features": [point(json!([5, 50]), json!({"z": 1})), point(json!([6, 51]), Value::Null)]});
    assert_eq!(
        server.columns(server.post("/v1/datasets", &collection)),
        json!({"lon": [5.0, 6.0], "lat": [50.0, 51.0], "z": [1.0, null]})
    );
    collection["crs"] = json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::28992"}});
    let projected = server.post("/v1/datasets", &collection).json(201);
    assert_eq!([&projected["crs"], &projected["columns"][0]["name"]], ["EPSG:28992", "x"]);

    let part = |disposition: &str, content: &str| {
        format!("--B\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{content}\r\n")
    };
    let form =
        part("name=\"file\"; filename=\"a.csv\"", "x,z\n1,-9\n2,3\n") + &part("name=\"nodata\"", "-9") + "--B--\r\n";
    let request =
        server.request(Method::POST, "/v1/datasets").header("content-type", "multipart/form-data; boundary=B");
    assert_eq!(server.columns(send(request.body(form)))["z"], json!([null, 3.0]));
    server.send_file("", &b"\xd0\xcf\x11\xe0 an old workbook"[..]).json(415);
}

#[test]
fn arrow_round_trips_and_damage_is_refused() {
    let server = Server::start();
    let table = json!({"x": [0.1, null], "day": ["2025-01-01T12:00:00Z", null], "site": [null, "=a"]});
    let dataset = server.upload(&table);
    for format in ["arrow", "arrow_stream"] {
        let file = server
            .request(Method::GET, &format!("/v1/datasets/{dataset}/data?format={format}"))
            .send()
            .unwrap()
            .bytes()
            .unwrap()
            .to_vec();
        assert_eq!(server.columns(server.send_file("", file.clone())), table);
        for place in (8..file.len()).step_by(7) {
            let mut damaged = file.clone();
            damaged[place] ^= 0x7f;
            assert!([201, 400, 422].contains(&server.send_file("", damaged).status), "{format} at {place}");
        }
    }
}

#[test]
fn tabular_results_hold_what_json_holds() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(30)), json!({}));
    let mask = json!({"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 0.5], [0, 0.5], [0, 0]]]});
    let body = json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.5, "mask": mask}}, "outputs": ["mean", "draws"], "thresholds": [5], "seed": 7});
    let (path, plain) = (format!("/v1/models/{}/simulate", id(&model)), server.ask(&model, "simulate", body.clone()));
    let row = |cell: usize, x: f64| {
        format!("{x},0.25,{0},{1},{0}\n", plain["mean"][cell], plain["exceedance"][0][cell].as_f64().unwrap())
    };
    let direct =
        send(server.request(Method::POST, &path).header("accept", "application/json;q=0.5, text/csv").json(&body));
    let queued = server.get(&format!("{}/result", server.enqueue(&format!("{path}?format=csv"), &body)));
    for reply in [direct, queued] {
        assert_eq!(reply.text, format!("x,y,mean,exceedance_5,draw_1\n{}{}", row(2, 0.25), row(3, 0.75)));
        assert_eq!([&reply.headers["content-type"], &reply.headers["kriged-seed"]], ["text/csv; charset=utf-8", "7"]);
    }
    let regions = json!({"at": {"regions": {"type": "Feature", "properties": {"name": "south"}, "geometry": mask}}});
    let features: Value =
        serde_json::from_str(&server.try_ask(&model, "predict?format=geojson", regions.clone()).text).unwrap();
    let expected = server.ask(&model, "predict", regions.clone());
    assert_eq!(
        features["features"][0]["properties"],
        json!({"name": "south", "feature": 0.0, "mean": expected["mean"][0], "sd": expected["sd"][0], "area": 0.5})
    );
    server.try_ask(&model, "predict?format=geotiff", regions).is_refused("/at", "grid");
}

#[test]
fn a_large_result_streams_whole() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(5)), json!({}));
    let body = json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.002}}});
    let direct = server.try_ask(&model, "predict", body.clone());
    assert_eq!(direct.headers["content-length"], direct.text.len().to_string());
    assert_eq!(numbers(&direct.json(200)["sd"]).len(), 250_000);
    assert!(
        server.get(&format!("{}/result", server.enqueue(&format!("/v1/models/{}/predict", id(&model)), &body))).text
            == direct.text
    );
}
