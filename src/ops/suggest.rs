//! Where to measure next.

use super::placement::{self, Asked, Placement};
use super::rows::Coding;
use super::{Context, Fitted, Outcome, only_for};
use crate::gp::math::linalg;
use crate::gp::suggest::improvement::Region;
use crate::gp::suggest::{Goal, Question};
use crate::gp::{Subject, Supports, Targets};
use crate::wire::{self, Code, Coordinate, Failure, Format, Result, SuggestRequest, Suggestions, limits};

pub fn suggest(model: &str, body: &[u8], context: &impl Context) -> Result<Outcome> {
    let SuggestRequest { goal, count, threshold, at, bounds, target } = super::parse(body, context)?;
    let count = limits::within(count.unwrap_or(1), 1, limits::SUGGESTIONS, "suggestions", "/count")?;
    only_for(threshold.is_some() && goal != wire::Goal::Threshold, "/threshold", "the goal `threshold`")?;
    let goal = match goal {
        wire::Goal::Variance => Goal::Variance,
        wire::Goal::Threshold => Goal::Threshold(
            threshold.ok_or_else(|| Failure::at(Code::MissingField, "/threshold", "this goal needs a `threshold`"))?,
        ),
        wire::Goal::Minimum => Goal::Extreme(-1.0),
        wire::Goal::Maximum => Goal::Extreme(1.0),
    };
    let fitted = &*context.model(model)?;
    let question = Question { model: &fitted.model, variate: fitted.variate(target.as_deref())?, goal, count };
    let reply = match (at, bounds, goal) {
        (Some(mut at), None, _) => {
            only_for(at.regions.is_some(), "/at/regions", "predictions and simulations; suggestions are points")?;
            let inline = placement::inline(&mut at, body.len(), context)?;
            // A table shows the targets' inputs, as this reply must.
            let asked = Asked {
                at: &at,
                inline: inline.as_ref(),
                block: None,
                carry: &[],
                format: Format::Csv,
                variate: question.variate,
                include_noise: false,
            };
            among(&question, Placement::new(asked, fitted, &fitted.rasters(context)?, context)?, fitted, context)?
        }
        (None, Some(bounds), Goal::Extreme(sign)) => within(&question, sign, &bounds, fitted, context)?,
        (None, Some(_), _) => {
            return Err(Failure::at(Code::NotApplicable, "/bounds", "this goal chooses among `at`, such as a grid"));
        }
        _ => return Err(Failure::invalid("/at", "give either `at` or `bounds`")),
    };
    Ok(Outcome::json(&reply))
}

fn among(question: &Question, placement: Placement, fitted: &Fitted, context: &impl Context) -> Result<Suggestions> {
    let Placement { targets, inputs, kept, encoding, warnings, .. } = placement;
    if question.count > targets.len() {
        return Err(Failure::invalid("/count", format!("`at` has only {} places to choose among", targets.len())));
    }
    let picks = context.compute(question.cost(targets.len()), || Ok(question.among(&targets, context.progress())?))?;
    let point = |target: usize| {
        encoding.inputs.iter().zip(&inputs).map(|(coding, values)| coding.shown(values[target])).collect()
    };
    Ok(Suggestions {
        model: fitted.reply.id.clone(),
        points: picks.iter().map(|&(target, _)| point(target)).collect(),
        gain: picks.iter().map(|(_, gain)| *gain).collect(),
        index: Some(picks.iter().map(|&(target, _)| kept[target]).collect()),
        warnings,
    })
}

fn within(
    question: &Question,
    sign: f64,
    bounds: &[[Coordinate; 2]],
    fitted: &Fitted,
    context: &impl Context,
) -> Result<Suggestions> {
    let (frame, encoding) = (&fitted.rows.frame, &fitted.rows.encoding);
    let is_plain = encoding.covariates.is_empty() && encoding.inputs.iter().all(|coding| coding.categories().is_none());
    only_for(!is_plain, "/bounds", "a model without categories or covariates; choose among `at`")?;
    if bounds.len() != frame.inputs {
        return Err(Failure::invalid("/bounds", format!("give a [low, high] for each of the {} inputs", frame.inputs)));
    }
    let side = |(input, ends): (usize, &[Coordinate; 2])| {
        let [low, high] = ends.each_ref().map(|end| Coding::Number.number(&end.cell(), || format!("/bounds/{input}")));
        let ends = Some([low?, high?]).filter(|[low, high]| low <= high && high - low < 1e100);
        ends.ok_or_else(|| Failure::invalid(format!("/bounds/{input}"), "the low end lies above the high one"))
    };
    let sides: Vec<[f64; 2]> = bounds.iter().enumerate().map(side).collect::<Result<_>>()?;
    let value = |input: usize, share: f64| {
        (sides[input][0] + share * (sides[input][1] - sides[input][0])).clamp(sides[input][0], sides[input][1])
    };
    let targets = |places: &[Vec<f64>]| {
        let inputs = (0..sides.len()).map(|input| places.iter().map(|place| value(input, place[input])).collect());
        let points =
            frame.embed(inputs.collect(), None).map_err(|misplaced| Subject::Targets.error(misplaced.detail))?;
        Ok(Targets::new(Supports::points(points), linalg::zeros(places.len(), 0)))
    };
    let place_of_row = |row: usize| {
        let inputs = frame.inputs_of(&fitted.rows.observations.points.select(&[row]));
        inputs
            .iter()
            .zip(&sides)
            .map(|(at, [low, high])| if low < high { (at[0] - low) / (high - low) } else { 0.0 })
            .collect()
    };
    let region = Region { sides: sides.len(), targets: &targets, place_of_row: &place_of_row };
    let picks = context
        .compute(Region::cost(question, sides.len()), || Ok(region.search(question, sign, context.progress())?))?;
    let point = |place: &[f64]| {
        place.iter().enumerate().map(|(input, &share)| encoding.inputs[input].shown(value(input, share))).collect()
    };
    Ok(Suggestions {
        model: fitted.reply.id.clone(),
        points: picks.iter().map(|(place, _)| point(place)).collect(),
        gain: picks.iter().map(|(_, gain)| *gain).collect(),
        index: None,
        warnings: Vec::new(),
    })
}
