//! From coordinates to texels: addressing and filtering, by the formulas of OpenCL's specification.

use mtlc_format::image::{Addressing, Sampler, Texels};
use mtlc_spirv::program::{Kind, Numeric};
use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};

use crate::{
    Rules,
    code::{Code, EITHER, FLOAT, FLOATS, WORDS},
    memory::{Image, Shape},
};

/// The largest float that is an `int`.
const LARGEST_INDEX: f32 = 2_147_483_520.0;

/// A read through a sampler. Its values are 32-bit scalars, and its integers unsigned.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub texels: Texels,
    pub sampler: Word,
    /// Floats or integers. The layer is the last.
    pub coordinates: &'a [Word],
    /// Texels to add along each axis, or none.
    pub offsets: &'a [Word],
    /// The channel to take of the four texels that a linear filter would blend.
    pub gathered: Option<u32>,
}

/// One coordinate that is not a layer.
struct Axis {
    size: Word,
    /// Whether its addressing is each of these.
    is_border: Word,
    is_repeat: Word,
    is_mirrored: Word,
    /// In texels.
    position: Word,
    offset: Option<Word>,
}

/// A coordinate of the image, and whether that is read in place of the border.
type Tap = [Word; 2];

/// The four channels, as words.
pub fn sample(code: &mut Code, image: &mut Image, sample: Sample, rules: Rules) -> Word {
    let Sample { texels, sampler, coordinates, gathered, .. } = sample;
    let (shape, count) = (image.shape(code), image.parameter.dimensions.axes());
    let is_float = code.body.type_of(coordinates[0]) == FLOAT;
    let axes = Vec::from_iter((0..count).map(|axis| Axis::new(code, &shape, sample, axis, rules)));
    let layer = coordinates.get(count).map(|&layer| {
        let rounded = if is_float { code.math(Glsl::RoundEven, &[layer]) } else { layer };
        let index = to_index(code, rounded);
        clamp(code, index, shape.size[count])
    });
    let mut read = |code: &mut Code, taps: &[Tap]| {
        let index = shape.index(code, &Vec::from_iter(taps.iter().map(|it| it[0]).chain(layer)));
        let is_inside =
            taps.iter().map(|tap| tap[1]).reduce(|a, b| code.apply(Op::LogicalAnd, a, b));
        image.read(code, &shape, [index, is_inside.expect("an image has an axis")], texels)
    };
    if let Some(channel) = gathered {
        let [(x, _), (y, _)] = [0, 1].map(|axis| axes[axis].neighbours(code));
        let lanes = [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(i, j)| {
            let texel = read(code, &[x[i], y[j]]);
            code.lane(texel, channel)
        });
        return code.body.emit(Op::CompositeConstruct, WORDS, &lanes);
    }
    let is_linear = match is_float && texels == Texels::Float {
        true => has(code, sampler, Sampler::LINEAR),
        false => code.truth(false),
    };
    code.pick(is_linear, EITHER, |code, is_linear| match is_linear {
        true => blend(code, &axes, &mut read),
        false => {
            let taps = Vec::from_iter(axes.iter().map(|axis| axis.nearest(code)));
            read(code, &taps)
        }
    })
}

/// The sum of the texels at the corners, each times the product of its weights along the axes.
fn blend(code: &mut Code, axes: &[Axis], read: &mut impl FnMut(&mut Code, &[Tap]) -> Word) -> Word {
    let sides = Vec::from_iter(axes.iter().map(|axis| axis.neighbours(code)));
    let mut sum = None;
    for corner in 0..1 << axes.len() {
        let (taps, weights): (Vec<Tap>, Vec<Word>) = (sides.iter().enumerate())
            .map(|(axis, (taps, weights))| (taps[corner >> axis & 1], weights[corner >> axis & 1]))
            .unzip();
        let weight = weights[1..].iter().fold(weights[0], |a, &b| code.apply(Op::FMul, a, b));
        let texel = read(code, &taps);
        let texel = code.body.cast(texel, Kind::Float);
        let term = code.body.emit(Op::VectorTimesScalar, FLOATS, &[texel, weight]);
        sum = Some(sum.map_or(term, |sum| code.apply(Op::FAdd, sum, term)));
    }
    code.body.cast(sum.expect("there are corners"), Kind::Unsigned)
}

fn has(code: &mut Code, sampler: Word, bit: u32) -> Word {
    let bit = code.field(sampler, 0, bit);
    code.compare_number(Op::INotEqual, bit, 0)
}

/// A whole number as an integer, however large it is.
fn to_index(code: &mut Code, whole: Word) -> Word {
    if code.body.type_of(whole) != FLOAT {
        return whole;
    }
    let [least, most] = [-LARGEST_INDEX, LARGEST_INDEX].map(|bound| code.float(whole, bound));
    let bounded = code.math(Glsl::NClamp, &[whole, least, most]);
    let index = code.body.emit(Op::ConvertFToS, Numeric::U32.with_kind(Kind::Signed), &[bounded]);
    code.body.cast(index, Kind::Unsigned)
}

/// No index that leaves here is outside the image, whatever a NaN or a sampler's bits have made of it.
fn clamp(code: &mut Code, index: Word, size: Word) -> Word {
    let bounds = [index, code.number(0), code.apply_number(Op::ISub, size, 1)];
    let bounds = bounds.map(|value| code.body.cast(value, Kind::Signed));
    let clamped = code.math(Glsl::SClamp, &bounds);
    code.body.cast(clamped, Kind::Unsigned)
}

