//! Gradients, contours, areas, carried columns, and the shapes of GeoJSON.

use serde_json::{Value, json};

use crate::common::*;

fn on_the_globe(server: &Server, crs: &str) -> Value {
    let rows = json!({"lon": [178.0, 179.5, -179.0, -178.0], "lat": [-17.0, -15.0, -18.0, -16.0], "z": [1, 2, 3, 4]});
    let kernel = json!({"type": "matern", "variance": 1, "length_scale": 3e5});
    server.fit(&server.upload(&rows), json!({"inputs": ["lon", "lat"], "crs": crs, "kernel": kernel}))
}

fn corners(line: &Value) -> Vec<[f64; 2]> {
    serde_json::from_value(line.clone()).unwrap()
}

/// Positive if it runs anticlockwise.
fn signed_area(ring: &Value) -> f64 {
    corners(ring).array_windows().map(|[a, b]| 0.5 * (a[0] * b[1] - a[1] * b[0])).sum()
}

#[test]
fn the_gradient_is_the_closed_form() {
    let server = Server::start();
    let kernel = json!({"type": "squared_exponential", "variance": 1, "length_scale": [2, 1, 1]});
    let spec = json!({"inputs": ["x", "y", "soil"], "kernel": kernel, "noise": {"variance": 0}, "mean": {"type": "known", "value": 0}});
    let model = server.fit(&server.upload(&json!({"x": [0], "y": [0], "soil": ["clay"], "z": [3]})), spec);
    let found = server.ask(&model, "predict", json!({"at": {"points": [[1, 0.5, "clay"]]}, "outputs": ["gradient"]}));
    let mean = 3.0 * (-0.25f64).exp();
    assert_near(&found["gradient"], &json!([[-0.25 * mean], [-0.5 * mean], [null]]), 1e-6);

    let model = on_the_globe(&server, "EPSG:4326");
    let ask = |points: Value, output: &str| {
        server.ask(&model, "predict", json!({"at": {"points": points}, "outputs": [output]}))[output].take()
    };
    let around = numbers(&ask(json!([[179.999, -16], [-179.999, -16], [180, -16.001], [180, -15.999]]), "mean"));
    assert_near(
        &ask(json!([[180, -16]]), "gradient"),
        &json!([(around[1] - around[0]) / 2e-3, (around[3] - around[2]) / 2e-3]),
        1e-5,
    );
}

#[test]
fn an_approximation_has_the_gradient_of_the_exact_model() {
    let server = Server::start();
    let (dataset, kernel) =
        (server.upload(&scattered(2000)), json!({"type": "matern", "variance": 1, "length_scale": 0.3}));
    let request = json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.02}}, "outputs": ["gradient"]});
    let [exact, near] = ["dense", "vecchia"].map(|solver| {
        server.ask(
            &server.fit(&dataset, json!({"kernel": kernel, "solver": {"type": solver}})),
            "predict",
            request.clone(),
        )
    });
    assert_near(&near["gradient"], &exact["gradient"], 0.02);
}

