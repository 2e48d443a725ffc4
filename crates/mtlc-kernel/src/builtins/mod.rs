//! `mtlc-expand-builtins`: OpenCL C's built-in functions that touch no memory.
//!
//! Where an op of the math dialect is as accurate as OpenCL asks, a function becomes that op.
//! docs/reference/opencl-builtins.md gives the methods and bounds of the others. The coefficients of all
//! polynomials here are printed by `scripts/fit_polynomials.py`.

mod common;
mod convert;
mod decompose;
mod gamma;
mod geometric;
mod integer;
mod lanes;
mod math;
mod pair;
mod power;
mod relational;
mod shuffle;
mod tangent;
mod turns;

use std::collections::HashMap;

use mtlc_format::target::MathMode;
use mtlc_ir::{
    Attribute, Builder, Diagnostic, Op, PassContext, Result, Type, Value,
    conventions::{BUILTIN, UNSIGNED},
};

use self::lanes::Lane;
use crate::lower::formula::Sign;

/// Replaces each call of a declaration that has [`BUILTIN`] by arithmetic on scalars, and erases the
/// declaration. Unlike a shared body, that keeps the call's location and sees its constants.
pub fn expand_builtins(module: Op, context: &mut PassContext<'_>) -> Result {
    let is_builtin =
        |op: &Op| op.has_attr(BUILTIN) && op.is("func.func") && op.region(0).entry().is_none();
    let builtins = module.body().ops().into_iter().filter(is_builtin);
    let declarations: HashMap<_, _> =
        builtins.filter_map(|op| Some((op.symbol_name()?, op))).collect();
    if declarations.is_empty() {
        return Ok(());
    }
    let fast = context.options.target.math == MathMode::Fast;
    for op in module.descendants() {
        let Some(attribute) = mtlc_ir::symbols::reference_attribute(op) else { continue };
        let symbol = op.attr(attribute).and_then(|symbol| symbol.as_symbol_path()?.pop());
        let Some(&declaration) = symbol.and_then(|symbol| declarations.get(symbol)) else {
            continue;
        };
        if !op.is("func.call") {
            return Err(op.invalid("a built-in function can only be called"));
        }
        let name = declaration.attr(BUILTIN).and_then(Attribute::as_str).unwrap_or_default();
        let unsigned = declaration.ints(UNSIGNED);
        let results = expand(op, name, &unsigned, fast).ok_or_else(|| refuse(op, name))?;
        op.replace(&results);
    }
    declarations.into_values().for_each(Op::erase);
    Ok(())
}

/// The values that replace the results of `call`, if `name` has an overload of its types.
fn expand(call: Op, name: &str, unsigned: &[i64], fast: bool) -> Option<Vec<Value>> {
    if !lanes::has_builtin_types(call) {
        return None;
    }
    let (at, types) = (Builder::before(call), call.result_types());
    let read = |(index, value): (usize, Value)| {
        let is_unsigned = unsigned.get(index).is_some_and(|&flag| flag != 0);
        lanes::split(at, value, if is_unsigned { Sign::Unsigned } else { Sign::Signed })
    };
    let operands: Vec<Vec<Lane>> = call.operands().into_iter().enumerate().map(read).collect();
    let whole = geometric::expand(name, &operands)
        .or_else(|| shuffle::expand(name, &operands))
        .or_else(|| relational::reduce(name, &operands));
    let results = match whole {
        Some(lanes) => vec![lanes],
        None => each_lane(name, &operands, *types.first()?, fast)?,
    };
    if results.len() != types.len() {
        return None;
    }
    results.iter().zip(types).map(|(lanes, ty)| lanes::join(at, lanes, ty)).collect()
}

/// The lanes of each result of a function that treats all lanes alike. A scalar among vectors goes
/// to every lane.
fn each_lane(name: &str, operands: &[Vec<Lane>], ty: Type, fast: bool) -> Option<Vec<Vec<Value>>> {
    let count = lanes::count(ty);
    if operands.iter().any(|lanes| lanes.len() != 1 && lanes.len() != count) {
        return None;
    }
    let mut results: Vec<Vec<Value>> = Vec::new();
    for lane in 0..count {
        let operands: Vec<Lane> = operands.iter().map(|lanes| lanes[lane % lanes.len()]).collect();
        let single = convert::expand(name, &operands, ty.element())
            .or_else(|| relational::expand(name, &operands, ty))
            .or_else(|| integer::expand(name, &operands))
            .or_else(|| common::expand(name, &operands));
        let values = match single {
            Some(value) => vec![value],
            None => math::expand(name, &operands, fast)?,
        };
        results.resize(values.len(), Vec::new());
        results.iter_mut().zip(values).for_each(|(lanes, value)| lanes.push(value));
    }
    Some(results)
}

fn refuse(call: Op, name: &str) -> Diagnostic {
    let operands: Vec<Type> = call.operands().into_iter().map(Value::ty).collect();
    if operands.iter().chain(&call.result_types()).any(|ty| ty.element().is_f64()) {
        return call
            .unsupported(format!("this call of `{name}` needs `double`, which Metal lacks"))
            .help("use `float`, or pass --demote-f64");
    }
    let signature = call.context().function(&operands, &call.result_types());
    call.unsupported(format!("there is no built-in function `{name}` of type `{signature}`"))
        .help("mtlc has the functions of OpenCL C 1.2, without extensions; define any other")
}
