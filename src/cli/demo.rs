//! `kriged demo`: two synthetic datasets, each drawn from a known model and then fitted afresh.

use std::sync::Arc;
use std::time::Duration;

use crate::formats::time;
use crate::gp::math::random;
use crate::ops::Operation;
use crate::service::{Answer, Content, Service, Submission};
use crate::store::Kind;
use crate::wire::Format;
use anyhow::{Result, bail};
use rand::RngExt;
use serde_json::{Value, json};

/// Adds whichever of the two models the store lacks.
pub async fn prepare(service: &Arc<Service>) -> Result<()> {
    if service.resolve(Kind::Model, "season").await.is_err() {
        season(service).await?;
    }
    if service.resolve(Kind::Model, "glacier").await.is_err() {
        glacier(service).await?;
    }
    Ok(())
}

async fn glacier(service: &Arc<Service>) -> Result<()> {
    let mut stream = random::stream(1, 0);
    let mut points = Vec::new();
    for track in 0..30 {
        let start = 520e3 * (f64::from(track) + stream.random::<f64>()) / 30.0 - 245e3;
        let places = (0..160)
            .map(|step| 2500.0 * f64::from(step - 80))
            .map(|along| (start + along * if track % 2 == 0 { 0.23 } else { -0.23 }, along));
        points.extend(
            places
                .filter(|(x, along)| ((x - 15e3) / 245e3).hypot(along / 205e3) < 1.0)
                .map(|(x, along)| [x.round(), along - 2505e3]),
        );
    }
    let terms = json!([{"type": "squared_exponential", "variance": 0.5, "length_scale": 80e3}, {"type": "exponential", "variance": 0.3, "length_scale": 80e3}]);
    let slopes = draw(service, json!({"type": "sum", "terms": terms}), 3.0, 0.08, &["x", "y"], json!(points)).await?;
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).collect::<Vec<_>>());
    let dataset =
        json!({"name": "Synthetic glacier survey", "crs": "EPSG:3413", "columns": {"x": x, "y": y, "slope": slopes}});
    run(
        service,
        Operation::Fit,
        json!({"name": "glacier", "dataset": dataset, "inputs": ["x", "y"], "target": "slope"}),
    )
    .await
    .map(drop)
}

async fn season(service: &Arc<Service>) -> Result<()> {
    let days: Vec<f64> = (0..260).map(|step| 17_532.0 + 10.0 * f64::from(step)).collect();
    let kernel = |cycle: Value, drift: Value| json!({"type": "sum", "terms": [cycle, drift]});
    let truth = kernel(
        json!({"type": "periodic", "variance": 9, "length_scale": 1.2, "period": 365.25}),
        json!({"type": "matern", "variance": 1.5, "length_scale": 400}),
    );
    let levels = draw(service, truth, 20.0, 0.15, &["day"], days.iter().map(|day| json!([day])).collect()).await?;
    let dataset = json!({"name": "Synthetic water level", "columns": {"day": days.into_iter().map(time::format).collect::<Value>(), "level": levels}});
    let kernel = kernel(json!({"type": "periodic"}), json!({"type": "matern"}));
    run(
        service,
        Operation::Fit,
        json!({"name": "season", "dataset": dataset, "inputs": ["day"], "target": "level", "kernel": kernel}),
    )
    .await
    .map(drop)
}

/// Measurements of one draw from a prior, by way of a model of one row that is then deleted.
async fn draw(
    service: &Arc<Service>,
    kernel: Value,
    mean: f64,
    noise: f64,
    inputs: &[&str],
    points: Value,
) -> Result<Value> {
    let columns: Value = inputs.iter().chain(&["value"]).map(|&name| (name, json!([0]))).collect();
    let mean = json!({"type": "known", "value": mean});
    let spec = json!({"dataset": {"columns": columns}, "inputs": inputs, "target": "value", "kernel": kernel, "mean": mean, "noise": {"variance": noise}});
    let prior = run(service, Operation::Fit, spec).await?;
    let model = prior["id"].as_str().unwrap_or_default();
    let request = json!({"at": {"points": points}, "conditional": false, "include_noise": true, "seed": 3});
    let mut drawn = run(service, Operation::Simulate { model: model.into(), format: Format::Json }, request).await?;
    service.delete(Kind::Model, model).await?;
    Ok(drawn["draws"][0].take())
}

async fn run(service: &Arc<Service>, operation: Operation, body: Value) -> Result<Value> {
    let submission = Submission {
        operation,
        body: body.to_string().into(),
        wait: Some(Duration::from_secs(600)),
        idempotency: None,
    };
    let Answer::Done { content: Content::Whole(reply), .. } = service.submit(submission).await? else {
        bail!("the demo was not ready in time")
    };
    Ok(serde_json::from_slice(&reply)?)
}
