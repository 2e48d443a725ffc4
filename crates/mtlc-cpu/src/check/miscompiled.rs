//! Finds in a function's unoptimised IR the divisions that Apple's compiler is reported to get wrong.

use std::collections::HashSet;

use super::Hazard;

/// Follows one function, an instruction at a time.
#[derive(Default)]
pub struct Divisions<'a> {
    /// The values that hold at most the upper half of a word, and the variables that they were last
    /// stored in.
    upper_halves: HashSet<&'a str>,
}

impl<'a> Divisions<'a> {
    /// Each operand is a list of words, of which the last is the value.
    pub fn hazard(
        &mut self,
        result: &'a str,
        opcode: &str,
        operands: &[Vec<&'a str>],
    ) -> Option<Hazard> {
        let (first, second) = (operands.first()?, operands.get(1)?);
        let (ty, left, right) =
            (*first.iter().rev().nth(1).or(first.first())?, *first.last()?, *second.last()?);
        let constant = right.parse::<i32>().ok().filter(|_| ty == "i32").map(i32::cast_unsigned);
        let is_upper = match opcode {
            "store" if self.upper_halves.contains(left) => {
                self.upper_halves.insert(right);
                false
            }
            "store" => {
                self.upper_halves.remove(right);
                false
            }
            "load" => self.upper_halves.contains(right),
            "lshr" => constant.is_some_and(|bits| bits >= 16),
            "udiv" => constant.is_some_and(|divisor| divisor >= 1 << 16),
            _ => false,
        };
        if is_upper {
            self.upper_halves.insert(result);
        }
        match opcode {
            "udiv" | "urem" if self.upper_halves.contains(left) => {
                (!constant?.is_power_of_two()).then_some(Hazard::IntegerDivision)
            }
            "fdiv" => {
                // The reciprocal of a power of two is exact.
                let bits = u16::from_str_radix(right.strip_prefix("0xH")?, 16).ok()?;
                (bits & 0x3ff != 0).then_some(Hazard::HalfDivision)
            }
            _ => None,
        }
    }
}
