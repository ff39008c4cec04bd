//! The natural value of each parameter: what the data's own scales suggest.

use super::{Parameter, Role};
use crate::gp::kernel::{Kernel, Param};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::stats;
use crate::gp::{Points, Problem};

/// Correlations from few records are chance, and are shrunk as if this many more showed none.
const SHRINKING_RECORDS: f64 = 3.0;
/// Pairs of variates may share different records, so their correlations need not fit together. This keeps them inside.
const LEAST_EIGENVALUE: f64 = 0.05;

pub fn values(problem: &Problem, parameters: &[Parameter]) -> Vec<f64> {
    let points = &*problem.system.prior.points;
    let mut values: Vec<f64> = parameters.iter().map(|parameter| natural_start(&parameter.role, problem)).collect();
    let probes = points.thinned(64);
    let coregions = problem.system.prior.kernel.coregions();
    if !coregions.is_empty() {
        let root = residual_root(problem);
        coregions.iter().for_each(|coregion| coregion.start_at(&root, &mut values));
    }
    share_variance(&problem.system.prior.kernel, problem.variance(), &probes, &mut values);
    values
}

/// The Cholesky factor of the variates' covariance, from the residuals of the records that they share.
fn residual_root(problem: &Problem) -> Matrix {
    let (points, residuals, size) = (&problem.system.prior.points, &problem.residuals, problem.observations.variates());
    let mut sums = vec![[0.0; 4]; size * size];
    for record in (0..points.len()).collect::<Vec<_>>().chunk_by(|&a, &b| points.record(a) == points.record(b)) {
        for (a, b) in record.iter().flat_map(|&a| record.iter().map(move |&b| (a, b))) {
            let terms = [1.0, residuals[a] * residuals[b], residuals[a].powi(2), residuals[b].powi(2)];
            sums[points.variate(a) * size + points.variate(b)]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| *sum += term);
        }
    }
    let correlations = linalg::from_fn(size, size, |a, b| {
        let [count, product, first, second] = sums[a * size + b];
        if a == b || first * second == 0.0 {
            f64::from(a == b)
        } else {
            product / (first * second).sqrt() * count / (count + SHRINKING_RECORDS)
        }
    });
    let inside = linalg::with_eigenvalues(&correlations, |value| value.max(LEAST_EIGENVALUE));
    let mut root = inside
        .and_then(|mut root| linalg::cholesky(root.view_mut()).ok().map(|()| root))
        .unwrap_or_else(|| linalg::identity(size));
    for (variate, mut row) in root.rows_mut().into_iter().enumerate() {
        let [count, squares, ..] = sums[variate * (size + 1)];
        row *= (squares / count).max(1e-3 * problem.variance()).sqrt();
    }
    root
}

fn natural_start(role: &Role, problem: &Problem) -> f64 {
    let points = &*problem.system.prior.points;
    match role {
        Role::Variance | Role::UnitlessLength | Role::Alpha | Role::Nu | Role::Unknown => 1.0,
        Role::Noise => 0.1 * problem.variance(),
        // Distances add over the axes, so each axis needs a longer length as they multiply.
        Role::Length(axes) => {
            0.2 * points.extent(axes.iter().copied()) * (points.dims() as f64 / axes.len() as f64).sqrt()
        }
        Role::Period(axis) => 0.2 * points.extent([*axis]),
        Role::Azimuth => 45.0,
        Role::Correlation | Role::Tilt => 0.0,
        Role::Dof | Role::Size => 4.0,
        Role::Offset(axis) => stats::mean(points.axis(*axis)),
    }
}

/// Sets the fitted amplitudes so that the kernel's variance is about `target`.
fn share_variance(kernel: &Kernel, target: f64, probes: &Points, values: &mut [f64]) {
    let size = |kernel: &Kernel, values: &[f64]| {
        Some(stats::mean(&kernel.at(values).variances(probes)))
            .filter(|size| size.is_normal() && *size > 0.0)
            .unwrap_or(1.0)
    };
    match kernel {
        Kernel::Sum(terms) => {
            terms.iter().for_each(|term| share_variance(term, target / terms.len() as f64, probes, values))
        }
        Kernel::Product(terms) => {
            terms.iter().for_each(|term| share_variance(term, 1.0, probes, values));
            // Each factor in turn makes up what is still missing, if it has an amplitude to do so.
            for term in terms {
                scale_variance(term, target / size(kernel, values), values);
            }
        }
        Kernel::Linear { variance, bias, offsets } => {
            let axes = offsets.iter().map(|(axis, _)| *axis);
            variance.set(values, 6.0 * target / probes.extent(axes).powi(2));
            bias.set(values, 0.5 * target);
        }
        Kernel::Radial { variance, .. } | Kernel::Periodic { variance, .. } | Kernel::Shared { variance, .. } => {
            variance.set(values, target)
        }
        Kernel::Coregion(_) => _ = scale_variance(kernel, target / size(kernel, values), values),
        Kernel::Formula(_) | Kernel::SameRecord => {}
    }
}

/// Multiplies the kernel's fitted amplitudes, and tells whether it has any.
fn scale_variance(kernel: &Kernel, factor: f64, values: &mut [f64]) -> bool {
    let mut scale = |param: &Param| param.slot.map(|slot| values[slot] *= factor).is_some();
    match kernel {
        Kernel::Sum(terms) => terms.iter().filter(|term| scale_variance(term, factor, values)).count() > 0,
        Kernel::Product(terms) => terms.iter().any(|term| scale_variance(term, factor, values)),
        Kernel::Linear { variance, bias, .. } => scale(variance) | scale(bias),
        Kernel::Radial { variance, .. } | Kernel::Periodic { variance, .. } | Kernel::Shared { variance, .. } => {
            scale(variance)
        }
        Kernel::Coregion(coregion) => coregion.variances.iter().filter(|variance| scale(variance)).count() > 0,
        Kernel::Formula(_) | Kernel::SameRecord => false,
    }
}
