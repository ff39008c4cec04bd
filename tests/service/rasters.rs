//! Rasters as covariates and as grids.

use serde_json::{Value, json};

use crate::common::*;

/// Bilinear, so that interpolation gives it exactly.
fn height(x: f64, y: f64) -> f64 {
    2.0 + 3.0 * x - y + 4.0 * x * y
}

/// From -0.2 to 1.2 each way, with no data in the north-west cell.
fn grid_of(value: impl Fn(f64, f64) -> f64) -> String {
    let at = |cell: usize| value(-0.15 + 0.1 * (cell % 14) as f64, 1.15 - 0.1 * (cell / 14) as f64);
    let cells: String =
        (1..196).map(|cell| format!("{}{}", at(cell), if cell % 14 == 13 { "\n" } else { " " })).collect();
    format!("NCOLS 14\nNROWS 14\nXLLCENTER -0.15\nYLLCENTER -0.15\nCELLSIZE 0.1\nNODATA_value -1\n-1 {cells}")
}

fn with_heights(mut columns: Value) -> Value {
    columns["height"] =
        numbers(&columns["x"]).into_iter().zip(numbers(&columns["y"])).map(|(x, y)| height(x, y)).collect();
    columns
}

fn from_raster(changes: Value) -> Value {
    let mut spec = json!({"mean": {"covariates": ["height"], "rasters": {"height": "terrain"}}});
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    spec
}

#[test]
fn a_raster_gives_what_its_values_as_a_column_give() {
    let store = Store::new();
    let server = store.serve(&[]);
    let raster = server.send_file("?name=terrain", grid_of(height)).json(201);
    assert_eq!([&raster["raster"]["shape"], &raster["columns"][0]["missing"]], [&json!([14, 14]), &json!(1)]);
    let plain = server.fit(&server.upload(&with_heights(scattered(40))), json!({"mean": {"covariates": ["height"]}}));
    let model = server.fit(&server.upload(&scattered(40)), from_raster(json!({})));
    assert_eq!(model["spec"]["mean"]["rasters"]["height"], raster["id"]);
    assert_eq!(server.delete("/v1/datasets/terrain").json(409)["code"], "dataset_in_use");
    drop(server);

    let server = store.serve(&[]);
    let same = |own: Value, given: Value| {
        let [own, given] = [(&model, own), (&plain, given)].map(|(model, body)| server.ask(model, "predict", body));
        assert_near(&json!([own["mean"], own["sd"]]), &json!([given["mean"], given["sd"]]), 1e-4);
    };
    let points = json!([[0.33, 0.71], [-0.16, 1.16], [5, 5], [0.5, 0.5]]);
    let heights = json!({"height": [height(0.33, 0.71), null, null, 9]});
    same(
        json!({"at": {"points": points, "covariates": {"height": [null, null, null, 9]}}}),
        json!({"at": {"points": points, "covariates": heights}}),
    );
    let targets = json!({"x": [0.2, 0.9], "y": [0.4, 0.1]});
    same(
        json!({"at": {"dataset": server.upload(&targets)}}),
        json!({"at": {"dataset": server.upload(&with_heights(targets))}}),
    );
    // The mean of a bilinear function over a box is its value at the centre.
    let (centre, area) = (json!({"height": [height(0.4, 0.5)]}), rectangle([0.2, 0.4, 0.6, 0.6]));
    same(json!({"at": {"regions": area}}), json!({"at": {"regions": area, "covariates": centre}}));
    let block = json!({"size": [0.4, 0.2]});
    same(
        json!({"at": {"points": [[0.4, 0.5]]}, "block": block}),
        json!({"at": {"points": [[0.4, 0.5]], "covariates": centre}, "block": block}),
    );
    let cells = server.get(&format!("/v1/datasets/{}/data", id(&raster))).json(200)["columns"]["band_1"].take();
    same(
        json!({"at": {"grid": {"like": "terrain"}}}),
        json!({"at": {"grid": {"bounds": [-0.2, -0.2, 1.2, 1.2], "cell": 0.1}, "covariates": {"height": cells}}}),
    );
    for request in [json!({"method": "loo"}), json!({"method": "kfold"})] {
        assert_near(
            &server.ask(&model, "validate", request.clone())["mean"],
            &server.ask(&plain, "validate", request)["mean"],
            1e-9,
        );
    }
    let half_out = json!({"type": "FeatureCollection", "features": ([area, rectangle([1.0, 0.0, 1.4, 1.0])].map(|geometry| json!({"type": "Feature", "properties": null, "geometry": geometry})))});
    assert!(server.ask(&model, "predict", json!({"at": {"regions": half_out}}))["mean"][1].is_null());
    assert_eq!(server.delete(&format!("/v1/models/{}", id(&model))).status, 204);
    assert_eq!(server.delete("/v1/datasets/terrain").status, 204);
}

