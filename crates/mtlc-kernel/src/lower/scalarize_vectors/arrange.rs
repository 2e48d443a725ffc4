//! Ops that only move lanes around.

use mtlc_ir::{Attribute, Compare, Value};

use super::{
    Site,
    mask::Condition,
    shape::{self, lane_count, points, position},
};

/// `vector.broadcast`.
pub fn broadcast(site: Site<'_>) -> Vec<Value> {
    let (source, from, to) = (site.lanes(0), site.shape(0), shape::of(site.result_type()));
    let lane = |point: Vec<usize>| {
        let trailing = point[to.len() - from.len()..].iter().zip(&from);
        source[position(&from, trailing.map(|(coordinate, size)| coordinate % size))]
    };
    points(&to).map(lane).collect()
}

/// `vector.extract`.
pub fn extract(site: Site<'_>) -> Vec<Value> {
    let (source, count) = (site.lanes(0), lane_count(site.result_type()));
    let mut result = vec![site.poison(); count];
    for (number, (part, chosen)) in candidates(site, 0).into_iter().enumerate() {
        // A position out of range gives poison, so the first candidate needs no test.
        let chosen = if number == 0 { Condition::Always } else { chosen };
        for (lane, &candidate) in result.iter_mut().zip(&source[part * count..]) {
            *lane = chosen.select(site.at, candidate, *lane);
        }
    }
    result
}

/// `vector.insert`.
pub fn insert(site: Site<'_>) -> Vec<Value> {
    let (source, mut result) = (site.lanes(0), site.lanes(1));
    for (part, chosen) in candidates(site, 1) {
        for (lane, &new) in result[part * source.len()..].iter_mut().zip(&source) {
            *lane = chosen.select(site.at, new, *lane);
        }
    }
    result
}

/// Each part of the operand `vector` that the op's position may name, and when it does. The
/// operands after `vector` are the dynamic coordinates.
fn candidates(site: Site<'_>, vector: usize) -> Vec<(usize, Condition)> {
    let mut dynamic = site.op.operands().into_iter().skip(vector + 1);
    let coordinates =
        site.op.attr("static_position").and_then(Attribute::as_sizes).unwrap_or_default();
    let mut parts = vec![(0, Condition::Always)];
    for (coordinate, size) in coordinates.into_iter().zip(site.shape(vector)) {
        let Some(coordinate) =
            coordinate.map(|known| site.at.index(known)).or_else(|| dynamic.next())
        else {
            break;
        };
        let options: Vec<(usize, Condition)> = match coordinate.constant_int() {
            Some(known) if (0..size as i64).contains(&known) => {
                vec![(known as usize, Condition::Always)]
            }
            Some(_) => Vec::new(),
            None => (0..size)
                .map(|option| {
                    (
                        option,
                        site.at
                            .compare(Compare::Eq, coordinate, site.at.index(option as i64))
                            .into(),
                    )
                })
                .collect(),
        };
        let refine = |(part, outer): (usize, Condition)| {
            options
                .iter()
                .map(move |&(option, inner)| (part * size + option, outer.and(site.at, inner)))
        };
        parts = parts.into_iter().flat_map(refine).collect();
    }
    parts
}

/// `vector.shuffle`.
pub fn shuffle(site: Site<'_>) -> Vec<Value> {
    let (both, choices) = (site.lanes_of(&site.op.operands()), site.op.ints("mask"));
    let count = lane_count(site.result_type()) / choices.len();
    let part = |choice: i64| match usize::try_from(choice) {
        Ok(choice) => both[choice * count..][..count].to_vec(),
        Err(_) => vec![site.poison(); count],
    };
    choices.into_iter().flat_map(part).collect()
}

/// `vector.interleave`.
pub fn interleave(site: Site<'_>) -> Vec<Value> {
    site.lanes(0).into_iter().zip(site.lanes(1)).flat_map(<[Value; 2]>::from).collect()
}

/// `vector.deinterleave`.
pub fn deinterleave(site: Site<'_>) -> Vec<Value> {
    let source = site.lanes(0);
    source.iter().step_by(2).chain(source[1..].iter().step_by(2)).copied().collect()
}

/// `vector.extract_strided_slice`. MLIR allows only strides of one.
pub fn extract_slice(site: Site<'_>) -> Vec<Value> {
    let source = site.lanes(0);
    let slice = slice_positions(site, &site.shape(0), &shape::of(site.result_type()));
    slice.into_iter().map(|position| source[position]).collect()
}

/// `vector.insert_strided_slice`.
pub fn insert_slice(site: Site<'_>) -> Vec<Value> {
    let mut result = site.lanes(1);
    for (position, lane) in
        slice_positions(site, &site.shape(1), &site.shape(0)).into_iter().zip(site.lanes(0))
    {
        result[position] = lane;
    }
    result
}

/// The positions in `whole` of a slice that starts at the op's offsets and spans the last axes.
fn slice_positions(site: Site<'_>, whole: &[usize], slice: &[usize]) -> Vec<usize> {
    let offsets = site.op.ints("offsets").into_iter().map(|offset| offset as usize);
    let start = position(whole, offsets.chain(std::iter::repeat(0)));
    let trailing = &whole[whole.len() - slice.len()..];
    points(slice).map(|point| start + position(trailing, point)).collect()
}

/// `vector.transpose`.
pub fn transpose(site: Site<'_>) -> Vec<Value> {
    let (source, from, to) = (site.lanes(0), site.shape(0), shape::of(site.result_type()));
    let axes: Vec<usize> =
        site.op.ints("permutation").into_iter().map(|axis| axis as usize).collect();
    let mut result = source.clone();
    for (point, lane) in points(&from).zip(source) {
        result[position(&to, shape::pick(&point, &axes))] = lane;
    }
    result
}
