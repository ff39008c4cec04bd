//! Volumes, stacks of days, and anisotropy in three dimensions.

use serde_json::{Value, json};

use crate::common::*;

fn holes() -> Value {
    let column = |step: usize, modulus: usize, unit: f64| {
        (0..24).map(|row| (row * step % modulus) as f64 * unit).collect::<Value>()
    };
    json!({"x": column(37, 101, 1.0), "y": column(59, 103, 1.0), "h": column(17, 47, 1.0), "z": column(7, 11, 0.2)})
}

fn tilted() -> Value {
    json!({"type": "exponential", "variance": 1, "length_scale": [60, 30, 12], "azimuth_deg": 140, "dip_deg": 25, "roll_deg": 35})
}

/// The values are those of gstat 2.1-0.
#[test]
fn dip_and_roll_are_those_of_gstat() {
    let server = Server::start();
    let dataset = server.upload(&holes());
    let model = server.fit(&dataset, json!({"inputs": ["x", "y", "h"], "kernel": tilted(), "noise": {"variance": 0}}));
    let found = server.ask(
        &model,
        "predict",
        json!({"at": {"points": [[20, 30, 10], [70, 60, 35]]}, "outputs": ["mean", "variance"]}),
    );
    assert_near(
        &json!([found["mean"], found["variance"]]),
        &json!([1.612242677494, 0.839976477129, 0.439625919229, 0.452479779072]),
        1e-6,
    );
    let downhole =
        json!({"inputs": ["x", "y", "h"], "target": "z", "dip_deg": 90, "tolerance_deg": 60, "max_lag": 60, "bins": 3});
    let variogram = server.post(&format!("/v1/datasets/{dataset}/variogram"), &downhole).json(200);
    assert_near(&json!([variogram["pairs"], variogram["semivariance"]]), &json!([1, 13, 0.32, 1.27846153846]), 1e-9);
    server
        .try_fit(&dataset, json!({"kernel": {"type": "matern", "dip_deg": 10}}))
        .is_refused("/kernel/dip_deg", "three inputs");
}

#[test]
fn a_dip_is_recovered() {
    let server = Server::start();
    let places = normals(1500, 3);
    let [x, y, h] =
        [0, 1, 2].map(|axis| places[500 * axis..][..500].iter().map(|value| 20.0 * value).collect::<Value>());
    let truth = server.fit(&server.upload(&holes()), json!({"inputs": ["x", "y", "h"], "kernel": tilted()}));
    let at = json!({"dataset": server.upload(&json!({"x": x, "y": y, "h": h}))});
    let draw = server.ask(&truth, "simulate", json!({"at": at, "conditional": false, "seed": 1}))["draws"][0].take();
    let dataset = server.upload(&json!({"x": x, "y": y, "h": h, "z": draw}));
    let mut kernel = tilted();
    (kernel["dip_deg"], kernel["roll_deg"]) = (json!({}), json!({}));
    let model = server.fit(&dataset, json!({"inputs": ["x", "y", "h"], "kernel": kernel, "noise": {"variance": 1e-6}}));
    let found = &model["spec"]["kernel"];
    assert_near(&json!([found["dip_deg"], found["roll_deg"]]), &json!([25, 35]), 0.25);
}

#[test]
fn a_volume_is_its_layers_from_the_lowest_up() {
    let server = Server::start();
    let model = server.fit(&server.upload(&holes()), json!({"inputs": ["x", "y", "h"], "kernel": tilted()}));
    let mask = rectangle([0.0, 0.0, 40.0, 20.0]);
    let request = json!({"at": {"grid": {"bounds": [0, 0, 10, 60, 20, 24], "cell": [20, 10, 5], "mask": mask}}});
    let volume = server.ask(&model, "predict", request.clone());
    assert_eq!(
        [&volume["grid"]["shape"], &volume["grid"]["layers"], &volume["grid"]["bounds"][5]],
        [&json!([3, 2, 3]), &json!([12.5, 17.5, 22.5]), &json!(25.0)]
    );
    let layer = |h: f64| {
        let grid = json!({"bounds": [0, 0, 60, 20], "cell": [20, 10], "mask": mask});
        server.ask(&model, "predict", json!({"at": {"grid": grid, "fixed": {"h": h}}}))["mean"].take()
    };
    assert_near(&volume["mean"], &json!([12.5, 17.5, 22.5].map(layer)), 1e-12);
    let table = server.try_ask(&model, "predict?format=csv", request.clone()).text;
    assert!(table.starts_with("x,y,h,mean,sd\n10,15,12.5,") && table.lines().count() == 13, "{table}");
    server.try_ask(&model, "predict?format=png", request.clone()).is_refused("/at/grid/bounds", "one layer");
    let draws = server.ask(
        &model,
        "simulate",
        json!({"at": request["at"], "count": 4000, "seed": 1, "outputs": ["mean", "sd"]}),
    );
    assert_near(&json!([draws["mean"], draws["sd"]]), &json!([volume["mean"], volume["sd"]]), 0.06);
}

#[test]
fn days_fall_on_whole_steps() {
    let server = Server::start();
    let mut rows = scattered(30);
    rows["day"] = months(30).into();
    let kernel = json!({"type": "exponential", "variance": 1, "length_scale": [0.3, 0.3, 100]});
    let model = server.fit(&server.upload(&rows), json!({"inputs": ["x", "y", "day"], "kernel": kernel}));
    let stack = |last: &str, cell: Value| {
        server.try_ask(
            &model,
            "predict",
            json!({"at": {"grid": {"bounds": [0, 0, "2001-01-31", 1, 1, last], "cell": cell}}}),
        )
    };
    for (last, step, days) in [
        ("2001-02-02", json!(1), vec!["01-31", "02-01", "02-02"]),
        ("2001-02-20", json!("P2W"), vec!["01-31", "02-14"]),
        ("2001-03-31", json!("P1M"), vec!["01-31", "02-28", "03-31"]),
    ] {
        let found = stack(last, json!([1, 1, step])).json(200);
        let days: Vec<String> = days.iter().map(|day| format!("2001-{day}T00:00:00Z")).collect();
        assert_eq!(found["grid"]["layers"], json!(days));
        let points: Value = days.iter().map(|day| json!([0.5, 0.5, day])).collect();
        assert_near(&found["mean"], &server.ask(&model, "predict", json!({"at": {"points": points}}))["mean"], 1e-12);
    }
    stack("2001-02-02", json!(1)).is_refused("/at/grid/cell", "list of 3");
}
