//! WGSL's `pack4x8snorm` and its kin round a half up. SPIR-V's, which naga uses, may round it either
//! way, and Metal's round it to even. So the lanes are rounded before they are packed.

use std::mem;

use rspirv::{
    dr::{Builder, Instruction, Operand},
    spirv::{GlslStd450Op as Glsl, Op},
};

pub(super) fn round_before_packing(builder: &mut Builder) {
    let mut functions = mem::take(&mut builder.module_mut().functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in mem::take(&mut block.instructions) {
            if let Some((lanes, steps)) = packed_lanes(&instruction) {
                let code = &mut block.instructions;
                instruction.operands[2] = round(builder, code, &instruction, lanes, steps);
            }
            block.instructions.push(instruction);
        }
    }
    builder.module_mut().functions = functions;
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

/// Adds `floor(x * steps + 0.5) / steps` of what `pack` takes to `code`.
fn round(
    builder: &mut Builder,
    code: &mut Vec<Instruction>,
    pack: &Instruction,
    lanes: u32,
    steps: f32,
) -> Operand {
    let float = builder.type_float(32, None);
    let ty = builder.type_vector(float, lanes);
    let [steps, half, step] = [steps, 0.5, steps.recip()].map(|number| {
        let lane = builder.constant_bit32(float, number.to_bits());
        Operand::IdRef(builder.constant_composite(ty, vec![lane; lanes as usize]))
    });
    let mut emit = |op, operands| {
        let result = builder.id();
        code.push(Instruction::new(op, Some(ty), Some(result), operands));
        Operand::IdRef(result)
    };
    let scaled = emit(Op::FMul, vec![pack.operands[2].clone(), steps]);
    let raised = emit(Op::FAdd, vec![scaled, half]);
    let floor = Operand::LiteralExtInstInteger(Glsl::Floor as u32);
    let whole = emit(Op::ExtInst, vec![pack.operands[0].clone(), floor, raised]);
    emit(Op::FMul, vec![whole, step])
}
