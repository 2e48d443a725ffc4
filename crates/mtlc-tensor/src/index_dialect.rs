//! The index dialect, whose ops all have a twin in arith.

use mtlc_ir::{Builder, Compare, Op, Result};

/// Replaces each op of the index dialect in `function` by the arith op that means the same.
pub fn rewrite_as_arith(function: Op) -> Result {
    let mut ops = function.descendants();
    ops.retain(|op| op.dialect() == "index");
    ops.into_iter().try_for_each(rewrite)
}

fn rewrite(op: Op) -> Result {
    op.context().load_dialect("arith");
    let at = Builder::before(op);
    let unknown = || op.unsupported(format!("mtlc does not support `{}`", op.name()));
    let value = match op.name() {
        "index.constant" | "index.bool.constant" => {
            at.constant(op.attr("value").ok_or_else(unknown)?)
        }
        "index.sizeof" => at.index(64),
        "index.cmp" => {
            let predicate = op.attr("pred").and_then(|case| Compare::named(&case.enum_case()));
            at.compare(predicate.ok_or_else(unknown)?, op.operand(0), op.operand(1))
        }
        name => {
            // Unlike arith's casts, the index dialect's take `si32` and `ui32`.
            let types = op.operands().into_iter().chain(op.results()).map(|value| value.ty());
            let mut integers = types.filter_map(|ty| Some((ty, ty.integer_width()?)));
            if let Some((ty, width)) =
                integers.find(|&(ty, width)| ty != op.context().integer(width))
            {
                let error = op.unsupported(format!("`{name}` is not supported on `{ty}`"));
                return Err(error.help(format!("use the signless type `i{width}`")));
            }
            at.value(twin(name).ok_or_else(unknown)?, &op.operands(), op.result(0).ty())
        }
    };
    op.replace(&[value]);
    Ok(())
}

fn twin(name: &str) -> Option<&'static str> {
    Some(match name {
        "index.add" => "arith.addi",
        "index.sub" => "arith.subi",
        "index.mul" => "arith.muli",
        "index.divs" => "arith.divsi",
        "index.divu" => "arith.divui",
        "index.ceildivs" => "arith.ceildivsi",
        "index.ceildivu" => "arith.ceildivui",
        "index.floordivs" => "arith.floordivsi",
        "index.rems" => "arith.remsi",
        "index.remu" => "arith.remui",
        "index.maxs" => "arith.maxsi",
        "index.maxu" => "arith.maxui",
        "index.mins" => "arith.minsi",
        "index.minu" => "arith.minui",
        "index.shl" => "arith.shli",
        "index.shrs" => "arith.shrsi",
        "index.shru" => "arith.shrui",
        "index.and" => "arith.andi",
        "index.or" => "arith.ori",
        "index.xor" => "arith.xori",
        "index.casts" => "arith.index_cast",
        "index.castu" => "arith.index_castui",
        _ => return None,
    })
}
