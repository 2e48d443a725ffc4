//! `mtlc-unpack-fields`: turns a few bits of a word into a float without a conversion.
//!
//! GPUs convert and shift at a fraction of the rate at which they add, and a product with quantized
//! weights does little else. So the bits stay where they are, as the mantissa of a power of two
//! whose last place they then count. One subtraction removes that power and any zero point, exactly.
//! A word has room for two `f16`s, which are then computed on together, up to their scale.

use mtlc_format::target::MathMode;
use mtlc_ir::{Builder, Op, PassContext, Result, Type, Value, conventions::SCHEDULE, upstream};

use super::bits::{self, with_constant};

/// The widest field. With its zero point, it is a whole number in an `f16`.
const MOST_BITS: u32 = 8;
/// How many ops a search goes back through.
const DEEPEST: u32 = 12;

/// Rewrites the floats of a generated kernel that are such fields, less a constant or another field.
pub fn unpack_fields(kernel: Op, context: &mut PassContext<'_>) -> Result {
    if !kernel.has_attr(SCHEDULE) {
        return Ok(());
    }
    let mut has_changed = false;
    for op in kernel.descendants().into_iter().rev() {
        if has_changed && op.regions().is_empty() && op.is_dead() {
            op.erase();
        } else if matches!(
            op.name(),
            "arith.sitofp" | "arith.uitofp" | "arith.subf" | "arith.addf" | "arith.extf"
        ) && let Some(number) = Number::of_float(op.result(0), DEEPEST)
            && (context.options.target.math == MathMode::Strict || resists_regrouping(op.result(0)))
        {
            let value = number.write(Builder::before(op), op.result(0).ty());
            op.replace(&[value]);
            compute_in_pairs(value);
            has_changed = true;
        }
    }
    if has_changed {
        upstream::simplify(kernel);
    }
    Ok(())
}

/// Whether fast math leaves the subtraction that gives `value` alone. Merged with a later sum or a
/// constant factor, it would round while the power of two is still there.
fn resists_regrouping(value: Value) -> bool {
    let is_variable = |factor: Value| factor.constant().is_none();
    value
        .uses()
        .iter()
        .all(|&(user, at)| user.is("arith.mulf") && is_variable(user.operand(1 - at)))
}

/// Where `value` is one of a pair, applies to the whole pair the ops that follow with an operand
/// which others have too. The ops for the other one then turn out to be the same.
fn compute_in_pairs(mut value: Value) {
    while let [(user, position)] = value.uses()[..]
        && matches!(user.name(), "arith.mulf" | "arith.addf" | "arith.subf")
        && user.operand(1 - position).each_use().nth(1).is_some()
        && let Some(result) =
            on_pair(Builder::before(user), user.name(), [0, 1].map(|at| user.operand(at)), position)
    {
        user.replace(&[result]);
        value = result;
    }
}

/// The op `name`, computed on the whole pair of which the operand at `position` is one, if it is.
fn on_pair(
    builder: Builder,
    name: &'static str,
    mut operands: [Value; 2],
    position: usize,
) -> Option<Value> {
    let extract = operands[position].defined_by("vector.extract")?;
    let pair = extract.operand(0);
    operands[1 - position] =
        builder.value("vector.broadcast", &[operands[1 - position]], pair.ty());
    operands[position] = pair;
    Some(bits::lane(builder, builder.apply(name, &operands), extract.ints("static_position")[0]))
}

/// Some bits of an integer, as the number that they spell.
#[derive(Clone, Copy)]
struct Field {
    word: Value,
    shift: u32,
    bits: u32,
    is_signed: bool,
}

/// `field - zero_point + constant`.
#[derive(Clone, Copy)]
struct Number {
    field: Field,
    zero_point: Option<Field>,
    constant: i64,
}

