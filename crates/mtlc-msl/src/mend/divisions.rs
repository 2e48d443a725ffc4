//! Divisions that Apple's compiler gets wrong when it knows too much about an operand.
//!
//! - Before macOS 26.6, an unsigned `/` or `%` of a shifted or divided value, such as
//!   `(i >> 16) % 3`. LLVM turns signed and wider divisions into those where it can.
//! - On an M3, a `half` divided by a constant is one ULP off. Dividing in `float` is not enough,
//!   since LLVM narrows that again.
//!
//! Both go away when the operand has had a zero added that no compiler can know to be one.

use std::collections::{HashMap, HashSet};

use mtlc_format::target::MathMode;
use mtlc_spirv::{
    program::{Kind, Numeric, Program, id, ids, statement},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{BuiltIn, Op, StorageClass, Word},
};

use super::floats::{compute_in_float, is_half};

pub(super) fn mend(program: &mut Program, math: MathMode) {
    if !program.code().any(|each| divides_integers(each) || each.class.opcode == Op::FDiv) {
        return;
    }
    let suspects = suspects(program);
    let mut zero = HiddenZero(None);
    rewriter::rewrite(program, |rewriter, instruction| {
        if divides_integers(instruction) && suspects.contains(&id(instruction, 0)) {
            divide_integers(rewriter, instruction, &mut zero);
        } else if instruction.class.opcode == Op::FDiv && is_half(rewriter, id(instruction, 0)) {
            compute_in_float(rewriter, instruction, |rewriter, mut operands| {
                if math == MathMode::Strict {
                    operands[1] =
                        Operand::IdRef(zero.add_to(rewriter, operands[1].unwrap_id_ref()));
                }
                operands
            });
        }
    });
    zero.define(program);
}

fn divides_integers(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod)
}

fn divide_integers(rewriter: &mut Rewriter, instruction: &Instruction, zero: &mut HiddenZero) {
    let Some(ty) = rewriter.result(instruction) else { return };
    let (op, dividend, divisor) =
        (instruction.class.opcode, id(instruction, 0), id(instruction, 1));
    let power = rewriter.program.bits(divisor).filter(|bits| bits.is_power_of_two());
    let (op, operands) = match (op, power) {
        (Op::UDiv, Some(power)) => {
            (Op::ShiftRightLogical, [dividend, rewriter.program.constant(ty, power.ilog2().into())])
        }
        (Op::UMod, Some(power)) => {
            (Op::BitwiseAnd, [dividend, rewriter.program.constant(ty, power - 1)])
        }
        _ => (op, [zero.add_to(rewriter, dividend), divisor]),
    };
    rewriter.emit(op, ty, &operands);
}

/// The values that a shift or a division may have gone into: all but sums and products of
/// constants, positions and local variables that hold such. Leaving those alone keeps the divisions
/// of an unrolled loop's counter constant.
fn suspects(program: &Program) -> HashSet<Word> {
    let functions = program.module.functions.iter();
    let mut pending: Vec<Word> =
        functions.flat_map(|f| &f.parameters).flat_map(|p| p.result_id).collect();
    let locals = program.code().filter(|each| each.class.opcode == Op::Variable);
    let locals: HashSet<Word> = locals.flat_map(|variable| variable.result_id).collect();
    let mut flows: HashMap<Word, Vec<Word>> = HashMap::new();
    for instruction in program.code() {
        let width = |value| program.numeric_of(value).map(|ty| ty.width);
        let is_plain = match instruction.class.opcode {
            Op::Store => {
                flows.entry(id(instruction, 1)).or_default().push(id(instruction, 0));
                continue;
            }
            Op::Load => {
                let class = program.class_of(id(instruction, 0));
                matches!(class, Some(StorageClass::Input | StorageClass::PushConstant))
                    || locals.contains(&id(instruction, 0))
            }
            op => {
                // A variable whose address goes elsewhere may hold anything.
                pending.extend(ids(instruction).filter(|used| locals.contains(used)));
                match op {
                    Op::IAdd | Op::ISub | Op::IMul | Op::UConvert | Op::SConvert => true,
                    Op::Variable | Op::Phi | Op::CopyObject | Op::CompositeExtract => true,
                    Op::AccessChain | Op::InBoundsAccessChain => true,
                    Op::Bitcast => {
                        width(id(instruction, 0)) == instruction.result_id.and_then(width)
                    }
                    _ => false,
                }
            }
        };
        match instruction.result_id {
            Some(result) if is_plain => {
                ids(instruction).for_each(|used| flows.entry(used).or_default().push(result));
            }
            result => pending.extend(result),
        }
    }
    let mut suspects = HashSet::new();
    while let Some(value) = pending.pop() {
        suspects.insert(value);
        pending.extend(flows.remove(&value).unwrap_or_default());
    }
    suspects
}

/// The variable that holds the zero, once something needs it.
struct HiddenZero(Option<Word>);

impl HiddenZero {
    /// `value`, with the zero added to the bits of each lane.
    fn add_to(&mut self, rewriter: &mut Rewriter, value: Word) -> Word {
        let variable =
            *self.0.get_or_insert_with(|| rewriter.program.add_private(Numeric::U32, "zero"));
        let ty = rewriter.type_of(value);
        let unsigned = ty.with_kind(Kind::Unsigned);
        let mut zero = rewriter.emit(Op::Load, Numeric::U32, &[variable]);
        if ty.width != 32 {
            zero = rewriter.emit(Op::UConvert, unsigned.with_lanes(1), &[zero]);
        }
        if ty.lanes > 1 {
            zero = rewriter.emit(Op::CompositeConstruct, unsigned, &vec![zero; ty.lanes as usize]);
        }
        let bits = rewriter.cast(value, Kind::Unsigned);
        let sum = rewriter.emit(Op::IAdd, unsigned, &[bits, zero]);
        rewriter.cast(sum, ty.kind)
    }

    /// Sets the variable from the fact that a threadgroup is inside the grid. A `volatile` constant
    /// would cost a load at each use, and the ABI has no spare constant.
    fn define(self, program: &mut Program) {
        let Some(variable) = self.0 else { return };
        rewriter::prepend(program, |rewriter| {
            let [group, groups] = [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups].map(|builtin| {
                let vector = rewriter.builtin(builtin, 3);
                rewriter.extract(Numeric::U32, vector, 2)
            });
            let is_inside = rewriter.emit(Op::ULessThan, Numeric::BOOL, &[group, groups]);
            let zero = rewriter.number(0);
            let zero = rewriter.emit(Op::Select, Numeric::U32, &[is_inside, zero, groups]);
            rewriter.keep(statement(Op::Store, [variable, zero].map(Operand::IdRef)));
        });
    }
}
