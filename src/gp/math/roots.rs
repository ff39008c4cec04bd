//! Where a function of one variable changes sign.

/// Where `reached` turns true between `low` and `high`.
pub fn bisect(mut low: f64, mut high: f64, reached: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..48 {
        let middle = 0.5 * (low + high);
        if reached(middle) { high = middle } else { low = middle }
    }
    0.5 * (low + high)
}

/// Where a rising function crosses zero, starting from a guess and its likely error. By the Illinois rule.
pub fn of_rising(guess: f64, mut step: f64, function: impl Fn(f64) -> f64) -> f64 {
    let tolerance = 1e-10 * step;
    let (mut last, mut other) = ((guess, function(guess)), (guess, f64::NAN));
    for _ in 0..200 {
        let next = if other.1 * last.1 < 0.0 {
            last.0 - last.1 * (last.0 - other.0) / (last.1 - other.1)
        } else {
            step *= 2.0;
            last.0 - 0.5 * step.copysign(last.1)
        };
        if last.1 == 0.0 || (next - last.0).abs() <= tolerance {
            break;
        }
        let next = (next, function(next));
        other = if next.1 * last.1 < 0.0 { last } else { (other.0, 0.5 * other.1) };
        last = next;
    }
    last.0
}
