//! The `Reduce` operators, `ArgMax` and `ArgMin`.

use mtlc_ir::{Builder, Result, Value};
use mtlc_kernel::lower::formula::Float;

use super::Operator;
use crate::{
    element::Element,
    node::Node,
    size::Size,
    tensor::{Tensor, build, dims},
};

pub const OPERATORS: &[Operator] = &[
    ("ReduceSum", 1, |node| reduce(node, |terms| terms.sum(|_, _, x| x))),
    ("ReduceL1", 1, |node| reduce(node, |terms| terms.sum(Element::abs))),
    ("ReduceSumSquare", 1, |node| reduce(node, |terms| terms.sum(square))),
    ("ReduceL2", 1, |node| reduce(node, |terms| terms.of_sum(square, "math.sqrt"))),
    ("ReduceLogSum", 1, |node| reduce(node, |terms| terms.of_sum(|_, _, x| x, "math.log"))),
    ("ReduceLogSumExp", 1, |node| reduce(node, |terms| terms.log_sum_exp())),
    ("ReduceMean", 1, |node| reduce(node, |terms| terms.mean())),
    ("ReduceProd", 1, |node| reduce(node, |terms| terms.product())),
    ("ReduceMax", 1, |node| reduce(node, |terms| terms.extreme(f64::NEG_INFINITY, Element::max))),
    ("ReduceMin", 1, |node| reduce(node, |terms| terms.extreme(f64::INFINITY, Element::min))),
    ("ArgMax", 1, |node| search(node, true)),
    ("ArgMin", 1, |node| search(node, false)),
];

type Term = fn(Element, Builder, Value) -> Value;

/// A tensor, and the axes along which it is reduced.
struct Terms {
    at: Builder,
    input: Tensor,
    axes: Vec<usize>,
}

fn reduce(node: &Node<'_>, totals: fn(Terms) -> Tensor) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let mut listed = node.list(1, "axes")?.unwrap_or_default();
    if listed.is_empty() && !node.flag("noop_with_empty_axes", false)? {
        listed.extend((0..input.rank() as i64).map(Size::from));
    }
    let axes = node.listed_axes(&listed, input.rank())?;
    let parts = |(&size, axis): (&Size, i64)| {
        let is_reduced = axes.contains(axis);
        [is_reduced.select(1, size), is_reduced.select(size, 1)]
    };
    let parts = Vec::from_iter(input.sizes.iter().zip(0..).map(parts));
    let terms = match axes.fixed() {
        Some(axes) => Terms { at, input: input.clone(), axes },
        // Each axis becomes one that stays and one that is reduced, of which one has size one.
        None => {
            let axes = (0..input.rank()).map(|axis| 2 * axis + 1).collect();
            Terms { at, input: input.reshape(at, parts.as_flattened()), axes }
        }
    };
    let sizes = match node.flag("keepdims", true)? {
        true => parts.iter().map(|parts| parts[0]).collect(),
        false => axes.removed_from(&input.sizes),
    };
    let totals = totals(terms);
    let result = totals.cast(at, input.element).reshape(at, &sizes);
    if input.element.is_float() && totals.element != input.element {
        node.shared.totals.borrow_mut().insert(result.value, totals.reshape(at, &sizes));
    }
    Ok(vec![result])
}

fn square(_: Element, at: Builder, x: Value) -> Value {
    at.mul(x, x)
}

impl Terms {
    /// The total in type `wide`, which starts as `initial`.
    fn total(
        &self,
        (wide, initial): (Element, f64),
        step: impl FnOnce(Builder, Value, Value) -> Value,
    ) -> Tensor {
        let widened = |at: Builder, total, x| step(at, total, self.input.element.cast(at, x, wide));
        self.input.reduce(self.at, &self.axes, (wide, initial), widened)
    }

    fn sum_in(&self, wide: Element, term: Term) -> Tensor {
        self.total((wide, 0.0), |at, sum, x| at.add(sum, term(wide, at, x)))
    }

    fn sum(&self, term: Term) -> Tensor {
        self.sum_in(self.input.element.computed(), term)
    }

    fn product(&self) -> Tensor {
        let wide = self.input.element.computed();
        self.total((wide, 1.0), |at, product, x| at.mul(product, x))
    }

