//! Built-in variables that mended code reads, whether or not the module had them.

use mtlc_spirv::{
    program::{Kind, Numeric, Program, statement},
    rewriter::Rewriter,
};
use rspirv::{
    dr::Operand,
    spirv::{BuiltIn, Decoration, Op, StorageClass, Word},
};

/// Reads a built-in as unsigned words.
pub(super) fn read(rewriter: &mut Rewriter, builtin: BuiltIn, lanes: u32) -> Word {
    let variable = find_or_declare(rewriter.program, builtin, lanes);
    let ty = rewriter.program.pointee(variable).expect("a variable is a pointer");
    let value = rewriter.push(Op::Load, ty, vec![Operand::IdRef(variable)]);
    rewriter.cast(value, Kind::Unsigned)
}

fn find_or_declare(program: &mut Program, builtin: BuiltIn, lanes: u32) -> Word {
    let builtin = [Operand::BuiltIn(builtin)];
    let is_wanted = |&v: &Word| program.decoration(v, Decoration::BuiltIn) == Some(&builtin);
    let declared = program.variables().map(|(variable, _)| variable).find(is_wanted);
    let variable = declared.unwrap_or_else(|| {
        let ty = program.type_id(Numeric::U32.with_lanes(lanes));
        let variable = program.add_variable(StorageClass::Input, ty);
        let head = [Operand::IdRef(variable), Decoration::BuiltIn.into()];
        program.module.annotations.push(statement(Op::Decorate, head.into_iter().chain(builtin)));
        variable
    });
    program.add_to_interface(variable);
    variable
}
