//! Coordinates in a vector, and the row-major positions of its lanes.

use mtlc_ir::Type;

/// The sizes of a vector; empty for any other type.
pub fn of(ty: Type) -> Vec<usize> {
    if ty.is_vector() {
        ty.shape().into_iter().flatten().map(|size| size as usize).collect()
    } else {
        Vec::new()
    }
}

/// The number of elements of a vector; one for any other type.
pub fn lane_count(ty: Type) -> usize {
    of(ty).into_iter().fold(1, usize::saturating_mul)
}

/// The coordinates of each lane, in order.
pub fn points(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut position: usize| {
        let mut point = vec![0; shape.len()];
        for (coordinate, size) in point.iter_mut().zip(shape).rev() {
            (position, *coordinate) = (position / size, position % size);
        }
        point
    })
}

/// The position of the lane at `point`.
pub fn position(shape: &[usize], point: impl IntoIterator<Item = usize>) -> usize {
    shape.iter().zip(point).fold(0, |position, (size, coordinate)| position * size + coordinate)
}

/// The items that `axes` name, in that order.
pub fn pick(items: &[usize], axes: &[usize]) -> Vec<usize> {
    axes.iter().map(|&axis| items[axis]).collect()
}
