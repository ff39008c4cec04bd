//! The process given the data, at one parameter value: trend estimation, likelihood and kriging.

use std::borrow::Cow;
use std::f64::consts::PI;

use ndarray::{Axis, s};

use super::inference::{Propagation, PseudoObservations};
use super::math::linalg::{self, Matrix};
use super::math::simd;
use super::math::triangle::Triangle;
use super::observation::Gaussian;
use super::refinement::{Correction, MeanErrors};
use super::solver::{Cost, Factor, Solved, Spread};

use super::{Error, Problem, Progress, Result, Subject, Supports, Targets};

/// A variance more negative than this share of the prior's is no round-off.
const WORST_ROUND_OFF: f64 = 1e-5;
/// Counts and limits may leave a coefficient unbounded, as a category with no successes does. Coefficients then have
/// a normal prior of this many times the data's variance, which is all but flat where the data do bound them.
const COEFFICIENT_VARIANCE: f64 = 100.0;

pub struct Posterior {
    pub factor: Box<dyn Factor>,
    /// At these parameters.
    pub problem: Problem,
    /// What stands in for rows that are not Gaussian.
    pub pseudo: Option<PseudoObservations>,
    /// How those were found, unless they were read from the store.
    pub propagation: Option<Propagation>,
    /// The generalised least-squares residuals, or what a correction leaves of them, and then the trend's terms times `root`.
    pub solved: Solved,
    correction: Option<Correction>,
    /// Of an approximation that has just been refined.
    pub mean_errors: Option<MeanErrors>,
    coefficients: Matrix,
    /// Times its own transpose, this is the covariance of the coefficients.
    root: Matrix,
    /// Of the transformed values.
    pub log_likelihood: f64,
    /// With the coefficients integrated out.
    pub restricted_log_likelihood: f64,
}

/// In the transformed units.
pub struct Moments {
    pub means: Vec<f64>,
    /// Empty if no spread was asked for.
    pub variances: Vec<f64>,
    /// Of simple kriging, if it was asked for.
    pub covariance: Option<Triangle>,
    /// A row for each target. Times its own transpose, it is what the estimated trend adds to that.
    pub trend_error: Matrix,
}

impl Moments {
    pub fn joint_covariance(&mut self, progress: Progress) -> Result<Triangle> {
        let mut covariance = self.covariance.take().expect("a covariance was asked for");
        covariance.add_gram(1.0, self.trend_error.t(), progress.silent())?;
        self.variances.iter().enumerate().for_each(|(index, &variance)| covariance.column_mut(index)[0] = variance);
        Ok(covariance)
    }
}

impl Posterior {
    /// Of Gaussian rows.
    pub fn new(problem: &Problem, factor: Box<dyn Factor>, progress: Progress) -> Result<Self> {
        Self::given(problem, None, factor, progress)
    }

    pub(super) fn given(
        problem: &Problem,
        pseudo: Option<PseudoObservations>,
        factor: Box<dyn Factor>,
        progress: Progress,
    ) -> Result<Self> {
        let (rows, terms) = (problem.len(), problem.trend.len());
        let (mut columns, mut ridge) = (Cow::Borrowed(&*problem.columns), 0.0);
        if let Some(pseudo) = &pseudo {
            linalg::column_mut(columns.to_mut(), 0).copy_from_slice(&pseudo.values);
            if problem.likelihood.counts().is_some() || problem.observations.censoring.is_some() {
                ridge = (COEFFICIENT_VARIANCE * problem.latent_variance()).recip();
            }
        }
        let weights = factor.solve(&columns, progress)?;
        let gram = linalg::product(columns.t(), weights.view());
        let mut information = linalg::copy(gram.slice(s![1.., 1..]));
        information.diag_mut().mapv_inplace(|entry| entry + ridge);
        linalg::cholesky(information.view_mut())?;
        let mut coefficients = linalg::copy(gram.slice(s![1.., ..1]));
        linalg::solve_factored(information.view(), coefficients.view_mut());
        let mut root = linalg::identity(terms);
        linalg::solve_lower_transposed(information.view(), root.view_mut());

        let mut mixing = linalg::identity(terms + 1);
        mixing.slice_mut(s![1.., ..1]).assign(&-&coefficients);
        mixing.slice_mut(s![1.., 1..]).assign(&root);
        let solved =
            Solved::new(linalg::product(columns.view(), mixing.view()), linalg::product(weights.view(), mixing.view()));
        let misfit = simd::dot(linalg::column(&solved.values, 0), linalg::column(&solved.weights, 0))
            + ridge * coefficients.iter().map(|value| value * value).sum::<f64>();
        let log_likelihood = -0.5 * (misfit + factor.log_determinant() + rows as f64 * (2.0 * PI).ln());
        let restriction: f64 = information.diag().iter().map(|pivot| 0.5 * (2.0 * PI).ln() - pivot.ln()).sum();
        if !(log_likelihood + restriction).is_finite() {
            return Err(Error::NotPositiveDefinite);
        }
        let (problem, restricted_log_likelihood) = (problem.clone(), log_likelihood + restriction);
        Ok(Self {
            factor,
            problem,
            pseudo,
            propagation: None,
            solved,
            correction: None,
            mean_errors: None,
            coefficients,
            root,
            log_likelihood,
            restricted_log_likelihood,
        })
    }

