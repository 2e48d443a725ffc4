//! WGSL's `pack4x8snorm` and its kin round a half up. SPIR-V's, which naga uses, may round it either
//! way, and Metal's round it to even. So the lanes are rounded before they are packed.

use mtlc_spirv::{
    program::{Kind, Numeric, Program, id},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{GlslStd450Op as Glsl, Op, Word},
};

pub(super) fn round_before_packing(program: &mut Program) {
    rewriter::replace(program, |rewriter, mut instruction| {
        if let Some((lanes, steps)) = packed_lanes(&instruction) {
            instruction.operands[2] = Operand::IdRef(round(rewriter, &instruction, lanes, steps));
        }
        rewriter.keep(instruction);
    });
}

/// How many lanes `instruction` packs, and the integer that stands for one.
fn packed_lanes(instruction: &Instruction) -> Option<(u32, f32)> {
    let &Operand::LiteralExtInstInteger(number) = instruction.operands.get(1)? else { return None };
    match Glsl::from_u32(number)? {
        Glsl::PackSnorm4x8 => Some((4, 127.0)),
        Glsl::PackUnorm4x8 => Some((4, 255.0)),
        Glsl::PackSnorm2x16 => Some((2, 32767.0)),
        Glsl::PackUnorm2x16 => Some((2, 65535.0)),
        _ => None,
    }
}

/// Emits `floor(x * steps + 0.5) / steps` of what `pack` takes.
fn round(rewriter: &mut Rewriter, pack: &Instruction, lanes: u32, steps: f32) -> Word {
    let ty = Numeric { kind: Kind::Float, width: 32, lanes };
    let [float, vector] = [ty.with_lanes(1), ty].map(|ty| Some(rewriter.program.type_id(ty)));
    let [steps, half, step] = [steps, 0.5, steps.recip()].map(|number| {
        let lane = rewriter.program.add_global(Op::Constant, float, vec![number.to_bits().into()]);
        let lanes = vec![Operand::IdRef(lane); lanes as usize];
        rewriter.program.add_global(Op::ConstantComposite, vector, lanes)
    });
    let scaled = rewriter.emit(Op::FMul, ty, &[id(pack, 2), steps]);
    let raised = Operand::IdRef(rewriter.emit(Op::FAdd, ty, &[scaled, half]));
    let floor = Operand::LiteralExtInstInteger(Glsl::Floor as u32);
    let whole = rewriter.emit_with(Op::ExtInst, ty, vec![pack.operands[0].clone(), floor, raised]);
    rewriter.emit(Op::FMul, ty, &[whole, step])
}
