//! Between the bits of a texel in memory and its red, green, blue and alpha.
//!
//! Both are four words. In memory those beyond the texel's size are zero; the four channels are the
//! bits of floats or integers, as the format has it.

use mtlc_format::image::{Channel, Encoding, Order, Texels};
use mtlc_spirv::program::{Kind, Numeric};
use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};

use crate::{
    Rules,
    code::{Code, FLOAT, FLOATS, WORDS},
};

const INTEGERS: Numeric = Numeric { kind: Kind::Signed, ..WORDS };

/// The channels in `raw`. `format` is a [code](mtlc_format::image::Format::code).
pub fn decode(code: &mut Code, raw: Word, format: Word, texels: Texels) -> Word {
    shared(code, ("decode", texels), [raw, format], |code, raw, format| {
        let stored = by_channel(code, format, texels, |code, it| decode_channels(code, raw, it));
        let one = if texels == Texels::Float { 1f32.to_bits() } else { 1 };
        let defaults = code.vector(WORDS, [0, 0, 0, one]);
        by_order(code, format, |code, order| {
            let lanes = (4..).zip(order.read()).map(|(default, lane)| lane.unwrap_or(default));
            code.shuffle(stored, defaults, &Vec::from_iter(lanes))
        })
    })
}

/// The inverse. It saturates, and rounds to the nearest, or of two to the even one.
pub fn encode(code: &mut Code, texel: Word, format: Word, texels: Texels, rules: Rules) -> Word {
    shared(code, ("encode", texels), [texel, format], |code, texel, format| {
        let stored = by_order(code, format, |code, order| {
            let lanes = order.stored().iter().copied();
            code.shuffle(texel, texel, &Vec::from_iter(lanes.clone().chain(lanes.len() as u32..4)))
        });
        by_channel(code, format, texels, |code, it| encode_channels(code, stored, it, rules))
    })
}

/// Runs `convert` in place if the format is known, and otherwise in one function for all images.
fn shared(
    code: &mut Code,
    (verb, texels): (&str, Texels),
    [value, format]: [Word; 2],
    convert: impl FnOnce(&mut Code, Word, Word) -> Word,
) -> Word {
    if code.known(format).is_some() {
        return convert(code, value, format);
    }
    let kind = if texels == Texels::Float { "floats" } else { "integers" };
    let key = (format!("{verb}_{kind}"), String::new());
    let write = |code: &mut Code, given: &[Word]| Some(convert(code, given[0], given[1]));
    code.functions.call(&mut code.body, key, &[value, format], write)
}

/// Channels of 32 bits need no conversion. Floats that are taken for integers, and the reverse, get
/// none either.
fn by_channel(
    code: &mut Code,
    format: Word,
    texels: Texels,
    arm: impl FnMut(&mut Code, Channel) -> Word,
) -> Word {
    let is_converted = |channel: &Channel| {
        channel.widths()[0] < 32 && (channel.texels() == Texels::Float) == (texels == Texels::Float)
    };
    let channels =
        [Channel::Uint32].into_iter().chain(Channel::ALL.into_iter().filter(is_converted));
    let selector = code.field(format, 0, 15);
    code.pick(selector, &Vec::from_iter(channels.map(|it| (it as u32, it))), arm)
}

fn by_order(code: &mut Code, format: Word, arm: impl FnMut(&mut Code, Order) -> Word) -> Word {
    let selector = code.field(format, 4, 15);
    code.pick(selector, &Order::ALL.map(|it| (it as u32, it)), arm)
}

/// The first bit of each channel.
fn offsets(channel: Channel) -> [u32; 4] {
    [0, 1, 2, 3].map(|lane| channel.widths()[..lane].iter().sum())
}

/// The largest integer of each channel.
fn largest(channel: Channel) -> [u32; 4] {
    channel.widths().map(|width| ((1 << width) - 1) >> u32::from(channel.is_signed()))
}

