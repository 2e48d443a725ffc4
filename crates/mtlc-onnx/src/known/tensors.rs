//! Interprets the ops that make tensors.

use mtlc_ir::{AffineExpr, AffineOperator, Op, Value, shaped, upstream};

use super::{Interpreter, MOST_ELEMENTS, Number};

/// The elements of each result of `op`.
pub fn interpret(interpreter: &mut Interpreter, op: Op) -> Option<Vec<Vec<Number>>> {
    let (operands, result) = (op.operands(), op.result(0));
    let sizes = shape(result)?;
    let count = result.ty().element_count().filter(|&count| count <= MOST_ELEMENTS)? as usize;
    let elements: Vec<Number> = match op.name() {
        "linalg.generic" => return generic(interpreter, op),
        "arith.constant" => {
            let elements = op.attr("value")?.as_dense()?.into_iter();
            elements.map(Number::of).collect::<Option<_>>()?
        }
        "tensor.empty" => vec![Number::of(result.ty().element().bits_attr(0))?; count],
        "tensor.from_elements" => {
            operands.iter().map(|&value| interpreter.scalar(value)).collect::<Option<_>>()?
        }
        _ if shaped::is_tensor_reshape(op) => {
            interpreter.outer(shaped::before_reshapes(result))?.to_vec()
        }
        "tensor.concat" => {
            let parts: Option<Vec<_>> = operands.iter().map(|&it| interpreter.outer(it)).collect();
            let rows =
                if count == 0 { 0 } else { sizes[..op.int("dim")? as usize].iter().product() };
            let (parts, rows, mut joined) = (parts?, rows as usize, Vec::new());
            for row in 0..rows {
                for part in &parts {
                    joined.extend(&part[part.len() / rows * row..][..part.len() / rows]);
                }
            }
            joined
        }
        "tensor.extract_slice" => {
            let (source, slice) = (interpreter.outer(operands[0])?, shaped::Slice::of(op));
            let fixed = |numbers: &[shaped::Mixed]| {
                let each = numbers.iter().map(|number| match *number {
                    shaped::Mixed::Static(number) => Some(number),
                    shaped::Mixed::Dynamic(value) => interpreter.fixed(value),
                });
                each.collect::<Option<Vec<i64>>>()
            };
            let (starts, steps) = (fixed(&slice.offsets)?, fixed(&slice.strides)?);
            let bounds = shape(operands[0]).filter(|bounds| bounds.len() == sizes.len())?;
            let element = |mut indices: Vec<i64>| {
                for (axis, index) in indices.iter_mut().enumerate() {
                    *index = index.checked_mul(steps[axis])?.checked_add(starts[axis])?;
                }
                Some(source[offset(&indices, &bounds)?])
            };
            (0..count).map(|at| element(indices(at, &sizes))).collect::<Option<_>>()?
        }
        _ => return None,
    };
    (elements.len() == count).then(|| vec![elements])
}

fn generic(interpreter: &mut Interpreter, op: Op) -> Option<Vec<Vec<Number>>> {
    let (operands, arguments) = (op.operands(), op.body().arguments());
    let contents = operands.iter().map(|&operand| Some(interpreter.outer(operand)?.to_vec()));
    let mut contents: Vec<Vec<Number>> = contents.collect::<Option<_>>()?;
    let shapes: Vec<Vec<i64>> = operands.iter().map(|&it| shape(it)).collect::<Option<_>>()?;
    let maps = upstream::indexing_maps(op)?;
    let loops = (0..maps.first()?.dim_count()).map(|dim| shaped::static_loop_size(op, dim));
    let loops: Vec<i64> = loops.collect::<Option<_>>()?;
    let maps = Vec::from_iter(maps.into_iter().map(|map| map.results()));
    let count = loops.iter().fold(1i64, |count, &size| count.saturating_mul(size));
    let first_result = operands.len() - op.results().len();
    for iteration in 0..usize::try_from(count).ok().filter(|_| count <= MOST_ELEMENTS)? {
        interpreter.counters = indices(iteration, &loops);
        let mut places = Vec::new();
        for (number, map) in maps.iter().enumerate() {
            let index = map.iter().map(|index| affine(index, &interpreter.counters));
            places.push(offset(&index.collect::<Option<Vec<_>>>()?, &shapes[number])?);
            interpreter.locals.insert(*arguments.get(number)?, contents[number][places[number]]);
        }
        for (number, element) in (first_result..operands.len()).zip(interpreter.block(op.body())?) {
            contents[number][places[number]] = element;
        }
    }
    Some(contents.split_off(first_result))
}

fn affine(index: &AffineExpr, counters: &[i64]) -> Option<i64> {
    match index {
        AffineExpr::Dim(dim) => counters.get(*dim).copied(),
        AffineExpr::Constant(number) => Some(*number),
        AffineExpr::Symbol(_) => None,
        AffineExpr::Binary(operator, a, b) => {
            let (a, b) = (affine(a, counters)?, affine(b, counters)?);
            match operator {
                AffineOperator::Add => a.checked_add(b),
                AffineOperator::Mul => a.checked_mul(b),
                AffineOperator::Mod => a.checked_rem_euclid(b),
                AffineOperator::FloorDiv => a.checked_div_euclid(b),
                AffineOperator::CeilDiv => a.checked_neg()?.checked_div_euclid(b)?.checked_neg(),
            }
        }
    }
}

pub fn shape(tensor: Value) -> Option<Vec<i64>> {
    tensor.ty().shape().into_iter().collect()
}

/// The row-major position of `indices`, unless they are out of bounds.
pub fn offset(indices: &[i64], sizes: &[i64]) -> Option<usize> {
    let pairs = || indices.iter().zip(sizes);
    let is_inside = pairs().all(|(index, &size)| (0..size).contains(index));
    (is_inside && indices.len() == sizes.len())
        .then(|| pairs().fold(0, |outer, (index, size)| outer * size + index) as usize)
}

fn indices(offset: usize, sizes: &[i64]) -> Vec<i64> {
    let (mut indices, mut rest) = (sizes.to_vec(), offset as i64);
    for index in indices.iter_mut().rev() {
        (*index, rest) = (rest % *index, rest / *index);
    }
    indices
}
