//! How something that grows by appends is cut into parts, so that each version shares all but its last part with the
//! one before.

/// The sizes of the parts after an append. Each is at least twice the next, so there are few, and a row is written
/// again only a logarithmic number of times.
pub fn extended(sizes: &[usize], added: usize) -> Vec<usize> {
    let (mut sizes, mut last) = (sizes.to_vec(), added);
    while let Some(size) = sizes.pop_if(|size| *size < 2 * last) {
        last += size;
    }
    sizes.push(last);
    sizes
}
