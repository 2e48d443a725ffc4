//! Numbers as a scale times the distance of a level from a zero point.

use mtlc_ir::{AffineOperator, Builder, Result, Value};

use crate::{
    convert::{Narrowing, Rounding},
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::formulas::{
            Float, Signed, compute, expect_sizes, float, floats, from_axis, loop_with, totals,
        },
    },
    tensor::{Mapped, Tensor, dims},
};

pub const OPERATORS: &[Operator] = &[
    ("QuantizeLinear", 10, quantize),
    ("DequantizeLinear", 10, dequantize),
    ("com.microsoft.QuantizeLinear", 1, quantize),
    ("com.microsoft.DequantizeLinear", 1, dequantize),
    ("DynamicQuantizeLinear", 11, |node| Ok(dynamic(node, floats(node, 0, 0)?)?.to_vec())),
];

/// The scales and zero points of a tensor, as operands of the loops over it.
pub struct Quantization {
    scale: (Element, Mapped),
    zero: Option<(Element, Mapped)>,
}

impl Quantization {
    /// `place` makes an operand of each.
    pub fn new(
        scale: &Tensor,
        zero: Option<&Tensor>,
        place: impl Fn(&Tensor) -> Result<Mapped>,
    ) -> Result<Self> {
        let placed = |tensor: &Tensor| place(tensor).map(|operand| (tensor.element, operand));
        Ok(Self { scale: placed(scale)?, zero: zero.map(placed).transpose()? })
    }

    /// For a whole tensor: input `scale` of the node, and the next.
    pub fn of_inputs(node: &Node<'_>, scale: usize) -> Result<Self> {
        Self::new(floats(node, scale, 0)?, node.optional(scale + 1)?, |it| {
            Ok(node.scalar(it)?.each())
        })
    }

    /// For blocks along `axis` of a tensor of `rank`. Each has at least a number for each block.
    pub fn in_blocks(
        scale: &Tensor,
        zero: Option<&Tensor>,
        axis: usize,
        block: i64,
    ) -> Result<Self> {
        Self::new(scale, zero, |tensor| {
            let mut map = dims(0..tensor.rank());
            map[axis] = loop_with(axis, AffineOperator::FloorDiv, block);
            Ok((tensor.value, map))
        })
    }

    /// As the node's attributes say for `x`.
    fn stated(node: &Node<'_>, x: &Tensor) -> Result<Self> {
        let (scale, zero, block) =
            (node.input(1)?, node.optional(2)?, node.int_or("block_size", 0)?);
        let axis = || node.axis(if x.rank() == 1 { 0 } else { node.int_or("axis", 1)? }, x.rank());
        node.check(
            (0..1 << 30).contains(&block),
            || "attribute `block_size` must be from 0 to 2^30",
        )?;
        if block > 0 && scale.count() != 1 {
            let (axis, mut sizes) = (axis()?, x.sizes.clone());
            sizes[axis] = sizes[axis].ceil_div(block);
            expect_sizes(node, scale, &sizes, "the scale")?;
            zero.map_or(Ok(()), |zero| expect_sizes(node, zero, &sizes, "the zero point"))?;
            return Self::in_blocks(scale, zero, axis, block);
        }
        Self::new(scale, zero, |tensor| {
            if tensor.count() == 1 {
                return Ok(node.scalar(tensor)?.each());
            }
            node.check(tensor.rank() == 1, || {
                format!("without `block_size`, {tensor} must be a vector")
            })?;
            node.spread(&from_axis(node.at, tensor, axis()?, x.rank()), &x.sizes)
        })
    }

    /// The type of the levels, if a zero point shows it.
    pub fn element(&self) -> Option<Element> {
        self.zero.as_ref().map(|zero| zero.0)
    }

    /// `body` gets an element of `x`, its scale and its zero point, all as `work`.
    fn map(
        &self,
        at: Builder,
        x: &Tensor,
        [work, to]: [Element; 2],
        body: impl FnOnce(Float, Float, Option<Float>) -> Value,
    ) -> Tensor {
        let all = [(x.element, x.each()), self.scale.clone()].into_iter().chain(self.zero.clone());
        let (elements, operands): (Vec<Element>, Vec<Mapped>) = all.unzip();
        Tensor::map(at, to, &x.sizes, &operands, |at, values| {
            let wide =
                |place: usize| Some(float(at, elements.get(place)?.cast(at, values[place], work)));
            let [x, scale] =
                [0, 1].map(|place| float(at, elements[place].cast(at, values[place], work)));
            body(x, scale, wide(2))
        })
    }

