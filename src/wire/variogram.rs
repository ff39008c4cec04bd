//! Variograms.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Condition, Conditions, Interval, KernelSpec, MeanSpec, NoiseSpec, TargetColumns, TransformSpec, VariogramShape,
    Warning,
};

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    #[default]
    Matheron,
    Cressie,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `inputs` and `target`")]
#[schema(example = json!({"inputs": ["x"], "target": "y"}))]
pub struct VariogramRequest {
    pub inputs: Vec<String>,
    /// A list gives cross-variograms.
    pub target: TargetColumns,
    /// As in a model.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Condition>)]
    pub r#where: Conditions,
    /// As in a model.
    #[serde(default)]
    pub categorical: Vec<String>,
    /// As in a model.
    pub crs: Option<String>,
    pub transform: Option<TransformSpec>,
    /// The variogram is then that of the ordinary least-squares residuals.
    #[serde(default)]
    pub mean: MeanSpec,
    /// Left out, a third of the diagonal of the data's box.
    pub max_lag: Option<f64>,
    /// The same in time, where one of several inputs holds times. Left out, a third of their span.
    pub max_time_lag: Option<Interval>,
    /// Of equal width and closed on the right. Left out, 15.
    pub bins: Option<usize>,
    /// Only pairs along this bearing count.
    pub azimuth_deg: Option<f64>,
    /// With three inputs: how far that bearing points up from the horizontal.
    pub dip_deg: Option<f64>,
    /// Either side of the bearing. Left out, 22.5.
    pub tolerance_deg: Option<f64>,
    #[serde(default)]
    pub estimator: Estimator,
    /// A stationary kernel to fit, with weights of pairs over squared lag.
    pub kernel: Option<KernelSpec>,
    /// The noise beside that kernel. Left out, it is fitted.
    #[serde(default)]
    pub noise: NoiseSpec,
}

/// Only the bins that hold pairs. With several targets, the lists are the cross-variogram of the first two.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, ToSchema)]
#[schema(as = Variogram)]
pub struct VariogramReply {
    /// The mean distance in each bin.
    pub lag: Vec<f64>,
    pub semivariance: Vec<f64>,
    pub pairs: Vec<u64>,
    /// With a kernel: its semivariance at each lag, along the bearing or averaged over all.
    pub fitted: Option<Vec<f64>>,
    /// Where one of several inputs holds times: pairs at one place, by their lag in days. The lists above are then of
    /// pairs at one time.
    pub time: Option<TimeVariogram>,
    /// With several targets: each with itself, and with each later one.
    pub variograms: Option<Vec<CrossVariogram>>,
    pub rows_used: usize,
    /// Fitted, as `/v1/models` takes it.
    pub kernel: Option<KernelSpec>,
    pub noise: Option<NoiseSpec>,
    #[serde(flatten)]
    pub shape: VariogramShape,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, ToSchema)]
pub struct CrossVariogram {
    pub targets: [String; 2],
    /// The two share no rows, so this is half the mean squared difference between the residuals of one and of the other.
    pub pseudo: bool,
    pub lag: Vec<f64>,
    pub semivariance: Vec<f64>,
    pub pairs: Vec<u64>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct TimeVariogram {
    pub lag: Vec<f64>,
    pub semivariance: Vec<f64>,
    pub pairs: Vec<u64>,
    pub fitted: Option<Vec<f64>>,
}
