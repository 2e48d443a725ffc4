//! The ops whose indices are data. A `tensor.extract` out of range stops the run.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{element::Element, elementwise::wrong_type, node::Node, tensor::Tensor};
use crate::tensor::{
    build::{dims, loop_counter},
    ranks,
};

pub fn gather(node: &Node) -> Result<Tensor> {
    let [values, indices] = node.ranked([3, 2])?;
    node.agree(values.sizes[0], indices.sizes[0])?;
    let sizes = [values.sizes[0], indices.sizes[1], values.sizes[2]];
    Ok(Tensor::map(node.at, values.element, &sizes, &[indices.each()], |at, index| {
        values.read(at, &[loop_counter(at, 0), at.as_index(index[0]), loop_counter(at, 2)])
    }))
}

/// A second scatter leaves in each row the number of its update, which shows a repeated index.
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
    let sizes = [&indices.sizes[..], &[at.index(2)]].concat();
    let coordinates = Tensor::map(at, word, &sizes, &[(rows.value, dims(0..2))], |at, row| {
        let is_row = at.compare(Compare::Eq, loop_counter(at, 2), at.index(1));
        at.select(is_row, row[0], ranks::word(at, loop_counter(at, 0)))
    });
    let scatter = |updates: &Tensor, old: &Tensor| {
        let shape = [&coordinates.value.ty().shape()[..2], &old.value.ty().shape()[2..]].concat();
        let updates = at.cast("tensor.cast", updates.value, old.element.ty.tensor(&shape));
        let op = at.op("tensor.scatter").operands(&[updates, old.value, coordinates.value]);
        let op = op.attr("scatter_dims", at.context().i64_array_attr(&[0, 1]));
        let value = op.attr("unique", at.context().unit_attr()).value(old.value.ty());
        Tensor { value, ..old.clone() }
    };
    let numbers = Tensor::generate(at, word, &indices.sizes, |at, place| ranks::word(at, place[1]));
    let last = scatter(&numbers, &Tensor::filled(at, word, &old.sizes[..2], at.zero(word.ty)));
    Tensor::map(at, word, &indices.sizes, &[numbers.each(), rows.each()], |at, x| {
        let last = last.read(at, &[loop_counter(at, 0), at.as_index(x[1])]);
        node.assert(at, at.compare(Compare::Eq, last, x[0]), "an index occurs twice");
        last
    });
    Ok(scatter(updates, old))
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
