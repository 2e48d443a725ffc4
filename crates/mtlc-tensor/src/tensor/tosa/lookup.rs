//! The ops whose indices are data. A `tensor.extract` out of range stops the run.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{element::Element, elementwise::wrong_type, node::Node, tensor::Tensor};
use crate::tensor::build::{self, dims, loop_counter};

pub fn gather(node: &Node) -> Result<Tensor> {
    let [values, indices] = node.ranked([3, 2])?;
    node.agree(values.sizes[0], indices.sizes[0])?;
    let sizes = [values.sizes[0], indices.sizes[1], values.sizes[2]];
    Ok(Tensor::map(node.at, values.element, &sizes, &[indices.each()], |at, index| {
        values.read(at, &[loop_counter(at, 0), at.as_index(index[0]), loop_counter(at, 2)])
    }))
}

/// Each row of the result looks for the update that names it, so no two threads write one element.
pub fn scatter(node: &Node) -> Result<Tensor> {
    let (at, [old, indices, updates]) = (node.at, node.ranked([3, 2, 3])?);
    let wanted = [old.sizes[0], indices.sizes[1], old.sizes[2]];
    node.agree(old.sizes[0], indices.sizes[0])?;
    wanted.iter().zip(&updates.sizes).try_for_each(|(&a, &b)| node.agree(a, b))?;

    let word = Element::integer(at, 32);
    let rows = Tensor::map(at, word, &indices.sizes, &[indices.each()], |at, index| {
        let count = at.value("arith.index_cast", &[old.sizes[1]], indices.element.ty);
        node.assert(at, at.compare(Compare::Ult, index[0], count), "an index is out of bounds");
        indices.element.cast(at, index[0], word)
    });
    // For each row, the first and the last update that name it, or -1.
    let none = Tensor::filled(at, word, &old.sizes[..2], word.constant(at, -1));
    let inits = [none.each(), none.each()];
    let search = build::generic(at, 3, &[(rows.value, dims([0, 2]))], &inits, |at, x| {
        let counter = |dim| at.value("arith.index_cast", &[loop_counter(at, dim)], word.ty);
        let is_named = at.compare(Compare::Eq, x[0], counter(1));
        let update = at.select(is_named, counter(2), word.constant(at, -1));
        vec![at.apply("arith.minui", &[x[1], update]), at.apply("arith.maxsi", &[x[2], update])]
    });
    let [first, last] = [0, 1].map(|result| (search.result(result), dims(0..2)));
    Ok(Tensor::map(at, old.element, &old.sizes, &[old.each(), first, last], |at, x| {
        node.assert(at, at.compare(Compare::Eq, x[1], x[2]), "an index occurs twice");
        let place = [loop_counter(at, 0), at.as_index(x[2]), loop_counter(at, 2)];
        let is_updated = at.compare(Compare::Sge, x[2], at.zero(word.ty));
        let choose = |at, is_updated| if is_updated { updates.read(at, &place) } else { x[0] };
        at.either(is_updated, old.element.ty, choose)
    }))
}

/// Looks up 8 bits, or interpolates between entries by the low 7 of 16.
pub fn table(node: &Node) -> Result<Tensor> {
    let (input, result) = (&node.inputs[0], node.result());
    let [_, table] = node.ranked([input.rank(), 1])?;
    let length = match input.element.width {
        _ if input.element.is_float() || table.element.is_float() => return Err(wrong_type(node)),
        8 => 256,
        16 => 513,
        _ => return Err(wrong_type(node)),
    };
    node.at_most(node.at.index(length), table.sizes[0], &format!("it needs {length} entries"))?;
    let word = Element::integer(node.at, 32);
    let entry = |at: Builder, index: Value, to| {
        table.element.cast(at, table.read(at, &[at.as_index(index)]), to)
    };
    Ok(Tensor::map(node.at, result, &input.sizes, &[input.each()], |at, x| {
        let number = |number| word.constant(at, number);
        let least = number(input.element.range()[0] as i64);
        let place = at.sub(input.element.cast(at, x[0], word), least);
        if length == 256 {
            return entry(at, place, result);
        }
        let index = at.apply("arith.shrui", &[place, number(7)]);
        let fraction = at.apply("arith.andi", &[place, number(127)]);
        let (base, next) = (entry(at, index, word), entry(at, at.add(index, number(1)), word));
        let sum = at.add(at.mul(base, number(128)), at.mul(at.sub(next, base), fraction));
        word.cast(at, sum, result)
    }))
}
