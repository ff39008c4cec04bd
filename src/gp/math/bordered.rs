//! A Cholesky factor in blocks of rows. New rows border it, and the blocks before them are shared.

use std::io::{self, Read, Write};
use std::ops::Deref;
use std::sync::Arc;

use ndarray::{Axis, s};

use super::cholesky::Cholesky;
use super::linalg::{self, Matrix, ViewMut};
use super::parallel;
use super::triangle::Triangle;
use crate::gp::{Progress, Result, codec};

struct Block {
    /// A column for each row of the block: its entries before the block's own columns.
    border: Matrix,
    corner: Cholesky,
}

impl Block {
    fn start(&self) -> usize {
        self.border.nrows()
    }

    fn len(&self) -> usize {
        self.corner.0.size()
    }
}

pub struct Bordered(Vec<Arc<Block>>);

impl Bordered {
    pub fn new(cholesky: Cholesky) -> Self {
        Self(vec![Arc::new(Block { border: linalg::zeros(0, cholesky.0.size()), corner: cholesky })])
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|block| block.len()).sum()
    }

    pub fn blocks(&self) -> usize {
        self.0.len()
    }

    /// Of the triangles along the diagonal.
    pub fn corners(&self) -> impl Iterator<Item = &Cholesky> {
        self.0.iter().map(|block| &block.corner)
    }

    /// `cross` has a column for each new row, and `own` is the matrix among those.
    pub fn extended(&self, mut cross: Matrix, mut own: Triangle, progress: Progress) -> Result<Self> {
        let width = own.size().div_ceil(2).clamp(16, 256);
        parallel::try_for_each(cross.axis_chunks_iter_mut(Axis(1), width), |tile| self.whiten(tile, progress))?;
        own.add_gram(-1.0, cross.view(), progress.silent())?;
        let sizes: Vec<usize> = self.0.iter().map(|block| block.len()).collect();
        let shared = super::parts::extended(&sizes, own.size()).len() - 1;
        let mut blocks = self.0.clone();
        blocks.push(Arc::new(Block { border: cross, corner: own.cholesky(progress)? }));
        if shared + 1 < blocks.len() {
            let last = merged(&blocks.split_off(shared), progress)?;
            blocks.push(last);
        }
        Ok(Self(blocks))
    }

    /// As one triangle, which is a copy unless it already is one.
    pub fn whole(&self, progress: Progress) -> Result<impl Deref<Target = Cholesky> + use<>> {
        struct Whole(Arc<Block>);
        impl Deref for Whole {
            type Target = Cholesky;

            fn deref(&self) -> &Cholesky {
                &self.0.corner
            }
        }
        if let [only] = &self.0[..] { Ok(Whole(only.clone())) } else { merged(&self.0, progress).map(Whole) }
    }

    /// Multiplies by `L⁻¹`, on one thread.
    pub fn whiten(&self, mut rhs: ViewMut, progress: Progress) -> Result<()> {
        for block in &self.0 {
            let (above, mut own) =
                rhs.slice_mut(s![..block.start() + block.len(), ..]).split_at(Axis(0), block.start());
            if block.start() > 0 {
                linalg::multiply_add(own.view_mut(), -1.0, block.border.t(), above.view());
            }
            block.corner.whiten(own, 0, progress)?;
        }
        Ok(())
    }

    /// Multiplies by `(L Lᵀ)⁻¹`, on one thread.
    pub fn solve(&self, mut rhs: ViewMut, progress: Progress) -> Result<()> {
        self.whiten(rhs.view_mut(), progress)?;
        for block in self.0.iter().rev() {
            let (above, mut own) =
                rhs.slice_mut(s![..block.start() + block.len(), ..]).split_at(Axis(0), block.start());
            block.corner.solve_transposed(own.view_mut());
            if block.start() > 0 {
                linalg::multiply_add(above, -1.0, block.border.view(), own.view());
            }
        }
        Ok(())
    }

    /// Only the last block: the columns of its corner, and then those of any border.
    pub fn encode_last(&self, out: &mut dyn Write) -> io::Result<()> {
        let Block { border, corner: Cholesky(lower) } = &*self.0[self.0.len() - 1];
        (0..lower.size()).try_for_each(|column| codec::write(out, lower.column(column)))?;
        (0..lower.size())
            .filter(|_| border.nrows() > 0)
            .try_for_each(|row| codec::write(out, linalg::column(border, row)))
    }

    /// Reads what `encode_last` wrote for each block in turn.
    pub fn decode(size: usize, input: &mut dyn Read) -> io::Result<Self> {
        let mut whole = Self(Vec::new());
        while whole.size() < size {
            let (start, first) = (whole.size(), codec::read::<f64>(input)?);
            if !(1..=size - start).contains(&first.len()) {
                return Err(codec::mismatch());
            }
            let (mut lower, mut border) = (Triangle::zeros(first.len()), linalg::zeros(start, first.len()));
            lower.column_mut(0).copy_from_slice(&first);
            (1..first.len()).try_for_each(|column| codec::read_into(input, lower.column_mut(column)))?;
            (0..first.len())
                .filter(|_| start > 0)
                .try_for_each(|row| codec::read_into(input, linalg::column_mut(&mut border, row)))?;
            whole.0.push(Arc::new(Block { border, corner: Cholesky(lower) }));
        }
        Ok(whole)
    }
}

/// Of blocks that follow one another.
fn merged(blocks: &[Arc<Block>], progress: Progress) -> Result<Arc<Block>> {
    let (start, size) = (blocks[0].start(), blocks.iter().map(|block| block.len()).sum());
    let (mut border, mut lower) = (linalg::zeros(start, size), Triangle::zeros(size));
    for block in blocks {
        border
            .slice_mut(s![.., block.start() - start..block.start() - start + block.len()])
            .assign(&block.border.slice(s![..start, ..]));
    }
    lower.update_panels(progress.silent(), |first, mut panel| {
        for (offset, column) in linalg::columns_mut(&mut panel).enumerate() {
            let index = start + first + offset;
            for block in blocks.iter().filter(|block| index < block.start() + block.len()) {
                match index.checked_sub(block.start()) {
                    Some(own) => column[offset..][..block.len() - own].copy_from_slice(block.corner.0.column(own)),
                    None => column[block.start() - start - first..]
                        .iter_mut()
                        .zip(block.border.row(index))
                        .for_each(|(out, entry)| *out = *entry),
                }
            }
        }
    })?;
    Ok(Arc::new(Block { border, corner: Cholesky(lower) }))
}
