//! Arithmetic on integers at compile time.

use mtlc_ir::{Compare, Op, Type, Value};

/// Computes ops on the bits of integers, which are zero-extended.
#[derive(Clone, Copy)]
pub(crate) struct Evaluator {
    /// The bits of an `index`.
    pub index_width: u32,
}

impl Evaluator {
    pub fn width(self, ty: Type) -> Option<u32> {
        if ty.is_index() {
            Some(self.index_width)
        } else {
            ty.integer_width().filter(|&it| (1..=64).contains(&it))
        }
    }

    /// The bits of an integer constant.
    pub fn constant(self, value: Value) -> Option<u64> {
        Some(low_bits(value.constant()?.as_bits()?, self.width(value.ty())?))
    }

    /// The low bits that fit in `ty`.
    pub fn cut(self, bits: u64, ty: Type) -> u64 {
        low_bits(bits, self.width(ty).unwrap_or(64))
    }

    /// `bits` as a signed number of type `ty`.
    pub fn signed(self, bits: u64, ty: Type) -> i64 {
        let unused = 64 - self.width(ty).unwrap_or(64);
        bits.cast_signed() << unused >> unused
    }

    /// The one result of `op`, if `known` has its operands and they define it.
    pub fn evaluate(self, op: Op, known: impl Fn(Value) -> Option<u64>) -> Option<u64> {
        let name = op.name().strip_prefix("arith.")?;
        let operands = op.operands();
        let (&first, &last) = (operands.first()?, operands.last()?);
        let width = self.width(op.result(0).ty())?;
        if name == "andi" && [first, last].into_iter().any(|it| known(it) == Some(0)) {
            return Some(0);
        }
        let a = known(first)?;
        if name == "select" {
            return known(if a != 0 { operands[1] } else { last });
        }
        let b = known(last)?;
        let (x, y) = (self.signed(a, first.ty()), self.signed(b, last.ty()));
        let amount = (b < width.into()).then_some(b);
        let bits = match name {
            "addi" => a.wrapping_add(b),
            "subi" => a.wrapping_sub(b),
            "muli" => a.wrapping_mul(b),
            "divui" => a.checked_div(b)?,
            "remui" => a.checked_rem(b)?,
            "divsi" => x.checked_div(y)?.cast_unsigned(),
            "remsi" => x.checked_rem(y)?.cast_unsigned(),
            "andi" => a & b,
            "ori" => a | b,
            "xori" => a ^ b,
            "shli" => a << amount?,
            "shrui" => a >> amount?,
            "shrsi" => (x >> amount?).cast_unsigned(),
            "minui" => a.min(b),
            "maxui" => a.max(b),
            "minsi" => x.min(y).cast_unsigned(),
            "maxsi" => x.max(y).cast_unsigned(),
            "extui" | "trunci" | "index_castui" => a,
            "extsi" | "index_cast" => x.cast_unsigned(),
            "cmpi" => u64::from(match Compare::of(op)? {
                Compare::Eq => a == b,
                Compare::Ne => a != b,
                Compare::Slt => x < y,
                Compare::Sle => x <= y,
                Compare::Sgt => x > y,
                Compare::Sge => x >= y,
                Compare::Ult => a < b,
                Compare::Ule => a <= b,
                Compare::Ugt => a > b,
                Compare::Uge => a >= b,
            }),
            _ => return None,
        };
        Some(low_bits(bits, width))
    }

    /// The region that an `scf.if` or `scf.index_switch` runs when its operand has `bits`.
    pub fn chosen_region(self, op: Op, bits: u64) -> usize {
        if op.is("scf.if") {
            return usize::from(bits == 0);
        }
        let mut cases = op.ints("cases").into_iter();
        let is_chosen = |case: i64| low_bits(case.cast_unsigned(), self.index_width) == bits;
        cases.position(is_chosen).map_or(0, |case| case + 1)
    }
}

fn low_bits(bits: u64, width: u32) -> u64 {
    bits & u64::MAX >> (64 - width)
}

/// Whether `op` is cheap and defined for all operands, so that it may run where it is not needed.
pub fn can_run_anywhere(op: Op) -> bool {
    let Some(name) = op.name().strip_prefix("arith.") else { return false };
    match name {
        "shli" | "shrui" | "shrsi" | "divui" | "remui" | "divsi" | "remsi" => {
            let most = if name.starts_with("sh") { 31 } else { i32::MAX.into() };
            op.operand(1).constant_int().is_some_and(|it| (1..=most).contains(&it))
        }
        "constant" | "addi" | "subi" | "muli" | "andi" | "ori" | "xori" | "minsi" | "maxsi"
        | "minui" | "maxui" | "extui" | "extsi" | "trunci" | "index_cast" | "index_castui"
        | "select" | "cmpi" | "cmpf" | "addf" | "subf" | "mulf" | "negf" => true,
        _ => false,
    }
}
