//! `vector.transfer_read` and `vector.transfer_write`.

use mtlc_ir::{AffineExpr, Attribute, Compare, Result, Type, Value};

use super::{
    Site,
    mask::Condition,
    memory::Place,
    shape::{self, lane_count, pick, points, position},
    unsupported,
};

/// The elements of a memref that a transfer covers.
struct Transfer {
    /// Each element once, in the order of the memref's axes, which is also that of the mask: its
    /// indices, and whether it is enabled and in bounds.
    elements: Vec<(Vec<Value>, Condition)>,
    /// For each element of the vector, its position in `elements`.
    order: Vec<usize>,
}

impl Transfer {
    fn of(site: Site<'_>, place: &Place, vector: Type, mask: &[Value]) -> Result<Self> {
        let Site { op, at, .. } = site;
        let map = op
            .attr("permutation_map")
            .and_then(Attribute::as_affine_map)
            .ok_or_else(|| unsupported(op))?;
        let targets: Vec<Option<usize>> = map.results().iter().map(AffineExpr::as_dim).collect();
        let shape = shape::of(vector);
        let element = place.element();
        if shape[targets.len()..] != shape::of(element) || vector.element() != element.element() {
            let error = op.unsupported(format!(
                "`{}` cannot reinterpret `{element}` as `{vector}`",
                op.name()
            ));
            return Err(
                error.help("transfer the memref's own element type, and use `vector.bitcast`")
            );
        }
        let shape = &shape[..targets.len()];
        // The vector's axes that are not broadcast, each with the memref's axis that it runs along.
        let mut pairs: Vec<(usize, usize)> = targets
            .iter()
            .enumerate()
            .filter_map(|(axis, &target)| Some((target?, axis)))
            .collect();
        pairs.sort_unstable();
        let axes: Vec<usize> = pairs.iter().map(|&(_, axis)| axis).collect();
        let in_bounds = site.op.ints("in_bounds");
        let steps: Vec<Vec<(Value, Condition)>> = pairs
            .iter()
            .map(|&(target, axis)| {
                steps(site, place, target, shape[axis], in_bounds.get(axis) == Some(&1))
            })
            .collect();
        let (covered, mask) = (pick(shape, &axes), site.lanes_of(mask));
        let elements = points(&covered).enumerate().map(|(number, point)| {
            let mut indices = place.start.clone();
            let own = mask.get(number).map_or(Condition::Always, |&flag| flag.into());
            let mut enabled = site.enabled(number).and(at, own);
            for ((&(target, _), steps), coordinate) in pairs.iter().zip(&steps).zip(point) {
                indices[target] = steps[coordinate].0;
                enabled = enabled.and(at, steps[coordinate].1);
            }
            (indices, enabled)
        });
        let order = points(shape).map(|point| position(&covered, pick(&point, &axes))).collect();
        Ok(Self { elements: elements.collect(), order })
    }
}

/// The first `count` indices along one axis of the memref, and whether each is in bounds.
fn steps(
    site: Site<'_>,
    place: &Place,
    axis: usize,
    count: usize,
    in_bounds: bool,
) -> Vec<(Value, Condition)> {
    let at = site.at;
    let size = (!in_bounds).then(|| at.size(place.memref, axis));
    let step = |offset: usize| {
        let index = at.add(place.start[axis], at.index(offset as i64));
        (
            index,
            size.map_or(Condition::Always, |size| Condition::below(at, Compare::Ult, index, size)),
        )
    };
    (0..count).map(step).collect()
}

/// `vector.transfer_read`.
pub fn read(site: Site<'_>) -> Result<Vec<Value>> {
    let (place, segments) = (Place::of(site, 0)?, site.op.operand_segments());
    let transfer = Transfer::of(site, &place, site.result_type(), &segments[3])?;
    let padding = site.lanes_of(&segments[2]);
    let elements: Vec<Vec<Value>> = transfer
        .elements
        .iter()
        .map(|(indices, enabled)| enabled.read(site.at, &padding, |at| place.read(at, indices)))
        .collect();
    Ok(transfer.order.into_iter().flat_map(|number| elements[number].clone()).collect())
}

/// `vector.transfer_write`.
pub fn write(site: Site<'_>) -> Result<Vec<Value>> {
    let (place, lanes) = (Place::of(site, 1)?, site.lanes(0));
    let transfer =
        Transfer::of(site, &place, site.op.operand(0).ty(), &site.op.operand_segments()[3])?;
    for (number, element) in
        transfer.order.into_iter().zip(lanes.chunks(lane_count(place.element())))
    {
        let (indices, enabled) = &transfer.elements[number];
        enabled.write(site.at, |at| place.write(at, indices, element));
    }
    Ok(Vec::new())
}
