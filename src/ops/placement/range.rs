//! Even steps along one input.

use super::centres::Centres;
use super::{Layout, Placement, Placer, named};
use crate::ops::Context;
use crate::ops::kernel::find_name;
use crate::ops::rows::Coding;
use crate::wire::{Failure, Format, Range, Result, limits};

impl<C: Context> Placer<'_, C> {
    pub(super) fn range(&self, Range { from, to, step }: &Range) -> Result<Placement> {
        let (at, fitted, mut encoding) = (self.asked.at, self.fitted, self.fitted.rows.encoding.clone());
        let names = &fitted.reply.spec.inputs;
        let open: Vec<usize> = (0..names.len())
            .filter(|&input| !at.fixed.keys().any(|name| find_name(names, name) == Some(input)))
            .collect();
        let ([input], true) = (&open[..], open.iter().all(|&input| encoding.inputs[input].categories().is_none()))
        else {
            let detail = "a range runs along one input of numbers or times; give each of the others in `at.fixed`";
            return Err(Failure::invalid("/at/fixed", detail));
        };
        let fixed = named::constants(&at.fixed, names, &mut encoding.inputs, |other| other == *input, "/at/fixed")?;
        let [from, to] = [(from, "from"), (to, "to")]
            .map(|(end, field)| Coding::Number.number(&end.cell(), || format!("/at/range/{field}")));
        let (ends, is_of_times) = ([from?, to?], matches!(encoding.inputs[*input], Coding::Time));
        let count = ((ends[1] - ends[0]) / step.length(is_of_times, "/at/range/step")?) as usize;
        let cost = self.cost(count.saturating_add(1), "/at/range")?;
        self.context.compute(cost + cost + cost, || {
            let values = step.steps(ends, is_of_times, limits::TARGET_POINTS, "/at/range")?;
            let shown = values
                .iter()
                .take_while(|_| self.asked.format == Format::Json)
                .map(|&value| encoding.inputs[*input].shown(value));
            let (layout, len) = (Layout::Range(shown.collect()), values.len());
            let mut inputs: Vec<Vec<f64>> = fixed.iter().map(|&value| vec![value; len]).collect();
            inputs[*input] = values;
            let covariates = named::covariates(at, fitted, &mut encoding, len)?;
            let centres =
                Centres { inputs, covariates, encoding, crs: self.crs.clone(), kept: (0..len).collect(), len };
            Ok(Placement { layout, ..self.around(centres, &|_| "/at/range".into())? })
        })
    }
}
