//! Examples of the builder's use, to be replaced by the real families.

use mtlc_ir::Result;

use super::Operator;
use crate::{element::Element, node::Node, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[
    ("Add", 7, |node| {
        let inputs = [node.input(0)?, node.input(1)?];
        let element = node.same_element(&inputs)?;
        Ok(vec![node.broadcast(&inputs, element, |at, x| element.add(at, x[0], x[1]))?])
    }),
    ("Shape", 1, |node| Ok(vec![Tensor::of_sizes(node.at, &node.input(0)?.sizes)])),
    ("Expand", 8, |node| {
        let (input, wanted) = (node.input(0)?, node.sizes_in(node.input(1)?)?);
        Ok(vec![node.expand(input, &node.common_sizes(&[&input.sizes, &wanted])?)?])
    }),
    ("Concat", 4, |node| {
        let parts = Vec::from_iter(node.inputs()?.into_iter().cloned());
        Ok(vec![
            node.concat(node.axis(node.required("axis", Node::int)?, parts[0].rank())?, &parts)?,
        ])
    }),
    ("ReduceMax", 1, |node| {
        let input = node.input(0)?;
        let axes = node.axes(&node.required("axes", Node::ints)?, input.rank())?;
        let (at, element): (_, Element) = (node.at, input.element);
        let start = (element, f64::NEG_INFINITY);
        let most = input.reduce(at, &axes, start, |at, most, x| element.max(at, most, x));
        Ok(vec![if node.flag("keepdims", true)? { most.unsqueeze(at, &axes) } else { most }])
    }),
];
