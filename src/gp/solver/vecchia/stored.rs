//! The bytes of a stored factor.

use std::io::{Read, Write};
use std::sync::Arc;

use super::graph::Graph;
use super::inverse_cholesky::InverseCholesky;
use super::latent::{Filled, Latent};
use super::layout::Layout;
use super::order::Order;
use super::{Vecchia, VecchiaFactor, extension};
use crate::gp::solver::{Factor, System};
use crate::gp::{Progress, Result, codec};

/// An extension follows from its base, and is quicker to compute than to read.
pub(super) fn encode(factor: &VecchiaFactor, out: &mut dyn Write) -> Result<()> {
    if factor.shared_parts() > 0 {
        return Ok(());
    }
    codec::write(out, &factor.layout.order.rows)?;
    codec::write(out, &factor.layout.order.level_ends)?;
    factor.graph.encode(out)?;
    let of_latent = factor
        .latent
        .as_ref()
        .map_or([&[][..]; 3], |latent| [&latent.precisions, &latent.factor.entries, &latent.factor.diagonal]);
    [&factor.prior.weights[..], &factor.nuggets]
        .into_iter()
        .chain(of_latent)
        .try_for_each(|values| codec::write(out, values))?;
    Ok(factor.low_rank.iter().try_for_each(|low_rank| codec::write(out, &low_rank.inducing.positions))?)
}

/// Features are computed again, which is quicker than reading them.
pub fn decode(
    system: &System,
    has_features: bool,
    input: &mut dyn Read,
    progress: Progress,
) -> Result<Box<dyn Factor>> {
    let order = Order { rows: codec::read(input)?, level_ends: codec::read(input)? };
    let graph = Graph::decode(input)?;
    let prior = InverseCholesky { width: graph.near + 1, weights: codec::read(input)? };
    let (nuggets, precisions): (_, Vec<f64>) = (codec::read(input)?, codec::read(input)?);
    let factor = Filled { entries: codec::read(input)?, diagonal: codec::read(input)? };
    let latent = (!precisions.is_empty()).then_some(Latent { precisions, factor });
    if order.rows.len() < system.prior.points.len() {
        let base = extension::Base {
            rows: order.rows.len(),
            order: &order,
            graph: &graph,
            prior: &prior,
            nuggets: &nuggets,
            latent: latent.as_ref(),
        };
        return base.extended(system, progress);
    }
    let solver = Vecchia {
        layout: Arc::new(Layout::in_order(&system.prior, order, has_features)),
        graph: Arc::new(graph),
        is_latent: latent.is_some(),
        inducing: if has_features { codec::read(input)? } else { Vec::new() },
    };
    solver.assemble(system, nuggets, Arc::new(prior), latent, solver.features(system, progress)?, progress)
}
