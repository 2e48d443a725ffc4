//! Conversions between element types.

use mtlc_ir::{Builder, Compare, Value};

use crate::element::Element;

impl Element {
    /// `value`, which has this type, as `to`.
    pub fn cast(self, at: Builder, value: Value, to: Self) -> Value {
        let ty = to.ty(at);
        match (self.is_float(), to.is_float()) {
            _ if self == to => value,
            (true, _) if to == Self::Bool => at.compare_floats("une", value, at.zero(value.ty())),
            (false, _) if to == Self::Bool => at.compare(Compare::Ne, value, at.zero(value.ty())),
            (true, true) if self.bits() == to.bits() => {
                at.convert_float(at.convert_float(value, at.context().f32()), ty)
            }
            (true, true) => at.convert_float(value, ty),
            (true, false) => at.value(to.choose("", "arith.fptosi", "arith.fptoui"), &[value], ty),
            (false, true) => {
                at.value(self.choose("", "arith.sitofp", "arith.uitofp"), &[value], ty)
            }
            (false, false) => at.resize(value, ty, !self.is_unsigned()),
        }
    }
}
