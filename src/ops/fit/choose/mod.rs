//! The default model. From a plain start, one feature after another is varied, and a change is kept if the evidence
//! for it outweighs its handicap. Nothing here looks at a name or a unit.

mod contest;
mod design;
mod handicap;
mod reasons;
mod sample;
mod seasons;
mod support;

use contest::{Contest, Trial};
use design::{Design, Freedom, Noise, SMOOTHEST, Structure};
use handicap::Domain;
pub use sample::Sample;
pub use seasons::Calendar;
use support::Support;
pub use support::admit_zeros;

use crate::gp::Progress;
use crate::gp::fit::Estimate;
use crate::gp::solver::SPATIAL_DIMS;
use crate::wire::{
    Candidate, Covariance, FitMethod, KernelSpec, KernelType, LikelihoodType, MeanType, ModelSpec, Parameter,
    PerTarget, Result, TransformType,
};

/// Fewer rows cannot show a bearing, a second scale or noise that varies.
const ROWS_FOR_DETAIL: usize = 30;
/// A term for each input needs a dense factor, and a pass over it for each.
const ADDITIVE_ROWS: usize = 1500;
const ADDITIVE_INPUTS: usize = 12;
/// Where the noise is below this share of the variance, there may be none.
const FAINT_NOISE: f64 = 0.02;
/// So few runs of a computer model may look noisy to every candidate but the exact one.
const FEW_RUNS: usize = 200;

/// Outliers that cost a normal model this much log-likelihood on each row have swayed its other choices too.
const SWAYING_GAIN: f64 = 0.15;

pub struct Choice {
    /// With its parameters still open.
    pub spec: ModelSpec,
    /// What they came to on the sample.
    pub estimate: Option<Estimate>,
    pub candidates: Vec<Candidate>,
    pub reasons: Vec<String>,
}

/// `has_no_likelihood` tells whether the request left it out, since the spec's has been filled in.
pub fn choose(spec: &ModelSpec, has_no_likelihood: bool, sample: &Sample, progress: Progress) -> Result<Choice> {
    if let Some(choice) = of_a_constant(spec, sample) {
        return Ok(choice);
    }
    let contest = run_contest(spec, freedom(spec, has_no_likelihood, sample), sample, progress)?;
    let leader = contest.leader()?;
    let candidates = contest
        .trials
        .iter()
        .map(|trial| Candidate { description: reasons::description(&trial.design), score: trial.score });
    Ok(Choice {
        spec: contest.spec(&leader.design),
        estimate: (spec.fit.method != FitMethod::Variogram).then(|| leader.estimate.clone()),
        candidates: candidates.collect(),
        reasons: reasons::reasons(&contest)?,
    })
}

/// Whatever is given keeps its units, so it rules out what would change them.
fn freedom(spec: &ModelSpec, has_no_likelihood: bool, sample: &Sample) -> Freedom {
    let (noise, is_counted) = (&spec.noise, spec.likelihood_type().counts().is_some());
    let has_noise = noise.variance.as_ref().is_some_and(|variance| *variance != Parameter::fitted())
        || matches!(noise.covariance, Some(Covariance::Fixed(_)));
    let has_units = has_noise || spec.mean.value.is_some() || spec.transform.is_some();
    let (is_by_likelihood, is_alone) = (spec.fit.method != FitMethod::Variogram, sample.whole.variates() == 1);
    let is_warped = (0..sample.whole.variates()).any(|variate| spec.transform_of(variate).0 != TransformType::None);
    Freedom {
        transform: !has_units && !is_counted,
        likelihood: has_no_likelihood && !has_units && !is_counted && is_by_likelihood,
        floor: spec.floor.is_none() && !is_counted && !is_warped,
        varies: noise.varies.is_none()
            && !is_counted
            && is_alone
            && is_by_likelihood
            && noise.variance != Some(Parameter::Fixed(0.0)),
        noise: noise.variance.is_none() && noise.varies != Some(true) && is_alone && is_by_likelihood,
        trend: spec.mean.r#type.is_none(),
    }
}

