use kriged::gp::math::stats;
use serde_json::{Value, json};

use crate::common::*;

fn square(west: f64, south: f64, side: f64) -> Value {
    json!([[west, south], [west + side, south], [west + side, south + side], [west, south + side], [west, south]])
}

#[test]
fn one_observation_has_a_closed_form() {
    let server = Server::start();
    let model = server.fit(
        &server.upload(&json!({"x": [0], "y": [0], "z": [1]})),
        json!({"noise": {"variance": 0.25}, "mean": {"type": "known", "value": 0}}),
    );
    let reply =
        server.ask(&model, "predict", json!({"at": {"points": [[0, 0]]}, "quantiles": [0.975], "thresholds": [0.8]}));
    assert_near(
        &json!([reply["mean"], reply["sd"], reply["quantiles"], reply["exceedance"]]),
        &json!([0.8, 0.2f64.sqrt(), 0.8 + 1.959963985 * 0.2f64.sqrt(), 0.5]),
        1e-9,
    );
    assert!(
        !warns(&reply, "far_from_data")
            && warns(&server.ask(&model, "predict", json!({"at": {"points": [[500, 0]]}})), "far_from_data")
    );
}

#[test]
fn grids_datasets_and_points_agree() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(50)), json!({}));
    let mask = json!({"type": "Polygon", "coordinates": [square(0.0, 0.0, 0.8), square(0.5, 0.3, 0.2)]});
    let grid =
        server.ask(&model, "predict", json!({"at": {"grid": {"bounds": [0, 0.3, 1, 1], "cell": 0.4, "mask": mask}}}));
    assert_eq!(grid["grid"]["shape"], json!([2, 3]));
    assert_near(&grid["grid"]["bounds"], &json!([0, 0.2, 1.2, 1]), 1e-12);
    let point = server.ask(&model, "predict", json!({"at": {"points": [[0.2, 0.4]]}}));
    assert_near(&grid["sd"], &json!([null, null, null, point["sd"], null, null]), 1e-12);
    let rows = server.upload(&json!({"Y": [null, 0.4], "X ": [0.9, 0.2]}));
    assert_near(
        &server.ask(&model, "predict", json!({"at": {"dataset": rows}}))["mean"],
        &json!([null, point["mean"]]),
        1e-12,
    );
}

#[test]
fn a_map_of_a_space_time_model_is_a_slice() {
    let (server, mut columns) = (Server::start(), scattered(30));
    columns["day"] = (1..=30).map(|day| format!("2025-01-{day:02}")).collect();
    let terms = json!([{"type": "exponential", "variance": 1, "length_scale": 0.3, "inputs": ["x", "y"]}, {"type": "matern", "length_scale": 9, "inputs": ["day"]}]);
    let model = server.fit(
        &server.upload(&columns),
        json!({"inputs": ["x", "y", "day"], "kernel": {"type": "product", "terms": terms}}),
    );
    let grid = json!({"bounds": [0, 0, 1, 1], "cell": 1});
    let map = server.ask(&model, "predict", json!({"at": {"grid": grid, "fixed": {"day": "2025-01-11"}}}));
    assert_eq!(map["mean"], server.ask(&model, "predict", json!({"at": {"points": [[0.5, 0.5, 20099]]}}))["mean"]);
    server.try_ask(&model, "predict", json!({"at": {"grid": grid}})).is_refused("/at/fixed", "`day`");
}

#[test]
fn a_region_is_the_limit_of_its_blocks() {
    let server = Server::start();
    let model = server.fit(&server.upload(&scattered(100)), json!({}));
    let parts = server.ask(&model, "predict", json!({
        "at": {"points": [[0.3, 0.3], [0.5, 0.3], [0.3, 0.5]]}, "block": {"size": [0.2, 0.2], "points_per_side": 40}, "outputs": ["mean", "covariance"],
    }));
    let (mean, sd) = (stats::mean(&numbers(&parts["mean"])), stats::mean(&numbers(&parts["covariance"])).sqrt());
    let corner = json!({"type": "Polygon", "coordinates": [[[0.2, 0.2], [0.2, 0.6], [0.4, 0.6], [0.4, 0.4], [0.6, 0.4], [0.6, 0.2], [0.2, 0.2]]]});
    let holed = json!({"type": "MultiPolygon", "coordinates": [[square(0.2, 0.2, 0.4), square(0.4, 0.4, 0.2)]]});
    let features = [corner, holed].map(|geometry| json!({"type": "Feature", "properties": null, "geometry": geometry}));
    let regions =
        server.ask(&model, "predict", json!({"at": {"regions": {"type": "FeatureCollection", "features": features}}}));
    assert_near(&map_to_sds(&regions["mean"], mean, sd), &json!([0, 0]), 0.01);
    assert_near(&map_to_sds(&regions["sd"], sd, sd), &json!([0, 0]), 0.01);
}

