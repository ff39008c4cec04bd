//! A k-d tree in any number of dimensions, whose searches can be confined to the points that
//! come first in the given order. Vecchia's method needs that, and no library's tree offers it.

use std::ops::Range;

use super::simd::vectorised;
use crate::gp::Points;

const LEAF_SIZE: usize = 32;

pub struct Tree {
    dims: usize,
    /// The points in tree order, and the index that each had. Within a leaf the indices rise. Each axis has a leaf's
    /// room to spare, so that any leaf can be read at full size.
    axes: Vec<Vec<f64>>,
    indices: Vec<u32>,
    /// Nodes in heap order: the children of `k` are `2k + 1` and `2k + 2`.
    nodes: Vec<Node>,
    /// For each node and axis, the least and the greatest coordinate.
    boxes: Vec<(f64, f64)>,
}

#[derive(Clone, Default)]
struct Node {
    rows: Range<usize>,
    least_index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    pub distance_squared: f64,
    pub index: u32,
}

impl Tree {
    pub fn new(points: &Points) -> Self {
        let dims = points.dims();
        let leaves = points.len().div_ceil(LEAF_SIZE).next_power_of_two();
        let mut order: Vec<usize> = (0..points.len()).collect();
        split(points, &mut order, leaves);
        let sorted = points.select(&order);
        let indices: Vec<u32> = order.iter().map(|&index| index as u32).collect();

        let mut nodes = vec![Node::default(); 2 * leaves - 1];
        nodes[0].rows = 0..points.len();
        for parent in 0..leaves - 1 {
            let Range { start, end } = nodes[parent].rows;
            nodes[2 * parent + 1].rows = start..start + (end - start) / 2;
            nodes[2 * parent + 2].rows = start + (end - start) / 2..end;
        }
        let mut boxes = vec![(0.0, 0.0); nodes.len() * dims];
        for node in (0..nodes.len()).rev() {
            let (rows, left, right) = (nodes[node].rows.clone(), 2 * node + 1, 2 * node + 2);
            let is_leaf = left >= nodes.len();
            nodes[node].least_index = if is_leaf {
                indices[rows.clone()].first().copied().unwrap_or(u32::MAX)
            } else {
                nodes[left].least_index.min(nodes[right].least_index)
            };
            for axis in 0..dims {
                boxes[node * dims + axis] = if is_leaf {
                    super::stats::span(&sorted.axis(axis)[rows.clone()])
                } else {
                    let (a, b): ((f64, f64), (f64, f64)) = (boxes[left * dims + axis], boxes[right * dims + axis]);
                    (a.0.min(b.0), a.1.max(b.1))
                };
            }
        }
        let axes = (0..dims).map(|axis| [sorted.axis(axis), &[0.0; LEAF_SIZE]].concat()).collect();
        Self { dims, axes, indices, nodes, boxes }
    }

    /// The indices in an order that keeps near points together.
    pub fn spatial_order(&self) -> impl Iterator<Item = usize> {
        self.indices.iter().map(|&index| index as usize)
    }

    /// The least and the greatest coordinate on each axis.
    pub fn spans(&self) -> &[(f64, f64)] {
        &self.boxes[..self.dims]
    }

    pub fn bytes(&self) -> u64 {
        (self.indices.len() * (8 * self.dims + 4) + self.nodes.len() * (16 * self.dims + 24)) as u64
    }

    /// The `count` nearest points among those with an index below `before`, nearest first.
    pub fn nearest(&self, query: &[f64], count: usize, before: usize, found: &mut Vec<Neighbour>) {
        let by_distance = |neighbour: &Neighbour| neighbour.distance_squared.to_bits();
        found.clear();
        if count == 0 {
            return;
        }
        // Gathering twice the count and then halving is much cheaper than keeping a heap.
        let (mut limit, mut threshold) = (f64::INFINITY, count);
        self.visit(0, query, before as u32, &mut limit, &mut |neighbour, limit| {
            found.push(neighbour);
            if found.len() >= threshold {
                *limit = found.select_nth_unstable_by_key(count - 1, by_distance).1.distance_squared;
                found.truncate(count);
                threshold = 2 * count;
            }
        });
        if found.len() > count {
            found.select_nth_unstable_by_key(count - 1, by_distance);
            found.truncate(count);
        }
        found.sort_unstable_by_key(by_distance);
    }

