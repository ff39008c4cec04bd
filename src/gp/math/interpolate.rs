//! Straight lines between the entries of a table.

/// The `xs` rise. Outside the table, gives the signed distance beyond its end.
pub fn between(xs: &[f64], ys: &[f64], x: f64) -> Result<f64, f64> {
    let excess = x - x.clamp(xs[0], xs[xs.len() - 1]);
    if excess != 0.0 {
        return Err(excess);
    }
    let upper = xs.partition_point(|&known| known < x).max(1);
    Ok(ys[upper - 1] + (x - xs[upper - 1]) / (xs[upper] - xs[upper - 1]) * (ys[upper] - ys[upper - 1]))
}

/// The values lie at even steps from `low` to `high`. `None` outside them.
#[inline]
pub fn evenly((low, high): (f64, f64), values: &[f64], x: f64) -> Option<f64> {
    let position = (x - low) * ((values.len() as f64 - 1.0) / (high - low));
    let &[below, above] = values.get(position as usize..).filter(|_| x >= low && !values.is_empty())?.first_chunk()?;
    Some(below + (position - position as usize as f64) * (above - below))
}
