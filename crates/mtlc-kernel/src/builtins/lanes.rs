//! Taking the operands of a built-in function apart, and putting its results together.

use mtlc_ir::{Builder, Op, Type, Value};

use crate::lower::formula::{Float, Int, Sign};

/// One lane of an operand: a float or an integer.
#[derive(Clone, Copy)]
pub enum Lane {
    F(Float),
    I(Int, Sign),
}

impl Lane {
    /// The value in the IR.
    pub fn value(self) -> Value {
        match self {
            Self::F(x) => x.value,
            Self::I(x, _) => x.value,
        }
    }

    /// The float, if it is one.
    pub fn float(self) -> Option<Float> {
        if let Self::F(x) = self { Some(x) } else { None }
    }

    /// The integer, if it is one.
    pub fn int(self) -> Option<Int> {
        if let Self::I(x, _) = self { Some(x) } else { None }
    }

    /// The bits, as an integer of the same width.
    pub fn bits(self) -> Int {
        match self {
            Self::F(x) => x.bits(),
            Self::I(x, _) => x,
        }
    }
}

/// Whether `call` has only OpenCL's types, other than `double`, and its operands have at most one
/// type of float and one of integer, as those of every built-in function do.
pub fn has_builtin_types(call: Op) -> bool {
    let is_known = |ty: &Type| {
        let element = ty.element();
        let is_integer = [8, 16, 32, 64].iter().any(|&bits| element == ty.context().integer(bits));
        let is_row = ty.is_vector() && !ty.is_scalable_vector() && ty.rank() == 1;
        (is_integer || element.is_f32() || element.is_f16()) && (is_row || !ty.is_shaped())
    };
    let operands: Vec<Type> = call.operands().into_iter().map(Value::ty).collect();
    let elements = || operands.iter().map(|ty| ty.element());
    operands.iter().chain(&call.result_types()).all(is_known)
        && elements().all(|a| elements().all(|b| a == b || a.is_float() != b.is_float()))
}

/// The number of lanes of a vector, or 1 for a scalar.
pub fn count(ty: Type) -> usize {
    if ty.is_vector() { ty.element_count().unwrap_or(1) as usize } else { 1 }
}

/// The lanes of a scalar or a vector. Those of a constant are constants.
pub fn split(at: Builder, value: Value, sign: Sign) -> Vec<Lane> {
    let (ty, element) = (value.ty(), value.ty().element());
    let values = if !ty.is_vector() {
        vec![value]
    } else if let Some(op) = value.defined_by("vector.from_elements") {
        op.operands()
    } else if let Some(splat) = value.constant().and_then(|constant| constant.as_splat()) {
        vec![at.constant(splat); count(ty)]
    } else if let Some(constants) = value.constant().and_then(|constant| constant.as_dense()) {
        constants.into_iter().map(|constant| at.constant(constant)).collect()
    } else {
        at.split_lanes(value)
    };
    let lane = |value| match element.is_float() {
        true => Lane::F(Float { at, value }),
        false => Lane::I(Int { at, value }, sign),
    };
    values.into_iter().map(lane).collect()
}

/// The value of type `ty` that has these lanes, if they fit it. Floats are rounded to it.
pub fn join(at: Builder, lanes: &[Value], ty: Type) -> Option<Value> {
    let element = ty.element();
    let fit = |&lane: &Value| match lane.ty() {
        from if from.is_float() && element.is_float() => Some(at.convert_float(lane, element)),
        from => (from == element).then_some(lane),
    };
    let lanes: Vec<Value> = lanes.iter().map(fit).collect::<Option<_>>()?;
    (lanes.len() == count(ty)).then(|| at.join_lanes(&lanes, ty))
}
