//! The ops that compute each element from those at the same place.

use mtlc_ir::{Builder, Compare, Diagnostic, Result, Value};

use super::{element::Element, node::Node, tensor::Tensor};

/// The ops that are one op of arith or math: on floats, and on integers of either sign.
const PLAIN: [(&str, Option<&str>, Option<&str>); 19] = [
    ("add", Some("arith.addf"), Some("arith.addi")),
    ("sub", Some("arith.subf"), Some("arith.subi")),
    ("bitwise_and", None, Some("arith.andi")),
    ("bitwise_or", None, Some("arith.ori")),
    ("bitwise_xor", None, Some("arith.xori")),
    ("logical_and", None, Some("arith.andi")),
    ("logical_or", None, Some("arith.ori")),
    ("logical_xor", None, Some("arith.xori")),
    ("clz", None, Some("math.ctlz")),
    ("ceil", Some("math.ceil"), None),
    ("cos", Some("math.cos"), None),
    ("erf", Some("math.erf"), None),
    ("exp", Some("math.exp"), None),
    ("floor", Some("math.floor"), None),
    ("log", Some("math.log"), None),
    ("pow", Some("math.powf"), None),
    ("rsqrt", Some("math.rsqrt"), None),
    ("sin", Some("math.sin"), None),
    ("tanh", Some("math.tanh"), None),
];

pub fn unknown(node: &Node) -> Diagnostic {
    node.op
        .unsupported(format!("mtlc cannot compile `{}`", node.op.name()))
        .help("write it with the standard operators of TOSA 1.0")
}

pub fn wrong_type(node: &Node) -> Diagnostic {
    node.invalid(&format!("TOSA does not define it on {}", node.op.operand(0).ty().element()))
}

pub fn lower(node: &Node) -> Result<Tensor> {
    let Some(element) = node.inputs.first().map(|input| input.element) else {
        return Err(unknown(node));
    };
    let (is_float, result) = (element.is_float(), node.result());
    let map =
        |body: &dyn Fn(Builder, &[Value]) -> Value| node.broadcast(&node.inputs, result, body);
    let plain = |name| map(&|at, x| at.apply(name, x));
    let compare = |float, signed, unsigned| {
        map(&|at, x| match is_float {
            true => at.compare_floats(float, x[0], x[1]),
            false => at.compare(element.choose(signed, signed, unsigned), x[0], x[1]),
        })
    };
    if let Some(&(_, float, integer)) = PLAIN.iter().find(|(name, ..)| *name == node.name()) {
        return plain(element.choose(float, integer, integer).ok_or_else(|| wrong_type(node))?);
    }
    match node.name() {
        "cast" => Ok(node.inputs[0].cast(node.at, result)),
        "abs" if element.is_unsigned => Ok(node.inputs[0].clone()),
        "abs" => plain(if is_float { "math.absf" } else { "math.absi" }),
        "select" if node.inputs[1].element.ty != node.inputs[2].element.ty => Err(wrong_type(node)),
        "select" => map(&|at, x| at.select(x[0], x[1], x[2])),
        "equal" => compare("oeq", Compare::Eq, Compare::Eq),
        "greater" => compare("ogt", Compare::Sgt, Compare::Ugt),
        "greater_equal" => compare("oge", Compare::Sge, Compare::Uge),
        "maximum" => map(&|at, x| extreme(node, at, true, x[0], x[1])),
        "minimum" => map(&|at, x| extreme(node, at, false, x[0], x[1])),
        "clamp" => clamp(node),
        "mul" => multiply(node),
        "negate" => Ok(negate(node)),
        "reciprocal" | "sigmoid" if !is_float => Err(wrong_type(node)),
        "reciprocal" => map(&|at, x| at.apply("arith.divf", &[element.constant(at, 1), x[0]])),
        "sigmoid" => map(&|at, x| sigmoid(at, element, x[0])),
        "bitwise_not" | "logical_not" if !is_float => {
            map(&|at, x| at.apply("arith.xori", &[x[0], element.constant(at, -1)]))
        }
        "intdiv" => map(&|at, x| divide(node, at, x[0], x[1])),
        name if name.ends_with("_shift") && !is_float => map(&|at, x| shift(node, at, x[0], x[1])),
        name if name.ends_with("_shift") || name == "bitwise_not" => Err(wrong_type(node)),
        _ => Err(unknown(node)),
    }
}

/// Of two floats that are equal, as the two zeros are, the maximum is `a` and the minimum is `b`.
fn extreme(node: &Node, at: Builder, is_maximum: bool, a: Value, b: Value) -> Value {
    let element = node.inputs[0].element;
    if !element.is_float() {
        let [signed, unsigned] = if is_maximum {
            ["arith.maxsi", "arith.maxui"]
        } else {
            ["arith.minsi", "arith.minui"]
        };
        return at.apply(if element.is_unsigned { unsigned } else { signed }, &[a, b]);
    }
    let is_number = b.constant().and_then(|b| b.as_float()).is_some_and(|b| !b.is_nan());
    let [ordered, unordered] = if is_maximum { ["oge", "uge"] } else { ["olt", "ult"] };
    let keeps_a = if is_number {
        at.compare_floats(if node.ignores_nan() { ordered } else { unordered }, a, b)
    } else {
        let decides = if node.ignores_nan() { b } else { a };
        let is_nan = at.compare_floats("uno", decides, decides);
        at.apply("arith.ori", &[at.compare_floats(ordered, a, b), is_nan])
    };
    at.select(keeps_a, a, b)
}

