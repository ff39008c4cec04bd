//! Coordinate systems, against PROJ's answers from `tests/peers/epsg.py`.

use kriged::geo::Crs;
use serde_json::{Value, json};

use crate::common::*;

fn crs(code: u16) -> Crs {
    Crs::parse(&code.to_string()).unwrap()
}

/// Of a few rows in a square to the north-east of a point.
fn dataset_near(server: &Server, code: u16, [x, y]: [f64; 2], spread: f64) -> String {
    let mut columns = scattered(20);
    for (name, start) in [("x", x), ("y", y)] {
        columns[name] = numbers(&columns[name]).iter().map(|share| start + spread * share).collect();
    }
    id(&server.post("/v1/datasets", &json!({"crs": format!("EPSG:{code}"), "columns": columns})).json(201)).into()
}

fn with_length(length: f64) -> Value {
    json!({"kernel": {"type": "exponential", "variance": 1, "length_scale": length}})
}

#[test]
fn conversions_agree_with_proj_in_both_directions() {
    let lines = include_str!("../peers/epsg.csv").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<f64>> = lines.map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    assert!(rows.len() > 150);
    for row in rows {
        let (system, place, point) = (crs(row[0] as u16), [row[1], row[2]], [row[3], row[4]]);
        for (from, to, given, expected) in [(&crs(4326), &system, place, point), (&system, &crs(4326), point, place)] {
            let found = from.project(to, given).unwrap();
            let metres = to.unit_size() * if to.is_geographic() { 111e3 } else { 1.0 };
            let error = metres * (found[0] - expected[0]).hypot(found[1] - expected[1]);
            assert!(error < 1.0, "{given:?} from {from} to {to} is {error} m off");
        }
    }
}

#[test]
fn no_far_place_lands_on_a_map_and_no_far_point_lands_on_the_globe() {
    let degrees = Crs::wgs84();
    for code in [2056, 27700, 32633, 5514, 3375, 27200, 3139, 5880, 28992, 2154, 5070, 3035, 8857] {
        let (system, mut converted) = (crs(code), 0);
        for (column, row) in (0..180).flat_map(|column| (0..89).map(move |row| (f64::from(column), f64::from(row)))) {
            let place = [2.0 * column - 179.0, 2.0 * row - 88.0];
            if let Ok(point) = degrees.project(&system, place) {
                let back = system.project(&degrees, point).unwrap_or(place);
                assert!(
                    (back[0] - place[0]).hypot(back[1] - place[1]) < 0.05,
                    "{place:?} passes for {back:?} in {system}"
                );
                converted += 1;
            }
            let point = [5e5 * (column - 90.0), 1e6 * (row - 44.0)];
            if let Ok(back) = system.project(&degrees, point).and_then(|place| degrees.project(&system, place)) {
                assert!(
                    (back[0] - point[0]).hypot(back[1] - point[1]) < 5e3,
                    "{point:?} passes for {back:?} in {system}"
                );
            }
        }
        assert!(converted > 20, "{system}");
    }
    // Web Mercator goes on over the date line, but only as far as longitudes do.
    let east_of_greenwich = |lon: f64| crs(3857).project(&degrees, [6_378_137.0 * lon.to_radians(), 0.0]);
    assert_near(&json!(east_of_greenwich(190.0).unwrap()), &json!([-170, 0]), 1e-12);
    assert!(east_of_greenwich(370.0).unwrap_err().contains("outside what EPSG:3857 covers"));
}

#[test]
fn every_spelling_of_a_code_is_read() {
    for name in ["3035", "epsg3035", "urn:ogc:def:crs:EPSG:6.6:3035", "http://www.opengis.net/def/crs/EPSG/0/3035"] {
        assert_eq!(Crs::parse(name).unwrap().code(), 3035);
    }
    assert_eq!(Crs::parse("urn:ogc:def:crs:OGC:1.3:CRS84").unwrap().code(), 4326);
    assert!(["ESRI:3035", "EPSG:4978", "EPSG:", ""].iter().all(|name| Crs::parse(name).is_err()));
}

