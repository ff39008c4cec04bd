//! Regions and masks. The model is the plane z = x, or z = y, so a region's mean is a coordinate of its centroid.

use std::f64::consts::PI;

use kriged::geo::Crs;
use serde_json::{Value, json};

use crate::common::*;

/// Over a box, of the input that `target` names.
fn plane(server: &Server, crs: &str, [west, south, east, north]: [f64; 4], target: &str) -> Value {
    let mut columns = scattered(40);
    for (name, low, high) in [("x", west, east), ("y", south, north)] {
        columns[name] = numbers(&columns[name]).iter().map(|share| low + (high - low) * share).collect();
    }
    columns["z"] = columns[target].clone();
    let dataset = server.post("/v1/datasets", &json!({"crs": crs, "columns": columns})).json(201);
    let sd = 1e-3 * (east - west);
    let kernel = json!({"type": "exponential", "variance": sd * sd, "length_scale": east - west});
    let mean = json!({"type": "polynomial", "degree": 1});
    server.fit(id(&dataset), json!({"kernel": kernel, "noise": {"variance": 1e-2 * sd * sd}, "mean": mean}))
}

fn ring([west, south, east, north]: [f64; 4]) -> Value {
    json!([[west, south], [east, south], [east, north], [west, north], [west, south]])
}

fn polygon(rings: Value) -> Value {
    json!({"type": "Polygon", "coordinates": rings})
}

fn collection(geometries: &[Value]) -> Value {
    let features = geometries.iter().map(|shape| json!({"type": "Feature", "properties": {}, "geometry": shape}));
    json!({"type": "FeatureCollection", "features": features.collect::<Vec<_>>()})
}

fn in_system(mut geojson: Value, name: &str) -> Value {
    geojson["crs"] = json!({"type": "name", "properties": {"name": name}});
    geojson
}

fn over(regions: &Value) -> Value {
    json!({"at": {"regions": regions}})
}

fn masked(bounds: [f64; 4], cell: f64, mask: &Value) -> Value {
    json!({"at": {"grid": {"bounds": bounds, "cell": cell, "mask": mask}}})
}

#[test]
fn a_polygon_is_filled_by_the_even_odd_rule_and_parts_are_united() {
    let (server, bounds) = (Server::start(), [0.0, 0.0, 100.0, 100.0]);
    let model = plane(&server, "none", bounds, "x");
    let (wide, narrow) = (ring([0.0, 0.0, 60.0, 50.0]), ring([0.0, 0.0, 20.0, 50.0]));
    let line = json!({"type": "LineString", "coordinates": [[90, 0], [99, 99]]});
    let holed = json!([ring(bounds), ring([10.0, 10.0, 50.0, 90.0])]);
    let twice_round = json!([[[0, 0], [60, 0], [60, 50], [0, 50], [0, 0], [20, 0], [20, 50], [0, 50], [0, 0]]]);
    for (shape, area, centroid) in [
        // A bow tie of two triangles, which meet at x = 25.
        (polygon(json!([[[0, 0], [100, 80], [100, 0], [0, 80.0 / 3.0], [0, 0]]])), 1e4 / 3.0, 205.0 / 3.0),
        (json!({"type": "MultiPolygon", "coordinates": [[wide], [narrow], [narrow]]}), 3000.0, 30.0),
        (polygon(twice_round), 2000.0, 40.0),
        (polygon(json!([narrow, ring([40.0, 0.0, 60.0, 50.0])])), 2000.0, 30.0),
        (polygon(holed.clone()), 6800.0, (5e5 - 3200.0 * 30.0) / 6800.0),
        (json!({"type": "MultiPolygon", "coordinates": [holed, [ring([0.0, 0.0, 60.0, 100.0])]]}), 1e4, 50.0),
        (json!({"type": "GeometryCollection", "geometries": [line, polygon(json!([wide]))]}), 3000.0, 30.0),
        (polygon(json!([[[0, 0, 7], [60, 0, 8], [60, 50, 9], [0, 50, 7], [0, 0, 7]]])), 3000.0, 30.0),
    ] {
        assert_near(&server.ask(&model, "predict", over(&shape))["mean"], &json!([centroid]), 1e-7);
        let mask = collection(&[line.clone(), Value::Null, shape, json!({"type": "Point", "coordinates": [1, 2]})]);
        let mut cells = numbers(&server.ask(&model, "predict", masked(bounds, 0.5, &mask))["mean"]);
        cells.retain(|mean| !mean.is_nan());
        let found = json!([0.25 * cells.len() as f64, cells.iter().sum::<f64>() / cells.len() as f64]);
        assert_near(&found, &json!([area, centroid]), 5e-3);
        server.try_ask(&model, "predict", over(&mask)).is_refused("/at/regions", "feature 0 is not a polygon");
    }
    server.try_ask(&model, "predict", masked(bounds, 10.0, &line)).is_refused("/at/grid/mask", "not a polygon");
}