fn clamp(node: &Node) -> Result<Tensor> {
    let element = node.inputs[0].element;
    let bound = |name| {
        let bound = node.op.attr(name)?;
        let is_alike = Element::of(bound.ty()).ty == element.ty;
        let bits = if element.is_float() || element.is_unsigned {
            bound.as_bits()?
        } else {
            bound.as_int()? as u64
        };
        is_alike.then(|| element.ty.bits_attr(bits))
    };
    let (low, high) = (bound("min_val").zip(bound("max_val")))
        .ok_or_else(|| node.invalid("the bounds must have the type of the elements"))?;
    node.broadcast(&node.inputs, element, |at, x| {
        let raised = extreme(node, at, true, x[0], at.constant(low));
        extreme(node, at, false, raised, at.constant(high))
    })
}

fn sigmoid(at: Builder, element: Element, x: Value) -> Value {
    let wide = element.computed();
    let power = at.apply("math.exp", &[at.apply("arith.negf", &[element.cast(at, x, wide)])]);
    let one = wide.constant(at, 1);
    wide.cast(at, at.apply("arith.divf", &[one, at.add(one, power)]), element)
}

fn negate(node: &Node) -> Tensor {
    let (input, element) = (&node.inputs[0], node.inputs[0].element);
    Tensor::map(node.at, element, &input.sizes, &[input.each()], |at, x| {
        if element.is_float() {
            return at.apply("arith.negf", x);
        }
        let wide = Element::integer(at, if element.width <= 16 { 32 } else { 64 });
        let [from, to] = [1, 2].map(|point| node.inputs[point].signed_as(element).only(at, wide));
        element.saturate(at, at.sub(at.add(from, to), element.cast(at, x[0], wide)))
    })
}

fn multiply(node: &Node) -> Result<Tensor> {
    let (factors, shift, result) = (&node.inputs[..2], &node.inputs[2], node.result());
    let element = factors[0].element;
    let product = |at: Builder, x: &[Value], ty: Element| {
        at.mul(element.cast(at, x[0], ty), factors[1].element.cast(at, x[1], ty))
    };
    let most = if element.width == 32 && !element.is_float() { 63 } else { 0 };
    node.broadcast(factors, result, |at, x| {
        if shift.is_always(|amount| amount == 0) {
            return product(at, x, result);
        }
        let wide = Element { is_unsigned: element.is_unsigned, ..Element::integer(at, 64) };
        let amount = shift.only(at, wide);
        if !shift.is_always(|amount| (0..=most).contains(&amount)) {
            let is_valid = at.compare(Compare::Ule, amount, wide.constant(at, most));
            node.assert(at, is_valid, "the shift must be 0, or up to 63 for i32");
        }
        if most == 0 {
            return product(at, x, result);
        }
        let exact = wide.shift_right_rounding(at, product(at, x, wide), amount);
        let narrow = wide.cast(at, exact, result);
        let fits = at.compare(Compare::Eq, result.cast(at, narrow, wide), exact);
        let may_wrap = at.compare(Compare::Eq, amount, at.zero(wide.ty));
        let is_valid = at.apply("arith.ori", &[fits, may_wrap]);
        node.assert(at, is_valid, "a shifted product does not fit in its type");
        narrow
    })
}

fn divide(node: &Node, at: Builder, a: Value, mut b: Value) -> Value {
    let element = node.inputs[0].element;
    if !node.inputs[1].is_always(|divisor| divisor != 0 && divisor != -1) {
        let differs = |x, number| at.compare(Compare::Ne, x, element.constant(at, number));
        let is_defined = differs(b, 0);
        let fits = at.apply("arith.ori", &[differs(a, element.range()[0] as i64), differs(b, -1)]);
        node.assert(at, is_defined, "a divisor is zero");
        node.assert(at, fits, "a quotient does not fit in its type");
        b = at.select(at.apply("arith.andi", &[is_defined, fits]), b, element.constant(at, 1));
    }
    at.apply("arith.divsi", &[a, b])
}

fn shift(node: &Node, at: Builder, value: Value, amount: Value) -> Value {
    let element = node.inputs[0].element;
    let most = i64::from(element.width) - 1;
    if !node.inputs[1].is_always(|amount| (0..=most).contains(&amount)) {
        let is_valid = at.compare(Compare::Ule, amount, element.constant(at, most));
        node.assert(at, is_valid, &format!("a shift is not between 0 and {most}"));
    }
    match node.name() {
        "logical_left_shift" => at.apply("arith.shli", &[value, amount]),
        "logical_right_shift" => at.apply("arith.shrui", &[value, amount]),
        _ if node.flag("round") => element.shift_right_rounding(at, value, amount),
        _ => element.shift_right(at, value, amount),
    }
}