    /// What the factor is solved for: the Gaussian values less the trend's offset.
    pub fn values(&self) -> &[f64] {
        self.pseudo.as_ref().map_or(linalg::column(&self.problem.columns, 0), |pseudo| &pseudo.values)
    }

    pub fn correction(&self) -> Option<&Correction> {
        self.correction.as_ref()
    }

    /// The likelihood stays the approximation's own, whose two parts err in opposite ways.
    pub(super) fn correct(&mut self, correction: Correction) {
        let (mut values, mut weights) =
            (std::mem::take(&mut self.solved.values), std::mem::take(&mut self.solved.weights));
        values.column_mut(0).assign(&correction.rest.values.column(0));
        weights.column_mut(0).assign(&correction.rest.weights.column(0));
        (self.solved, self.coefficients) = (Solved::new(values, weights), self.coefficients_of(&correction));
        self.correction = Some(correction);
    }

    fn coefficients_of(&self, correction: &Correction) -> Matrix {
        linalg::product(self.root.view(), linalg::from_columns(self.root.ncols(), &[&correction.trend]).view())
    }

    /// The means that a correction would give.
    pub(super) fn corrected_means(
        &self,
        correction: &Correction,
        targets: &Targets,
        progress: Progress,
    ) -> Result<Vec<f64>> {
        let (supports, design) = (&targets.supports, self.problem.trend.design_at(targets));
        let field = self.factor.krige(supports, &correction.rest, Spread::None, progress)?.values
            + correction.at(supports, progress)?;
        let mut means = self.trend_values(supports, &design, &self.coefficients_of(correction));
        simd::add_scaled(&mut means, 1.0, linalg::column(&field, 0));
        Ok(means)
    }

