//! Warnings and hints: when they come, and when they must not.

use serde_json::{Value, json};

use crate::common::*;

fn warning<'a>(model: &'a Value, code: &str) -> &'a Value {
    model["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|warning| warning["code"] == code)
        .unwrap_or_else(|| panic!("{}", model["warnings"]))
}

#[test]
fn no_noise_an_idle_input_and_a_telling_covariate_are_no_cause_for_doubt() {
    let (server, mut columns) = (Server::start(), field(80, |signal, _, _| signal));
    columns["idle"] = json!(normals(80, 3));
    let smooth = json!({"kernel": {"type": "squared_exponential"}, "fit": {"method": "reml"}});
    assert_eq!(server.default_model(&columns, smooth)["warnings"], json!([]));
    let explained = json!({"inputs": ["idle"], "kernel": {"type": "matern"}, "mean": {"covariates": ["x"]}});
    columns["z"] = field(80, |_, error, x| 5.0 * x + error)["z"].take();
    assert_eq!(server.default_model(&columns, explained)["warnings"], json!([]));
}

#[test]
fn models_that_cannot_mean_what_was_meant_say_so_also_when_posted_again() {
    let (server, noisy) = (Server::start(), field(60, |signal, error, _| signal + 0.2 * error));
    let exact = |kernel: Value| json!({"kernel": kernel, "noise": {"variance": 0}});
    let (mut flat, mut twins) = (noisy.clone(), noisy.clone());
    flat["y"] = json!(vec![3; 60]);
    (twins["x"][9], twins["y"][9], twins["z"][9]) =
        (json!(numbers(&noisy["x"])[4] + 1e-6), noisy["y"][4].clone(), json!(numbers(&noisy["z"])[4] + 1.0));
    let drowned = json!({"type": "product", "terms": [{"type": "matern"}, {"type": "nugget"}]});
    for (columns, changes, code, field, expected) in [
        (&flat, json!({}), "constant_input", "pointer", json!("/inputs/1")),
        (&twins, exact(json!({"type": "exponential"})), "near_duplicates", "rows", json!([5, 10])),
        (
            &noisy,
            exact(json!({"type": "squared_exponential", "variance": 1, "length_scale": 2})),
            "data_missed",
            "pointer",
            json!("/noise/variance"),
        ),
        (&noisy, json!({"kernel": drowned}), "kernel_is_noise", "pointer", json!("/kernel")),
        (&field(100, |_, error, _| error), json!({}), "no_structure", "pointer", Value::Null),
    ] {
        let model = server.default_model(columns, changes);
        assert_eq!(warning(&model, code)[field], expected);
        assert_eq!(warning(&server.post("/v1/models", &model["spec"]).json(201), code), warning(&model, code));
    }
    let by_site =
        json!({"type": "product", "terms": [{"type": "matern", "inputs": ["x"]}, {"type": "nugget", "inputs": ["y"]}]});
    assert!(!warns(&server.default_model(&flat, json!({"kernel": by_site})), "kernel_is_noise"));
    assert!(!warns(&server.default_model(&noisy, exact(json!({"type": "exponential"}))), "near_duplicates"));
    let with_nugget = json!({"type": "sum", "terms": [{"type": "exponential"}, {"type": "nugget"}]});
    assert!(!warns(&server.default_model(&twins, exact(with_nugget)), "near_duplicates"));
}

#[test]
fn a_file_tells_of_codes_for_missing_values_and_of_an_unknown_system() {
    let server = Server::start();
    let coded = server.send_file("", "x,z\n1,2\n2,-9999\n3,4\n").json(201);
    assert_eq!(warning(&coded, "nodata_inferred")["rows"], json!([2]));
    let point = json!({"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}, "properties": {}});
    let crs = json!({"type": "name", "properties": {"name": "Site grid"}});
    let local = json!({"type": "FeatureCollection", "crs": crs, "features": [point]});
    let local = server.send_file("", local.to_string()).json(201);
    assert!(warns(&local, "unknown_crs") && local["crs"].is_null());
}

#[test]
fn a_variogram_tells_that_it_takes_limits_as_values() {
    let (server, mut columns) = (Server::start(), scattered(20));
    columns["z"][3] = json!("<4");
    let path = format!("/v1/datasets/{}/variogram", server.upload(&columns));
    assert!(warns(&server.post(&path, &json!({"inputs": ["x", "y"], "target": "z"})).json(200), "limits_as_values"));
}

#[test]
fn a_comparison_tells_of_models_on_different_rows() {
    let server = Server::start();
    let dataset = server.upload(&scattered(30));
    let [all, some] = [1.0, 0.7].map(|most| server.fit(&dataset, json!({"where": {"x": {"max": most}}})));
    assert!(warns(&server.post("/v1/comparisons", &json!({"models": [id(&all), id(&some)]})).json(200), "rows_differ"));
}

#[test]
fn a_sampler_that_meets_a_cliff_says_so() {
    let server = Server::start();
    let formula = "v * exp(-d / 0.3) * (1 + 1000 / (1 + exp(-1000 * (v - 0.3))))";
    let kernel =
        json!({"type": "expression", "formula": formula, "parameters": {"v": {"min": 0.01, "initial": 0.2, "max": 2}}});
    let fit = json!({"method": "mcmc", "draws": 100, "seed": 1});
    let model = server.fit(&server.upload(&scattered(20)), json!({"kernel": kernel, "fit": fit}));
    assert!(warns(&model, "divergences"), "{}", model["warnings"]);
    assert_eq!(warning(&model, "not_converged")["pointer"], "/kernel/parameters/v");
}

#[test]
fn an_exact_model_tells_of_approximate_draws_and_of_a_region_too_large_to_integrate() {
    let server = Server::start();
    let dataset = server.upload(&scattered(20));
    let grid = json!({"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.009}}, "seed": 1});
    assert!(warns(&server.ask(&server.fit(&dataset, json!({})), "simulate", grid), "approximate_draws"));
    // Under a transform, the points of a region stop at far fewer.
    let kernel = json!({"type": "exponential", "variance": 1, "length_scale": 0.001});
    let rough = json!({"kernel": kernel, "transform": {"type": "log"}, "mean": {"type": "known", "value": 1}});
    let region = json!({"at": {"regions": rectangle([0.0, 0.0, 1.0, 1.0])}});
    assert!(warns(&server.ask(&server.fit(&dataset, rough), "predict", region), "integration_error"));
}

#[test]
fn other_tools_words_get_ours() {
    let (server, columns) = (Server::start(), scattered(20));
    for (changes, pointer, hint) in [
        (json!({"kernel": {"type": "spherical", "range": 3}}), "/kernel/range", "that is `length_scale`"),
        (json!({"kernel": {"type": "spherical", "sill": 3}}), "/kernel/sill", "partial sill is `variance`"),
        (json!({"kernel": {"type": "RBF"}}), "/kernel/type", "that is `squared_exponential`"),
        (json!({"kernel": {"type": "gaussian"}}), "/kernel/type", "that is `squared_exponential`"),
        (json!({"kernel": {"type": "linear", "slope": 1}}), "/kernel/slope", "linear variogram"),
        (json!({"kernel": {"type": "linear"}, "fit": {"method": "variogram"}}), "/kernel", "linear variogram"),
        (json!({"nugget": 1}), "/nugget", "`noise.variance`"),
    ] {
        server.try_default(&columns, changes).is_refused(pointer, hint);
    }
}
