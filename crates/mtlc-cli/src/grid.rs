//! Sizes in up to three dimensions, as flags spell them.

/// Reads `X[,Y[,Z]]`. A size that is left out is 1.
pub fn parse_grid(text: &str) -> Result<[u32; 3], String> {
    let mut sizes = [1; 3];
    for (axis, size) in text.split(',').enumerate() {
        *sizes.get_mut(axis).ok_or("a grid has at most three sizes")? = size
            .trim()
            .parse()
            .map_err(|_| format!("`{size}` is not a whole number from 0 to {}", u32::MAX))?;
    }
    Ok(sizes)
}