impl Axis {
    fn new(code: &mut Code, shape: &Shape, sample: Sample, axis: usize, rules: Rules) -> Self {
        let mut mode = code.field(sample.sampler, 0, Sampler::ADDRESSING);
        if axis > 0 {
            let own = code.field(sample.sampler, Sampler::SHIFTS[axis], Sampler::ADDRESSING);
            let has_own = code.compare_number(Op::INotEqual, own, 0);
            mode = code.select(has_own, own, mode);
        }
        let [is_border, is_repeat, is_mirrored] =
            [Addressing::Border, Addressing::Repeat, Addressing::Mirrored]
                .map(|it| code.compare_number(Op::IEqual, mode, it as u32));
        let (size, given) = (shape.size[axis], sample.coordinates[axis]);
        let offset = sample.offsets.get(axis).copied();
        let mut this = Self { size, is_border, is_repeat, is_mirrored, position: given, offset };
        if code.body.type_of(given) == FLOAT {
            let is_normalized = match rules {
                Rules::OpenCl => has(code, sample.sampler, Sampler::NORMALIZED),
                Rules::Vulkan => code.truth(true),
            };
            let scaled = this.scale(code, given, rules);
            this.position = code.select(is_normalized, scaled, given);
        }
        this
    }

    /// A normalized coordinate in texels, without whole periods.
    fn scale(&self, code: &mut Code, given: Word, rules: Rules) -> Word {
        let whole = code.math(Glsl::Floor, &[given]);
        let repeated = code.apply(Op::FSub, given, whole);
        let periods = code.apply_float(Op::FMul, given, 0.5);
        let periods = code.math(Glsl::RoundEven, &[periods]);
        let whole = code.apply_float(Op::FMul, periods, 2.0);
        let mut mirrored = code.apply(Op::FSub, given, whole);
        // Vulkan mirrors the index. That differs on the boundary of two texels, and for offsets.
        if rules == Rules::OpenCl {
            mirrored = code.math(Glsl::FAbs, &[mirrored]);
        }
        let folded = code.select(self.is_mirrored, mirrored, given);
        let folded = code.select(self.is_repeat, repeated, folded);
        let size = code.body.emit(Op::ConvertUToF, FLOAT, &[self.size]);
        code.apply(Op::FMul, folded, size)
    }

    fn nearest(&self, code: &mut Code) -> Tap {
        let is_float = code.body.type_of(self.position) == FLOAT;
        let whole = if is_float { code.math(Glsl::Floor, &[self.position]) } else { self.position };
        let index = to_index(code, whole);
        self.address(code, index)
    }

    /// The texels on either side of the position, and their weights.
    fn neighbours(&self, code: &mut Code) -> ([Tap; 2], [Word; 2]) {
        let centred = code.apply_float(Op::FSub, self.position, 0.5);
        let whole = code.math(Glsl::Floor, &[centred]);
        let fraction = code.apply(Op::FSub, centred, whole);
        let one = code.float(fraction, 1.0);
        let first = to_index(code, whole);
        let indices = [first, code.apply_number(Op::IAdd, first, 1)];
        (indices.map(|it| self.address(code, it)), [code.apply(Op::FSub, one, fraction), fraction])
    }

    /// Where an index that repeats is at most one period outside, unless it has an offset.
    fn address(&self, code: &mut Code, mut index: Word) -> Tap {
        let period = code.apply(Op::IAdd, self.size, self.size);
        let last = code.apply_number(Op::ISub, period, 1);
        // Whether an index is negative, and the one that it mirrors if so.
        let reflect = |code: &mut Code, index| {
            let is_negative = code.compare_number(Op::SLessThan, index, 0);
            let complement = code.apply_number(Op::BitwiseXor, index, u32::MAX);
            (is_negative, code.select(is_negative, complement, index))
        };
        if let Some(offset) = self.offset {
            let moved = code.apply(Op::IAdd, index, offset);
            let (is_negative, distance) = reflect(code, moved);
            let forward = code.apply(Op::UMod, distance, period);
            let backward = code.apply(Op::ISub, last, forward);
            let within = code.select(is_negative, backward, forward);
            let is_periodic = code.apply(Op::LogicalOr, self.is_repeat, self.is_mirrored);
            index = code.select(is_periodic, within, moved);
        }
        let (is_negative, distance) = reflect(code, index);
        let is_near = code.compare(Op::ULessThan, distance, self.size);
        let [above, below] = [Op::IAdd, Op::ISub].map(|op| code.apply(op, index, self.size));
        let repeated = code.select(is_near, index, below);
        let repeated = code.select(is_negative, above, repeated);
        let returning = code.apply(Op::ISub, last, distance);
        let mirrored = code.select(is_near, distance, returning);
        let wrapped = code.select(self.is_mirrored, mirrored, index);
        let wrapped = code.select(self.is_repeat, repeated, wrapped);
        let clamped = clamp(code, wrapped, self.size);

        let (is_inside, always) = (code.compare(Op::ULessThan, index, self.size), code.truth(true));
        [
            code.select(self.is_border, index, clamped),
            code.select(self.is_border, is_inside, always),
        ]
    }
}