impl Field {
    /// The field that is extended to the integer `value`. One that fills it has no sign yet.
    fn of(value: Value, depth: u32) -> Self {
        let width = bits::width(value.ty()).unwrap_or_default();
        let whole = Self { word: value, shift: 0, bits: width, is_signed: false };
        let op = value.defining_op().filter(|op| depth > 0 && op.dialect() == "arith");
        op.and_then(|op| Self::after(op, width, depth - 1))
            .filter(|it| it.word.ty().integer_width().is_some_and(|width| width <= 32))
            .unwrap_or(whole)
    }

    fn after(op: Op, width: u32, depth: u32) -> Option<Self> {
        let amount = |op: Op| u32::try_from(op.operand(1).constant_int()?).ok();
        let read = |is_signed| Self::read(op.operand(0), is_signed, depth);
        let low = |field: Self, bits| {
            (bits <= field.bits).then_some(Self { bits, is_signed: false, ..field })
        };
        let high = |field: Self, by| {
            (by < field.bits).then(|| Self {
                shift: field.shift + by,
                bits: field.bits - by,
                ..field
            })
        };
        match op.name() {
            "arith.extui" => read(false),
            "arith.extsi" => read(true),
            "arith.trunci" => {
                Some(Self::of(op.operand(0), depth)).map(|it| low(it, width).unwrap_or(it))
            }
            "arith.andi" => {
                let mask =
                    amount(op).filter(|mask| *mask > 0 && mask & mask.wrapping_add(1) == 0)?;
                let field = Self::of(op.operand(0), depth);
                low(field, mask.count_ones()).or((!field.is_signed).then_some(field))
            }
            "arith.shrui" => high(read(false)?, amount(op)?),
            "arith.shrsi" => {
                let after_left = || {
                    let left = op.operand(0).defined_by("arith.shli")?;
                    let (by, field) = (amount(left)?, Self::of(left.operand(0), depth));
                    let field = Self { is_signed: true, ..low(field, width.checked_sub(by)?)? };
                    high(field, amount(op)?.checked_sub(by)?)
                };
                after_left().or_else(|| high(read(true)?, amount(op)?))
            }
            _ => None,
        }
    }

    /// The field whose number is `value`, read with or without a sign.
    fn read(value: Value, is_signed: bool, depth: u32) -> Option<Self> {
        let field = Self::of(value, depth);
        match Some(field.bits) == bits::width(value.ty()) {
            true => Some(Self { is_signed, ..field }),
            false => (is_signed || !field.is_signed).then_some(field),
        }
    }

    fn least(self) -> i64 {
        if self.is_signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    fn most(self) -> i64 {
        self.least() + (1 << self.bits) - 1
    }

    /// A float of type `ty` that is larger than the field's number by the integer beside it.
    fn raised(self, builder: Builder, ty: Type) -> (Value, i64) {
        let (width, mantissa, bias) = if ty.is_f16() { (16, 10, 15) } else { (32, 23, 127) };
        // Fields of one word share the shift, and those of two `f16`s the mask.
        let (half, place) = match self.shift % width + self.bits <= width {
            true => (self.shift / width * width, self.shift % width),
            false => (0, self.shift),
        };
        let moved = [0, width / 2, place]
            .into_iter()
            .find(|&by| by <= place && place - by + self.bits <= mantissa);
        let moved = moved.unwrap_or(place);
        let (place, twice) =
            (place - moved, |bits: i64| if width == 16 { bits << 16 | bits } else { bits });
        let power = i64::from(bias + mantissa - place) << mantissa;

        let word = bits::to_integer(builder, self.word, 32);
        let word = with_constant(builder, "arith.shrui", word, moved.into());
        let word =
            with_constant(builder, "arith.andi", word, twice(((1 << self.bits) - 1) << place));
        // Flipping the sign bit adds half of the range.
        let word =
            with_constant(builder, "arith.xori", word, twice(power | -self.least() << place));
        let float = match ty.is_f16() {
            true => bits::lane(builder, bits::halves(builder, word), (half / 16).into()),
            false => bits::from_integer(builder, word, ty),
        };
        (float, (1 << (mantissa - place)) - self.least())
    }
}

impl Number {
    /// The float `value`, if it is such a number without rounding.
    fn of_float(value: Value, depth: u32) -> Option<Self> {
        let (op, ty, depth) = (value.defining_op()?, value.ty(), depth.checked_sub(1)?);
        let operand = |position| Self::of_float(op.operand(position), depth);
        let constant = || {
            let float = op.operand(1).constant()?.as_float()?;
            (float.fract() == 0.0 && float.abs() < 1024.0).then_some(float as i64)
        };
        let number = match op.name() {
            "arith.sitofp" => Self::of_integer(op.operand(0), true, depth)?,
            "arith.uitofp" => Self::of_integer(op.operand(0), false, depth)?,
            "arith.extf" => operand(0)?,
            "arith.addf" => constant().and_then(|constant| Some(operand(0)?.plus(constant)))?,
            "arith.subf" => match constant() {
                Some(constant) => operand(0)?.plus(-constant),
                None => operand(0)?.minus(operand(1)?)?,
            },
            _ => return None,
        };
        let limit = if ty.is_bf16() { 256 } else { 512 };
        let is_exact = number.is_within(-limit, limit) && number.constant.abs() <= 256;
        (is_exact && (ty.is_f32() || ty.is_f16() || ty.is_bf16())).then_some(number)
    }

