//! Scaling of integers by a multiplier and a shift.

use mtlc_ir::{Builder, Compare, Op, Result, Value};

use super::{element::Element, elementwise::wrong_type, node::Node, tensor::Tensor};

const MOST_SHIFT: i64 = 62;

/// Computes in 64 bits, so a result that TOSA leaves open, as too large for 32, saturates too.
pub fn rescale(node: &Node) -> Result<Tensor> {
    let with_sign = |element: Element, flag| Element {
        is_unsigned: element.is_unsigned || node.flag(flag),
        ..element
    };
    let from = with_sign(node.inputs[0].element, "input_unsigned");
    let (to, wide) = (with_sign(node.result(), "output_unsigned"), Element::integer(node.at, 64));
    if from.is_float() || to.is_float() {
        return Err(wrong_type(node));
    }
    let (multipliers, shifts) = (&node.inputs[1], &node.inputs[2]);
    // One number for all channels stays a constant.
    let is_single = [multipliers, shifts].iter().all(|x| x.value.ty().element_count() == Some(1));
    let operands = &node.inputs[..if is_single { 1 } else { 3 }];
    node.broadcast(operands, to, |at, x| {
        let [multiplier, shift] = [1, 2].map(|n| match is_single {
            true => node.inputs[n].only(at, wide),
            false => node.inputs[n].element.cast(at, x[n], wide),
        });
        let center = |n: usize, element| node.inputs[n].signed_as(element).only(at, wide);
        let value = at.sub(from.cast(at, x[0], wide), center(3, from));
        if !shifts.is_always(|shift| (0..=MOST_SHIFT).contains(&shift)) {
            check_shift(node.op, at, shift);
        }
        let room = 64 - multipliers.element.width;
        if from.width > room {
            let fits = Element::integer(at, room).range().map(|n| wide.constant(at, n as i64));
            let is_valid =
                at.compare(Compare::Ule, at.sub(value, fits[0]), at.sub(fits[1], fits[0]));
            node.assert(at, is_valid, &format!("a value does not fit in {room} bits"));
        }
        to.saturate(at, at.add(scale(node.op, at, value, multiplier, shift), center(4, to)))
    })
}

/// `tosa.apply_scale` on tensors.
pub fn scale_tensor(node: &Node) -> Result<Tensor> {
    node.broadcast(&node.inputs, node.result(), |at, x| apply_scale(node.op, at, x))
}

/// `tosa.apply_scale` on scalars or vectors, as MLIR's lowering of `rescale` leaves it.
pub fn scale_numbers(op: Op) {
    let (at, ty) = (Builder::before(op), op.result(0).ty());
    let Some(count) = ty.element_count().filter(|_| ty.is_vector()) else {
        return op.replace(&[apply_scale(op, at, &op.operands())]);
    };
    let parts = [0, 1, 2].map(|operand| at.split_lanes(op.operand(operand)));
    let lane = |lane: usize| apply_scale(op, at, &parts.each_ref().map(|part| part[lane]));
    let lanes: Vec<Value> = (0..count as usize).map(lane).collect();
    op.replace(&[at.value("vector.from_elements", &lanes, ty)]);
}

fn apply_scale(op: Op, at: Builder, operands: &[Value]) -> Value {
    let wide = Element::integer(at, 64);
    // These types are held as they are declared, even `i48`.
    let exact = |ty: mtlc_ir::Type| Element { ty: ty.element(), ..Element::of(ty) };
    let [value, multiplier, shift] =
        [0, 1, 2].map(|n| exact(operands[n].ty()).cast(at, operands[n], wide));
    wide.cast(at, scale(op, at, value, multiplier, shift), exact(op.result(0).ty()))
}

fn check_shift(op: Op, at: Builder, shift: Value) {
    let is_valid = at.compare(Compare::Ule, shift, at.int(shift.ty(), MOST_SHIFT));
    let message = format!("`{}`: a shift is not between 0 and {MOST_SHIFT}", op.name());
    at.assert(is_valid, &message);
}

/// `value * multiplier / 2^shift` in `i64`, with the rounding that `op` asks for.
fn scale(op: Op, at: Builder, value: Value, multiplier: Value, shift: Value) -> Value {
    let wide = Element::integer(at, 64);
    let number = |number| wide.constant(at, number);
    let mut product = at.mul(value, multiplier);
    if op.attr("rounding_mode").is_some_and(|mode| mode.enum_case() == "DOUBLE_ROUND") {
        let is_negative = at.compare(Compare::Slt, value, number(0));
        let away = at.select(is_negative, number(-(1 << 30)), number(1 << 30));
        let rounds_twice = at.compare(Compare::Sgt, shift, number(31));
        product = at.add(product, at.select(rounds_twice, away, number(0)));
    }
    wide.shift_right_rounding(at, product, shift)
}
