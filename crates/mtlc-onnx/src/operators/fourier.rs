//! `DFT` and `STFT`. A transform is a product with a matrix of roots of unity. A long one whose
//! length is known and has factors is split into short ones, as in an FFT.

use std::f32::consts::FRAC_PI_2;

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Float, Int, Sign::Signed};

use super::{Operator, gathers::counters};
use crate::{
    element::Element,
    node::Node,
    size::Size,
    tensor::{Mapped, Tensor},
};

pub const OPERATORS: &[Operator] = &[("DFT", 17, dft), ("STFT", 17, stft)];

/// The longest transform that is one product if it could be split.
const LONGEST_PRODUCT: i64 = 512;

/// The cosine and the sine of `steps` out of the `period` steps of a turn, both `i64`. The angle is
/// reduced in integers, so that quarter turns are exact and mirrored angles have equal magnitudes.
pub fn turn(steps: Int, period: Int) -> [Float; 2] {
    let quarters = steps.binary("arith.remui", period) * 4;
    let nearest = (quarters * 2 + period).binary("arith.divui", period * 2);
    let rest = quarters - nearest * period;
    let angle = rest.to_f32(Signed) / period.to_f32(Signed) * FRAC_PI_2;
    let (cosine, sine) = (angle.unary("math.cos"), angle.unary("math.sin"));
    let [is_odd, is_opposite] = [1, 2].map(|bit: i64| (nearest & bit).is(Compare::Ne, 0));
    [is_odd.select(-sine, cosine), is_odd.select(cosine, sine)]
        .map(|it| is_opposite.select(-it, it))
}

/// A transform in one direction. Its tensors have the axes `[outer, length, inner, parts]`, where
/// there are two parts, or one for real numbers.
#[derive(Clone, Copy)]
struct Transform {
    at: Builder,
    is_inverse: bool,
}

impl Transform {
    /// The first `kept` frequencies of `signal`, without any scale.
    fn apply(self, signal: &Tensor, kept: Size) -> Tensor {
        let (at, two) = (self.at, Size::from(2));
        let [outer, length, inner, parts] = [0, 1, 2, 3].map(|axis| signal.sizes[axis]);
        let long = length.fixed().filter(|&length| length > LONGEST_PRODUCT);
        let factor =
            |length: i64| (2..=length.isqrt().min(LONGEST_PRODUCT)).rfind(|it| length % it == 0);
        let Some(coarse) = long.and_then(factor).map(Size::from) else {
            return self.product(signal, kept);
        };
        let fine = length.floor_div(coarse);
        let columns =
            self.product(&signal.reshape(at, &[outer, coarse, fine * inner, parts]), coarse);
        let columns = columns.reshape(at, &[outer, coarse, fine, inner, two]);
        let roots = self.roots([coarse, two, fine, two], length, columns.element);
        let operands = [columns.along([0, 1, 2, 3, 5]), roots.along([1, 5, 2, 4])];
        let turned = self.sums(&columns.sizes, 1, (columns.element, operands));
        let rows = self.apply(&turned.reshape(at, &[outer * coarse, fine, inner, two]), fine);
        let rows = rows.reshape(at, &columns.sizes).transpose(at, &[0, 2, 1, 3, 4]);
        rows.reshape(at, &[outer, length, inner, two]).narrow(at, 1, Size::ZERO, kept)
    }

    fn product(self, signal: &Tensor, kept: Size) -> Tensor {
        let [outer, length, inner, parts] = [0, 1, 2, 3].map(|axis| signal.sizes[axis]);
        let roots = self.roots([length, parts, kept, 2.into()], length, signal.element);
        let operands = [signal.along([0, 4, 2, 5]), roots.along([4, 5, 1, 3])];
        self.sums(&[outer, kept, inner, 2.into()], 2, (signal.element, operands))
    }

    fn sums(
        self,
        sizes: &[Size],
        reduced: usize,
        (element, factors): (Element, [Mapped; 2]),
    ) -> Tensor {
        Tensor::sums(self.at, element, sizes, reduced, &factors, |at, x| at.mul(x[0], x[1]))
    }

    /// At `[n, from, k, to]`, what part `from` of a number adds to part `to` of its product with the
    /// root of unity that is `n k` steps out of `period`.
    fn roots(self, sizes: [Size; 4], period: Size, element: Element) -> Tensor {
        let wide = |at: Builder, index: Value| Int { at, value: Element::I64.of_index(at, index) };
        let table = Tensor::generate(self.at, element, &[period, 2.into()], |at, index| {
            let [cosine, sine] = turn(wide(at, index[0]), wide(at, period.value(at)));
            let sine = if self.is_inverse { sine } else { -sine };
            Element::F32.cast(
                at,
                wide(at, index[1]).is(Compare::Eq, 0).select(cosine, sine).value,
                element,
            )
        });
        Tensor::map(self.at, element, &sizes, &[], |at, _| {
            let loops = counters(at, 0..4);
            let steps = at.apply("arith.remui", &[at.mul(loops[0], loops[2]), period.value(at)]);
            let value = table.read(at, &[steps, at.apply("arith.xori", &[loops[1], loops[3]])]);
            let negated = at.apply("arith.negf", &[value]);
            at.select(at.compare(Compare::Ugt, loops[1], loops[3]), negated, value)
        })
    }
}

