//! Gives GLSL the results that WGSL defines, where glslang's SPIR-V leaves them open. naga writes
//! these for WGSL itself, and `import` checks the indices and divisions of both.

use mtlc_spirv::{
    program::{Kind, Numeric, Program, id, statement},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{Capability, Decoration, GlslStd450Op, MemorySemantics, Op, Scope, StorageClass},
};

pub(super) fn define(program: &mut Program) {
    // With it, a Vulkan driver may compute `mediump` in 16 bits, and Metal would not.
    program.remove_decorations(&[Decoration::RelaxedPrecision]);
    allow_narrow_constants(program);
    // Each variable moves behind its zero.
    let variables: Vec<_> =
        program.module.types_global_values.extract_if(.., |it| is_unset(it)).collect();
    program.index_globals();
    for mut variable in variables {
        start_as_zero(program, &mut variable);
        program.module.types_global_values.push(variable);
    }
    program.index_globals();

    rewriter::replace(program, |body, mut instruction| {
        match instruction.class.opcode {
            _ if is_unset(&instruction) => start_as_zero(body.program, &mut instruction),
            // A remainder takes the sign of the dividend, as it does when glslang folds constants.
            Op::SMod => instruction.class = INSTRUCTION_TABLE.get(Op::SRem),
            Op::ConvertFToU | Op::ConvertFToS => saturate(body, &mut instruction),
            Op::ControlBarrier => order_buffers(body, &mut instruction),
            _ => {}
        }
        body.keep(instruction);
    });
}

/// A shader may only load, store and convert its narrow types. Their zeros need more.
fn allow_narrow_constants(program: &mut Program) {
    let module = &mut program.module;
    for ty in &module.types_global_values {
        let capability = match (ty.class.opcode, &ty.operands[..]) {
            (Op::TypeInt, [Operand::LiteralBit32(8), _]) => Capability::Int8,
            (Op::TypeInt, [Operand::LiteralBit32(16), _]) => Capability::Int16,
            (Op::TypeFloat, [Operand::LiteralBit32(16)]) => Capability::Float16,
            _ => continue,
        };
        if module.capabilities.iter().all(|it| it.operands[0] != capability.into()) {
            module.capabilities.push(statement(Op::Capability, [capability.into()]));
        }
    }
}

fn is_unset(variable: &Instruction) -> bool {
    use StorageClass::{Function, Private, Workgroup};
    variable.class.opcode == Op::Variable
        && matches!(variable.operands[..], [Operand::StorageClass(Function | Private | Workgroup)])
}

fn start_as_zero(program: &mut Program, variable: &mut Instruction) {
    let ty = variable.result_id.and_then(|variable| program.pointee(variable));
    variable.operands.push(Operand::IdRef(program.intern(Op::ConstantNull, ty, Vec::new())));
}

/// Clamps a float, as an `f32`, to those that the integer type holds.
fn saturate(body: &mut Rewriter, conversion: &mut Instruction) {
    let Some(integer) = conversion.result_type.and_then(|ty| body.program.numeric(ty)) else {
        return;
    };
    let is_signed = conversion.class.opcode == Op::ConvertFToS;
    let end = 2f32.powi((integer.width - u32::from(is_signed)) as i32);
    let bounds = [if is_signed { -end } else { 0.0 }, end.next_down().floor()];

    let float = Numeric { kind: Kind::Float, width: 32, lanes: integer.lanes };
    let (ty, mut value) = (body.program.type_id(float), id(conversion, 0));
    if body.program.type_of(value) != Some(ty) {
        value = body.emit(Op::FConvert, ty, &[value]);
    }
    let [low, high] = bounds.map(|bound| body.program.constant(float, bound.to_bits().into()));
    // glslang imports GLSL.std.450 first.
    let set = body.program.module.ext_inst_imports[0].result_id.expect("an import has an id");
    let mut operands = Vec::from([set, value, low, high].map(Operand::IdRef));
    operands.insert(1, Operand::LiteralExtInstInteger(GlslStd450Op::FClamp as u32));
    conversion.operands[0] = Operand::IdRef(body.emit_with(Op::ExtInst, ty, operands));
}

/// `barrier()` orders only `shared` variables, and many shaders count on it for buffers too.
fn order_buffers(body: &mut Rewriter, barrier: &mut Instruction) {
    let plain = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    let wanted = [Scope::Workgroup as u32, Scope::Workgroup as u32, plain.bits()];
    if (0..3).all(|index| body.program.bits(id(barrier, index)) == Some(wanted[index].into())) {
        let both = plain | MemorySemantics::UNIFORM_MEMORY;
        barrier.operands[2] = Operand::IdMemorySemantics(body.number(both.bits()));
    }
}
