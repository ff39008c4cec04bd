//! Contour lines through the centres of a grid's cells, by marching squares. A line ends where the data do, which the
//! libraries' closed rings cannot.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Grid;

/// Between a centre and the next to the east (even) or to the south (odd).
type Edge = u32;
type Line = Vec<[f64; 2]>;

/// The lines of each of the ascending levels. `None` if they have more than `most` segments.
pub fn lines(grid: &Grid, values: &[f64], levels: &[f64], most: usize) -> Option<Vec<Vec<Line>>> {
    let (columns, mut segments, mut count) = (grid.columns, vec![Vec::<(Edge, Edge)>::new(); levels.len()], 0);
    for first in (0..grid.rows - 1).flat_map(|row| row * columns..(row + 1) * columns - 1) {
        // Clockwise from the north-west, with each side after its first corner.
        let corners = [first, first + 1, first + columns + 1, first + columns].map(|cell| values[cell]);
        let sides = [2 * first, 2 * first + 3, 2 * (first + columns), 2 * first + 1].map(|edge| edge as Edge);
        let middle = corners.iter().sum::<f64>() / 4.0;
        if middle.is_nan() {
            continue;
        }
        let [from, to] = [f64::min, f64::max].map(|end| {
            let end = corners.into_iter().fold(corners[0], end);
            levels.partition_point(|&level| level <= end)
        });
        for (&level, segments) in levels[from..to].iter().zip(&mut segments[from..to]) {
            let is_above = |corner: usize| corners[corner % 4] >= level;
            for entry in (0..4).filter(|&side| !is_above(side) && is_above(side + 1)) {
                // At a saddle, the middle says which corners are joined.
                let turns = if middle >= level { [3, 2, 1] } else { [1, 2, 3] };
                let exit =
                    turns.map(|turn| entry + turn).into_iter().find(|&side| is_above(side) && !is_above(side + 1))?;
                segments.push((sides[entry], sides[exit % 4]));
                count += 1;
            }
        }
        if count > most {
            return None;
        }
    }
    let crossing = |edge: Edge, level: f64| {
        let from = edge as usize / 2;
        let to = from + if edge.is_multiple_of(2) { 1 } else { columns };
        let (share, [start, end]) =
            ((level - values[from]) / (values[to] - values[from]), [from, to].map(|cell| grid.centre(cell)));
        [0, 1].map(|axis| start[axis] + share * (end[axis] - start[axis]))
    };
    Some(
        segments
            .par_iter()
            .zip(levels)
            .map(|(segments, &level)| joined(segments, |edge| crossing(edge, level)))
            .collect(),
    )
}

/// Open lines first, so that only rings are left to start anywhere.
fn joined(segments: &[(Edge, Edge)], place: impl Fn(Edge) -> [f64; 2]) -> Vec<Line> {
    let mut next: HashMap<Edge, Edge> = segments.iter().copied().collect();
    let ends: HashSet<Edge> = segments.iter().map(|(_, end)| *end).collect();
    let starts = || segments.iter().map(|(start, _)| *start);
    let lines = starts().filter(|start| !ends.contains(start)).chain(starts()).filter_map(|start| {
        let second = next.remove(&start)?;
        let mut line: Line = [start]
            .into_iter()
            .chain(std::iter::successors(Some(second), |edge| next.remove(edge)))
            .map(&place)
            .collect();
        line.dedup();
        (line.len() > 1).then_some(line)
    });
    lines.collect()
}