/// The last size of `signal`, which says whether it is real.
fn parts_of(node: &Node<'_>, signal: &Tensor) -> Result<Size> {
    node.expect_floats(signal)?;
    let problem = format!("{signal} must end in an axis of size 1 or 2, after that of the signal");
    node.check(signal.rank() >= 2, || &problem)?;
    let parts = signal.sizes[signal.rank() - 1];
    node.require(parts.equals(1).or(parts.equals(2)), &problem)?;
    Ok(parts)
}

fn dft(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let (parts, last) = (parts_of(node, input)?, input.rank() - 1);
    let axis = match node.optional(2)? {
        Some(axis) => node.size_in(axis)?,
        None => node.int_or("axis", if node.opset < 20 { 1 } else { -2 })?.into(),
    };
    let axes = node.listed_axes(&[axis], input.rank())?;
    node.require(
        axes.contains(last as i64).negated(),
        "the last axis holds the parts of a number",
    )?;
    let (is_inverse, is_one_sided) = (node.flag("inverse", false)?, node.flag("onesided", false)?);
    let ([outer, given, inner], gives_reals) =
        (axes.in_the_middle(&input.sizes[..last]), is_inverse && is_one_sided);
    let length = match node.optional(1)? {
        Some(length) => node.size_in(length)?,
        None if gives_reals => (given - 1) * 2,
        None => given,
    };
    node.at_most(1, length, "the length of a transform must be positive")?;
    let (half, element) = (length.floor_div(2) + 1, input.element.computed());

    let mut padding = [[Size::ZERO; 2]; 4];
    padding[1][1] = if gives_reals { half } else { length } - given;
    let signal = input.cast(at, element).reshape(at, &[outer, given, inner, parts]);
    let mut signal = signal.padded(at, &padding, |at| element.constant(at, 0.0));
    if gives_reals {
        signal = with_conjugates(at, &signal, length);
    }
    let kept = if is_one_sided && !is_inverse { half } else { length };
    let mut spectrum = Transform { at, is_inverse }.apply(&signal, kept);
    if gives_reals {
        spectrum = spectrum.narrow(at, 3, Size::ZERO, Size::ONE);
    }
    if is_inverse {
        spectrum = spectrum
            .apply(at, element, |at, x| element.div(at, x, element.of_index(at, length.value(at))));
    }
    let sizes = (0..last).map(|axis| axes.value_for(axis, &[kept], input.sizes[axis]));
    Ok(vec![
        spectrum
            .cast(at, input.element)
            .reshape(at, &Vec::from_iter(sizes.chain([spectrum.sizes[3]]))),
    ])
}

/// All `length` frequencies of a real signal, from the first `half` of them.
fn with_conjugates(at: Builder, half: &Tensor, length: Size) -> Tensor {
    let mut sizes = half.sizes.clone();
    sizes[1] = length;
    Tensor::generate(at, half.element, &sizes, |at, index| {
        let mirrored = at.sub(length.value(at), index[1]);
        let is_mirrored = at.compare(Compare::Ult, mirrored, index[1]);
        let value = half
            .read(at, &[index[0], at.select(is_mirrored, mirrored, index[1]), index[2], index[3]]);
        let negates = at.all([is_mirrored, at.compare(Compare::Eq, index[3], at.index(1))]);
        at.select(negates, at.apply("arith.negf", &[value]), value)
    })
}

fn stft(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, mut input) = (node.at, node.input(0)?.clone());
    // PyTorch's exporters leave out the last axis of a real signal.
    if input.rank() == 2 {
        input = input.unsqueeze(at, &[2]);
    }
    node.check(input.rank() == 3, || format!("expected a batch of signals, but found {input}"))?;
    let (parts, step) = (parts_of(node, &input)?, node.size_in(node.input(1)?)?);
    let (batch, samples, element) = (input.sizes[0], input.sizes[1], input.element.computed());
    let stated = node.optional(3)?.map(|length| node.size_in(length)).transpose()?;
    let window = match node.optional(2)? {
        Some(_) => {
            node.shaped(2, &[stated.unwrap_or(node.ranked(2, 1)?.sizes[0])])?.cast(at, element)
        }
        None => Tensor::splat(at, element, &[stated.unwrap_or(samples)], 1.0),
    };
    let length = window.sizes[0];
    node.at_most(1, step.min(length), "the step and the length of a frame must be positive")?;
    node.at_most(length, samples, "a frame is longer than the signal")?;
    let count = (samples - length).floor_div(step) + 1;
    let frames =
        Tensor::map(at, element, &[batch, count, length, parts], &[window.along([2])], |at, x| {
            let loops = counters(at, 0..4);
            let sample = input.read(
                at,
                &[loops[0], at.add(at.mul(loops[1], step.value(at)), loops[2]), loops[3]],
            );
            at.mul(input.element.cast(at, sample, element), x[0])
        });
    let kept = if node.flag("onesided", true)? { length.floor_div(2) + 1 } else { length };
    let frames = frames.reshape(at, &[batch * count, length, Size::ONE, parts]);
    let spectrum = Transform { at, is_inverse: false }.apply(&frames, kept);
    Ok(vec![spectrum.cast(at, input.element).reshape(at, &[batch, count, kept, 2.into()])])
}
