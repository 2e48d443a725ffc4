//! SPIRV-Cross prints a cooperative matrix rightly only as a plain value. A constant fills the
//! diagonal alone, arrays lose their length, and pointers to elements do not compile.
//!
//! So each matrix becomes the vector of the two elements that a thread holds. It is a matrix again
//! just where it is loaded, stored or multiplied.

use std::collections::HashMap;

use mtlc_spirv::{
    program::{Program, id, ids, scalar_constant},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{Op, Word},
};

/// Of the 64, for each of 32 threads.
const ELEMENTS: u32 = 2;

/// The new type of matrix and its element, for each old one, which is now a vector.
type Matrices = HashMap<Word, (Word, Word)>;

pub(super) fn mend(program: &mut Program) {
    let types: Vec<_> = program.globals(Op::TypeCooperativeMatrixKHR).cloned().collect();
    if types.is_empty() || has_plain_values_only(program, &types) {
        return;
    }
    let mut matrices = Matrices::new();
    for ty in types {
        let matrix = program.add_global(ty.class.opcode, None, ty.operands.clone());
        matrices.extend(ty.result_id.map(|old| (old, (matrix, id(&ty, 0)))));
    }
    for index in 0..program.module.types_global_values.len() {
        let mut global = program.module.types_global_values[index].clone();
        if global.result_id.is_some_and(|ty| matrices.contains_key(&ty)) {
            global.class = INSTRUCTION_TABLE.get(Op::TypeVector);
            global.operands = vec![global.operands[0].clone(), ELEMENTS.into()];
        } else if global.operands.first() == Some(&LENGTH) {
            let ty = global.result_id.and_then(|length| program.numeric_of(length));
            let (op, operands) =
                scalar_constant(ty.expect("a length is a number"), ELEMENTS.into());
            (global.class, global.operands) = (INSTRUCTION_TABLE.get(op), operands);
        }
        fill(&mut global, &matrices);
        program.module.types_global_values[index] = global;
    }
    rewriter::replace(program, |rewriter, instruction| rewrite(rewriter, instruction, &matrices));
}

const LENGTH: Operand = Operand::LiteralSpecConstantOpInteger(Op::CooperativeMatrixLengthKHR);

/// Whether matrices are only loaded, multiplied and stored.
fn has_plain_values_only(program: &Program, types: &[Instruction]) -> bool {
    let is_matrix = |word: Word| types.iter().any(|ty| ty.result_id == Some(word));
    program.module.all_inst_iter().all(|instruction| match instruction.class.opcode {
        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixMulAddKHR => true,
        Op::CompositeConstruct | Op::Phi => true,
        _ => !ids(instruction).chain(instruction.result_type).any(is_matrix),
    })
}

/// One scalar makes a whole matrix.
fn fill(instruction: &mut Instruction, matrices: &Matrices) {
    use Op::{CompositeConstruct, ConstantComposite, SpecConstantComposite};
    if matches!(
        instruction.class.opcode,
        CompositeConstruct | ConstantComposite | SpecConstantComposite
    ) && instruction.result_type.is_some_and(|ty| matrices.contains_key(&ty))
    {
        instruction.operands = vec![instruction.operands[0].clone(); ELEMENTS as usize];
    }
}

fn rewrite(rewriter: &mut Rewriter, mut instruction: Instruction, matrices: &Matrices) {
    let (op, ty) = (instruction.class.opcode, instruction.result_type);
    let result = ty.and_then(|ty| matrices.get(&ty));
    let inputs = match op {
        Op::CooperativeMatrixStoreKHR => 1..2,
        Op::CooperativeMatrixMulAddKHR => 0..3,
        _ => 0..0,
    };
    for index in inputs {
        let matrix = to_matrix(rewriter, id(&instruction, index), matrices);
        instruction.operands[index] = Operand::IdRef(matrix);
    }
    let (op, operands) = match (op, result) {
        (
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixMulAddKHR,
            Some(&(matrix, element)),
        ) => {
            let matrix = rewriter.emit_with(op, matrix, instruction.operands);
            let elements = (0..ELEMENTS).map(|index| rewriter.extract(element, matrix, index));
            (Op::CompositeConstruct, elements.map(Operand::IdRef).collect())
        }
        (Op::CooperativeMatrixLengthKHR, _) => {
            let ty = rewriter.result(&instruction).expect("a length is a number");
            (Op::CopyObject, vec![Operand::IdRef(rewriter.program.constant(ty, ELEMENTS.into()))])
        }
        (Op::MatrixTimesScalar, Some(_)) => (Op::VectorTimesScalar, instruction.operands),
        _ => {
            fill(&mut instruction, matrices);
            (op, instruction.operands)
        }
    };
    rewriter.keep(Instruction::new(op, ty, instruction.result_id, operands));
}

fn to_matrix(rewriter: &mut Rewriter, vector: Word, matrices: &Matrices) -> Word {
    let (ty, element) = matrices[&rewriter.program.type_of(vector).expect("a value has a type")];
    let [first, second] = [0, 1].map(|index| rewriter.extract(element, vector, index));
    let filled = rewriter.emit(Op::CompositeConstruct, ty, &[first]);
    let operands = vec![Operand::IdRef(second), Operand::IdRef(filled), 1u32.into()];
    rewriter.emit_with(Op::CompositeInsert, ty, operands)
}