#[test]
fn a_system_that_cannot_be_converted_serves_until_it_must_be() {
    let server = Server::start();
    // Xian 1980 has no published shift, and the modified Krovak projection is not supported.
    for (code, corner, cause) in
        [(2383, [5e5, 4e6], "datum of EPSG:2383"), (5516, [-57e5, -60e5], "projection of EPSG:5516")]
    {
        let (dataset, [x, y]) = (dataset_near(&server, code, corner, 100.0), corner);
        let model = server.fit(&dataset, with_length(30.0));
        let mut plain = with_length(30.0);
        plain["crs"] = json!("none");
        let triangle = json!({"type": "Polygon", "coordinates": [[[x, y], [x + 90.0, y], [x, y + 90.0], [x, y]]]});
        let grid = json!({"bounds": [x, y, x + 100.0, y + 100.0], "cell": 25, "mask": triangle});
        for at in [json!({"points": [corner]}), json!({"regions": triangle}), json!({"grid": grid})] {
            let expected = server.ask(&server.fit(&dataset, plain.clone()), "predict", json!({"at": at}));
            assert_near(&server.ask(&model, "predict", json!({"at": at}))["mean"], &expected["mean"], 1e-6);
        }
        let in_degrees = json!({"at": {"points": [[15, 50]], "crs": "EPSG:4326"}});
        server.try_ask(&model, "predict", in_degrees).is_refused("/at/crs", cause);
        server.try_ask(&model, "predict?format=geojson", json!({"at": {"points": [corner]}})).is_refused("/at", cause);
        server.try_fit(&dataset, json!({"crs": "EPSG:3857"})).is_refused("/inputs", cause);
        let mut masked = json!({"at": {"grid": grid}});
        masked["at"]["grid"]["mask_crs"] = json!("EPSG:4326");
        server.try_ask(&model, "predict", masked).is_refused("/at/grid/mask", cause);
        let tile = server.get(&format!("/v1/models/{}/tiles/0/0/0.png", id(&model))).json(422);
        assert!(tile["detail"].as_str().unwrap().contains(cause));
    }
    // Within one datum nothing is shifted. The zone's central meridian is 114° E.
    assert_near(&json!(crs(4610).project(&crs(2383), [114.0, 0.0]).unwrap()), &json!([5e5, 0]), 1e-6);
}

#[test]
fn a_model_names_its_unit_of_length() {
    let server = Server::start();
    for (code, corner, unit) in [
        (4326, [5.0, 50.0], "metre"),
        (26714, [5e5, 4e6], "metre"),
        (2263, [1e6, 2e5], "US survey foot"),
        (2222, [7e5, 9e5], "foot"),
    ] {
        let model = server.fit(&dataset_near(&server, code, corner, 1.0), json!({}));
        assert_eq!(model["length_unit"], unit);
        assert_eq!(server.get(&format!("/v1/models/{}", id(&model))).json(200), model);
    }
    assert!(server.fit(&server.upload(&scattered(5)), json!({})).get("length_unit").is_none());
}

#[test]
fn grads_are_not_taken_for_degrees() {
    let server = Server::start();
    let dataset = json!({"crs": "EPSG:4807", "columns": {"x": [0], "y": [95], "z": [1]}});
    let mut changes = with_length(2e5);
    (changes["noise"], changes["mean"]) = (json!({"variance": 0}), json!({"type": "known", "value": 0}));
    let model = server.fit(id(&server.post("/v1/datasets", &dataset).json(201)), changes);
    let chord = 2.0 * 6_371_008.8 * 0.45f64.to_radians().sin();
    let found = server.ask(&model, "predict", json!({"at": {"points": [[0, 96]]}}));
    assert_near(&found["mean"], &json!([(-chord / 2e5).exp()]), 1e-9);
}

/// Release 0.2.0 wrote the fixture. It shifted neither datum, and now one is shifted and the other refused.
#[test]
fn models_stored_with_other_conversions_open_whole() {
    let server = Store::of_release(1, include_str!("converted-0.2.0.sql")).serve(&[]);
    let ask = |model: &Value, points: Value| server.ask(model, "predict", json!({"at": {"points": points}}));

    let shifted = server.get("/v1/models/shifted").json(200);
    assert_eq!(shifted["length_unit"], "metre");
    let (again, points) = (server.post("/v1/models", &shifted["spec"]).json(201), json!([[663_000, 1_515_500]]));
    for output in ["mean", "sd"] {
        assert_near(&ask(&shifted, points.clone())[output], &ask(&again, points.clone())[output], 1e-9);
    }

    let refused = server.get("/v1/models/refused").json(200);
    server.post("/v1/models", &refused["spec"]).is_refused("/inputs", "datum of EPSG:4610");
    let found = ask(&refused, json!([[500_500, 3_984_500]]));
    assert_near(&json!([found["mean"], found["sd"]]), &json!([2.356813629904031, 0.7169359953872108]), 1e-9);
}

#[test]
fn systems_that_proj_cannot_write_still_convert() {
    let server = Server::start();
    // The natural origin of the first, and the worked example for the second in EPSG's Guidance Note 7-2.
    for (crs, degrees, place, point) in [
        ("EPSG:3752", "EPSG:4326", [100.0, 0.0], [0.0, 0.0]),
        ("EPSG:22700", "EPSG:4227", [34.136_469_7, 37.521_562_5], [15_707.96, 623_165.96]),
    ] {
        let dataset = json!({"columns": {"x": [place[0]], "y": [place[1]], "z": [1]}, "crs": degrees});
        let kernel = json!({"type": "exponential", "variance": 1, "length_scale": 1000});
        let changes =
            json!({"crs": crs, "kernel": kernel, "noise": {"variance": 0}, "mean": {"type": "known", "value": 0}});
        let model = server.fit(id(&server.post("/v1/datasets", &dataset).json(201)), changes);
        assert_near(&server.ask(&model, "predict", json!({"at": {"points": [point]}}))["mean"], &json!([1]), 0.01);
    }
}
