//! Replaces the calls of the empty functions that `builtins` declared by SPIR-V instructions.

use std::{collections::HashMap, mem};

use mtlc_support::{Diagnostic, DiagnosticKind, Result};
use rspirv::{
    dr::{Builder, Instruction, Operand},
    spirv::{Capability, MemorySemantics, Op, Scope, StorageClass, Word},
};

use super::builtins::{self, Meaning, PREFIX};
use crate::lower;

/// Scalar kinds, in the order of the forms of [`Meaning::Subgroup`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Int,
    Uint,
    Float,
    Bool,
}

struct Expander<'a> {
    builder: &'a mut Builder,
    /// The instruction that defines each id.
    definitions: HashMap<Word, Instruction>,
    numbers: HashMap<u32, Word>,
    code: Vec<Instruction>,
}

pub(super) fn expand(builder: &mut Builder) -> Result {
    let module = builder.module_ref();
    let names = module.debug_names.iter().filter(|name| name.class.opcode == Op::Name);
    let meanings = names.filter_map(|name| {
        let builtin =
            builtins::find(name.operands[1].unwrap_literal_string().strip_prefix(PREFIX)?)?;
        Some((name.operands[0].unwrap_id_ref(), builtin.meaning))
    });
    let meanings: HashMap<Word, Meaning> = meanings.collect();
    let definitions = module.all_inst_iter().filter_map(|i| Some((i.result_id?, i.clone())));
    let definitions = definitions.collect();

    let mut functions = mem::take(&mut builder.module_mut().functions);
    let mut expander = Expander { builder, definitions, numbers: HashMap::new(), code: Vec::new() };
    for function in &mut functions {
        let (mut line, mut plain_loads) = (None, Vec::new());
        for block in &mut function.blocks {
            for instruction in mem::take(&mut block.instructions) {
                let op = instruction.class.opcode;
                line = (op == Op::Line).then(|| instruction.clone()).or(line);
                let callee = instruction.operands.first().filter(|_| op == Op::FunctionCall);
                match callee.and_then(|callee| meanings.get(&callee.unwrap_id_ref())) {
                    None | Some(Meaning::Glsl(_)) => expander.code.push(instruction),
                    Some(&meaning) => {
                        expander.call(&instruction, meaning).ok_or_else(|| {
                            let module = expander.builder.module_ref();
                            not_atomic(line.as_ref().and_then(|line| lower::position(module, line)))
                        })?;
                        if let Meaning::Atomic(..) = meaning {
                            plain_loads.push(instruction.operands[1].id_ref_any());
                        }
                    }
                }
            }
            block.instructions = mem::take(&mut expander.code);
        }
        for block in &mut function.blocks {
            block.instructions.retain(|each| !plain_loads.contains(&each.result_id));
        }
    }
    builder.module_mut().functions = functions;
    Ok(())
}

fn not_atomic(position: Option<mtlc_support::Position>) -> Diagnostic {
    let message = "an atomic function takes a `shared` variable or a member of a `buffer` first, \
                   and then values of its type";
    Diagnostic::new(DiagnosticKind::Invalid, position, message)
}

