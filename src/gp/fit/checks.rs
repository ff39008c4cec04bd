//! What can be wrong with a fit, or doubtful about it.

use super::{Estimate, Role, Space, white_noise};
use crate::gp::kernel::{Kernel, Term};
use crate::gp::math::{linalg, random};
use crate::gp::{Model, Points, Result, Subject, Warning};

/// A sweep that still moves rows by this share of their sd would show in the answers.
const UNSETTLED: f64 = 0.01;
/// A search over lengths finds about this much log-likelihood in pure noise.
const CHANCE_GAIN: f64 = 0.5;
const CHANCE_GAIN_PER_AXIS: f64 = 0.25;
/// A model that falls further below pure noise has wrong parameters, which says nothing of the data.
const WORSE_THAN_NOISE: f64 = -5.0;
/// Fewer could show no structure in any case.
const FEW_ROWS: usize = 15;
/// In sds of the target.
const VISIBLE_MISS: f64 = 2e-3;

/// `shown` has the value that the user sees for each slot.
pub fn search_warnings(space: &Space, estimate: &Estimate, shown: &[f64]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (slot, (parameter, &value)) in space.parameters.iter().zip(&estimate.values).enumerate() {
        let (low, high) = space.limits[slot];
        let is_near = |limit: f64| (space.coordinate(slot, value) - space.coordinate(slot, limit)).abs() < 1e-3;
        if low >= high || !(is_near(low) || is_near(high)) {
            continue;
        }
        let is_upper = !is_near(low);
        let (side, field, given) =
            if is_upper { ("upper", "max", parameter.steering.max) } else { ("lower", "min", parameter.steering.min) };
        if given.is_some_and(|bound| bound != 0.0) || !has_a_limit(&parameter.role, is_upper) {
            let detail = format!(
                "`{}` ended at its {side} bound, {:.4e}, so the model may fit worse than it could; \
                    widen its `{field}`, or try another kernel",
                parameter.name, shown[slot]
            );
            warnings.push(Warning::new("parameter_at_bound", detail).about(&parameter.name));
        }
    }
    if !estimate.converged {
        let detail = "the search stopped before it converged, so the parameters may not be the best; \
            give `initial` values or fix some parameters";
        warnings.push(Warning::new("not_converged", detail));
    }
    warnings
}

/// Whether the model is a sound one at this end of a parameter's range, and would barely change beyond it: no noise,
/// an idle input or term, a smooth curve, normal errors.
fn has_a_limit(role: &Role, is_upper: bool) -> bool {
    match role {
        Role::Variance | Role::Noise => !is_upper,
        Role::Length(_) | Role::Alpha | Role::Nu | Role::Size => is_upper,
        Role::UnitlessLength | Role::Correlation | Role::Dof => true,
        Role::Period(_) | Role::Azimuth | Role::Tilt | Role::Offset(_) | Role::Unknown => false,
    }
}

/// They depend on the model alone, and not on which of its parameters were fitted.
pub fn model_warnings(model: &Model) -> Result<Vec<Warning>> {
    let mut warnings = jitter_warnings(model);
    if model.posterior.propagation.as_ref().is_some_and(|propagation| propagation.change > UNSETTLED) {
        let detail = "expectation propagation did not settle, so some rows can be read in two ways; \
            more noise, or a larger `dof`, may help";
        warnings.push(Warning::new("not_converged", detail));
    }
    let (problem, prior) = (&model.problem, &model.problem.system.prior);
    let terms = prior.kernel.terms().unwrap_or_default();
    if terms.iter().any(Term::is_drowned_by_a_nugget) {
        let detail = "a kernel that is multiplied by a `nugget` of the same inputs is pure noise, \
            and predicts nothing between rows; put the two in a `sum`";
        warnings.push(Warning::new("kernel_is_noise", detail).about("/kernel"));
    } else if problem.len() >= FEW_ROWS && problem.trend.len() <= model.variates() && terms.iter().any(Term::fades) {
        let gain = model.posterior.log_likelihood - white_noise::log_likelihood(problem)?;
        if (WORSE_THAN_NOISE..CHANCE_GAIN + CHANCE_GAIN_PER_AXIS * prior.points.dims() as f64).contains(&gain) {
            let detail = "the inputs explain the target no better than chance, \
                so predictions say little more than its average; look for other inputs, or sample more closely";
            warnings.push(Warning::new("no_structure", detail));
        }
    }
    Ok(warnings)
}

