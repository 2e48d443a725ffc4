//! Calls that are from `fast::` even where all other math is strict.

use std::collections::HashSet;

use mtlc_interface::FAST_RESULT;
use mtlc_spirv::program::{Program, id};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{GlslStd450Op as Glsl, Op, Word},
};

/// The namespace that [`super::spelling`] makes `fast`.
pub(super) const NAMESPACE: &str = "spvFast";

/// Gives each instruction whose result is named [`FAST_RESULT`] a statement of its own, by way of a
/// named copy, and disguises a division as a call of `step`. Returns their results.
pub(super) fn mark(program: &mut Program) -> Vec<Word> {
    let is_mark = |name: &Instruction| name.operands[1] == FAST_RESULT.into();
    let marks = program.module.debug_names.extract_if(.., |name| is_mark(name));
    let marked: HashSet<Word> = marks.map(|name| id(&name, 0)).collect();
    let mut results = Vec::new();
    let set = program.module.ext_inst_imports.first().and_then(|import| import.result_id);
    let Some(set) = set.filter(|_| !marked.is_empty()) else { return results };
    program.edit_blocks(|program, block| {
        for mut instruction in std::mem::take(&mut block.instructions) {
            if instruction.result_id.is_some_and(|result| marked.contains(&result)) {
                if instruction.class.opcode == Op::FDiv {
                    let step =
                        [Operand::IdRef(set), Operand::LiteralExtInstInteger(Glsl::Step as u32)];
                    let Instruction { result_type, result_id, operands, .. } = instruction;
                    instruction = Instruction::new(
                        Op::ExtInst,
                        result_type,
                        result_id,
                        [&step, &operands[..]].concat(),
                    );
                }
                let copy = program.copy_result(&mut instruction);
                results.extend(instruction.result_id.into_iter().chain(copy.result_id));
                block.instructions.push(std::mem::replace(&mut instruction, copy));
            }
            block.instructions.push(instruction);
        }
    });
    results
}

/// Redirects the call with which the value of each of `results` starts.
pub(super) fn expand(code: String, results: &[Word]) -> String {
    if results.is_empty() {
        return code;
    }
    let results: HashSet<String> = results.iter().map(|result| format!("_{result}")).collect();
    let mut parts = code.split(" = ");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_marked = text.rsplit([' ', '(']).next().is_some_and(|name| results.contains(name));
        let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b':');
        text += " = ";
        match part.split_once('(').filter(|(callee, _)| is_marked && is_name(callee)) {
            Some((callee, rest)) => {
                let function = callee.rsplit(':').next().unwrap_or(callee);
                let function = if function == "step" { "divide" } else { function };
                text.extend([NAMESPACE, "::", function, "(", rest]);
            }
            None => text += part,
        }
    }
    text
}
