//! `DequantizePacked`: the block formats of GGUF files, but for those that need large codebooks.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::Sign::Unsigned;

use super::blocks::look_up;
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::formulas::{Float, Int, Signed, arranged, float, index, int, share},
    },
    size::Size,
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[("DequantizePacked", 29, dequantize)];

const IQ4: [f64; 16] =
    [-127., -104., -83., -65., -49., -35., -22., -10., 1., 13., 25., 38., 53., 69., 89., 113.];
/// Twice the numbers of `float4e2m1`.
const FP4: [f64; 16] = [0., 1., 2., 3., 4., 6., 8., 12., 0., -1., -2., -3., -4., -6., -8., -12.];

/// A name, the elements and the bytes of a block, and the element at an `index` in one.
type Format = (&'static str, i64, i64, fn(Block<'_>, Int) -> Float);

const FORMATS: [Format; 18] = [
    ("q1_0", 128, 18, |b, j| b.half(0) * signed(b.field(2, 1, 1, j) * 2 - 1)),
    ("q2_0", 64, 18, |b, j| b.half(0) * signed(b.field(2, 2, 1, j) - 1)),
    ("q4_0", 32, 18, |b, j| b.half(0) * signed(b.field(2, 4, 16, j) - 8)),
    ("q4_1", 32, 20, |b, j| b.half(0) * signed(b.field(4, 4, 16, j)) + b.half(2)),
    ("q5_0", 32, 22, |b, j| {
        b.half(0) * signed((b.field(6, 4, 16, j) | (b.field(2, 1, 1, j) << 4)) - 16)
    }),
    ("q5_1", 32, 24, |b, j| {
        b.half(0) * signed(b.field(8, 4, 16, j) | (b.field(4, 1, 1, j) << 4)) + b.half(2)
    }),
    ("q8_0", 32, 34, |b, j| b.half(0) * b.signed_byte(j + 2)),
    ("q8_1", 32, 36, |b, j| b.half(0) * b.signed_byte(j + 4)),
    ("q2_k", 256, 84, |b, j| {
        let both = b.byte(over(j, 16));
        b.half(80) * signed(both & 15) * signed(b.field(16, 2, 32, j))
            - b.half(82) * signed(both >> 4)
    }),
    ("q3_k", 256, 110, |b, j| {
        let scale = b.field(96, 4, 8, over(j, 16)) | (b.field(104, 2, 4, over(j, 16)) << 4);
        b.half(108)
            * signed(scale - 32)
            * signed((b.field(32, 2, 32, j) | (b.field(0, 1, 32, j) << 2)) - 4)
    }),
    ("q4_k", 256, 144, |b, j| b.with_six_bit_scales(j, b.field(16, 4, 32, j))),
    ("q5_k", 256, 176, |b, j| {
        b.with_six_bit_scales(j, b.field(48, 4, 32, j) | (b.field(16, 1, 32, j) << 4))
    }),
    ("q6_k", 256, 210, |b, j| {
        let level = b.field(0, 4, 64, j) | (b.field(128, 2, 32, j) << 4);
        b.half(208) * b.signed_byte(over(j, 16) + 192) * signed(level - 32)
    }),
    ("q8_k", 256, 292, |b, j| (b.pair(0) | (b.pair(2) << 16)).as_f32() * b.signed_byte(j + 4)),
    ("iq4_nl", 32, 18, |b, j| b.half(0) * coded(b.field(2, 4, 16, j), &IQ4)),
    ("iq4_xs", 256, 136, |b, j| {
        let scale = b.field(4, 4, 1, over(j, 32)) | (b.field(2, 2, 1, over(j, 32)) << 4);
        b.half(0) * signed(scale - 32) * coded(b.field(8, 4, 16, j), &IQ4)
    }),
    ("tq2_0", 256, 66, |b, j| b.half(64) * signed(b.field(0, 2, 32, j) - 1)),
    ("mxfp4", 32, 17, |b, j| {
        let exponent = b.byte(j.number(0));
        coded(b.field(1, 4, 16, j), &FP4).scaled(exponent - 128)
    }),
];

