//! Element-wise arithmetic, written as formulas. Narrow floats are computed in `f32` and rounded once.

use mtlc_ir::{AffineExpr, AffineOperator, Builder, Result, Value};
pub use mtlc_kernel::lower::formula::{Flag, Float, Int, Scalar, Sign::Signed};

use crate::{
    element::Element,
    node::Node,
    size::Size,
    tensor::{Tensor, build},
};

/// The most rounds of a loop in a body that are written out.
const MOST_UNROLLED: i64 = 4;

pub fn float(at: Builder, value: Value) -> Float {
    Float { at, value }
}

pub fn int(at: Builder, value: Value) -> Int {
    Int { at, value }
}

/// The counter of a loop of the op around `at`, as an `index`.
pub fn counter(at: Builder, dim: usize) -> Int {
    // MLIR allows the op only in the body itself, and not in a branch there.
    let generic =
        at.block().parent().and_then(|op| op.ancestors().find(|op| op.is("linalg.generic")));
    let place = generic.map_or(at, |generic| Builder::at_start(generic.body(), at.location()));
    int(at, build::loop_counter(place, dim))
}

/// `size` as an `index`.
pub fn index(at: Builder, size: impl Into<Size>) -> Int {
    int(at, size.into().value(at))
}

/// `size` as an `i32`.
pub fn word(at: Builder, size: Size) -> Int {
    index(at, size).resize(Signed, 32)
}

/// A signed integer of any width as an `index`.
pub fn as_index(at: Builder, number: Value) -> Int {
    int(at, at.as_index(number))
}

/// An `index` or a signed integer as an `f32`.
pub fn real(number: Int) -> Float {
    match number.constant(Signed) {
        Some(fixed) => float(number.at, number.at.float(number.at.context().f32(), fixed as f64)),
        None => number.resize(Signed, 32).to_f32(Signed),
    }
}

/// `size` as a float of the type of `like`.
pub fn count_like(like: Float, size: Size) -> Float {
    real(index(like.at, size)).narrow(like.ty())
}

/// The type in which to compute with the floats or small integers of `tensors`.
pub fn working_type(tensors: &[&Tensor]) -> Element {
    let is_double = tensors.iter().any(|tensor| tensor.element == Element::F64);
    if is_double { Element::F64 } else { Element::F32 }
}

/// The element of `tensor` at `indices`, in its working type.
pub fn read_float(at: Builder, tensor: &Tensor, indices: &[Value]) -> Float {
    float(at, tensor.element.cast(at, tensor.read(at, indices), working_type(&[tensor])))
}

/// The tensor of type `to` whose elements `body` computes from those of `inputs`. It has the sizes of
/// the first, to which the others must broadcast.
pub fn compute(
    node: &Node<'_>,
    inputs: &[&Tensor],
    to: Element,
    body: impl FnOnce(&[Float]) -> Float,
) -> Result<Tensor> {
    let (sizes, work) = (&inputs[0].sizes, working_type(inputs));
    let operands = inputs.iter().map(|input| node.spread(input, sizes));
    Ok(Tensor::map(node.at, to, sizes, &operands.collect::<Result<Vec<_>>>()?, |at, elements| {
        let widen = |(input, &x): (&&Tensor, &Value)| float(at, input.element.cast(at, x, work));
        work.cast(at, body(&Vec::from_iter(inputs.iter().zip(elements).map(widen))).value, to)
    }))
}

/// `x` plus each of `addends` that is there, in its own type.
pub fn plus(node: &Node<'_>, x: &Tensor, addends: &[Option<&Tensor>]) -> Result<Tensor> {
    let terms = Vec::from_iter([x].into_iter().chain(addends.iter().flatten().copied()));
    if terms.len() == 1 {
        return Ok(x.clone());
    }
    let operands = terms.iter().map(|term| node.spread(term, &x.sizes));
    let (operands, sum) = (operands.collect::<Result<Vec<_>>>()?, x.element);
    Ok(Tensor::map(node.at, sum, &x.sizes, &operands, |at, elements| {
        let rest = terms.iter().zip(elements).skip(1);
        rest.fold(elements[0], |total, (term, &x)| at.add(total, term.element.cast(at, x, sum)))
    }))
}

