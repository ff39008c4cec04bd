//! Other tools' answers. `tests/peers/generate.py` writes them.

use kriged::geo::Crs;
use serde_json::{Value, json};

use crate::common::*;

fn recorded() -> Value {
    serde_json::from_str(include_str!("../peers/cases.json")).unwrap()
}

#[test]
fn answers_match_scikit_learn_gstat_gstools_and_pykrige() {
    let (server, recorded) = (Server::start(), recorded());
    let dataset = server.upload(&recorded["columns"]);
    for case in recorded["cases"].as_array().unwrap() {
        println!("{}: {}", case["peer"], case["title"]);
        let reply = match case["operation"].as_str().unwrap() {
            "variogram" => server.post(&format!("/v1/datasets/{dataset}/variogram"), &case["body"]).json(200),
            "fit" => server.fit(&dataset, case["model"].clone()),
            operation => server.ask(&server.fit(&dataset, case["model"].clone()), operation, case["body"].clone()),
        };
        for (pointer, expected) in case["expect"].as_object().unwrap() {
            assert_near(reply.pointer(pointer).unwrap(), expected, case["tolerance"].as_f64().unwrap());
        }
    }
}

#[test]
fn projections_match_pyproj() {
    for case in recorded()["projections"].as_array().unwrap() {
        let crs = Crs::parse(case["crs"].as_str().unwrap()).unwrap();
        let [degrees, expected] =
            ["degrees", "projected"].map(|field| <[f64; 2]>::try_from(numbers(&case[field])).unwrap());
        let found = Crs::wgs84().project(&crs, degrees).unwrap();
        // These change datum, and the published shifts themselves differ by a metre or two.
        let tolerance =
            if ["EPSG:27700", "EPSG:28992", "EPSG:2056"].contains(&case["crs"].as_str().unwrap()) { 2.0 } else { 1e-3 };
        assert!((found[0] - expected[0]).hypot(found[1] - expected[1]) < tolerance, "{case} gave {found:?}");
        assert_near(&json!(crs.project(&Crs::wgs84(), found).unwrap()), &case["degrees"], 1e-7);
    }
}