    pub fn dequantize(&self, at: Builder, levels: &Tensor, to: Element) -> Tensor {
        // Small levels are exact in any float, so the product is rounded once in the result's own.
        let is_exact =
            levels.element == to || levels.element.is_integer() && levels.element.bits() <= 8;
        let work = if is_exact && self.scale.0 == to { to } else { to.computed() };
        self.map(at, levels, [work, to], |level, scale, zero| {
            work.cast(level.at, (zero.map_or(level, |zero| level - zero) * scale).value, to)
        })
    }

    /// To integers.
    pub fn quantize(&self, at: Builder, x: &Tensor, to: Element) -> Tensor {
        self.map(at, x, [Element::F32, to], |x, scale, zero| level(x / scale, zero, to))
    }
}

/// The integer of type `to` that is nearest to `x`, plus `zero`. NaN gives the least.
pub fn level(x: Float, zero: Option<Float>, to: Element) -> Value {
    let (at, nearest) = (x.at, x.unary("math.roundeven"));
    // The greatest `f32` that is an `i32`.
    let [least, greatest] = to.range().map(|end| end.clamp(i32::MIN.into(), 0x7fff_ff80) as f32);
    let level = zero.map_or(nearest, |zero| nearest + zero).max(least).min(greatest);
    Element::I32.cast(at, level.to_int(Signed, Element::I32.ty(at)).value, to)
}

/// An attribute that names a type, unless it is absent or zero.
fn stated_type(node: &Node<'_>, name: &str) -> Result<Option<Element>> {
    if node.flag(name, false)? { node.element(name) } else { Ok(None) }
}

fn quantize(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (x, saturates) = (node.input(0)?, node.flag("saturate", true)?);
    let quantization = Quantization::stated(node, x)?;
    let to = quantization.element().or(stated_type(node, "output_dtype")?).unwrap_or(Element::U8);
    let precision = stated_type(node, "precision")?.unwrap_or(quantization.scale.0);
    let precision =
        Some(precision).filter(|it| it.is_float() && it.bits() > 8).unwrap_or(Element::F32);
    let work = precision.computed();
    Ok(vec![quantization.map(node.at, x, [work, to], |x, scale, zero| {
        let at = x.at;
        let rounded =
            |x: Float| float(at, precision.cast(at, work.cast(at, x.value, precision), work));
        let quotient = rounded(rounded(x) / rounded(scale));
        if to.is_integer() {
            return level(quotient, zero, to);
        }
        // The zero point of a float of 8 bits is zero.
        let sum = zero.filter(|_| to.bits() < 8).map_or(quotient, |zero| quotient + zero);
        work.convert(at, sum.value, to, Narrowing { saturates, rounding: Rounding::Up })
    })])
}

fn dequantize(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (levels, scale) = (node.input(0)?, node.input(1)?.element);
    let to = stated_type(node, "output_dtype")?.unwrap_or(if scale.bits() > 8 {
        scale
    } else {
        Element::F32
    });
    node.check(to.is_float(), || format!("the result must be of floats, and not of {to}"))?;
    Ok(vec![Quantization::stated(node, levels)?.dequantize(node.at, levels, to)])
}

/// `x` in unsigned bytes that span its range along `axes`, with their scales and zero points.
pub fn in_own_range(node: &Node<'_>, x: &Tensor, axes: &[usize]) -> Result<[Tensor; 3]> {
    let [least, greatest] =
        ["arith.minimumf", "arith.maximumf"].map(|end| totals(node.at, x, axes, (end, 0.0), |x| x));
    let scale = compute(node, &[&least, &greatest], Element::F32, |x| {
        x[0].is("oeq", x[1]).select(1.0, (x[1] - x[0]) / 255.0)
    })?;
    let zero =
        Tensor::map(node.at, Element::U8, &scale.sizes, &[least.each(), scale.each()], |at, x| {
            level(-(float(at, x[0]).narrow(x[1].ty()) / float(at, x[1])), None, Element::U8)
        });
    let quantization = Quantization::new(&scale, Some(&zero), |it| node.spread(it, &x.sizes))?;
    Ok([quantization.quantize(node.at, x, Element::U8), scale, zero])
}

/// Likewise for the whole of `x`, with scalars.
pub fn dynamic(node: &Node<'_>, x: &Tensor) -> Result<[Tensor; 3]> {
    let [levels, scale, zero] = in_own_range(node, x, &Vec::from_iter(0..x.rank()))?;
    let [scale, zero] = [scale, zero].map(|it| it.reshape(node.at, &[]));
    Ok([levels, scale, zero])
}