/// The `total` of `x` along `axes`, which stay with size one: `arith.addf`, `arith.maximumf` or
/// `arith.minimumf` from `start`. `term` gets each element in the working type.
pub fn totals(
    at: Builder,
    x: &Tensor,
    axes: &[usize],
    (total, start): (&'static str, f64),
    term: impl FnOnce(Float) -> Float,
) -> Tensor {
    let work = working_type(&[x]);
    let step = |at: Builder, so_far, element| {
        at.apply(total, &[so_far, term(float(at, x.element.cast(at, element, work))).value])
    };
    x.reduce(at, axes, (work, start), step).unsqueeze(at, axes)
}

pub const SUM: (&str, f64) = ("arith.addf", 0.0);
pub const MAXIMUM: (&str, f64) = ("arith.maximumf", f64::NEG_INFINITY);

/// `parameter` with ones behind its sizes, so that its first axis lines up with `axis` of `rank`.
pub fn from_axis(at: Builder, parameter: &Tensor, axis: usize, rank: usize) -> Tensor {
    let mut sizes = parameter.sizes.clone();
    sizes.resize(sizes.len().max(rank.saturating_sub(axis)), Size::ONE);
    parameter.reshape(at, &sizes)
}

/// An input of floats that has at least `rank` axes.
pub fn floats<'a>(node: &'a Node<'_>, number: usize, rank: usize) -> Result<&'a Tensor> {
    let input = with_axes(node, number, rank)?;
    node.expect_floats(input).map(|()| input)
}

/// An input that has at least `rank` axes.
pub fn with_axes<'a>(node: &'a Node<'_>, number: usize, rank: usize) -> Result<&'a Tensor> {
    let input = node.input(number)?;
    let problem = || format!("input {number} must have rank {rank} or more, but is {input}");
    node.check(input.rank() >= rank, problem).map(|()| input)
}

/// `tensor` as `int64`, if it holds integers.
pub fn integers(node: &Node<'_>, tensor: &Tensor) -> Result<Tensor> {
    node.expect_integers(tensor)?;
    Ok(tensor.cast(node.at, Element::I64))
}

/// An attribute that counts something. It has no default if `default` is `None`.
pub fn positive(node: &Node<'_>, name: &str, default: Option<i64>) -> Result<i64> {
    let number = node.required(name, |node, name| Ok(node.int(name)?.or(default)))?;
    let is_count = (1..=i32::MAX.into()).contains(&number);
    node.check(is_count, || format!("attribute `{name}` must be from 1 to 2147483647"))?;
    Ok(number)
}

/// Refuses a node in which one of the attributes `names` is positive.
pub fn refuse_options(node: &Node<'_>, names: &[&str]) -> Result {
    names.iter().try_for_each(|name| match node.int_or(name, 0)? {
        1.. => Err(node.unsupported(format!("mtlc lacks `{name}` in this operator"))),
        _ => Ok(()),
    })
}

/// Requires that `tensor`, which messages call `what`, has `sizes`.
pub fn expect_sizes(node: &Node<'_>, tensor: &Tensor, sizes: &[Size], what: &str) -> Result {
    let problem = format!("{what} must have the sizes {sizes:?}, but is {tensor}");
    node.check(tensor.rank() == sizes.len(), || &problem)?;
    tensor.sizes.iter().zip(sizes).try_for_each(|(a, &b)| node.require(a.equals(b), &problem))
}

/// The elements of `tensor`, which messages call `what`, in `sizes`.
pub fn arranged(node: &Node<'_>, tensor: &Tensor, sizes: &[Size], what: &str) -> Result<Tensor> {
    let fits = tensor.count().equals(sizes.iter().product::<Size>());
    node.require(fits, &format!("{what} must have the elements of {sizes:?}, but is {tensor}"))?;
    Ok(tensor.reshape(node.at, sizes))
}

/// `size / parts`, which must be whole. Messages call what is split `what`.
pub fn share(node: &Node<'_>, size: Size, parts: impl Into<Size>, what: &str) -> Result<Size> {
    let parts = parts.into();
    let problem = format!("{size} {what} cannot be split into {parts} equal parts");
    node.at_most(1, parts, &problem)?;
    let each = size.floor_div(parts);
    node.require((each * parts).equals(size), &problem).map(|()| each)
}

/// `x` with `axis` split into `parts` and the size of each.
pub fn split_axis(
    node: &Node<'_>,
    x: &Tensor,
    axis: usize,
    parts: i64,
    what: &str,
) -> Result<Tensor> {
    let mut sizes = x.sizes.clone();
    sizes.splice(axis..=axis, [parts.into(), share(node, x.sizes[axis], parts, what)?]);
    Ok(x.reshape(node.at, &sizes))
}

/// `x` with `axis` and the next as one.
pub fn join_axes(at: Builder, x: &Tensor, axis: usize) -> Tensor {
    let mut sizes = x.sizes.clone();
    sizes.splice(axis..axis + 2, [x.sizes[axis] * x.sizes[axis + 1]]);
    x.reshape(at, &sizes)
}

/// `x` with its last axis second, as convolutions have their channels.
pub fn channels_first(at: Builder, x: &Tensor) -> Tensor {
    x.transpose(at, &Vec::from_iter([0, x.rank() - 1].into_iter().chain(1..x.rank() - 1)))
}

/// The other way round.
pub fn channels_last(at: Builder, x: &Tensor) -> Tensor {
    x.transpose(at, &Vec::from_iter([0].into_iter().chain(2..x.rank()).chain([1])))
}

/// Loop `dim` and `number`, joined by `operator`.
pub fn loop_with(dim: usize, operator: AffineOperator, number: i64) -> AffineExpr {
    match (operator, number) {
        (AffineOperator::Mul | AffineOperator::FloorDiv, 1) => AffineExpr::Dim(dim),
        _ => AffineExpr::Dim(dim).binary(operator, AffineExpr::Constant(number)),
    }
}

/// `state` after `count` rounds of `step`, in the body of an op. `step` gets the round as an `i32`.
pub fn repeat<const N: usize>(
    count: Int,
    state: [Float; N],
    step: impl Fn(Int, [Float; N]) -> [Float; N],
) -> [Float; N] {
    let (at, count) = (count.at, count.resize(Signed, 32));
    if let Some(count @ ..=MOST_UNROLLED) = count.constant(Signed) {
        let round = |round| int(at, at.int(at.context().integer(32), round));
        return (0..count).fold(state, |state, number| step(round(number), state));
    }
    let bounds = [count.number(0).value, count.value, count.number(1).value];
    let op = at.for_loop(bounds, &state.map(Float::value), |at, round, values| {
        step(int(at, round), std::array::from_fn(|n| float(at, values[n])))
            .map(Float::value)
            .to_vec()
    });
    std::array::from_fn(|n| float(at, op.result(n)))
}

/// `tensors` after `count` rounds of `step` on the host. `step` gets the node as it is in the loop's
/// body, and the round. It must keep the types.
pub fn iterate(
    node: &Node<'_>,
    count: Size,
    tensors: &[Tensor],
    step: impl FnOnce(&Node<'_>, Size, Vec<Tensor>) -> Result<Vec<Tensor>>,
) -> Result<Vec<Tensor>> {
    if count == 0 {
        return Ok(tensors.to_vec());
    } else if count == 1 {
        return step(node, Size::ZERO, tensors.to_vec());
    }
    let with = |values: &[Value]| {
        Vec::from_iter(
            tensors.iter().zip(values).map(|(like, &value)| Tensor { value, ..like.clone() }),
        )
    };
    let (at, mut outcome) = (node.at, Ok(()));
    let initial = Vec::from_iter(tensors.iter().map(|tensor| tensor.value));
    let op =
        at.for_loop([at.index(0), count.value(at), at.index(1)], &initial, |at, round, values| {
            match step(&node.placed(at), Size::of_count(at, round), with(values)) {
                Ok(next) => {
                    let fit =
                        |(new, old): (Tensor, &Value)| at.cast("tensor.cast", new.value, old.ty());
                    next.into_iter().zip(values).map(fit).collect()
                }
                Err(error) => {
                    outcome = Err(error);
                    values.to_vec()
                }
            }
        });
    outcome.map(|()| with(&op.results()))
}

/// `target` with `updates` at `coordinates`, whose last axis has one for each of `axes`. The other
/// axes of `coordinates` are the first of `updates`, and the other axes of `target` its last.
pub fn scattered(
    at: Builder,
    target: &Tensor,
    axes: &[i64],
    coordinates: &Tensor,
    updates: &Tensor,
) -> Tensor {
    let context = at.context();
    let kept = (0..target.rank()).filter(|&axis| !axes.contains(&(axis as i64)));
    let listed = coordinates.sizes[..coordinates.rank() - 1].iter().copied();
    let sizes = Vec::from_iter(listed.chain(kept.map(|axis| target.sizes[axis])));
    let updates = Tensor::new(at, updates.value, updates.element, &sizes);
    let value = at
        .op("tensor.scatter")
        .operands(&[updates.value, target.value, coordinates.value])
        .attr("scatter_dims", context.i64_array_attr(axes))
        .attr("unique", context.unit_attr())
        .value(target.value.ty());
    Tensor { value, ..target.clone() }
}
