//! Element-wise operators of several inputs: arithmetic, comparisons, logic and bits.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Float, Int, Sign};

use super::Operator;
use crate::{element::Element, node::Node, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[
    ("Add", 1, |node| combine(node, |_, at, a, b| at.add(a, b))),
    ("Sub", 1, |node| combine(node, |_, at, a, b| at.sub(a, b))),
    ("Mul", 1, |node| combine(node, |_, at, a, b| at.mul(a, b))),
    ("Div", 1, divide),
    ("Mod", 10, remainder),
    ("Pow", 1, power),
    ("Min", 1, |node| combine_all(node, Element::min)),
    ("Max", 1, |node| combine_all(node, Element::max)),
    ("Sum", 1, |node| combine_all(node, |_, at, a, b| at.add(a, b))),
    ("Mean", 1, mean),
    ("Equal", 1, |node| compare(node, Element::equal)),
    ("Less", 1, |node| compare(node, Element::less)),
    ("Greater", 1, |node| compare(node, |element, at, a, b| element.less(at, b, a))),
    ("LessOrEqual", 12, |node| compare(node, Element::at_most)),
    ("GreaterOrEqual", 12, |node| compare(node, |element, at, a, b| element.at_most(at, b, a))),
    ("And", 1, |node| on_bits(node, |_| "arith.andi")),
    ("Or", 1, |node| on_bits(node, |_| "arith.ori")),
    ("Xor", 1, |node| on_bits(node, |_| "arith.xori")),
    ("BitwiseAnd", 18, |node| on_bits(node, |_| "arith.andi")),
    ("BitwiseOr", 18, |node| on_bits(node, |_| "arith.ori")),
    ("BitwiseXor", 18, |node| on_bits(node, |_| "arith.xori")),
    ("BitShift", 11, shift),
    ("Where", 9, choose),
    ("Clip", 1, clip),
    ("PRelu", 1, leaky),
];

type Binary = fn(Element, Builder, Value, Value) -> Value;

const BY_ZERO: &str = "an integer is divided by zero";

/// The two inputs. Before opset 7, `axis` says with which axis of the first the second starts.
fn pair(node: &Node<'_>) -> Result<[Tensor; 2]> {
    let (a, b) = (node.input(0)?, node.input(1)?);
    match node.int("axis")?.filter(|_| node.opset < 7) {
        Some(axis) => Ok([a.clone(), starting_at(node, b, node.axis(axis, a.rank())?, a.rank())]),
        None => Ok([a.clone(), b.clone()]),
    }
}

/// `tensor` with axes of size one behind, so that it starts at `axis` of a tensor of `rank`.
fn starting_at(node: &Node<'_>, tensor: &Tensor, axis: usize, rank: usize) -> Tensor {
    tensor.unsqueeze(node.at, &Vec::from_iter(tensor.rank()..rank - axis))
}

/// `body` of each pair of elements. The result has their type, unless it is `stated`.
fn binary(
    node: &Node<'_>,
    stated: Option<Element>,
    body: impl FnOnce(Element, Builder, Value, Value) -> Value,
) -> Result<Vec<Tensor>> {
    let [a, b] = pair(node)?;
    let element = node.same_element(&[&a, &b])?;
    let body = |at: Builder, x: &[Value]| body(element, at, x[0], x[1]);
    Ok(vec![node.broadcast(&[&a, &b], stated.unwrap_or(element), body)?])
}

fn combine(node: &Node<'_>, body: Binary) -> Result<Vec<Tensor>> {
    binary(node, None, body)
}

fn compare(node: &Node<'_>, body: Binary) -> Result<Vec<Tensor>> {
    binary(node, Some(Element::Bool), body)
}

fn on_bits(node: &Node<'_>, name: fn(Element) -> &'static str) -> Result<Vec<Tensor>> {
    node.expect_integers(node.input(0)?)?;
    binary(node, None, |element, at, a, b| at.apply(name(element), &[a, b]))
}

/// In a tensor, a shift by the width or more already gives what ONNX asks for.
fn shift(node: &Node<'_>) -> Result<Vec<Tensor>> {
    node.required("direction", Node::string)?;
    match node.case("direction", &["LEFT", "RIGHT"])? {
        "LEFT" => on_bits(node, |_| "arith.shli"),
        _ => on_bits(node, |it| if it.is_unsigned() { "arith.shrui" } else { "arith.shrsi" }),
    }
}

fn combine_all(node: &Node<'_>, step: Binary) -> Result<Vec<Tensor>> {
    let inputs = node.inputs()?;
    let element = node.same_element(&inputs)?;
    let wide = if inputs.len() > 2 { element.computed() } else { element };
    Ok(vec![node.broadcast(&inputs, element, |at, x| {
        let widen = |value: Value| element.cast(at, value, wide);
        let total = x[1..].iter().fold(widen(x[0]), |total, &it| step(wide, at, total, widen(it)));
        wide.cast(at, total, element)
    })?])
}

fn mean(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let mean = |x: &[Float]| x[1..].iter().fold(x[0], |sum, &term| sum + term) / x.len() as f32;
    Ok(vec![node.formula(&node.inputs()?, mean)?])
}

/// The quotient or the remainder of integers. Dividing by zero fails the call, and the least number
/// over -1 wraps.
fn divide_integers(
    node: &Node<'_>,
    is_quotient: bool,
    finish: impl FnOnce(Int, Int) -> Int,
) -> Result<Vec<Tensor>> {
    // What the host knows it checks itself, so that the op can fuse and fold.
    let known = node.input(1)?.known();
    let divisors: Option<Vec<Size>> = known.and_then(|all| all.iter().map(|it| it.int()).collect());
    for divisor in divisors.iter().flatten() {
        node.require(divisor.equals(0).negated(), BY_ZERO)?;
    }
    let is_plain = divisors.as_ref().is_some_and(|all| all.iter().all(|it| it.equals(-1) == 0));
    binary(node, None, |element, at, a, b| {
        let [a, b] = [a, b].map(|value| Int { at, value });
        if divisors.is_none() {
            at.assert(b.is(Compare::Ne, 0).value, BY_ZERO);
        }
        let name = match is_quotient {
            true => element.choose("", "arith.divsi", "arith.divui"),
            false => element.choose("", "arith.remsi", "arith.remui"),
        };
        if is_plain || element.is_unsigned() {
            return finish(a.binary(name, b), b).value;
        }
        let negates = b.is(Compare::Eq, -1);
        let dividend = negates.select(a.number(0) - a, a);
        finish(dividend.binary(name, negates.select(1, b)), b).value
    })
}

fn divide(node: &Node<'_>) -> Result<Vec<Tensor>> {
    match node.input(0)?.element.is_float() {
        true => combine(node, Element::div),
        false => divide_integers(node, true, |quotient, _| quotient),
    }
}

/// The result has the sign of the divisor, or with `fmod` that of the dividend.
fn remainder(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (is_truncated, element) = (node.flag("fmod", false)?, node.input(0)?.element);
    if element.is_integer() {
        return divide_integers(node, false, |rest, divisor| {
            if is_truncated || element.is_unsigned() {
                return rest;
            }
            let differs = rest.is(Compare::Slt, 0) ^ divisor.is(Compare::Slt, 0);
            (differs & rest.is(Compare::Ne, 0)).select(rest + divisor, rest)
        });
    }
    Ok(vec![node.formula(&[node.input(0)?, node.input(1)?], |x| {
        let rest = x[0].binary("arith.remf", x[1]);
        if is_truncated {
            return rest;
        }
        let differs = (rest.is("olt", 0.0) ^ x[1].is("olt", 0.0)) & rest.is("one", 0.0);
        differs.select(rest + x[1], rest).binary("math.copysign", x[1])
    })?])
}

fn power(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let [base, exponent] = pair(node)?;
    let (element, given) = (base.element, exponent.element);
    // A constant in the body lets a square become a product.
    let is_stated = exponent.count() == 1 && exponent.constant_floats().is_some();
    Ok(vec![node.broadcast(&[&base, &exponent], element, |at, x| {
        let power = if is_stated { exponent.first(at) } else { x[1] };
        if element.is_integer() {
            return power_of_integer(at, (element, x[0]), (given, power));
        }
        let wide = element.computed();
        let (name, like) = match given.is_float() {
            true => ("math.powf", wide),
            false => ("math.fpowi", if given == Element::I32 { given } else { Element::I64 }),
        };
        let operands = [element.cast(at, x[0], wide), given.cast(at, power, like)];
        wide.cast(at, at.apply(name, &operands), element)
    })?])
}

fn power_of_integer(at: Builder, base: (Element, Value), exponent: (Element, Value)) -> Value {
    /// Twice the relative error of `powf`.
    const SLACK: f32 = 1.0 / (1 << 18) as f32;
    let [whole_base, whole_exponent] =
        [base, exponent].map(|(element, value)| element.cast(at, value, Element::I64));
    let exact = Int { at, value: at.apply("math.ipowi", &[whole_base, whole_exponent]) };
    if exponent.0.is_integer() {
        return Element::I64.cast(at, exact.value, base.0);
    }
    let [x, y] = [base, exponent]
        .map(|(element, value)| Float { at, value: element.cast(at, value, Element::F32) });
    // A root that is whole must not be cut to the integer below.
    let rough = x.binary("math.powf", y);
    let nearest = rough.unary("math.roundeven");
    let root = (rough - nearest).abs().is("ole", nearest.abs() * SLACK).select(nearest, rough);
    let is_whole = y.is("oeq", y.unary("math.trunc"));
    let power = is_whole.select(exact, root.to_int(Sign::Signed, exact.value.ty()));
    Element::I64.cast(at, power.value, base.0)
}

fn choose(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let inputs = [node.input(0)?, node.input(1)?, node.input(2)?];
    node.expect_truths(inputs[0])?;
    let element = node.same_element(&inputs[1..])?;
    Ok(vec![node.broadcast(&inputs, element, |at, x| at.select(x[0], x[1], x[2]))?])
}

/// Where the bounds cross, the upper one wins.
fn clip(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let element = input.element;
    let mut bounds = Vec::new();
    for (number, name, apply) in [(1, "min", Element::max as Binary), (2, "max", Element::min)] {
        let stated = node.float(name)?.map(|bound| Tensor::splat(at, element, &[], bound));
        if let Some(bound) = node.optional(number)?.or(stated.as_ref()) {
            node.same_element(&[input, bound])?;
            bounds.push((node.scalar(bound)?, apply));
        }
    }
    Ok(vec![input.apply(at, element, |at, x| {
        bounds.iter().fold(x, |x, (bound, apply)| apply(element, at, x, bound.first(at)))
    })])
}

fn leaky(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, mut slope) = (node.input(0)?, node.input(1)?.clone());
    let element = node.same_element(&[input, &slope])?;
    if node.opset < 7 && slope.rank() == 1 && input.rank() > 1 {
        slope = starting_at(node, &slope, 1, input.rank());
    }
    let operands = [input.each(), node.spread(&slope, &input.sizes)?];
    Ok(vec![Tensor::map(node.at, element, &input.sizes, &operands, |at, x| {
        let is_negative = element.less(at, x[0], element.constant(at, 0.0));
        at.select(is_negative, at.mul(x[0], x[1]), x[0])
    })])
}
