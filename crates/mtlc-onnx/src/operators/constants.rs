//! `Constant`.

use mtlc_ir::Result;

use super::Operator;
use crate::{element::Element, known::Number, node::Node, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[("Constant", 1, |node| Ok(vec![constant(node)?]))];

fn constant(node: &Node<'_>) -> Result<Tensor> {
    if let Some(tensor) = node.tensor("value")?.or(node.sparse_tensor("sparse_value")?) {
        return Ok(tensor);
    }
    let ints = node.ints("value_ints")?.or(node.int("value_int")?.map(|it| vec![it]));
    let floats = node.floats("value_floats")?.or(node.float("value_float")?.map(|it| vec![it]));
    let (element, numbers): (_, Vec<Number>) = match (ints, floats) {
        (Some(ints), _) => {
            (Element::I64, ints.into_iter().map(|it| Number::Int(it.into())).collect())
        }
        (_, Some(floats)) => (Element::F32, floats.into_iter().map(Number::Float).collect()),
        _ if node.has("value_string") || node.has("value_strings") => {
            return Err(node.unsupported("a GPU cannot hold strings"));
        }
        _ => return Err(node.invalid("the constant has no value")),
    };
    let is_list = node.has("value_ints") || node.has("value_floats");
    let sizes = Vec::from_iter(is_list.then(|| (numbers.len() as i64).into()));
    Ok(Tensor::of_numbers(node.at, element, &sizes, &numbers))
}