    fn extreme(&self, initial: f64, step: fn(Element, Builder, Value, Value) -> Value) -> Tensor {
        let element = self.input.element;
        self.total((element, initial), |at, best, x| step(element, at, best, x))
    }

    /// The float in which to take functions of the elements, which may be integers.
    fn real(&self) -> Element {
        if self.input.element.is_float() { self.input.element.computed() } else { Element::F32 }
    }

    /// The function `name` of a sum.
    fn of_sum(&self, term: Term, name: &'static str) -> Tensor {
        self.sum_in(self.real(), term).apply(self.at, self.real(), |at, sum| at.apply(name, &[sum]))
    }

    fn mean(&self) -> Tensor {
        let element = self.input.element;
        let wide = element.choose(element.computed(), Element::I64, Element::U64);
        let count: Size = self.axes.iter().map(|&axis| self.input.sizes[axis]).product();
        let count = if wide.is_float() { count } else { count.max(1) };
        self.sum_in(wide, |_, _, x| x)
            .apply(self.at, wide, |at, sum| wide.div(at, sum, wide.of_index(at, count.value(at))))
    }

    /// The maximum is taken out, so that no power overflows.
    fn log_sum_exp(&self) -> Tensor {
        let (at, wide, rank) = (self.at, self.real(), self.input.rank());
        let most = self.total((wide, f64::NEG_INFINITY), |at, most, x| wide.max(at, most, x));
        let shift = most.apply(at, wide, |at, value| {
            let most = Float { at, value };
            most.abs().is("olt", f32::INFINITY).select(most, most.number(0.0)).value
        });
        let kept = || (0..rank).filter(|axis| !self.axes.contains(axis));
        let (zeros, operands) =
            (Tensor::splat(at, wide, &shift.sizes, 0.0), [self.input.each(), shift.along(kept())]);
        let sums = zeros.fold(at, (rank, dims(kept())), &operands, |at, sum, x| {
            let shifted = at.sub(self.input.element.cast(at, x[0], wide), x[1]);
            at.add(sum, at.apply("math.exp", &[shifted]))
        });
        Tensor::map(at, wide, &sums.sizes, &[sums.each(), shift.each()], |at, x| {
            at.add(at.apply("math.log", &[x[0]]), x[1])
        })
    }
}

fn search(node: &Node<'_>, is_maximum: bool) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let axis = node.axis(node.int_or("axis", 0)?, input.rank())?;
    node.at_most(1, input.sizes[axis], &format!("axis {axis} of {input} has no elements"))?;
    let found =
        position_of_extreme(at, input, axis, (is_maximum, node.flag("select_last_index", false)?));
    let found = found.cast(at, Element::I64);
    Ok(vec![if node.flag("keepdims", true)? { found.unsqueeze(at, &[axis]) } else { found }])
}

/// As `I32`, and without `axis`. As in NumPy, NaN beats every number.
pub fn position_of_extreme(
    at: Builder,
    input: &Tensor,
    axis: usize,
    (is_maximum, takes_last): (bool, bool),
) -> Tensor {
    let (element, mut sizes, mut map) = (input.element, input.sizes.clone(), dims(0..input.rank()));
    sizes.remove(axis);
    map.remove(axis);
    let worst = if is_maximum { f64::NEG_INFINITY } else { f64::INFINITY };
    let starts = [(element, worst), (Element::I32, 0.0)]
        .map(|(element, start)| (Tensor::splat(at, element, &sizes, start).value, map.clone()));
    let search = build::generic(at, input.rank(), &[input.each()], &starts, |at, x| {
        let [low, high] = if is_maximum { [x[1], x[0]] } else { [x[0], x[1]] };
        let wins = match (element.is_float(), takes_last) {
            (true, false) => {
                at.all([at.compare_floats("ult", low, high), at.compare_floats("ord", x[1], x[1])])
            }
            (true, true) => at.apply(
                "arith.ori",
                &[element.at_most(at, low, high), at.compare_floats("uno", x[0], x[0])],
            ),
            (false, false) => element.less(at, low, high),
            (false, true) => element.at_most(at, low, high),
        };
        let position = Element::I32.of_index(at, build::loop_counter(at, axis));
        vec![at.select(wins, x[0], x[1]), at.select(wins, position, x[2])]
    });
    Tensor { value: search.result(1), element: Element::I32, sizes }
}