    /// The integer `value`, read with or without a sign.
    fn of_integer(value: Value, is_signed: bool, depth: u32) -> Option<Self> {
        let width = value.ty().integer_width().filter(|width| *width > 1)?;
        let sum = || {
            let (op, depth) = (value.defining_op()?, depth.checked_sub(1)?);
            let operand = |position| Self::of_integer(op.operand(position), is_signed, depth);
            let constant = || op.operand(1).constant_int().filter(|it| (-1024..1024).contains(it));
            let number = match op.name() {
                "arith.extsi" => Self::of_integer(op.operand(0), true, depth)?,
                "arith.extui" => Self::of_integer(op.operand(0), false, depth)?,
                "arith.addi" => constant().and_then(|constant| Some(operand(0)?.plus(constant)))?,
                "arith.subi" => match constant() {
                    Some(constant) => operand(0)?.plus(-constant),
                    None => operand(0)?.minus(operand(1)?)?,
                },
                _ => return None,
            };
            let half = 1 << (width.min(32) - 1);
            let least = if is_signed { -half } else { 0 };
            number.is_within(least, least + 2 * half - 1).then_some(number)
        };
        sum().or_else(|| {
            let field = Field::read(value, is_signed, depth).filter(|it| it.bits <= MOST_BITS)?;
            Some(Self { field, zero_point: None, constant: 0 })
        })
    }

    fn plus(self, constant: i64) -> Self {
        Self { constant: self.constant + constant, ..self }
    }

    fn minus(self, other: Self) -> Option<Self> {
        let is_plain = self.zero_point.is_none() && other.zero_point.is_none();
        is_plain.then(|| Self { zero_point: Some(other.field), ..self.plus(-other.constant) })
    }

    fn is_within(self, least: i64, most: i64) -> bool {
        let [low, high] = self.zero_point.map_or([0, 0], |zero| [zero.least(), zero.most()]);
        self.field.least() - high + self.constant >= least
            && self.field.most() - low + self.constant <= most
    }

    fn write(self, builder: Builder, ty: Type) -> Value {
        let wide = if ty.is_f16() { ty } else { ty.context().f32() };
        let (raised, excess) = self.field.raised(builder, wide);
        let constant = |number: i64| builder.float(wide, number as f64);
        let subtrahend = match self.zero_point.map(|zero| zero.raised(builder, wide)) {
            Some((zero, own)) => {
                builder.apply("arith.addf", &[zero, constant(excess - self.constant - own)])
            }
            None => constant(excess - self.constant),
        };
        let operands = [raised, subtrahend];
        let difference = on_pair(builder, "arith.subf", operands, 0)
            .unwrap_or_else(|| builder.apply("arith.subf", &operands));
        builder.convert_float(difference, ty)
    }
}