#[test]
fn polygons_are_in_their_own_system_or_in_degrees_if_only_those_meet_the_data() {
    let (server, bounds) = (Server::start(), [4.4e5, 3.4e5, 4.6e5, 3.6e5]);
    let model = plane(&server, "EPSG:27700", bounds, "x");
    let corners = [[4.44e5, 3.44e5], [4.48e5, 3.44e5], [4.48e5, 3.5e5], [4.44e5, 3.5e5], [4.44e5, 3.44e5]];
    let drawn_in = |name: &str| {
        let (from, to) = (Crs::parse("EPSG:27700").unwrap(), Crs::parse(name).unwrap());
        polygon(json!([corners.map(|corner| from.project(&to, corner).unwrap())]))
    };
    let (european, degrees) = (drawn_in("EPSG:3035"), drawn_in("EPSG:4326"));
    let cells = server.ask(&model, "predict", masked(bounds, 2e3, &drawn_in("EPSG:27700")))["mean"].take();
    assert_eq!(numbers(&cells).iter().filter(|mean| !mean.is_nan()).count(), 6);
    let labelled = in_system(european.clone(), "urn:ogc:def:crs:EPSG::3035");
    for shape in [
        &labelled,
        &in_system(collection(std::slice::from_ref(&european)), "EPSG:3035"),
        &collection(std::slice::from_ref(&labelled)),
        &in_system(degrees.clone(), "urn:ogc:def:crs:OGC:1.3:CRS84"),
        &degrees,
    ] {
        assert_near(&server.ask(&model, "predict", over(shape))["mean"], &json!([4.46e5]), 1e-5);
        assert_eq!(server.ask(&model, "predict", masked(bounds, 2e3, shape))["mean"], cells);
        let written: Value =
            serde_json::from_str(&server.try_ask(&model, "predict?format=geojson", over(shape)).text).unwrap();
        let geometry = &written["features"][0]["geometry"];
        assert_near(&geometry["coordinates"], &degrees["coordinates"], 1e-7);
        assert!(geometry.get("crs").is_none());
    }

    let named =
        |shape: &Value, crs: &str| server.try_ask(&model, "predict", json!({"at": {"regions": shape, "crs": crs}}));
    named(&labelled, "3035").json(200);
    named(&labelled, "EPSG:27700").is_refused("/at/crs", "EPSG:3035");
    assert!(warns(&named(&degrees, "EPSG:27700").json(200), "far_from_data"));
    let mut request = masked(bounds, 2e3, &labelled);
    request["at"]["crs"] = json!("EPSG:27700");
    assert_eq!(server.ask(&model, "predict", request.clone())["mean"], cells);
    request["at"]["grid"]["mask_crs"] = json!("EPSG:4326");
    server.try_ask(&model, "predict", request).is_refused("/at/grid/mask_crs", "EPSG:3035");
    for (shape, words) in
        [(in_system(european, "EPSG:1"), "no known"), (in_system(collection(&[labelled]), "EPSG:4326"), "one system")]
    {
        server.try_ask(&model, "predict", over(&shape)).is_refused("/at/regions/crs", words);
    }

    // Around its origin, a small square meets the data either way.
    let model = plane(&server, "EPSG:3857", [-1e6, -1e6, 1e6, 1e6], "x");
    assert_near(
        &server.ask(&model, "predict", over(&polygon(json!([ring([1.0, 1.0, 3.0, 3.0])]))))["mean"],
        &json!([2]),
        1e-4,
    );
}

