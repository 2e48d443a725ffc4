//! `mtlc-expand-prints`: `gpu.printf` becomes a [record](mtlc_format::printing) in one more buffer.

use mtlc_format::{
    element::ElementType,
    printing::{Conversion, Piece, Printed, pieces},
};
use mtlc_ir::{Attribute, Builder, Op, PassContext, Result, Value, conventions, printing::Printer};

use super::abi::Signature;
use crate::double;

/// Replaces each `gpu.printf` of a kernel whose helpers are inlined.
pub fn expand_prints(kernel: Op, _: &mut PassContext<'_>) -> Result {
    let calls = kernel.find_all("gpu.printf");
    let Some(first) = calls.first() else { return Ok(()) };
    Signature::of(kernel)?;
    let mut printer = Printer::new(kernel);
    Signature::of(kernel).map_err(|_| {
        first
            .over_limit("this kernel's arguments leave no room to print")
            .help("that takes one more buffer; join two arguments")
    })?;
    for call in calls {
        let format = call.attr("format").and_then(Attribute::as_bytes).unwrap_or_default();
        check_format(call, format)?;
        let at = Builder::before(call);
        let (mut arguments, mut scalars) = (Vec::new(), vec![printer.string(at, format)]);
        for operand in call.operands() {
            let (element, scalar) = passed(call, operand)?;
            arguments.push(Printed::Number { element, lanes: 1 });
            scalars.push(scalar);
        }
        printer.print(at, arguments, &scalars);
        call.erase();
    }
    printer.finish();
    Ok(())
}

fn check_format(call: Op, format: &[u8]) -> Result {
    let mut operands = call.operands().into_iter();
    let refuse = |text: &[u8], problem: &str| {
        Err(call.invalid(format!("`{}` in this format {problem}", text.escape_ascii())))
    };
    for piece in pieces(format) {
        let conversion = match piece {
            Piece::Text(_) => continue,
            Piece::Malformed(text) => return refuse(text, "is no conversion; `%%` prints a `%`"),
            Piece::Conversion(conversion) => conversion,
        };
        for letter in conversion.arguments() {
            let Some(ty) = operands.next().map(Value::ty) else {
                return refuse(conversion.text, "has no operand");
            };
            if letter == b's' || Conversion::is_for_floats(letter) != ty.is_float() {
                return refuse(conversion.text, &format!("cannot print an `{ty}`"));
            }
        }
    }
    Ok(())
}

/// An operand as a record holds it. An `f64` that is there only for C's sake needs no `double`.
fn passed(call: Op, operand: Value) -> Result<(ElementType, Value)> {
    let (at, ty) = (Builder::before(call), operand.ty());
    let long = call.context().integer(64);
    if ty.is_f64() {
        if let Some(extension) = operand.defined_by("arith.extf") {
            return passed(call, extension.operand(0));
        }
        let bits = operand.constant().and_then(Attribute::as_bits);
        let bits = bits.ok_or_else(|| double::refuse(call))?;
        return Ok((ElementType::F64, at.constant(long.bits_attr(bits))));
    }
    match (conventions::element_type(ty), ty.integer_width()) {
        (Some(ElementType::Index), _) => {
            Ok((ElementType::I64, at.value("arith.index_cast", &[operand], long)))
        }
        (Some(element), None) => Ok((element, operand)),
        (element, Some(width @ ..=64)) if ty == call.context().integer(width) => Ok(element
            .map_or_else(
                || (ElementType::I64, at.resize(operand, long, true)),
                |element| (element, operand),
            )),
        _ => Err(call
            .unsupported(format!("`gpu.printf` cannot print an `{ty}`"))
            .help("use signless integers of at most 64 bits, index, f16, bf16 and f32")),
    }
}