fn jitter_warnings(model: &Model) -> Vec<Warning> {
    let (posterior, problem) = (&model.posterior, &model.problem);
    let jitter = posterior.factor.system().noise.jitter;
    if jitter == 0.0 {
        return Vec::new();
    }
    let miss = |row: usize| {
        let weight =
            posterior.solved.weights[[row, 0]] + posterior.correction().map_or(0.0, |found| found.weights[row]);
        jitter * weight.abs() / problem.variance().sqrt()
    };
    let rows: Vec<usize> = (0..problem.len()).filter(|&row| miss(row) > VISIBLE_MISS).collect();
    let added = Warning::new(
        "jitter_added",
        format!(
            "the covariance matrix was singular, so a variance of {jitter:.3e} was added to each row; \
                give that much `noise.variance` to be rid of this"
        ),
    );
    if rows.is_empty() {
        return vec![added];
    }
    let detail = format!(
        "the model has no noise, yet misses {} of its rows by up to {:.1}% of the target's sd, \
            since the kernel is too smooth for them; its sds are too small, \
            so fit `noise.variance` or take a rougher kernel",
        rows.len(),
        100.0 * rows.iter().map(|&row| miss(row)).fold(0.0, f64::max)
    );
    vec![added, Warning { rows, ..Warning::new("data_missed", detail).about("/noise/variance") }]
}

/// Tries a kernel that holds a formula on some rows and on points between them.
pub fn require_covariance(kernel: &Kernel, points: &Points) -> Result<()> {
    if !kernel.leaves().iter().any(|leaf| matches!(leaf, Kernel::Formula(_))) {
        return Ok(());
    }
    let rows: Vec<usize> = random::permutation(0, points.len()).into_iter().take(150).collect();
    let sample = points.select(&rows);
    let between = Points::from_fn(100, points.dims(), |index, axis| {
        let (from, to) = (sample.axis(axis)[index % rows.len()], sample.axis(axis)[(index * 7 + 1) % rows.len()]);
        from + (to - from) * 0.93f64.powi(index as i32 + 1)
    });
    let probes = sample.followed_by(&between.labelled_as(&sample, |index| index % rows.len()));
    let matrix = kernel.matrix(&probes, &probes);
    if !matrix.iter().all(|entry| entry.is_finite()) {
        return Err(
            Subject::Kernel.error("the formula is not finite for some pairs of points, such as a point with itself")
        );
    }
    let size = matrix.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
    if matrix.iter().zip(matrix.t()).any(|(entry, mirrored)| (entry - mirrored).abs() > 1e-9 * size) {
        return Err(Subject::Kernel.error("the formula is not symmetric: swapping `a_` and `b_` must not change it"));
    }
    let (eigenvalues, _) = linalg::symmetric_eigen(matrix.view())?;
    if eigenvalues[0] < -1e-8 * size {
        return Err(Subject::Kernel.error("the formula is not positive definite, so it is no covariance function"));
    }
    Ok(())
}

/// If an approximate likelihood was still moving the parameters when it could be tightened no further.
pub fn unsettled(estimate: &Estimate) -> Option<Warning> {
    let detail = "the parameters still moved at the closest approximation that could be afforded; \
        check the model by validation, or fit fewer rows with `dense`";
    estimate.is_unsettled.then(|| Warning::new("approximation_error", detail))
}