/// A target that never changes has nothing to fit.
fn of_a_constant(spec: &ModelSpec, sample: &Sample) -> Option<Choice> {
    let is_bare = spec.transform.is_none()
        && spec.floor.is_none()
        && spec.mean.r#type.is_none()
        && spec.noise.variance.is_none()
        && spec.noise.varies.is_none();
    let is_plain = spec.likelihood_type() == LikelihoodType::Gaussian
        && sample.whole.variates() == 1
        && sample.whole.censoring.is_none()
        && sample.whole.errors.is_none();
    let value = sample.rows.constant_value(0).filter(|_| is_bare && is_plain)?;
    let mut spec = ModelSpec { seasons: None, ..spec.clone() };
    spec.kernel =
        Some(KernelSpec { r#type: KernelType::Nugget, variance: Some(Parameter::Fixed(0.0)), ..KernelSpec::default() });
    (spec.mean.r#type, spec.mean.value) = (Some(MeanType::Known), Some(PerTarget::All(value)));
    // Round-off, so that there is something to factor.
    spec.noise.variance = Some(Parameter::Fixed((f64::EPSILON * value).powi(2).max(1e-100)));
    let reasons = vec![format!("Every row holds {value}, so the model is that constant.")];
    Some(Choice { spec, estimate: None, candidates: Vec::new(), reasons })
}

fn run_contest<'a>(
    request: &'a ModelSpec,
    free: Freedom,
    sample: &'a Sample<'a>,
    progress: Progress<'a>,
) -> Result<Contest<'a>> {
    let (rows, variates) = (sample.rows, sample.whole.variates());
    let supports: Vec<Support> = (0..variates).map(|variate| Support::of(&sample.whole, variate)).collect();
    let is_by_variogram = request.fit.method == FitMethod::Variogram;
    let floor = |(variate, support): (usize, &Support)| {
        // A variogram cannot take the rows that would lie on it.
        let is_due = support.needs_floor && (support.least > 0.0 || !is_by_variogram);
        if free.floor { is_due.then_some(0.0) } else { request.floor_of(variate) }
    };
    let calendar = rows.time_input().and_then(|input| Calendar::of(rows, input));
    let numbers = rows.frame.inputs - sample.whole.names.categorical_axes.len();
    let domain = match () {
        () if numbers == 1
            && calendar.as_ref().is_some_and(|calendar| calendar.holds_times || calendar.spacing.is_even) =>
        {
            Domain::Series
        }
        () if rows.frame.crs.is_some() || rows.lie_on_a_map() || numbers == 2 => Domain::Map,
        () => Domain::Table,
    };
    let named = request.seasons.as_ref().map(|periods| seasons::named(periods, calendar.as_ref())).transpose()?;
    let floors = supports.iter().enumerate().map(floor).collect();
    let mut contest =
        Contest { request, sample, domain, free, floors, calendar, progress, trials: Vec::new(), failed: Vec::new() };
    let may_count = free.likelihood
        && request.floors().is_none()
        && request.censoring.is_none()
        && request.noise.varies != Some(true)
        && request.noise.variance.is_none();
    let is_binomial = may_count && supports.iter().all(|support| support.is_yes_or_no);
    let is_nested = domain == Domain::Series && rows.frame.inputs == 1 && !is_by_variogram;
    let first = Design {
        nu: if is_nested { 0.5 } else { 1.5 },
        structure: if is_nested { Structure::Nested } else { Structure::Plain },
        seasons: named.clone().unwrap_or_default(),
        lambdas: vec![None; variates],
        likelihood: if is_binomial { LikelihoodType::Binomial } else { request.likelihood_type() },
        has_trend: false,
        noise: Noise::Even,
    };
    if variates > 1 {
        let is_on_a_floor = supports.iter().zip(&contest.floors).any(|(support, &floor)| Some(support.least) == floor);
        let is_free = request.noise.covariance.is_none() && first.likelihood == LikelihoodType::Gaussian;
        let noise =
            if is_free && !is_on_a_floor && sample.is_partly_collocated() { Noise::Nugget } else { Noise::Even };
        return for_several_targets(contest, Design { noise, ..first });
    }
    contest.enter(vec![first.clone()])?;
    if contest.trials.is_empty() {
        contest.enter([0.5, SMOOTHEST].map(|nu| Design { nu, structure: Structure::Plain, ..first.clone() }).into())?;
    }
    let seasons = match &contest.calendar {
        Some(calendar) if named.is_none() && !is_by_variogram => {
            calendar.seasons((rows.frame.inputs == 1).then_some(&*sample.whole))
        }
        _ => Vec::new(),
    };
    let lambdas = if free.transform && !is_binomial { supports[0].lambdas(contest.floors[0]) } else { &[] };
    add_seasons(&mut contest, &seasons)?;
    contest.vary(lambdas, |design, &lambda| design.lambdas = vec![Some(lambda)])?;
    if may_count && !is_binomial && supports[0].may_be_counts {
        let families = [LikelihoodType::Poisson, LikelihoodType::NegativeBinomial];
        contest.vary(families, |design, family| (design.likelihood, design.lambdas) = (family, vec![None]))?;
    }
    choose_shape(&mut contest)?;
    if choose_noise(&mut contest)? {
        let all = [None].into_iter().chain(lambdas.iter().copied().map(Some));
        contest.vary(all, |design, lambda| design.lambdas = vec![lambda])?;
        add_seasons(&mut contest, &seasons)?;
        choose_smoothness(&mut contest)?;
        choose_trend(&mut contest)?;
    }
    Ok(contest)
}

/// Each target is first modelled alone. It keeps its own transform, and its kernel is a candidate for all.
fn for_several_targets<'a>(mut contest: Contest<'a>, mut first: Design) -> Result<Contest<'a>> {
    let (mut designs, count) = (Vec::new(), first.lambdas.len());
    for variate in 0..count {
        let (mut alone, own) = contest.sample.of_variate(contest.request, variate);
        alone.likelihood.iter_mut().for_each(|likelihood| likelihood.r#type = first.likelihood);
        alone.solver = Default::default();
        let free = Freedom { likelihood: false, varies: false, noise: false, ..contest.free };
        // One that has too few rows to be fitted alone is left as it is.
        let Ok(design) =
            run_contest(&alone, free, &own, contest.progress.silent()).and_then(|own| Ok(own.leader()?.design.clone()))
        else {
            continue;
        };
        first.lambdas[variate] = design.lambdas[0];
        designs.push(design);
    }
    for season in designs.iter().flat_map(|design| &design.seasons) {
        if first.seasons.iter().all(|known| (known.period / season.period - 1.0).abs() > 0.05) {
            first.seasons.push(*season);
        }
    }
    first.has_trend = 2 * designs.iter().filter(|design| design.has_trend).count() > count;
    contest.enter(vec![first])?;
    let shapes = designs
        .iter()
        .filter(|design| design.structure != Structure::Additive)
        .map(|design| (design.nu, design.structure));
    let nested = (contest.sample.rows.frame.inputs <= 3).then_some((0.5, Structure::Nested));
    contest.vary(shapes.chain(nested), |design, shape| (design.nu, design.structure) = shape)?;
    Ok(contest)
}