#[test]
fn a_transformed_mean_and_a_gradient_follow_the_raster() {
    let server = Server::start();
    server.send_file("?name=terrain", grid_of(height)).json(201);
    let mut rows = with_heights(scattered(40));
    rows["z"] = numbers(&rows["height"])
        .into_iter()
        .zip(numbers(&rows["z"]))
        .map(|(height, z)| z * (0.5 * height).exp())
        .collect();
    let model = server.fit(&server.upload(&rows), from_raster(json!({"transform": {"type": "log"}})));
    let mean = |at: Value| numbers(&server.ask(&model, "predict", json!({"at": at}))["mean"]);
    let cells = mean(json!({"grid": {"bounds": [0, 0, 1, 1], "cell": 0.02}}));
    let expected = json!([cells.iter().sum::<f64>() / cells.len() as f64]);
    let region = json!({"regions": rectangle([0.0, 0.0, 1.0, 1.0])});
    assert_near(&json!(mean(region.clone())), &expected, 3e-3);
    assert_near(
        &server.ask(&model, "simulate", json!({"at": region, "count": 400, "seed": 1, "outputs": ["mean"]}))["mean"],
        &expected,
        0.03,
    );

    let around = mean(json!({"points": [[0.4099, 0.62], [0.4101, 0.62], [0.41, 0.6199], [0.41, 0.6201]]}));
    let found = server.ask(&model, "predict", json!({"at": {"points": [[0.41, 0.62]]}, "outputs": ["gradient"]}));
    assert_near(&found["gradient"], &json!([(around[1] - around[0]) / 2e-4, (around[3] - around[2]) / 2e-4]), 1e-4);
}

#[test]
fn a_raster_is_read_across_systems_and_in_tiles() {
    let server = Server::start();
    server.send_file("?name=terrain&crs=EPSG:4326", grid_of(height)).json(201);
    let mut rows = scattered(40);
    rows["z"] = with_heights(rows.clone())["height"].take();
    let dataset = server.post("/v1/datasets", &json!({"columns": rows, "crs": "EPSG:4326"})).json(201);
    let kernel = json!({"type": "exponential", "variance": 1, "length_scale": 3e4});
    let model = server.fit(id(&dataset), from_raster(json!({"crs": "EPSG:3857", "kernel": kernel})));
    let degree = 111_319.490_793;
    assert_near(
        &server.ask(&model, "predict", json!({"at": {"points": [[0.3 * degree, 0]]}}))["mean"],
        &json!([height(0.3, 0.0)]),
        1e-6,
    );
    let map = server.ask(&model, "predict", json!({"at": {"grid": {"like": "terrain"}}}));
    assert_eq!(map["grid"]["crs"], "EPSG:4326");
    assert_near(&map["mean"][15], &json!(height(-0.05, 1.05)), 1e-6);
    assert_eq!(server.get(&format!("/v1/models/{}/tiles/8/128/127.png", id(&model))).status, 200);
    server
        .try_ask(&model, "predict", json!({"at": {"grid": {"like": id(&dataset)}}}))
        .is_refused("/at/grid/like", "no raster");
    server.send_file("?name=terrain&crs=EPSG:32632", grid_of(height)).json(201);
    server.try_fit(id(&dataset), from_raster(json!({}))).is_refused("/mean/rasters/height", "no data at any row");
}

#[test]
fn classes_are_not_interpolated_and_a_raster_can_be_the_data() {
    let server = Server::start();
    let class = |x: f64, _: f64| if x < 0.5 { 10.0 } else { 30.0 };
    let raster = server.send_file("?name=terrain", grid_of(class)).json(201);
    let mut rows = scattered(40);
    rows["z"] = numbers(&rows["x"]).into_iter().map(|x| class(x, 0.0).sqrt()).collect();
    let model = server.fit(&server.upload(&rows), from_raster(json!({"categorical": ["height"]})));
    let found = server.ask(&model, "predict", json!({"at": {"points": [[0.49, 0.5], [0.51, 0.5]]}}));
    assert_near(&found["mean"], &json!([10f64.sqrt(), 30f64.sqrt()]), 1e-9);
    assert_eq!(server.fit(id(&raster), json!({"target": "band_1"}))["rows_used"], 195);
}

#[test]
fn an_ascii_grid_is_read_whatever_its_media_type_says() {
    let (server, grid) = (Server::start(), "ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n");
    let upload = server.request(reqwest::Method::POST, "/v1/datasets").header("content-type", "application/json");
    assert_eq!(send(upload.body(grid)).json(201)["raster"]["shape"], json!([1, 2]));
}
