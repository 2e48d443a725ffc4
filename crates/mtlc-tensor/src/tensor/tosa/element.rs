//! Element types with their signs, and arithmetic on single elements.

use mtlc_ir::{Builder, Compare, Type, Value};

/// An element type of TOSA.
#[derive(Clone, Copy)]
pub struct Element {
    /// The signless type that holds it. An `i48` is held in an `i64`, which a buffer can store.
    pub ty: Type,
    pub width: u32,
    /// Also true for `i1`.
    pub is_unsigned: bool,
}

impl Element {
    /// The elements of `ty` as the source declares it.
    pub fn of(ty: Type) -> Self {
        let ty = ty.element().quantized_storage().unwrap_or(ty.element());
        match ty.integer_width() {
            Some(width) => Self {
                ty: ty.context().integer(if width == 48 { 64 } else { width }),
                width,
                is_unsigned: ty.is_unsigned() || width == 1,
            },
            None => Self { ty, width: ty.float_width().unwrap_or(64), is_unsigned: false },
        }
    }

    /// The signed integer of `width` bits.
    pub fn integer(at: Builder, width: u32) -> Self {
        Self::of(at.context().integer(width))
    }

    pub fn is_float(self) -> bool {
        self.ty.is_float()
    }

    /// The type in which to compute: `f32` for narrower floats, and otherwise this one.
    pub fn computed(self) -> Self {
        if self.is_float() && self.width < 32 { Self::of(self.ty.context().f32()) } else { self }
    }

    /// The one of three that is for this kind of number.
    pub fn choose<T>(self, float: T, signed: T, unsigned: T) -> T {
        match (self.is_float(), self.is_unsigned) {
            (true, _) => float,
            (_, false) => signed,
            (_, true) => unsigned,
        }
    }

    /// The least and the greatest integer.
    pub fn range(self) -> [i128; 2] {
        let count = 1i128 << self.width;
        let least = if self.is_unsigned { 0 } else { -count / 2 };
        [least, least + count - 1]
    }

    pub fn constant(self, at: Builder, number: i64) -> Value {
        if self.is_float() { at.float(self.ty, number as f64) } else { at.int(self.ty, number) }
    }

    /// What `tosa.cast` makes of `value`, which has this type.
    pub fn cast(self, at: Builder, value: Value, to: Self) -> Value {
        match (self.is_float(), to.is_float()) {
            _ if self.ty == to.ty && self.width <= to.width => value,
            (true, false) if to.width == 1 => at.compare_floats("une", value, at.zero(self.ty)),
            (false, false) if to.width == 1 => at.compare(Compare::Ne, value, at.zero(self.ty)),
            (true, true) if self.width == to.width => {
                at.convert_float(at.convert_float(value, at.context().f32()), to.ty)
            }
            (true, true) => at.convert_float(value, to.ty),
            (true, false) => round(at, at.convert_float(value, self.computed().ty), to),
            (false, true) => {
                let name = if self.is_unsigned { "arith.uitofp" } else { "arith.sitofp" };
                at.value(name, &[value], to.ty)
            }
            (false, false) if self.width > to.width => {
                let low = at.resize(value, at.context().integer(to.width), !self.is_unsigned);
                at.resize(low, to.ty, !to.is_unsigned)
            }
            (false, false) => at.resize(value, to.ty, !self.is_unsigned),
        }
    }

    /// The integer of this type that is nearest to `value`, which is signed and may be wider.
    pub fn saturate(self, at: Builder, mut value: Value) -> Value {
        let (wide, [least, greatest]) = (Self::of(value.ty()), self.range());
        if least > wide.range()[0] {
            value = at.apply("arith.maxsi", &[value, wide.constant(at, least as i64)]);
        }
        if greatest < wide.range()[1] {
            value = at.apply("arith.minsi", &[value, wide.constant(at, greatest as i64)]);
        }
        at.resize(value, self.ty, !wide.is_unsigned)
    }

    /// `value / 2^amount`, rounded down.
    pub fn shift_right(self, at: Builder, value: Value, amount: Value) -> Value {
        at.apply(if self.is_unsigned { "arith.shrui" } else { "arith.shrsi" }, &[value, amount])
    }

    /// `value / 2^amount`, rounded to nearest, and up in a tie. Nothing overflows.
    pub fn shift_right_rounding(self, at: Builder, value: Value, amount: Value) -> Value {
        let step = match amount.constant_int() {
            Some(amount) => self.constant(at, amount.min(1)),
            None => at.apply("arith.minui", &[amount, self.constant(at, 1)]),
        };
        let twice = self.shift_right(at, value, at.sub(amount, step));
        at.add(self.shift_right(at, twice, step), at.apply("arith.andi", &[twice, step]))
    }
}

/// Rounds to nearest even, and saturates. TOSA leaves NaN open, and it gives zero.
fn round(at: Builder, value: Value, to: Element) -> Value {
    let [least, greatest] = to.range();
    let rounded = at.apply("math.roundeven", &[value]);
    // Both are zero or powers of two, so they are exact, which `greatest` need not be.
    let [low, beyond] = [least, greatest + 1].map(|bound| at.float(value.ty(), bound as f64));
    let raised = at.select(at.compare_floats("olt", rounded, low), low, rounded);
    let fits = at.compare_floats("olt", raised, beyond);
    let name = if to.is_unsigned { "arith.fptoui" } else { "arith.fptosi" };
    let integer = at.value(name, &[at.select(fits, raised, at.zero(value.ty()))], to.ty);
    at.select(at.compare_floats("oge", rounded, beyond), to.constant(at, greatest as i64), integer)
}