    /// Calls `each` for every point nearer than the radius.
    pub fn within(&self, query: &[f64], mut radius_squared: f64, mut each: impl FnMut(Neighbour)) {
        self.visit(0, query, u32::MAX, &mut radius_squared, &mut |neighbour, _| each(neighbour));
    }

    fn visit(
        &self,
        node: usize,
        query: &[f64],
        before: u32,
        limit: &mut f64,
        each: &mut impl FnMut(Neighbour, &mut f64),
    ) {
        let (left, right) = (2 * node + 1, 2 * node + 2);
        if left < self.nodes.len() {
            let (first, second) = (self.gap_squared(left, query, before), self.gap_squared(right, query, before));
            for (gap, child) in
                if second < first { [(second, right), (first, left)] } else { [(first, left), (second, right)] }
            {
                if gap < *limit {
                    self.visit(child, query, before, limit, each);
                }
            }
            return;
        }
        let rows = self.nodes[node].rows.clone();
        let reach = *limit;
        let (distances, mut near) = vectorised!({
            let mut distances = [0.0; LEAF_SIZE];
            for (values, &centre) in self.axes.iter().zip(query) {
                let values: &[f64; LEAF_SIZE] = values[rows.start..].first_chunk().expect("axes have room to spare");
                for lane in 0..LEAF_SIZE {
                    distances[lane] += (values[lane] - centre) * (values[lane] - centre);
                }
            }
            let mut bits = 0u64;
            for (lane, &distance) in distances.iter().enumerate() {
                bits |= u64::from(distance < reach) << lane;
            }
            (distances, bits & ((1 << rows.len()) - 1))
        });
        while near != 0 {
            let lane = near.trailing_zeros() as usize;
            let (index, distance_squared) = (self.indices[rows.start + lane], distances[lane]);
            if index >= before {
                break;
            }
            if distance_squared < *limit {
                each(Neighbour { distance_squared, index }, limit);
            }
            near &= near - 1;
        }
    }

    #[inline(always)]
    fn gap_squared(&self, node: usize, query: &[f64], before: u32) -> f64 {
        if self.nodes[node].least_index >= before {
            return f64::INFINITY;
        }
        let sides = &self.boxes[node * self.dims..][..self.dims];
        sides
            .iter()
            .zip(query)
            .map(|(&(low, high), &x)| {
                // Comparisons, since `max` spends time on NaN.
                let outside = if low - x > x - high { low - x } else { x - high };
                if outside > 0.0 { outside * outside } else { 0.0 }
            })
            .sum()
    }
}

/// Orders `rows` so that halving them down to `leaves` parts gives compact parts.
fn split(points: &Points, rows: &mut [usize], leaves: usize) {
    if leaves == 1 {
        return rows.sort_unstable();
    }
    let width = |axis: &[f64]| {
        let sample: Vec<f64> = rows.iter().step_by(rows.len().div_ceil(64)).map(|&row| axis[row]).collect();
        let (low, high) = super::stats::span(&sample);
        high - low
    };
    let axes = (0..points.dims()).map(|axis| points.axis(axis)).map(|axis| (width(axis), axis));
    let (_, widest) = axes.max_by(|a, b| a.0.total_cmp(&b.0)).expect("points have an axis");
    let middle = rows.len() / 2;
    rows.select_nth_unstable_by(middle, |&a, &b| widest[a].total_cmp(&widest[b]));
    let (left, right) = rows.split_at_mut(middle);
    if middle > 4096 {
        rayon::join(|| split(points, left, leaves / 2), || split(points, right, leaves / 2));
    } else {
        split(points, left, leaves / 2);
        split(points, right, leaves / 2);
    }
}
