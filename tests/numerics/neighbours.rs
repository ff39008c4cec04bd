//! The k-d tree against a search of every point.

use kriged::gp::math::neighbours::Tree;

use super::*;

/// Sizes around that of a leaf, and one that is split on several threads. The last three are full of ties.
fn clouds() -> Vec<Points> {
    let shapes = [(0, 2), (1, 1), (32, 2), (33, 3), (700, 1), (700, 9), (9000, 2)];
    let ties = [lattice(20, 15), lattice(40, 1), Points::from_fn(100, 2, |_, _| 0.5)];
    shapes.into_iter().map(|(len, dims)| uniform(len, dims, 3)).chain(ties).collect()
}

/// At some of the points, and within and beyond their box.
fn queries(points: &Points) -> Vec<Vec<f64>> {
    let others = uniform(12, points.dims(), 4);
    let around = (0..others.len()).map(|index| others.point(index).iter().map(|x| 2.0 * x - 0.5).collect());
    (0..points.len().min(4)).map(|index| points.point(index)).chain(around).collect()
}

fn squared_distances(points: &Points, query: &[f64]) -> Vec<f64> {
    let to = |index: usize| points.point(index).iter().zip(query).map(|(x, y)| (x - y) * (x - y)).sum();
    (0..points.len()).map(to).collect()
}

#[test]
fn it_finds_the_nearest_of_the_earlier_points() {
    for points in clouds() {
        let (tree, mut found) = (Tree::new(&points), Vec::new());
        for query in queries(&points) {
            let all = squared_distances(&points, &query);
            for before in [0, points.len().min(5), points.len() / 2, points.len()] {
                let earlier = stats::sorted(&all[..before]);
                for count in [0, 1, 20, 150] {
                    tree.nearest(&query, count, before, &mut found);
                    let distances: Vec<f64> = found.iter().map(|near| near.distance_squared).collect();
                    assert_eq!(distances, earlier[..count.min(before)]);
                    let mut is_open = vec![true; before];
                    for near in &found {
                        assert_eq!(near.distance_squared, all[near.index as usize]);
                        assert!(std::mem::take(&mut is_open[near.index as usize]), "a point came twice");
                    }
                }
            }
        }
    }
}

#[test]
fn it_finds_each_point_within_a_radius_once() {
    for points in clouds() {
        let tree = Tree::new(&points);
        for query in queries(&points) {
            let all = squared_distances(&points, &query);
            // The last radius ends on a point, which is then outside.
            for radius_squared in [0.0, 0.01, 0.5, f64::INFINITY].into_iter().chain(all.last().copied()) {
                let mut found = Vec::new();
                tree.within(&query, radius_squared, |near| found.push(near.index as usize));
                found.sort_unstable();
                assert_eq!(found, (0..all.len()).filter(|&index| all[index] < radius_squared).collect::<Vec<_>>());
            }
        }
    }
}
