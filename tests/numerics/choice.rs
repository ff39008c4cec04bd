//! The sizes at which `auto` changes solver, as `docs/solvers.md` gives them.

use kriged::gp::fit::mcmc;
use kriged::gp::solver::{FIT_EVALUATIONS, Noise, Prior, Workload};

use super::*;

#[test]
fn dense_serves_a_map_up_to_the_documented_sizes() {
    // The evaluations, whether the kernel was chosen, and the rows.
    let cases = [
        (0, false, 12_000),
        (FIT_EVALUATIONS, false, 5000),
        (FIT_EVALUATIONS, true, 1600),
        (mcmc::evaluations(1000), false, 800),
    ];
    for (evaluations, is_brisk, limit) in cases {
        for (rows, expected) in [(limit * 9 / 10, Method::Dense), (limit * 11 / 10, Method::VECCHIA)] {
            let prior = Prior { points: Arc::new(uniform(rows, 2, 0)), kernel: matern(1.5, 0.1) };
            let workload = Workload::new(None, evaluations, 8 << 30);
            let workload = if is_brisk { workload.brisk(rows) } else { workload };
            let choice = workload.choose(&prior.with_noise(Noise::uniform(Param::fixed(0.1)))).unwrap();
            assert_eq!(choice.method, expected, "{evaluations} evaluations of {rows} rows");
        }
    }
}