fn add_seasons(contest: &mut Contest, seasons: &[seasons::Season]) -> Result<()> {
    for &season in seasons {
        contest.vary([season], |design, season| {
            if !design.seasons.contains(&season) {
                design.seasons.push(season);
            }
        })?;
    }
    Ok(())
}

fn choose_smoothness(contest: &mut Contest) -> Result<()> {
    if contest.leader()?.design.structure == Structure::Blended {
        return Ok(());
    }
    contest.vary([0.5, 1.5, 2.5], |design, nu| design.nu = nu)?;
    if contest.leader()?.design.nu == 2.5 {
        contest.vary([SMOOTHEST], |design, nu| design.nu = nu)?;
    }
    Ok(())
}

fn choose_trend(contest: &mut Contest) -> Result<()> {
    let sample = contest.sample;
    if contest.free.trend
        && !sample.rows.frame.is_spherical()
        && sample.observations.len() >= 5 * (sample.rows.frame.dims() + 1)
    {
        contest.vary([true, false], |design, has_trend| design.has_trend = has_trend)?;
    }
    Ok(())
}

fn choose_shape(contest: &mut Contest) -> Result<()> {
    let (sample, rows) = (contest.sample, contest.sample.rows);
    if contest.domain == Domain::Series {
        let plain = [0.5, 1.5, 2.5]
            .into_iter()
            .filter(|_| contest.trials.first().is_some_and(|trial| trial.design.seasons.is_empty()));
        contest.vary(plain.collect::<Vec<_>>(), |design, nu| (design.structure, design.nu) = (Structure::Plain, nu))?;
    }
    choose_smoothness(contest)?;
    choose_trend(contest)?;
    if contest.request.fit.method == FitMethod::Variogram || sample.observations.len() < ROWS_FOR_DETAIL {
        return Ok(());
    }
    let inputs = rows.frame.inputs;
    let structures = [
        (Structure::Blended, contest.domain == Domain::Table && inputs > 1 && contest.leader()?.design.nu >= 2.5),
        (Structure::Rotated, rows.lie_on_a_map() && !rows.frame.is_spherical()),
        (Structure::Nested, rows.frame.dims() <= SPATIAL_DIMS && inputs <= 3),
        (
            Structure::Additive,
            contest.domain == Domain::Table
                && (3..=ADDITIVE_INPUTS).contains(&inputs)
                && sample.whole.len() <= ADDITIVE_ROWS,
        ),
    ];
    let possible = structures.into_iter().filter(|(_, is_possible)| *is_possible);
    contest.vary(possible, |design, (structure, _)| {
        design.nu = match structure {
            Structure::Nested if design.structure != structure => 0.5,
            Structure::Blended => SMOOTHEST,
            _ => design.nu,
        };
        design.structure = structure;
    })?;
    Ok(())
}

