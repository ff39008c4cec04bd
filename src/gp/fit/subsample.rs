//! Subsamples that show every scale of the data.

use crate::gp::math::neighbours::Tree;
use crate::gp::math::random;
use crate::gp::{Points, Problem};

const CLUSTER: usize = 10;

/// About `size` rows: half in tight clusters, which show noise and roughness, and half scattered.
/// `None` if there are no more rows than that, or if those rows cannot support the trend.
pub fn subsample(problem: &Problem, size: usize) -> Option<Problem> {
    let points = &*problem.system.points;
    if points.len() <= size {
        return None;
    }
    let extents: Vec<f64> = (0..points.dims()).map(|axis| super::space::extent(points, &[axis])).collect();
    let scaled = Points::from_fn(points.len(), points.dims(), |row, axis| points.axis(axis)[row] / extents[axis]);
    let tree = Tree::new(&scaled);
    let mut taken = vec![false; points.len()];
    let (mut count, mut near) = (0, Vec::new());
    for anchor in random::permutation(0, points.len()) {
        near.clear();
        if count < size / 2 {
            tree.nearest(&scaled.point(anchor), CLUSTER, points.len(), &mut near);
        }
        for row in near.iter().map(|neighbour| neighbour.index as usize).chain([anchor]) {
            count += usize::from(!std::mem::replace(&mut taken[row], true));
        }
        if count >= size {
            break;
        }
    }
    problem.select(&(0..points.len()).filter(|&row| taken[row]).collect::<Vec<_>>()).ok()
}
