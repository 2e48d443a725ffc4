//! Reductions, contractions and scans. Each combines its lanes in row-major order.

use mtlc_ir::{AffineExpr, Attribute, Builder, Result, Type, Value};

use super::{
    MAX_LANES, Site,
    shape::{self, pick, points, position},
    unsupported,
};
use crate::lower::formula::{Float, Int, Sign, width};

/// The `kind` of an op, on the element type of its result.
#[derive(Clone, Copy)]
struct Combiner {
    at: Builder,
    name: &'static str,
    /// The value that changes nothing.
    identity: Attribute,
}

impl Combiner {
    fn of(site: Site<'_>) -> Result<Self> {
        let Site { op, at, .. } = site;
        let ty = site.result_type().element();
        let kind = op.attr("kind").map_or_else(|| "add".into(), Attribute::enum_case);
        let is_integer = |ty: Type| ty.is_index() || ty == at.context().integer(width(ty));
        for operand in op.operands().into_iter().map(|operand| operand.ty().element()) {
            if !(operand.is_float() && ty.is_float() || is_integer(operand) && is_integer(ty)) {
                let error =
                    op.unsupported(format!("`{}` cannot combine {operand} into {ty}", op.name()));
                return Err(error.help("use only floats, or only signless integers"));
            }
        }
        let least = -1 << (width(ty).clamp(1, 64) - 1);
        let (name, identity) = match (kind.as_str(), ty.is_float()) {
            ("add", true) => ("arith.addf", ty.float_attr(-0.0)),
            ("mul", true) => ("arith.mulf", ty.float_attr(1.0)),
            ("minnumf", true) => ("arith.minnumf", ty.float_attr(f64::NAN)),
            ("maxnumf", true) => ("arith.maxnumf", ty.float_attr(f64::NAN)),
            ("minimumf", true) => ("arith.minimumf", ty.float_attr(f64::INFINITY)),
            ("maximumf", true) => ("arith.maximumf", ty.float_attr(f64::NEG_INFINITY)),
            ("add", false) => ("arith.addi", ty.int_attr(0)),
            ("mul", false) => ("arith.muli", ty.int_attr(1)),
            ("minui", false) => ("arith.minui", ty.int_attr(-1)),
            ("maxui", false) => ("arith.maxui", ty.int_attr(0)),
            ("minsi", false) => ("arith.minsi", ty.int_attr(!least)),
            ("maxsi", false) => ("arith.maxsi", ty.int_attr(least)),
            ("and", false) => ("arith.andi", ty.int_attr(-1)),
            ("or", false) => ("arith.ori", ty.int_attr(0)),
            ("xor", false) => ("arith.xori", ty.int_attr(0)),
            _ => {
                return Err(
                    op.invalid(format!("`{}` of kind `{kind}` is not defined on {ty}", op.name()))
                );
            }
        };
        Ok(Self { at, name, identity })
    }

    fn combine(self, total: Value, next: Value) -> Value {
        self.at.apply(self.name, &[total, next])
    }

    /// `a * b`, combined with `total` if there is one. Narrower factors are extended first.
    fn product(self, a: Value, b: Value, total: Option<Value>) -> Value {
        let (at, ty) = (self.at, self.identity.ty());
        let [a, b] = [a, b].map(|value| match value.ty() {
            same if same == ty => value,
            _ if ty.is_float() => Float { at, value }.widen().narrow(ty).value,
            _ => Int { at, value }.cast(Sign::Signed, ty).value,
        });
        if let Some(total) = total
            && ty.is_f32()
            && self.name == "arith.addf"
        {
            return at.apply("math.fma", &[a, b, total]);
        }
        let product = at.apply(if ty.is_float() { "arith.mulf" } else { "arith.muli" }, &[a, b]);
        total.map_or(product, |total| self.combine(total, product))
    }
}

/// `vector.reduction`.
pub fn reduction(site: Site<'_>) -> Result<Vec<Value>> {
    let combiner = Combiner::of(site)?;
    let mut lanes = site.lanes(0).into_iter().enumerate();
    let start = site.op.operands().get(1).copied();
    let start = start.or_else(|| Some(site.mask.is_none().then(|| lanes.next())??.1));
    let start = start.unwrap_or_else(|| site.at.constant(combiner.identity));
    let step = |total, (number, lane)| {
        site.enabled(number).select(site.at, combiner.combine(total, lane), total)
    };
    Ok(vec![lanes.fold(start, step)])
}

