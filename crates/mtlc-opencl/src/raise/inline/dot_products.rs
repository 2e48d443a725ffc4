//! The functions of `cl_khr_integer_dot_product`.

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id},
    llvm::{Scalar, mangling::Parameter},
};

const BYTE: Scalar = Scalar::Int(8);

impl Inliner<'_> {
    /// The result of `name`, if it is one of them.
    pub(super) fn integer_dot_product(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        arguments: &[Lanes],
    ) -> Option<Lanes> {
        let form = name.strip_prefix("dot")?.trim_start_matches("_acc_sat");
        let (factors, addend) = arguments.split_first_chunk::<2>()?;
        let (factors, unsigned) = match form.strip_prefix("_4x8packed_").map(str::as_bytes) {
            Some(&[left, right, ..]) => {
                let bytes = |word| (0..4).map(|offset| self.extract(word, offset, BYTE)).collect();
                (factors.each_ref().map(|word| &word[..]).map(bytes), [left == b'u', right == b'u'])
            }
            _ if form.is_empty() && self.body.ty(factors[0][0]) == BYTE => {
                (factors.clone(), [0, 1].map(|side| parameters[side].is_unsigned))
            }
            _ => return None,
        };
        // Four products of bytes are far from overflow, so only the addend can saturate.
        let mut sum = self.word(0);
        for (&left, &right) in factors[0].iter().zip(&factors[1]) {
            let words = [self.widen(left, unsigned[0]), self.widen(right, unsigned[1])];
            let product = self.apply("arith.muli", &words);
            sum = self.apply("arith.addi", &[product, sum]);
        }
        let [addend] = addend else { return Some(vec![sum]) };
        let (terms, unsigned) = ([vec![sum], addend.clone()], vec![unsigned == [true; 2]; 2]);
        Some(self.built_in("add_sat", &terms, unsigned, vec![(Scalar::WORD, 1)]))
    }

    fn widen(&mut self, byte: Id, is_unsigned: bool) -> Id {
        let extension = if is_unsigned { "arith.extui" } else { "arith.extsi" };
        self.compute(Action::Plain(extension), &[byte], Scalar::WORD)
    }
}
