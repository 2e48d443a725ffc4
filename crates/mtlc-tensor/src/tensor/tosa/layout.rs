//! Constants, and the ops that only move elements.

use mtlc_ir::{Attribute, Builder, Result, Type, Value, retype::new_constant};

use super::{element::Element, node::Node, tensor::Tensor};
use crate::tensor::build::{self, dims};

fn held(ty: Type) -> Option<Type> {
    Some(Element::of(ty).ty)
}

pub fn constant(node: &Node) -> Result<Tensor> {
    let missing = || node.invalid("the data is missing");
    let (data, element) = (node.op.attr("values").ok_or_else(missing)?, node.result());
    let data = if element.ty.integer_width().is_some_and(|held| held > element.width) {
        let widen = |number: Attribute| match element.is_unsigned {
            true => Some(element.ty.bits_attr(number.as_bits()?)),
            false => Some(element.ty.int_attr(number.as_int()?)),
        };
        let numbers = data.as_splat().map(|number| vec![number]).or_else(|| data.as_dense());
        let wide: Option<Vec<_>> = numbers.and_then(|all| all.into_iter().map(widen).collect());
        data.ty().with_element(element.ty).dense_attr(&wide.ok_or_else(missing)?)
    } else {
        new_constant(node.op, data, &held)?
    };
    Ok(Tensor::of(node.at, node.at.constant(data), Element::of(data.ty())))
}

pub fn concat(node: &Node) -> Result<Tensor> {
    let (at, axis, first) = (node.at, node.axis()?, &node.inputs[0]);
    let mut sizes = first.sizes.clone();
    for part in &node.inputs[1..] {
        if part.rank() != first.rank() {
            return Err(node.invalid("the operands differ in rank"));
        }
        for other in (0..first.rank()).filter(|&other| other != axis) {
            node.agree(sizes[other], part.sizes[other])?;
        }
        sizes[axis] = at.add(sizes[axis], part.sizes[axis]);
    }
    let parts: Vec<Value> = node.inputs.iter().map(|part| part.value).collect();
    let op =
        at.op("tensor.concat").operands(&parts).attr("dim", at.context().int_attr(axis as i64));
    let value = op.value(build::tensor_type(first.element.ty, &sizes));
    Ok(Tensor { value, element: first.element, sizes })
}

pub fn pad(node: &Node) -> Result<Tensor> {
    let (at, input) = (node.at, &node.inputs[0]);
    let padding = node.shape(0, 2 * input.rank())?;
    for &side in padding {
        node.at_most(at.index(0), side, "a padding is negative")?;
    }
    let filler = node.inputs[1].signed_as(input.element);
    Ok(input.padded(at, padding.as_chunks().0, |at| filler.only(at, input.element)))
}

pub fn reshape(node: &Node) -> Result<Tensor> {
    let (at, input) = (node.at, &node.inputs[0]);
    let (mut sizes, count) = (node.shapes.concat(), at.product(&input.sizes));
    let open = sizes.iter().position(|size| size.constant_int() == Some(-1));
    if let Some(axis) = open {
        sizes[axis] = at.index(1);
    }
    for &size in sizes.iter().chain([&at.product(&sizes)]) {
        node.at_most(at.index(1), size, "a size is not positive")?;
    }
    if let Some(axis) = open {
        sizes[axis] = quotient_of_products(node, &input.sizes, &sizes);
    }
    node.agree(count, at.product(&sizes))?;
    let ty = build::tensor_type(input.element.ty, &sizes);
    Ok(Tensor { value: build::reshape(at, input.value, ty, &sizes), element: input.element, sizes })
}

/// Cancels the constants first, so that a dynamic batch size stays the value that it was.
fn quotient_of_products(node: &Node, above: &[Value], below: &[Value]) -> Value {
    let at = node.at;
    let parts = |sizes: &[Value]| {
        let product = |is_constant: bool| {
            let factors = sizes.iter().filter(|size| size.constant_int().is_some() == is_constant);
            factors.fold(at.index(1), |all, &size| at.mul(all, size))
        };
        (product(true), product(false))
    };
    let ((a, x), (b, y)) = (parts(above), parts(below));
    match a.constant_int().zip(b.constant_int()) {
        Some((a, b)) if b > 0 && a % b == 0 => node.divide(at.mul(x, at.index(a / b)), y),
        _ => node.divide(at.mul(x, a), at.mul(y, b)),
    }
}

pub fn reverse(node: &Node) -> Result<Tensor> {
    let (input, axis) = (&node.inputs[0], node.axis()?);
    Ok(moved(node, &input.sizes, |at, other, index| match other == axis {
        true => at.sub(at.sub(input.sizes[axis], at.index(1)), index),
        false => index,
    }))
}

pub fn slice(node: &Node) -> Result<Tensor> {
    const OUTSIDE: &str = "the slice reaches outside its tensor";
    let (at, input) = (node.at, &node.inputs[0]);
    let (starts, mut sizes) = (node.shape(0, input.rank())?, node.shape(1, input.rank())?.to_vec());
    for ((&start, size), &whole) in starts.iter().zip(&mut sizes).zip(&input.sizes) {
        if size.constant_int() == Some(-1) {
            *size = at.sub(whole, start);
        }
        node.at_most(at.index(0), start, OUTSIDE)?;
        node.at_most(at.index(0), *size, OUTSIDE)?;
        node.at_most(at.add(start, *size), whole, OUTSIDE)?;
    }
    Ok(moved(node, &sizes, |at, axis, index| at.add(index, starts[axis])))
}

pub fn tile(node: &Node) -> Result<Tensor> {
    let (at, input) = (node.at, &node.inputs[0]);
    let multiples = node.shape(0, input.rank())?;
    let size = |axis: usize| match (multiples[axis].constant_int(), node.stated_size(axis)) {
        (Some(-1), Some(size)) => Ok(at.index(size)),
        _ => node
            .at_most(at.index(1), multiples[axis], "a multiple is not positive")
            .map(|()| at.mul(input.sizes[axis], multiples[axis])),
    };
    let sizes: Vec<Value> = (0..input.rank()).map(size).collect::<Result<_>>()?;
    Ok(moved(node, &sizes, |at, axis, index| match multiples[axis].constant_int() {
        Some(1) => index,
        _ => at.apply("arith.remui", &[index, input.sizes[axis]]),
    }))
}

pub fn transpose(node: &Node) -> Result<Tensor> {
    let (input, order) = (&node.inputs[0], node.op.ints("perms"));
    let place = |axis| order.iter().position(|&source| source == axis as i64);
    let places: Option<Vec<usize>> = (0..input.rank()).map(place).collect();
    let places = places
        .filter(|places| places.len() == order.len())
        .ok_or_else(|| node.invalid("`perms` must name each axis once"))?;
    let sizes: Vec<Value> = order.iter().map(|&axis| input.sizes[axis as usize]).collect();
    Ok(Tensor::map(node.at, input.element, &sizes, &[(input.value, dims(places))], |_, x| x[0]))
}

/// The elements of the first input, where `source` maps an axis and an index along it to the input's.
fn moved(node: &Node, sizes: &[Value], source: impl Fn(Builder, usize, Value) -> Value) -> Tensor {
    let input = &node.inputs[0];
    Tensor::generate(node.at, input.element, sizes, |at, indices| {
        let indices = indices.iter().enumerate().map(|(axis, &index)| source(at, axis, index));
        input.read(at, &indices.collect::<Vec<_>>())
    })
}
