//! Work on all threads, in pieces that each take far longer than a lock.
//!
//! Rayon compiles its scheduler again for every closure that it is given. These all share one copy.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::gp::Result;

/// Stops early once `work` gives false.
fn run(count: usize, work: &(dyn Fn(usize) -> bool + Sync)) {
    (0..count).into_par_iter().with_max_len(1).all(work);
}

/// The results are in the order of the pieces.
pub fn try_map<P: Send, T: Send>(
    pieces: impl IntoIterator<Item = P>,
    work: impl Fn(P) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let slots: Vec<_> = pieces.into_iter().map(|piece| Mutex::new((Some(piece), None))).collect();
    run(slots.len(), &|index| {
        let (piece, outcome) = &mut *slots[index].lock().expect("a slot is locked only once");
        *outcome = piece.take().map(&work);
        matches!(outcome, Some(Ok(_)))
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

pub fn try_for_each<P: Send>(pieces: impl IntoIterator<Item = P>, work: impl Fn(P) -> Result<()> + Sync) -> Result<()> {
    try_map(pieces, work).map(drop)
}

pub fn map<P: Send, T: Send>(pieces: impl IntoIterator<Item = P>, work: impl Fn(P) -> T + Sync) -> Vec<T> {
    try_map(pieces, |piece| Ok(work(piece))).expect("no piece can fail")
}

pub fn for_each<P: Send>(pieces: impl IntoIterator<Item = P>, work: impl Fn(P) + Sync) {
    map(pieces, work);
}

/// The value at each index below `len`, where one alone is too little work for a piece.
pub fn tabulate<T: Clone + Default + Send>(len: usize, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (mut values, width) = (vec![T::default(); len], (len / 64).max(256));
    for_each(values.chunks_mut(width).enumerate(), |(tile, values)| {
        values.iter_mut().zip(tile * width..).for_each(|(out, index)| *out = value(index))
    });
    values
}
