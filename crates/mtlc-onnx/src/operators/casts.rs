//! Operators that change the element type.

use mtlc_ir::Result;

use super::Operator;
use crate::{
    convert::{Narrowing, Rounding},
    element::Element,
    node::Node,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("Cast", 1, |node| {
        let name = node.required("to", Node::string)?;
        let to = Element::named(name);
        cast(node, to.ok_or_else(|| node.unsupported(format!("mtlc has no type {name:?}")))?)
    }),
    ("Cast", 6, |node| cast(node, node.required("to", Node::element)?)),
    ("CastLike", 15, |node| cast(node, node.input(1)?.element)),
    ("BitCast", 26, reinterpret),
];

fn cast(node: &Node<'_>, to: Element) -> Result<Vec<Tensor>> {
    let rounding = match node.case("round_mode", &["up", "down", "nearest"])? {
        "up" => Rounding::Up,
        "down" => Rounding::Down,
        _ => Rounding::Nearest,
    };
    let narrowing = Narrowing { saturates: node.flag("saturate", true)?, rounding };
    let input = node.input(0)?;
    if input.element == to {
        return Ok(vec![input.clone()]);
    }
    Ok(vec![input.apply(node.at, to, |at, x| input.element.convert(at, x, to, narrowing))])
}

fn reinterpret(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, to) = (node.input(0)?, node.required("to", Node::element)?);
    // A truth is stored as a byte.
    let stored = |element| if element == Element::Bool { Element::U8 } else { element };
    let (from, bits) = (stored(input.element), stored(to));
    node.check(from.bits() == bits.bits(), || {
        format!("{} and {to} differ in width", input.element)
    })?;
    Ok(vec![input.apply(node.at, to, |at, x| {
        bits.cast(at, at.cast("arith.bitcast", input.element.cast(at, x, from), bits.ty(at)), to)
    })])
}