#[test]
fn contours_follow_their_level_and_stop_at_the_mask() {
    let server = Server::start();
    let mut bowl = scattered(30);
    bowl["z"] = numbers(&bowl["x"]).into_iter().zip(numbers(&bowl["y"])).map(|(x, y)| x * x + y * y).collect();
    let model = server.fit(&server.upload(&bowl), json!({"mean": {"type": "polynomial", "degree": 2}}));
    let lines =
        |grid: Value, contours: Value| server.features(&model, json!({"at": {"grid": grid}, "contours": contours}));
    let rings = lines(json!({"bounds": [-0.6, -0.6, 0.6, 0.6], "cell": [0.01, 0.02]}), json!({"interval": 0.1}));
    let levels: Vec<f64> = rings.iter().map(|line| line["properties"]["level"].as_f64().unwrap()).collect();
    assert_eq!(levels, [&[0.1, 0.2, 0.3][..], &[0.4; 4], &[0.5; 4], &[0.6; 4], &[0.7; 4]].concat());
    for (line, level) in rings.iter().zip(levels) {
        let line = corners(&line["geometry"]["coordinates"]);
        assert!(line.iter().all(|[x, y]| (x * x + y * y - level).abs() < 2e-4));
        assert_eq!(line.first() == line.last(), level < 0.35);
    }
    let [arc] = &lines(
        json!({"cell": 0.01, "mask": {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}}),
        json!({"levels": [0.25, 9]}),
    )[..] else {
        panic!("there is one arc");
    };
    assert!(corners(&arc["geometry"]["coordinates"]).iter().all(|[x, y]| y <= x && (x.hypot(*y) - 0.5).abs() < 1e-4));
    let grid = json!({"grid": {"bounds": [0, 0, 1, 1], "cell": 0.1}});
    server
        .try_ask(&model, "predict", json!({"at": grid, "contours": {"interval": 1}}))
        .is_refused("/contours", "geojson");
    server
        .try_ask(&model, "predict?format=geojson", json!({"at": grid, "contours": {"interval": 1e-9}}))
        .is_refused("/contours/interval", "levels");
}

#[test]
fn areas_are_on_the_ground() {
    let server = Server::start();
    let model = on_the_globe(&server, "EPSG:3832");
    // The zone of an ellipsoid between the equator and a parallel.
    let (major, e) = (6_378_137f64, 0.081_819_190_842_6f64);
    let zone = |lat: f64| {
        lat.to_radians().sin() / (1.0 - (e * lat.to_radians().sin()).powi(2)) + (e * lat.to_radians().sin()).atanh() / e
    };
    for bounds @ [west, south, east, north] in [[178.0, -17.0, 178.01, -16.99], [170.0, -40.0, 190.0, -10.0]] {
        let expected = 0.5 * major * major * (1.0 - e * e) * f64::to_radians(east - west) * (zone(north) - zone(south));
        let found = server.ask(&model, "predict", json!({"at": {"regions": rectangle(bounds), "crs": "EPSG:4326"}}));
        assert_near(&found["area"], &json!([expected]), 1e-5);
    }
}

#[test]
fn geojson_is_wound_and_cut_as_its_standard_says() {
    let server = Server::start();
    let model = on_the_globe(&server, "EPSG:3832");
    let clockwise = json!([
        [[178, -18], [178, -14], [183, -14], [183, -18], [178, -18]],
        [[181, -17], [182, -17], [182, -16], [181, -16], [181, -17]]
    ]);
    let feature = json!({"type": "Feature", "id": "fiji", "properties": {"area": "own"}, "geometry": {"type": "Polygon", "coordinates": clockwise}});
    let found = &server.features(&model, json!({"at": {"regions": feature, "crs": "EPSG:4326"}}))[0];
    assert_eq!(
        [&found["id"], &found["properties"]["input_area"], &found["geometry"]["type"]],
        ["fiji", "own", "MultiPolygon"]
    );
    let rings = |found: &Value| -> Vec<Value> {
        found["geometry"]["coordinates"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|part| part.as_array().unwrap().clone())
            .collect()
    };
    let mut areas: Vec<f64> = rings(found).iter().map(signed_area).collect();
    areas.sort_by(f64::total_cmp);
    assert_near(&json!(areas), &json!([-1, 8, 12]), 1e-6);
    let projected = &server.features(&model, json!({"at": {"regions": rectangle([3.2e6, -2e6, 3.5e6, -1.8e6])}}))[0];
    let is_compact =
        |line: &Value| corners(line).array_windows().all(|[a, b]| a[0].abs() <= 180.0 && (a[0] - b[0]).abs() < 5.0);
    assert!(rings(projected).len() == 2 && rings(projected).iter().all(is_compact));

    let polar = &server
        .features(&on_the_globe(&server, "EPSG:3031"), json!({"at": {"regions": rectangle([-1e6, -1e6, 1e6, 1e6])}}))
        [0];
    let outline = &polar["geometry"]["coordinates"][0];
    assert!([[-180.0, -90.0], [180.0, -90.0]].iter().all(|pole| corners(outline).contains(pole)), "{polar}");
    assert!((9.2 * 360.0..13.0 * 360.0).contains(&signed_area(outline)));

    let grid = json!({"crs": "EPSG:4326", "grid": {"bounds": [177, -19, 183, -14], "cell": 0.1}});
    let lines = server.features(&model, json!({"at": grid, "contours": {"interval": 0.02}}));
    let cut: Vec<&Value> =
        lines.iter().map(|line| &line["geometry"]).filter(|line| line["type"] == "MultiLineString").collect();
    assert!(
        !cut.is_empty() && cut.iter().all(|line| line["coordinates"].as_array().unwrap().iter().all(is_compact)),
        "{cut:?}"
    );
    assert!(
        server
            .features(&model, json!({"at": grid}))
            .iter()
            .all(|cell| numbers(&cell["geometry"]["coordinates"])[0].abs() <= 180.0)
    );
}