/// Tries no noise, outliers and noise that varies, each only if the leader hints at it. Tells whether outliers have
/// swayed the earlier choices.
fn choose_noise(contest: &mut Contest) -> Result<bool> {
    let (sample, free, leader) = (contest.sample, contest.free, contest.leader()?.design.clone());
    if leader.likelihood.counts().is_some() {
        return Ok(false);
    }

    if free.noise && leader.likelihood == LikelihoodType::Gaussian && sample.is_whole() && !sample.has_repeats() {
        let exact = |nu: f64| Design { nu, structure: Structure::Plain, noise: Noise::Absent, ..leader.clone() };
        let is_faint = contest.noise_share()? < FAINT_NOISE;
        let mut rivals: Vec<Design> =
            [2.5, SMOOTHEST].into_iter().filter(|_| is_faint && leader.nu > 0.5).map(exact).collect();
        // A transform that suits a rough kernel can hide how smooth the values themselves are.
        if is_faint
            || sample.observations.len() <= FEW_RUNS
                && contest.domain != Domain::Series
                && contest.leader()?.is_gaussian()
        {
            rivals.push(Design { lambdas: vec![None], has_trend: false, ..exact(SMOOTHEST) });
        }
        contest.enter(rivals)?;
        if contest.leader()?.design != leader {
            return Ok(false);
        }
    }
    if !free.likelihood && !free.varies {
        return Ok(false);
    }
    let (residuals, least_gain) = (contest.residuals()?, handicap::of_odd_noise(&leader, contest.domain, sample));
    let mut rivals = Vec::new();
    if free.likelihood && residuals.gain_of_heavy_tails()? > least_gain {
        // A gross error can pass for a skewed distribution.
        let robust = Design { likelihood: LikelihoodType::StudentT, ..leader.clone() };
        rivals.extend([Design { lambdas: vec![None], ..robust.clone() }, robust]);
    }
    if free.varies && sample.observations.len() >= ROWS_FOR_DETAIL && residuals.gain_of_varying_noise() > least_gain {
        rivals.push(Design { noise: Noise::Varying, ..leader });
    }
    let before = contest.leader()?.score;
    contest.enter(rivals)?;
    let Trial { design, score, .. } = contest.leader()?;
    Ok(design.likelihood == LikelihoodType::StudentT
        && before - score > SWAYING_GAIN * sample.observations.len() as f64)
}