/// The bytes of one block, in the body of an op. Its numbers are `i32`s.
#[derive(Clone, Copy)]
struct Block<'a> {
    at: Builder,
    blocks: &'a Tensor,
    row: Value,
}

impl Block<'_> {
    fn byte(self, place: Int) -> Int {
        int(self.at, self.blocks.read(self.at, &[self.row, place.value])).resize(Unsigned, 32)
    }

    fn signed_byte(self, place: Int) -> Float {
        signed((self.byte(place) ^ 128) - 128)
    }

    fn pair(self, start: i64) -> Int {
        self.byte(index(self.at, start)) | (self.byte(index(self.at, start + 1)) << 8)
    }

    fn half(self, start: i64) -> Float {
        self.pair(start).resize(Unsigned, 16).as_float(self.at.context().f16()).widen()
    }

    /// Field `number` of those from byte `start` on. Of each `run` of bytes, the lowest `bits` of all
    /// come first, then the next.
    fn field(self, start: i64, bits: i64, run: i64, number: Int) -> Int {
        let place = over(number, run * 8 / bits) * run + number.binary("arith.remui", run) + start;
        let shift = over(number, run).binary("arith.remui", 8 / bits).resize(Signed, 32) * bits;
        (self.byte(place) >> shift) & ((1 << bits) - 1)
    }

    /// Element `number`, where twelve bytes hold a scale and a minimum for each 32.
    fn with_six_bit_scales(self, number: Int, level: Int) -> Float {
        let part = over(number, 32);
        let (is_early, column) = (part.is(Compare::Ult, 4), part.binary("arith.remui", 4));
        let [scale, minimum] = [(4, 0), (8, 4)].map(|(start, shift)| {
            let (own, low) = (self.byte(column + start), (self.byte(column + 12) >> shift) & 15);
            signed(is_early.select(own & 63, low | ((own >> 6) << 4)))
        });
        self.half(0) * scale * signed(level) - self.half(2) * minimum
    }
}

fn over(number: Int, divisor: i64) -> Int {
    number.binary("arith.divui", divisor)
}

fn signed(number: Int) -> Float {
    number.to_f32(Signed)
}

fn coded(code: Int, table: &[f64]) -> Float {
    float(code.at, look_up(code, table, Element::F32))
}

fn dequantize(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (name, bytes) = (node.required("format", Node::string)?, node.ranked(0, 1)?);
    let found = FORMATS.iter().find(|format| name.strip_prefix("gguf:") == Some(format.0));
    let &(_, elements, length, element_at) = found.ok_or_else(|| {
        let known = FORMATS.map(|format| format.0).join(", ");
        node.unsupported(format!("mtlc lacks the format {name:?}; of GGUF's, it reads {known}"))
    })?;
    let shape = node.required("shape", Node::ints)?;
    let count =
        shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size >= 0));
    let (Some(count), Some(&last)) = (count, shape.last()) else {
        return Err(node.invalid(format!("{shape:?} is not the shape of a tensor of blocks")));
    };
    share(node, last.into(), elements, "columns")?;
    let to = node.element("output_dtype")?.unwrap_or(Element::F32);
    node.check(
        bytes.element == Element::U8 && to.is_float(),
        || "expected uint8 in, and floats out",
    )?;
    let blocks = arranged(node, bytes, &[count / elements, length].map(Size::from), "the input")?;
    let decoded =
        Tensor::generate(node.at, to, &[blocks.sizes[0], elements.into()], |at, place| {
            let element =
                element_at(Block { at, blocks: &blocks, row: place[0] }, int(at, place[1]));
            Element::F32.cast(at, element.value, to)
        });
    Ok(vec![decoded.reshape(node.at, &Vec::from_iter(shape.into_iter().map(Size::from)))])
}
