//! Carries source lines through SPIRV-Cross, which prints each `OpLine` as a `#line`.
//!
//! The directives do not stay in the MSL: messages about it, and Metal's symbols, count its own lines.

use std::mem;

use mtlc_msl_syntax::Lexer;
use mtlc_spirv::program::{Program, id, is_atomic, statement};
use mtlc_support::Position;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Op, StorageClass, Word},
};

/// For lines of a library's MSL in order, where they and those after them came from.
pub type Lines = Vec<(u32, Option<Position>)>;

/// Leaves an `OpLine` before each barrier and each access that can be at fault, and none elsewhere.
/// Its line is an index into the result.
pub(crate) fn mark(program: &mut Program) -> Vec<Option<Position>> {
    let file = program.add_string("");
    let mut marks = Vec::new();
    program.edit_functions(|program, function| {
        let mut variables: Vec<Word> = program.variables().map(|(variable, _)| variable).collect();
        let locals = function.blocks.iter().flat_map(|block| &block.instructions);
        variables
            .extend(locals.filter(|i| i.class.opcode == Op::Variable).flat_map(|i| i.result_id));
        variables.sort_unstable();
        // A line ends with its block, but not all compilers repeat it in the next.
        let mut current = None;
        for block in &mut function.blocks {
            for mut instruction in mem::take(&mut block.instructions) {
                let code = &mut block.instructions;
                let opcode = instruction.class.opcode;
                if matches!(opcode, Op::Line | Op::NoLine) {
                    current = program.source_line(&instruction);
                    continue;
                }
                // A fence that touches a barrier may become a part of it.
                match (code.last().map(|last| last.class.opcode), opcode) {
                    (Some(Op::MemoryBarrier), Op::ControlBarrier) => {
                        marks.last_mut().into_iter().for_each(|mark| *mark = current.clone());
                    }
                    (Some(Op::MemoryBarrier | Op::ControlBarrier), Op::MemoryBarrier) => {}
                    _ if needs_line(program, &instruction, &variables) => {
                        let operands =
                            [Operand::IdRef(file), (marks.len() as u32).into(), 0u32.into()];
                        code.push(statement(Op::Line, operands));
                        marks.push(current.clone());
                        if opcode == Op::Load {
                            // Its expression would otherwise be printed where it is used.
                            let copy = program.copy_result(&mut instruction);
                            code.push(mem::replace(&mut instruction, copy));
                        }
                    }
                    _ => {}
                }
                code.push(instruction);
            }
        }
    });
    marks
}

/// Removes the directives from `code`, and says of the lines that remain where they came from.
/// They are counted from `first`.
pub(crate) fn extract(code: &str, marks: &[Option<Position>], first: u32) -> (String, Lines) {
    let (mut text, mut lines, mut number) = (String::new(), Lines::new(), first);
    for line in code.split_inclusive('\n') {
        let mut tokens = Lexer::new(line).map(|token| token.text);
        if !tokens.by_ref().take(2).eq(["#", "line"]) {
            text += line;
            number += 1;
            continue;
        }
        let mark = tokens.next().and_then(|mark| mark.parse::<usize>().ok());
        lines.pop_if(|(last, _)| *last == number);
        lines.push((number, mark.and_then(|mark| marks.get(mark)?.clone())));
    }
    (text, lines)
}

/// `variables` are in order.
fn needs_line(program: &Program, instruction: &Instruction, variables: &[Word]) -> bool {
    match instruction.class.opcode {
        Op::Load | Op::Store => {
            let pointer = id(instruction, 0);
            match program.class_of(pointer) {
                Some(
                    StorageClass::Function | StorageClass::Private | StorageClass::PushConstant,
                ) => variables.binary_search(&pointer).is_err(),
                class => class != Some(StorageClass::Input),
            }
        }
        Op::ControlBarrier | Op::MemoryBarrier | Op::CopyMemory => true,
        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => true,
        _ => is_atomic(instruction),
    }
}
