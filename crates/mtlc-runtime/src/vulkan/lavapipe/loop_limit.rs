//! Finds out when lavapipe has cut a loop short.
//!
//! Mesa 22 gives each SIMD group 65,535 turns for all its loops. Once those are spent, every loop
//! ends after one turn, and the kernel goes on. So a short loop after the kernel shows whether they were.

use mtlc_spirv::{
    program::{Numeric, Program, id, statement},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Function, Operand},
    spirv::{BuiltIn, Capability, Op, Scope, SelectionControl, Word},
};

use super::report;

/// The short loop counts from 1 to this. It has turns to spare, since an optimizer may peel one.
const LAST_COUNT: u32 = 4;

/// Makes the entry point a function that calls the kernel, and then writes `signature` to the report
/// if no turns are left. `is_padded` says that a row of threads does not fill its last SIMD group.
pub fn watch(program: &mut Program, report: Word, signature: u32, is_padded: bool) {
    let entry = Some(id(&program.module.entry_points[0], 1));
    let [kernel, label] = [(); 2].map(|()| program.new_id(None));
    let mut functions = program.module.functions.iter_mut();
    let Some(function) = functions.find(|it| it.def_id() == entry) else { return };
    let (def, end) = (function.def.clone(), function.end.clone());
    let Some(void) = def.as_ref().and_then(|def| def.result_type) else { return };
    function.def.iter_mut().for_each(|def| def.result_id = Some(kernel));

    let mut code = Rewriter::new(program, label);
    if is_padded {
        call_in_real_threads(&mut code, kernel, void);
    } else {
        code.emit(Op::FunctionCall, void, &[kernel]);
    }
    let one =
        code.emit_with(Op::ArrayLength, Numeric::U32, vec![Operand::IdRef(report), 0u32.into()]);
    let count = code.open_count(one, LAST_COUNT);
    let counter = count.counter;
    code.close_count(count, 1);
    let [last, signature] = [LAST_COUNT, signature].map(|number| code.number(number));
    let was_cut = code.emit(Op::INotEqual, Numeric::BOOL, &[counter, last]);
    let word = report::word(&mut code, report);
    code.push_if(was_cut, statement(Op::Store, [word, signature].map(Operand::IdRef)));
    code.keep(statement(Op::Return, []));
    let blocks = code.finish();
    program.module.functions.push(Function { def, end, parameters: Vec::new(), blocks });
}

/// The lanes that pad a row to whole SIMD groups would run too. They load zeros, on which a loop may
/// never end, and would spend the turns of the others. A ballot leaves them out; their ids can look real.
fn call_in_real_threads(code: &mut Rewriter, kernel: Word, void: Word) {
    let [call, after] = [(); 2].map(|()| code.program.new_id(None));
    code.program.require(Capability::GroupNonUniformBallot, None);
    let (scope, yes) =
        (code.number(Scope::Subgroup as u32), code.program.constant(Numeric::BOOL, 1));
    let real = code.emit(Op::GroupNonUniformBallot, Numeric::U32.with_lanes(4), &[scope, yes]);
    let lane = code.builtin(BuiltIn::SubgroupLocalInvocationId, 1);
    let is_real =
        code.emit(Op::GroupNonUniformBallotBitExtract, Numeric::BOOL, &[scope, real, lane]);
    code.keep(statement(
        Op::SelectionMerge,
        [Operand::IdRef(after), SelectionControl::NONE.into()],
    ));
    let branch = statement(Op::BranchConditional, [is_real, call, after].map(Operand::IdRef));
    code.end_with(branch, call);
    code.emit(Op::FunctionCall, void, &[kernel]);
    code.end_with(statement(Op::Branch, [Operand::IdRef(after)]), after);
}