#[test]
fn carried_text_stays_text() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(20)), json!({}));
    let targets = server.send_file("", "site,code,mean,x,y\n=1+1,007,a,0.5,0.5\n@B,012,b,,0.5\n").json(201);
    let request = json!({"at": {"dataset": id(&targets)}, "carry": ["site", "code", "mean", "x"], "outputs": ["mean"]});
    let found = server.ask(&model, "predict", request.clone());
    assert_eq!(
        found["carried"],
        json!({"site": ["=1+1", "@B"], "code": ["007", "012"], "mean": ["a", "b"], "x": [0.5, null]})
    );
    let expected = format!("site,code,input_mean,x,y,mean\n'=1+1,007,a,0.5,0.5,{}\n'@B,012,b,,,\n", found["mean"][0]);
    assert_eq!(server.try_ask(&model, "predict?format=csv", request).text, expected);
    assert_eq!(
        numbers(&server.ask(&model, "validate", json!({"carry": ["x"]}))["carried"]["x"]),
        numbers(&scattered(20)["x"])
    );

    let feature = json!({"type": "Feature", "id": 7, "properties": {"name": "+south"}, "geometry": rectangle([0.0, 0.0, 1.0, 0.5])});
    let uploaded = server.post("/v1/datasets", &feature).json(201);
    for regions in [feature, uploaded["id"].clone()] {
        let request = json!({"at": {"regions": regions}, "carry": ["id", "name"], "outputs": ["sd"]});
        let table = server.try_ask(&model, "predict?format=csv", request.clone()).text;
        assert!(table.starts_with("id,name,feature,sd,area\n7,'+south,0,") && table.ends_with(",0.5\n"), "{table}");
        assert_eq!(server.features(&model, request)[0]["id"], 7);
        server
            .try_ask(&model, "predict", json!({"at": {"regions": regions}, "carry": ["nom"]}))
            .is_refused("/carry/0", "`name`");
    }
}

#[test]
fn the_mean_above_a_threshold_is_that_of_each_draw() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(20)), json!({}));
    let at = json!({"grid": {"bounds": [0, 0, 1, 1], "cell": 0.2}});
    let found = server.ask(&model, "simulate", json!({"at": at, "count": 3, "seed": 1, "thresholds": [5, 99]}));
    let above =
        |draw: usize| numbers(&found["draws"][draw]).into_iter().filter(|value| *value > 5.0).collect::<Vec<_>>();
    let expected = [0, 1, 2].map(above).map(|values| values.iter().sum::<f64>() / values.len() as f64);
    assert_near(&found["mean_above"], &json!([expected, [null, null, null]]), 1e-12);
}
