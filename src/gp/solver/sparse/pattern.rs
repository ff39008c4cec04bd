//! Which pairs a kernel of compact support correlates, and the factor that this pattern leads to.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Par, Side};

use super::supernodal::Supernodes;
use crate::gp::kernel::Metric;
use crate::gp::math::neighbours::Tree;
use crate::gp::math::parallel;
use crate::gp::solver::{Cost, System};
use crate::gp::{Error, Points, Result, Subject};

/// Finds the data that a point is correlated with.
pub struct CompactSupport(Vec<(Metric, Tree)>);

impl CompactSupport {
    pub fn new(system: &System, points: &Points) -> Result<Self> {
        let detail = "`sparse` needs a kernel of compact support: `spherical`, `wendland`, or a product with one; \
            `dense` and `vecchia` take any kernel";
        let metrics = system.prior.kernel.support().ok_or_else(|| Subject::Solver.error(detail))?;
        let trees: Vec<Tree> = metrics.iter().map(|metric| Tree::new(&metric.scale(points))).collect();
        Ok(Self(metrics.into_iter().zip(trees).collect()))
    }

    /// The data within reach of any of the points, in rising order. For several points there may be more.
    pub fn reached(&self, points: &Points) -> Vec<usize> {
        let mut rows = Vec::new();
        for (metric, tree) in &self.0 {
            let scaled = metric.scale(points);
            let spans: Vec<(f64, f64)> = (0..scaled.dims()).map(|axis| scaled.span(axis)).collect();
            let radius = 0.5 * scaled.diagonal(0..scaled.dims());
            // Close points reach much the same data, so one ball around them all will do.
            if radius < 1.0 {
                let centre: Vec<f64> = spans.iter().map(|(low, high)| 0.5 * (low + high)).collect();
                tree.within(&centre, (1.0 + radius).powi(2), |near| rows.push(near.index as usize));
            } else {
                (0..points.len())
                    .for_each(|index| tree.within(&scaled.point(index), 1.0, |near| rows.push(near.index as usize)));
            }
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The rows from the diagonal down that one column of the covariance holds.
    pub fn column(&self, points: &Points, column: usize) -> Vec<usize> {
        let reached = self.reached(&points.slice(column..column + 1));
        [column].into_iter().chain(reached.into_iter().filter(|&row| row > column)).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|(_, tree)| tree.bytes()).sum()
    }
}

/// The lower triangle's pattern, by columns, and its analysis.
pub struct Pattern {
    pub starts: Vec<usize>,
    pub rows: Vec<usize>,
    symbolic: SymbolicCholesky<usize>,
}

/// For each entry, here and in the library's copies.
const ENTRY_BYTES: u64 = 48;

impl Pattern {
    /// Judged from some of the columns.
    pub fn estimated_entries(system: &System) -> Result<f64> {
        let (points, support) = (&system.prior.points, CompactSupport::new(system, &system.prior.points)?);
        let sample = (0..points.len()).step_by(points.len().div_ceil(64));
        let reached: usize =
            sample.clone().map(|column| 1 + support.reached(&points.slice(column..column + 1)).len()).sum();
        Ok(0.5 * points.len() as f64 * reached as f64 / sample.len() as f64)
    }

    pub fn new(system: &System, memory_limit: u64) -> Result<Self> {
        let within = |needed: u64| {
            if needed <= memory_limit { Ok(()) } else { Err(Error::OutOfMemory { needed, limit: memory_limit }) }
        };
        within(ENTRY_BYTES * Self::estimated_entries(system)? as u64)?;
        let (len, support) = (system.prior.points.len(), CompactSupport::new(system, &system.prior.points)?);
        let columns = parallel::tabulate(len, |column| support.column(&system.prior.points, column));
        let mut starts = vec![0];
        columns.iter().for_each(|column| starts.push(starts[starts.len() - 1] + column.len()));
        let rows: Vec<usize> = columns.into_iter().flatten().collect();
        // Below zero, so that even a diagonal matrix gets supernodes.
        let options =
            CholeskySymbolicParams { supernodal_flop_ratio_threshold: SupernodalThreshold(-1.0), ..Default::default() };
        let shape = SymbolicSparseColMatRef::new_checked(len, len, &starts, None, &rows);
        let symbolic = factorize_symbolic_cholesky(shape, Side::Lower, SymmetricOrdering::Amd, options)
            .map_err(std::io::Error::other)?;
        let pattern = Self { starts, rows, symbolic };
        within(pattern.cost().bytes).map(|()| pattern)
    }

    /// Empty panels, in the factor's shape.
    fn supernodes(&self) -> Supernodes {
        let SymbolicCholeskyRaw::Supernodal(nodes) = self.symbolic.raw() else {
            unreachable!("supernodes were asked for")
        };
        let (mut pattern_starts, mut patterns) = (vec![0], Vec::new());
        for node in 0..nodes.n_supernodes() {
            patterns.extend(nodes.supernode(node).pattern().iter().map(|&row| row as u32));
            pattern_starts.push(patterns.len());
        }
        let firsts = [nodes.supernode_begin(), &[nodes.ncols()]].concat();
        Supernodes {
            firsts,
            pattern_starts,
            panel_starts: nodes.col_ptr_for_val().to_vec(),
            patterns,
            panels: Vec::new(),
        }
    }

    pub fn cost(&self) -> Cost {
        let nodes = self.supernodes();
        let squares = nodes
            .panel_starts
            .windows(2)
            .zip(nodes.firsts.windows(2))
            .map(|(panel, columns)| ((panel[1] - panel[0]) as f64).powi(2) / (columns[1] - columns[0]) as f64);
        // Small panels on one thread reach a fraction of the dense rate.
        Cost {
            flops: 3.0 * squares.sum::<f64>() + 1e4 * self.rows.len() as f64,
            bytes: 8 * self.symbolic.len_val() as u64 + ENTRY_BYTES * self.rows.len() as u64,
        }
    }

    /// The row at each position of the factor, and the factor.
    pub fn factor(&self, entries: &[f64]) -> Result<(Vec<usize>, Supernodes)> {
        let len = self.starts.len() - 1;
        let matrix = SparseColMatRef::new(
            SymbolicSparseColMatRef::new_checked(len, len, &self.starts, None, &self.rows),
            entries,
        );
        let mut panels = vec![0.0; self.symbolic.len_val()];
        let mut scratch =
            MemBuffer::new(self.symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()));
        (self.symbolic)
            .factorize_numeric_llt(
                &mut panels,
                matrix,
                Side::Lower,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut scratch),
                Default::default(),
            )
            .map_err(|_| Error::NotPositiveDefinite)?;
        let order = self.symbolic.perm().map_or_else(|| (0..len).collect(), |order| order.arrays().0.to_vec());
        Ok((order, Supernodes { panels, ..self.supernodes() }))
    }
}
