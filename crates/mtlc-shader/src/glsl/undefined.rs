//! Gives GLSL the results that WGSL defines, where glslang's SPIR-V leaves them open. naga writes
//! these for WGSL itself, and `import` checks the indices of both.

use mtlc_spirv::{
    program::{Kind, Numeric, Program, id, statement, zero_extend},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{Capability, Decoration, GlslStd450Op, MemorySemantics, Op, Scope, StorageClass, Word},
};

use crate::import::folding;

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
            Op::UDiv | Op::SDiv | Op::UMod | Op::SMod => guard_division(body, &mut instruction),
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

/// Divides by one in place of zero, and where the quotient would overflow. A remainder takes the
/// sign of the dividend, as it does when glslang folds constants.
fn guard_division(body: &mut Rewriter, division: &mut Instruction) {
    let (dividend, divisor) = (id(division, 0), id(division, 1));
    let Some(ty) = body.program.numeric_of(divisor) else { return };
    let is_signed = matches!(division.class.opcode, Op::SDiv | Op::SMod);
    if division.class.opcode == Op::SMod {
        division.class = INSTRUCTION_TABLE.get(Op::SRem);
    }
    let is_safe = |&bits: &u64| bits != 0 && !(is_signed && zero_extend(!bits, ty.width) == 0);
    if folding::lanes(body.program, divisor).is_some_and(|lanes| lanes.iter().all(is_safe)) {
        return;
    }
    let truth = body.program.type_id(ty.with_kind(Kind::Bool));
    let equals = |body: &mut Rewriter, value: Word, bits: u64| {
        let constant = body.program.constant(ty, bits);
        body.emit(Op::IEqual, truth, &[value, constant])
    };
    let mut is_undefined = equals(body, divisor, 0);
    if is_signed {
        let both = [equals(body, dividend, 1 << (ty.width - 1)), equals(body, divisor, u64::MAX)];
        let overflows = body.emit(Op::LogicalAnd, truth, &both);
        is_undefined = body.emit(Op::LogicalOr, truth, &[is_undefined, overflows]);
    }
    let (one, ty) = (body.program.constant(ty, 1), body.program.type_id(ty));
    division.operands[1] = Operand::IdRef(body.emit(Op::Select, ty, &[is_undefined, one, divisor]));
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
