//! The derivatives of the approximate likelihood.

use super::columns::{Lower, Quad, WIDTH};
use super::inverse_cholesky::Field;
use super::latent::OnGraph;
use super::{VecchiaFactor, columns, inverse_cholesky};
use crate::gp::math::simd::vectorised;
use crate::gp::math::{linalg, parallel, tiles};
use crate::gp::solver::Solved;
use crate::gp::{Progress, Result};

impl VecchiaFactor {
    pub(super) fn add_gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        let (graph, width, columns) = (&*self.graph, self.prior.width, solved.values.ncols());
        let mut spreads = Vec::new();
        let mut by_noise = 0.0;
        let noise = &self.system.noise;
        let shares = noise.shares.as_ref().map(|shares| self.layout.arrange(|row| shares[row]));
        if let Some(latent) = &self.latent {
            spreads.resize(graph.len() * width, 0.0);
            let keep = |position: usize, of_parents: &[f64], own: f64| {
                spreads[position * width..][..of_parents.len()].copy_from_slice(of_parents);
                spreads[(position + 1) * width - 1] = own;
            };
            let variances = latent.variances(graph, &self.prior, keep, progress.part(0.0, 0.5))?;
            let terms = latent.inverse_diagonal(variances).zip(&self.layout.order.rows).map(|(precision, &row)| {
                noise.share(row as usize)
                    * (solved.weights.row(row as usize).iter().map(|weight| weight * weight).sum::<f64>() - precision)
            });
            by_noise = 0.5 * terms.sum::<f64>();
        }
        let mut gains = None;
        if let Some(low_rank) = &self.low_rank {
            let found = low_rank.spreads(progress.part(0.0, 0.3))?;
            (gains, spreads) = (Some(found.0), found.1);
        }
        let quad = |position: usize, columns: &std::ops::Range<usize>| -> Quad {
            std::array::from_fn(|lane| {
                if lane < columns.len() { self.latent_mean(solved, position, columns.start + lane) } else { 0.0 }
            })
        };
        let mut means: Vec<Vec<Quad>> = tiles(columns, WIDTH)
            .iter()
            .map(|tile| parallel::tabulate(graph.len(), |position| quad(position, tile)))
            .collect();
        self.low_rank.iter().for_each(|low_rank| means.iter_mut().for_each(|means| low_rank.centre(means)));
        // Row w of W enters as ln w_own − ½ wᵀ (Z + Σ μμᵀ) w, with μ and Z the latent mean and covariance.
        let adjoint = |position: usize, out: &mut [f64]| {
            let prior = OnGraph(graph, &*self.prior);
            let row = prior.row(position);
            out.iter_mut()
                .zip(spreads.get(position * width..).unwrap_or_default())
                .for_each(|(out, spread)| *out = -spread);
            out[width - 1] += row.diagonal.recip();
            vectorised!(for means in &means {
                let white = columns::plus_scaled(row.gather(means), row.diagonal, &means[position]);
                let along = |member: usize| (0..WIDTH).map(|lane| white[lane] * means[member][lane]).sum::<f64>();
                out.iter_mut().zip(row.parents).for_each(|(out, &parent)| *out -= along(parent as usize));
                out[width - 1] -= along(position);
            });
        };
        let field = Field {
            kernel: &self.system.prior.kernel,
            points: &self.layout.points,
            nuggets: &self.nuggets,
            features: self.features(),
        };
        let (by_nugget, by_member) = inverse_cholesky::add_gradient(
            &field,
            graph,
            adjoint,
            shares.as_deref(),
            gradient,
            progress.part(0.5, 1.0),
        )?;
        if let Some((low_rank, gains)) = self.low_rank.as_ref().zip(gains) {
            let mut by_features = low_rank.by_features(&gains, &by_member, progress.silent())?;
            let weights = linalg::from_fn(graph.len(), columns, |position, column| {
                solved.weights[[self.layout.order.rows[position] as usize, column]]
            });
            linalg::multiply_add(by_features.view_mut(), 1.0, self.coefficients(low_rank, solved).view(), weights.t());
            low_rank.inducing.add_gradient(&self.layout.points, by_features, gradient, progress.silent())?;
        }
        if let Some(slot) = noise.common.slot {
            let share = self
                .latent
                .as_ref()
                .map_or(1.0, |latent| self.nuggets[0] / (self.nuggets[0] + latent.precisions[0].recip()));
            gradient[slot] += share * by_nugget + (1.0 - share) * by_noise;
        }
        Ok(())
    }
}