impl Expander<'_> {
    /// Fails if an atomic function has arguments that it cannot take.
    fn call(&mut self, call: &Instruction, meaning: Meaning) -> Option<()> {
        let arguments = &call.operands[1..];
        let (op, operands) = match meaning {
            Meaning::Glsl(_) => unreachable!("such a call stays"),
            Meaning::Atomic(int, uint, float) => {
                let op = [Some(int), Some(uint), float, None][self.kind(&arguments[0]) as usize]?;
                (op, self.atomic_operands(op, call.result_type?, arguments)?)
            }
            Meaning::Barrier(op, scope, memory) => {
                let scopes = if op == Op::ControlBarrier { 2 } else { 1 };
                let mut operands = vec![self.scope(scope); scopes];
                operands.push(self.semantics(memory | MemorySemantics::ACQUIRE_RELEASE));
                self.push(Instruction::new(op, None, None, operands));
                return Some(());
            }
            Meaning::Subgroup(ops, operation) => {
                let kind = arguments.first().map_or(Kind::Bool, |value| self.kind(value));
                let head =
                    [self.scope(Scope::Subgroup)].into_iter().chain(operation.map(Into::into));
                let mut operands: Vec<_> = head.chain(arguments.first().cloned()).collect();
                if let Some(lane) = arguments.get(1) {
                    let uint = self.builder.type_int(32, 0);
                    operands.push(self.convert(Op::Bitcast, uint, lane));
                }
                (ops[kind as usize], operands)
            }
            Meaning::Extended(function) => {
                let set = self.builder.module_ref().ext_inst_imports[0].result_id?;
                let head = [Operand::IdRef(set), Operand::LiteralExtInstInteger(function as u32)];
                (Op::ExtInst, [&head, arguments].concat())
            }
        };
        self.push(Instruction::new(op, call.result_type, call.result_id, operands));
        Some(())
    }

    fn atomic_operands(&mut self, op: Op, ty: Word, arguments: &[Operand]) -> Option<Vec<Operand>> {
        let load = self.definition(&arguments[0]);
        let pointer = load.operands.first().filter(|_| load.class.opcode == Op::Load)?.clone();
        let pointer_type = &self.definitions[&self.definition(&pointer).result_type?];
        let scope = match pointer_type.operands[0].unwrap_storage_class() {
            StorageClass::Workgroup => Scope::Workgroup,
            StorageClass::StorageBuffer => Scope::Device,
            _ => return None,
        };
        let relaxed = self.semantics(MemorySemantics::empty());
        let mut operands = vec![pointer, self.scope(scope), relaxed.clone()];
        operands.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
        // SPIR-V has the new value before the expected one.
        for value in arguments[1..].iter().rev() {
            let conversion = match (self.kind(value), self.kind(&arguments[0])) {
                (from, to) if from == to => Op::CopyObject,
                (Kind::Int, Kind::Uint) => Op::Bitcast,
                (Kind::Int, Kind::Float) => Op::ConvertSToF,
                (Kind::Uint, Kind::Float) => Op::ConvertUToF,
                _ => return None,
            };
            operands.push(self.convert(conversion, ty, value));
        }
        Some(operands)
    }

    fn convert(&mut self, op: Op, ty: Word, value: &Operand) -> Operand {
        let result = self.builder.id();
        self.push(Instruction::new(op, Some(ty), Some(result), vec![value.clone()]));
        Operand::IdRef(result)
    }

    fn push(&mut self, instruction: Instruction) {
        let (capability, extension) = match instruction.class.opcode {
            Op::AtomicFAddEXT => {
                (Some(Capability::AtomicFloat32AddEXT), Some("SPV_EXT_shader_atomic_float_add"))
            }
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                let extension = "SPV_EXT_shader_atomic_float_min_max";
                (Some(Capability::AtomicFloat32MinMaxEXT), Some(extension))
            }
            _ => (instruction.class.capabilities.first().copied(), None),
        };
        if let Some(capability) = capability {
            let mut declared = self.builder.module_ref().capabilities.iter();
            if declared.all(|each| each.operands[0] != capability.into()) {
                self.builder.capability(capability);
                extension.into_iter().for_each(|name| self.builder.extension(name));
            }
        }
        self.code.push(instruction);
    }

    fn definition(&self, value: &Operand) -> &Instruction {
        &self.definitions[&value.unwrap_id_ref()]
    }

    /// The kind of a scalar, or of a vector's lanes.
    fn kind(&self, value: &Operand) -> Kind {
        let ty = self.definition(value).result_type.expect("an argument has a type");
        let mut ty = &self.definitions[&ty];
        if ty.class.opcode == Op::TypeVector {
            ty = self.definition(&ty.operands[0]);
        }
        match ty.class.opcode {
            Op::TypeInt if ty.operands[1] == Operand::LiteralBit32(0) => Kind::Uint,
            Op::TypeInt => Kind::Int,
            Op::TypeFloat => Kind::Float,
            _ => Kind::Bool,
        }
    }

    fn scope(&mut self, scope: Scope) -> Operand {
        Operand::IdScope(self.number(scope as u32))
    }

    fn semantics(&mut self, semantics: MemorySemantics) -> Operand {
        Operand::IdMemorySemantics(self.number(semantics.bits()))
    }

    fn number(&mut self, value: u32) -> Word {
        let builder = &mut *self.builder;
        *self.numbers.entry(value).or_insert_with(|| {
            let ty = builder.type_int(32, 0);
            builder.constant_bit32(ty, value)
        })
    }
}