/// `vector.multi_reduction`.
pub fn multi_reduction(site: Site<'_>) -> Result<Vec<Value>> {
    let combiner = Combiner::of(site)?;
    let (shape, reduced) = (site.shape(0), site.op.ints("reduction_dims"));
    let kept: Vec<usize> =
        (0..shape.len()).filter(|&axis| !reduced.contains(&(axis as i64))).collect();
    let (kept_shape, mut totals) = (pick(&shape, &kept), site.lanes(1));
    for (number, (point, lane)) in points(&shape).zip(site.lanes(0)).enumerate() {
        let total = &mut totals[position(&kept_shape, pick(&point, &kept))];
        *total = site.enabled(number).select(site.at, combiner.combine(*total, lane), *total);
    }
    Ok(totals)
}

/// `vector.contract`.
pub fn contract(site: Site<'_>) -> Result<Vec<Value>> {
    let combiner = Combiner::of(site)?;
    let axes = contraction_axes(site).ok_or_else(|| unsupported(site.op))?;
    let shapes = [0, 1, 2].map(|operand| site.shape(operand));
    let mut space = vec![1; axes.iter().flatten().max().map_or(0, |last| last + 1)];
    for (&axis, &size) in axes.iter().flatten().zip(shapes.iter().flatten()) {
        space[axis] = size;
    }
    if space.iter().copied().fold(1, usize::saturating_mul) > MAX_LANES {
        let error = site.op.over_limit(format!("`vector.contract` has over {MAX_LANES} products"));
        return Err(error.help("one thread computes them all, unrolled; loop over smaller tiles"));
    }
    let [lhs, rhs, mut totals] = [0, 1, 2].map(|operand| site.lanes(operand));
    for (number, point) in points(&space).enumerate() {
        let [left, right, out] =
            [0, 1, 2].map(|operand| position(&shapes[operand], pick(&point, &axes[operand])));
        let next = combiner.product(lhs[left], rhs[right], Some(totals[out]));
        totals[out] = site.enabled(number).select(site.at, next, totals[out]);
    }
    Ok(totals)
}

/// For each operand of a contraction, the axes of the iteration space that index it.
fn contraction_axes(site: Site<'_>) -> Option<Vec<Vec<usize>>> {
    let maps = site.op.attr("indexing_maps")?.as_array()?.into_iter();
    maps.map(|map| map.as_affine_map()?.results().iter().map(AffineExpr::as_dim).collect())
        .collect()
}

/// `vector.outerproduct`.
pub fn outer_product(site: Site<'_>) -> Result<Vec<Value>> {
    let combiner = Combiner::of(site)?;
    let (lhs, rhs, totals) =
        (site.lanes(0), site.lanes(1), site.lanes_of(&site.op.operands()[2..]));
    let lane = |number: usize| {
        let total = totals.get(number).copied();
        let next = combiner.product(lhs[number / rhs.len()], rhs[number % rhs.len()], total);
        total.map_or(next, |total| site.enabled(number).select(site.at, next, total))
    };
    Ok((0..lhs.len() * rhs.len()).map(lane).collect())
}

/// `vector.scan`. As in MLIR's own lowering, an inclusive scan ignores the initial value, and the
/// second result is the last slice of the first.
pub fn scan(site: Site<'_>) -> Result<Vec<Value>> {
    let combiner = Combiner::of(site)?;
    let number = |name: &str| site.op.int(name);
    let (shape, inclusive) = (shape::of(site.result_type()), number("inclusive") == Some(1));
    let axis = number("reduction_dim").and_then(|axis| usize::try_from(axis).ok());
    let axis =
        axis.ok_or_else(|| site.op.invalid("the `reduction_dim` of `vector.scan` is negative"))?;
    let (size, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let (source, mut totals) = (site.lanes(0), site.lanes(1));
    let mut result = Vec::new();
    for (lane, &own) in source.iter().enumerate() {
        let total = &mut totals[lane / (size * stride) * stride + lane % stride];
        *total = match (lane / stride % size, inclusive) {
            (0, true) => own,
            (0, false) => *total,
            (_, true) => combiner.combine(*total, own),
            (_, false) => combiner.combine(*total, source[lane - stride]),
        };
        result.push(*total);
    }
    Ok([result, totals].concat())
}