#[test]
fn a_mean_is_weighted_by_area_on_the_ground() {
    let server = Server::start();
    let northing = |lat: f64| 6_378_137.0 * lat.to_radians().tan().asinh();
    let bounds = [0.0, northing(30.0), 6_378_137.0 * 20f64.to_radians(), northing(75.0)];
    let model = plane(&server, "EPSG:3857", bounds, "y");
    // On the WGS 84 ellipsoid, a band's area goes as cos φ / (1 - e² sin² φ)².
    let bands = (0..9000).map(|band| 30.0 + (f64::from(band) + 0.5) / 200.0);
    let weight = |lat: f64| lat.to_radians().cos() / (1.0 - 0.006_694_38 * lat.to_radians().sin().powi(2)).powi(2);
    let expected = bands.clone().map(|lat| weight(lat) * northing(lat)).sum::<f64>() / bands.map(weight).sum::<f64>();
    for shape in
        [polygon(json!([ring(bounds)])), in_system(polygon(json!([ring([0.0, 30.0, 20.0, 75.0])])), "EPSG:4326")]
    {
        assert_near(&server.ask(&model, "predict", over(&shape))["mean"], &json!([expected]), 2e-5);
    }
    // In a small square the weight falls by 2 sin φ / R a metre, which moves the centroid south.
    let (middle, side) = (northing(60.0), 4e4);
    let square = polygon(json!([ring([1e6, middle - 0.5 * side, 1e6 + side, middle + 0.5 * side])]));
    let shift = numbers(&server.ask(&model, "predict", over(&square))["mean"])[0] - middle;
    assert_near(&json!(shift), &json!(-2.0 * 60f64.to_radians().sin() / 6_378_137.0 * side * side / 12.0), 0.02);
}

#[test]
fn intricate_polygons_are_served_and_tangles_refused() {
    let (server, bounds) = (Server::start(), [0.0, 0.0, 100.0, 100.0]);
    let model = plane(&server, "none", bounds, "x");
    // Each corner of a star lies so many steps round the circle from the last.
    let star = |corners: u32, steps: u32| {
        let angles = (0..=corners).map(|corner| 2.0 * PI * f64::from(corner * steps % corners) / f64::from(corners));
        polygon(json!([angles.map(|angle| [40.0 + 30.0 * angle.cos(), 50.0 + 30.0 * angle.sin()]).collect::<Vec<_>>()]))
    };
    let tiles = (0..6400)
        .map(|tile| [f64::from(tile % 80), f64::from(tile / 80)])
        .map(|[x, y]| [ring([x, y, x + 1.0, y + 1.0])]);
    for shape in
        [star(100_000, 1), star(101, 50), json!({"type": "MultiPolygon", "coordinates": tiles.collect::<Vec<_>>()})]
    {
        assert_near(&server.ask(&model, "predict", over(&shape))["mean"], &json!([40]), 1e-6);
    }
    let slats = (0..=20_000).map(|slat| [1e-4 * f64::from(slat) + f64::from(slat % 2), f64::from(slat % 2)]);
    for (shape, words) in [
        (star(20_001, 10_000), "cross too many times"),
        (collection(&vec![star(401, 200); 50]), "cross too many times"),
        (polygon(json!([slats.collect::<Vec<_>>()])), "side by side"),
    ] {
        server.try_ask(&model, "predict", over(&shape)).is_refused("/at/regions", words);
    }
    server.ask(&model, "predict", masked(bounds, 5.0, &star(20_001, 10_000)));
    server
        .try_ask(&model, "predict", masked(bounds, 0.1, &star(20_001, 10_000)))
        .is_refused("/at/grid/mask", "simplify");
}

#[test]
fn regions_count_against_the_memory_limit() {
    let server = Store::new().serve(&["--memory-limit", "256MiB"]);
    let model = plane(&server, "none", [0.0, 0.0, 1.0, 1.0], "x");
    let square = polygon(json!([ring([0.0, 0.0, 1.0, 1.0])]));
    server.ask(&model, "predict", over(&collection(&vec![square.clone(); 10])));
    // Each takes 256 points or more, of 24 bytes.
    let problem = server.try_ask(&model, "predict", over(&collection(&vec![square; 30_000]))).json(422);
    assert_eq!(problem["code"], "out_of_memory");
}

#[test]
fn stored_geojson_that_names_no_system_masks_as_it_does_inline() {
    let server = Server::start();
    let columns = json!({"x": [500100, 500900, 500400], "y": [5000100, 5000300, 5000900], "z": [1, 2, 3]});
    let model = server.fit(&server.upload(&columns), json!({"crs": "EPSG:32632"}));
    let ring = [[500000, 5000000], [501000, 5000000], [500000, 5001000], [500000, 5000000]];
    let polygon = json!({"type": "Polygon", "coordinates": [ring]});
    let stored = server.post("/v1/datasets", &polygon).json(201);
    let [inline, by_id] = [&polygon, &stored["id"]]
        .map(|mask| server.ask(&model, "predict", json!({"at": {"grid": {"mask": mask, "cell": 300}}}))["mean"].take());
    assert!(inline[3].is_null() && inline[8].is_number());
    assert_eq!(inline, by_id);
}