fn map_to_sds(values: &Value, expected: f64, sd: f64) -> Value {
    numbers(values).iter().map(|value| (value - expected) / sd).collect()
}

#[test]
fn draws_have_the_predicted_distribution() {
    const COUNT: usize = 20_000;
    let server = Server::start();
    let dataset = server.upload(&scattered(30));
    let transforms = [
        Value::Null,
        json!({"type": "log"}),
        json!({"type": "box_cox", "lambda": 0.4}),
        json!({"type": "normal_score"}),
    ];
    for (transform, block) in transforms.iter().flat_map(|transform| {
        [(transform, Value::Null), (transform, json!({"size": [0.2, 0.2], "points_per_side": 2}))]
    }) {
        println!("{transform} {block}");
        let terms =
            json!([{"type": "matern", "variance": 0.2, "length_scale": 0.3}, {"type": "nugget", "variance": 0.02}]);
        let model = server.fit(
            &dataset,
            json!({"transform": transform, "kernel": {"type": "sum", "terms": terms}, "mean": {"type": "polynomial"}}),
        );
        let shared = json!({"at": {"points": [[0.5, 0.5], [0.55, 0.5], [1.3, 1.1]]}, "block": block, "include_noise": true, "quantiles": [0.2], "thresholds": [5.2]});
        let with = |more: Value| {
            shared.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
        };
        let predicted = server.ask(&model, "predict", with(json!({"outputs": ["mean", "sd", "covariance"]})));
        let drawn = server.ask(
            &model,
            "simulate",
            with(json!({"count": COUNT, "seed": 1, "outputs": ["draws", "mean", "sd"]})),
        );
        let (sds, means) = (numbers(&predicted["sd"]), numbers(&predicted["mean"]));
        for field in ["mean", "sd", "quantiles"] {
            let errors = numbers(&drawn[field])
                .into_iter()
                .zip(numbers(&predicted[field]))
                .zip(&sds)
                .map(|((a, b), sd)| (a - b) / sd);
            assert_near(&errors.collect(), &json!([0, 0, 0]), 0.06);
        }
        assert_near(&drawn["exceedance"], &predicted["exceedance"], 0.02);
        let products: Vec<f64> =
            numbers(&drawn["draws"]).chunks(3).map(|draw| (draw[0] - means[0]) * (draw[1] - means[1])).collect();
        assert!(
            (stats::mean(&products) - predicted["covariance"][0][1].as_f64().unwrap()).abs() < 0.05 * sds[0] * sds[1]
        );
        assert_near(
            &json!(stats::mean(&numbers(&drawn["fraction_above"]))),
            &json!(stats::mean(&numbers(&drawn["exceedance"]))),
            1e-9,
        );
    }
}

#[test]
fn a_draw_depends_on_neither_count_nor_threads() {
    let store = Store::new();
    let (one, three) = (store.serve(&["--threads", "1"]), store.serve(&["--threads", "3"]));
    let dataset = one.upload(&scattered(900));
    for (solver, conditional) in [("dense", true), ("vecchia", true), ("dense", false)] {
        let draws = |server: &Server, count: usize| {
            let model = server.fit(&dataset, json!({"solver": {"type": solver}}));
            let at = json!({"grid": {"bounds": [0, 0, 1, 1], "cell": 0.04}});
            server.ask(
                &model,
                "simulate",
                json!({"at": at, "count": count, "seed": 9, "conditional": conditional, "include_noise": true}),
            )["draws"]
                .take()
        };
        assert!(draws(&one, 5).as_array().unwrap()[..] == draws(&three, 70).as_array().unwrap()[..5], "{solver}");
    }
    let model = one.fit(&dataset, json!({}));
    let chosen = one.ask(&model, "simulate", json!({"at": {"points": [[0.5, 0.5]]}}));
    assert_eq!(one.ask(&model, "simulate", json!({"at": {"points": [[0.5, 0.5]]}, "seed": chosen["seed"]})), chosen);
}

#[test]
fn exact_data_come_back_in_every_draw() {
    let (server, columns) = (Server::start(), scattered(20));
    let dataset = server.upload(&columns);
    let model = server.fit(&dataset, json!({"noise": {"variance": 0}}));
    assert_near(
        &server.ask(&model, "simulate", json!({"at": {"dataset": dataset}, "count": 2}))["draws"],
        &json!([columns["z"], columns["z"]]),
        1e-9,
    );
}
