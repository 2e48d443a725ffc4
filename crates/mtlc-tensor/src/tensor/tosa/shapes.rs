//! The ops that give a `!tosa.shape`, as arithmetic on indices.

use mtlc_ir::{Result, Value};

use super::node::Node;

pub fn compute(node: &Node) -> Result<Vec<Value>> {
    match node.name() {
        "const_shape" => {
            let numbers = node.op.ints("values");
            if numbers.iter().any(|&number| i32::try_from(number).is_err()) {
                return Err(node.op.over_limit("an entry of this shape does not fit in 32 bits"));
            }
            // A shape without entries may still be written with one.
            let is_empty = node.op.result(0).ty().to_string().ends_with("<0>");
            Ok(numbers.into_iter().filter(|_| !is_empty).map(|n| node.at.index(n)).collect())
        }
        "dim" => Ok(vec![node.inputs[0].sizes[node.axis()?]]),
        "concat_shape" => Ok(node.shapes.concat()),
        _ => match &node.shapes[..] {
            [a, b] => a.iter().zip(b).map(|(&a, &b)| combine(node, a, b)).collect(),
            _ => Err(super::elementwise::unknown(node)),
        },
    }
}

fn combine(node: &Node, a: Value, b: Value) -> Result<Value> {
    let at = node.at;
    let divide = |a| {
        node.at_most(at.index(0), a, "a dividend is negative")?;
        node.at_most(at.index(1), b, "a divisor is not positive")?;
        Ok(node.divide(a, b))
    };
    let extreme = |name, fold: fn(i64, i64) -> i64| match a.constant_int().zip(b.constant_int()) {
        Some((a, b)) => at.index(fold(a, b)),
        None => at.apply(name, &[a, b]),
    };
    match node.name() {
        "add_shape" => Ok(at.add(a, b)),
        "sub_shape" => Ok(at.sub(a, b)),
        "mul_shape" => Ok(at.mul(a, b)),
        "max_shape" => Ok(extreme("arith.maxsi", i64::max)),
        "min_shape" => Ok(extreme("arith.minsi", i64::min)),
        "div_floor_shape" => divide(a),
        "div_ceil_shape" => divide(at.add(a, at.sub(b, at.index(1)))),
        "mod_shape" => Ok(at.sub(a, at.mul(divide(a)?, b))),
        _ => Err(super::elementwise::unknown(node)),
    }
}