fn decode_channels(code: &mut Code, raw: Word, channel: Channel) -> Word {
    let floats = match (channel, channel.encoding()) {
        (Channel::Uint32, _) => return raw,
        (Channel::Float16, _) => unpack_halves(code, raw),
        (Channel::PackedFloat, _) => {
            // These are halves without the sign and the last bits.
            let word = code.lane(raw, 0);
            let [red, green, blue] = [(0, 0x7ff, 4), (11, 0x7ff, 20), (22, 0x3ff, 5)].map(|it| {
                let field = code.field(word, it.0, it.1);
                code.apply_number(Op::ShiftLeftLogical, field, it.2)
            });
            let pair = code.apply(Op::BitwiseOr, red, green);
            let halves = code.body.emit(Op::CompositeConstruct, WORDS, &[pair, blue, blue, blue]);
            unpack_halves(code, halves)
        }
        (_, Encoding::Uint | Encoding::Sint) => return fields(code, raw, channel),
        (_, Encoding::Srgb) => {
            let encoded = normalize(code, raw, channel);
            from_srgb(code, encoded)
        }
        _ => normalize(code, raw, channel),
    };
    code.body.cast(floats, Kind::Unsigned)
}

/// Each channel as an integer.
fn fields(code: &mut Code, raw: Word, channel: Channel) -> Word {
    let (offsets, widths) = (offsets(channel), channel.widths());
    let words = code.shuffle(raw, raw, &offsets.map(|offset| offset / 32));
    let above = code.vector(WORDS, [0, 1, 2, 3].map(|it| 32 - offsets[it] % 32 - widths[it]));
    let below = code.vector(WORDS, widths.map(|width| 32 - width));
    let raised = code.apply(Op::ShiftLeftLogical, words, above);
    let shift = if channel.is_signed() { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
    code.apply(shift, raised, below)
}

/// Each channel over its largest value, rounded correctly. A GPU's division is not, and need not even
/// give 1 for the largest. So the reciprocal is in two parts, of which the first multiplies exactly.
fn normalize(code: &mut Code, raw: Word, channel: Channel) -> Word {
    let integers = fields(code, raw, channel);
    let integers = code.body.cast(integers, Kind::Signed);
    let floats = code.body.emit(Op::ConvertSToF, FLOATS, &[integers]);
    let parts = largest(channel).map(|largest| {
        let reciprocal = f64::from(largest).recip();
        let spared = u32::MAX << (largest.ilog2() + 1);
        let high = f32::from_bits((reciprocal as f32).to_bits() & spared);
        [high, (reciprocal - f64::from(high)) as f32]
    });
    let [high, low] = [0, 1].map(|part| {
        let factor = code.floats(parts.map(|parts| parts[part]));
        code.apply(Op::FMul, floats, factor)
    });
    let quotient = code.apply(Op::FAdd, high, low);
    let least = code.float(quotient, -1.0);
    if channel.is_signed() { code.math(Glsl::FMax, &[quotient, least]) } else { quotient }
}

fn unpack_halves(code: &mut Code, words: Word) -> Word {
    let pairs = [0, 1].map(|lane| {
        let word = code.lane(words, lane);
        code.math_to(Glsl::UnpackHalf2x16, FLOAT.with_lanes(2), &[word])
    });
    code.body.emit(Op::CompositeConstruct, FLOATS, &pairs)
}

fn from_srgb(code: &mut Code, encoded: Word) -> Word {
    let base = code.apply_float(Op::FAdd, encoded, 0.055);
    let base = code.apply_float(Op::FDiv, base, 1.055);
    let exponent = code.float(base, 2.4);
    let bright = code.math(Glsl::Pow, &[base, exponent]);
    let dark = code.apply_float(Op::FDiv, encoded, 12.92);
    let is_dark = code.compare_number(Op::FOrdLessThanEqual, encoded, 0.04045f32.to_bits());
    let linear = code.select(is_dark, dark, bright);
    let is_white = code.compare_number(Op::FOrdEqual, encoded, 1f32.to_bits());
    let linear = code.select(is_white, encoded, linear);
    code.shuffle(linear, encoded, &[0, 1, 2, 7])
}

fn to_srgb(code: &mut Code, linear: Word) -> Word {
    let exponent = code.float(linear, 2.4f32.recip());
    let bright = code.math(Glsl::Pow, &[linear, exponent]);
    let bright = code.apply_float(Op::FMul, bright, 1.055);
    let bright = code.apply_float(Op::FSub, bright, 0.055);
    let dark = code.apply_float(Op::FMul, linear, 12.92);
    let is_bright = code.compare_number(Op::FOrdGreaterThan, linear, 0.003_130_8f32.to_bits());
    let encoded = code.select(is_bright, bright, dark);
    code.shuffle(encoded, linear, &[0, 1, 2, 7])
}

fn encode_channels(code: &mut Code, stored: Word, channel: Channel, rules: Rules) -> Word {
    if channel == Channel::Uint32 {
        return stored;
    }
    let (floats, largest) = (code.body.cast(stored, Kind::Float), largest(channel));
    let integers = match channel.encoding() {
        Encoding::Float if channel.is_packed() => small_floats(code, floats),
        Encoding::Float => return pack_halves(code, floats),
        Encoding::Uint => {
            let largest = code.vector(WORDS, largest);
            code.math(Glsl::UMin, &[stored, largest])
        }
        Encoding::Sint => {
            let bounds = [largest.map(|it| !it), largest].map(|it| code.vector(INTEGERS, it));
            let signed = code.body.cast(stored, Kind::Signed);
            code.math(Glsl::SClamp, &[signed, bounds[0], bounds[1]])
        }
        Encoding::Srgb => {
            let encoded = to_srgb(code, floats);
            quantize(code, encoded, channel, rules)
        }
        Encoding::Unorm | Encoding::Snorm => quantize(code, floats, channel, rules),
    };
    let mut bits = code.body.cast(integers, Kind::Unsigned);
    if channel.is_signed() {
        bits = code.apply_number(Op::BitwiseAnd, bits, 2 * largest[0] + 1);
    }
    let offsets = offsets(channel);
    let shifts = code.vector(WORDS, offsets.map(|offset| offset % 32));
    let placed = code.apply(Op::ShiftLeftLogical, bits, shifts);
    let mut words = [code.number(0); 4];
    for (lane, offset) in (0..).zip(offsets) {
        let (part, word) = (code.lane(placed, lane), &mut words[offset as usize / 32]);
        *word = if offset % 32 == 0 { part } else { code.apply(Op::BitwiseOr, *word, part) };
    }
    code.body.emit(Op::CompositeConstruct, WORDS, &words)
}

/// NaN becomes zero. OpenCL saturates the product, and Vulkan the factor, which never gives -128.
fn quantize(code: &mut Code, floats: Word, channel: Channel, rules: Rules) -> Word {
    let largest = largest(channel).map(|largest| largest as f32);
    let least = match rules {
        _ if !channel.is_signed() => 0.0,
        Rules::OpenCl => -largest[0] - 1.0,
        Rules::Vulkan => -largest[0],
    };
    let (most, least) = (code.floats(largest), code.float(floats, least));
    let mut scaled = code.apply(Op::FMul, floats, most);
    if channel.is_signed() {
        let is_nan = code.body.emit(Op::IsNan, FLOATS.with_kind(Kind::Bool), &[scaled]);
        let zero = code.float(floats, 0.0);
        scaled = code.select(is_nan, zero, scaled);
    }
    let clamped = code.math(Glsl::NClamp, &[scaled, least, most]);
    let rounded = code.math(Glsl::RoundEven, &[clamped]);
    code.body.emit(Op::ConvertFToS, INTEGERS, &[rounded])
}

fn pack_halves(code: &mut Code, floats: Word) -> Word {
    let [low, high] = [[0, 1], [2, 3]].map(|lanes| {
        let pair = code.shuffle(floats, floats, &lanes);
        code.math_to(Glsl::PackHalf2x16, Numeric::U32, &[pair])
    });
    let zero = code.number(0);
    code.body.emit(Op::CompositeConstruct, WORDS, &[low, high, zero, zero])
}

/// The fields of [`Channel::PackedFloat`]. A negative number becomes zero, and a finite one stays so.
fn small_floats(code: &mut Code, floats: Word) -> Word {
    let (zero, most) = (code.float(floats, 0.0), code.floats([65024.0, 65024.0, 64512.0, 0.0]));
    let bounded = code.math(Glsl::NClamp, &[floats, zero, most]);
    let is_finite = code.compare_number(Op::FOrdLessThan, floats, f32::INFINITY.to_bits());
    let bounded = code.select(is_finite, bounded, floats);
    let halves = pack_halves(code, bounded);
    let halves = fields(code, halves, Channel::Uint16);
    let halves = code.apply_number(Op::BitwiseAnd, halves, 0x7fff);
    let half_step = code.vector(WORDS, [8, 8, 16, 0]);
    let rounded = code.apply(Op::IAdd, halves, half_step);
    let rounded = code.select(is_finite, rounded, halves);
    let dropped = code.vector(WORDS, [4, 4, 5, 16]);
    code.apply(Op::ShiftRightLogical, rounded, dropped)
}
