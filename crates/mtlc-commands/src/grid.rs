//! Sizes in up to three dimensions, as flags spell them.

/// Reads `X[,Y[,Z]]`. A size that is left out is 1.
pub fn parse_grid(text: &str) -> Result<[u32; 3], String> {
    parse_axes(text, 1)
}

/// Likewise, with the number of sizes that were written.
pub(crate) fn parse_range(text: &str) -> Result<([u32; 3], u32), String> {
    Ok((parse_grid(text)?, text.split(',').count() as u32))
}

/// Reads `X[,Y[,Z]]`. An offset that is left out is 0.
pub(crate) fn parse_offset(text: &str) -> Result<[u32; 3], String> {
    parse_axes(text, 0)
}

fn parse_axes(text: &str, omitted: u32) -> Result<[u32; 3], String> {
    let mut sizes = [omitted; 3];
    for (axis, size) in text.split(',').enumerate() {
        *sizes.get_mut(axis).ok_or("a grid has at most three sizes")? = size
            .trim()
            .parse()
            .map_err(|_| format!("`{size}` is not a whole number from 0 to {}", u32::MAX))?;
    }
    Ok(sizes)
}