    /// Of kriging so many targets made of so many points.
    pub fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let correcting = self.correction().map_or(Cost::default(), |correction| correction.cost(points));
        self.factor.krige_cost(targets, points, spread) + correcting
    }

    /// The columns that matter when the coefficients are taken as known.
    fn residuals_alone(&self) -> Solved {
        let first = |matrix: &Matrix| linalg::copy(matrix.slice(s![.., ..1]));
        Solved::new(first(&self.solved.values), first(&self.solved.weights))
    }

    /// Of the restricted or the plain log-likelihood, by the `count` fitted parameters.
    pub fn gradient(&self, restricted: bool, count: usize, progress: Progress) -> Result<Vec<f64>> {
        let mut gradient = vec![0.0; count];
        let alone = (!restricted).then(|| self.residuals_alone());
        self.factor.gradient(alone.as_ref().unwrap_or(&self.solved), &mut gradient, progress)?;
        self.propagation.iter().for_each(|propagation| propagation.add_gradient(&self.problem, &mut gradient));
        Ok(gradient)
    }

    /// For each row, its latent value given all other rows, in Dubrule's closed form. If `restricted`, the trend is
    /// estimated again without it. Round-off may leave a variance a little below zero.
    pub fn cavities(&self, restricted: bool, progress: Progress) -> Result<Vec<Gaussian>> {
        let (noise, precisions) = (&self.factor.system().noise, self.factor.inverse_diagonal(progress)?);
        let (values, corrected) =
            (self.values(), |row: usize| self.correction().map_or(0.0, |found| found.weights[row]));
        let cavities = precisions.iter().zip(self.solved.weights.rows()).enumerate().map(|(row, (&whole, weights))| {
            let from_trend: f64 =
                if restricted { weights.iter().skip(1).map(|weight| weight * weight).sum() } else { 0.0 };
            let variance = (whole - from_trend).max(f64::EPSILON * whole.abs()).recip();
            Gaussian {
                mean: values[row] + self.problem.offset(row) - (weights[0] + corrected(row)) * variance,
                variance: variance - noise.of_row(row) + noise.jitter,
            }
        });
        Ok(cavities.collect())
    }

    /// Of the latent value at each row, given all rows.
    pub fn row_means(&self) -> Vec<f64> {
        let (noise, weight) = (&self.factor.system().noise, |row: usize| {
            self.solved.weights[[row, 0]] + self.correction().map_or(0.0, |found| found.weights[row])
        });
        self.values()
            .iter()
            .enumerate()
            .map(|(row, value)| value + self.problem.offset(row) - noise.of_row(row) * weight(row))
            .collect()
    }

    /// Each coefficient and its variance, in the user's units.
    pub fn coefficients(&self) -> Vec<(f64, f64)> {
        let (trend, unscaling) = (&self.problem.trend, self.problem.trend.unscaling());
        let (values, root) = (
            linalg::product(unscaling.view(), self.coefficients.view()),
            linalg::product(unscaling.view(), self.root.view()),
        );
        let coefficients = trend.terms.iter().zip(values).zip(root.rows()).map(|((term, value), row)| {
            let unit = self.problem.transforms[term.variate].unit;
            (
                unit * (value + if term.is_intercept() { trend.offsets[term.variate] } else { 0.0 }),
                unit * unit * row.dot(&row),
            )
        });
        coefficients.collect()
    }

    fn trend_values(&self, supports: &Supports, design: &Matrix, coefficients: &Matrix) -> Vec<f64> {
        let offsets = &self.problem.trend.offsets;
        let mut values: Vec<f64> = (0..supports.len()).map(|support| offsets[supports.variate(support)]).collect();
        for (term, &coefficient) in coefficients.iter().enumerate() {
            simd::add_scaled(&mut values, coefficient, linalg::column(design, term));
        }
        values
    }

    pub fn trend_at(&self, targets: &Targets) -> Vec<f64> {
        self.trend_values(&targets.supports, &self.problem.trend.design_at(targets), &self.coefficients)
    }

    pub fn moments(&self, targets: &Targets, spread: Spread, progress: Progress) -> Result<Moments> {
        let kriged = self.factor.krige(&targets.supports, &self.solved, spread, progress)?;
        let design = self.problem.trend.design_at(targets);
        let mut means = self.trend_values(&targets.supports, &design, &self.coefficients);
        if let Some(correction) = &self.correction {
            simd::add_scaled(&mut means, 1.0, linalg::column(&correction.at(&targets.supports, progress.silent())?, 0));
        }
        simd::add_scaled(&mut means, 1.0, linalg::column(&kriged.values, 0));
        let mut trend_error = linalg::product(design.view(), self.root.view());
        trend_error -= &kriged.values.slice(s![.., 1..]);

        let mut variances = kriged.covariance.as_ref().map_or(kriged.variances, Triangle::diagonal);
        if variances.iter().any(|&variance| variance < 0.0) {
            let priors = targets.supports.prior_variances(&self.factor.system().prior.kernel);
            if variances.iter().zip(priors).any(|(variance, prior)| *variance < -WORST_ROUND_OFF * prior.abs()) {
                return Err(Subject::Targets
                    .error("the kernel is not positive definite at these targets: a variance is negative"));
            }
        }
        if !means.iter().chain(&variances).all(|value| value.is_finite()) {
            return Err(Subject::Targets.error("the model has no finite value at these targets"));
        }
        for (variance, row) in variances.iter_mut().zip(trend_error.axis_iter(Axis(0))) {
            *variance = variance.max(0.0) + row.iter().map(|part| part * part).sum::<f64>();
        }
        Ok(Moments { means, variances, covariance: kriged.covariance, trend_error })
    }
}
