//! Writes a lowered kernel as SPIR-V for Vulkan, in the forms that SPIRV-Cross translates well.

mod arithmetic;
mod collectives;
mod control;
mod disassemble;
mod images;
mod interface;
mod loops;
mod matrices;
mod memory;
mod origins;
mod types;
mod writer;

use std::collections::HashMap;

pub use disassemble::attach_disassembly;
use mtlc_format::manifest::{OpenClInterface, Requirements};
use mtlc_interface::Interface;
use mtlc_ir::{Diagnostic, Op, Result, Value, conventions};
pub use origins::Origins;
use rspirv::spirv::{BuiltIn, Op as Opcode};

use self::{
    control::Variable,
    loops::LoopBlocks,
    memory::Array,
    types::Kind,
    writer::{Id, Writer},
};
use crate::{
    flow::{Aliases, Flow, Node, Source, Variables},
    lower::{abi::Signature, bits::HALVES, memory::Access, value_names::noted_name},
};

/// One kernel as SPIR-V.
pub struct Emitted {
    /// A module with the entry point `main`.
    pub words: Vec<u32>,
    pub interface: Interface,
    /// Where the accesses and barriers came from, if that was wanted.
    pub origins: Option<Origins>,
}

/// Writes a kernel that has been through [`crate::pipeline::KERNEL_PASSES`]. An op that none of
/// them lowered is refused here.
pub fn emit(kernel: Op, wants_origins: bool) -> Result<Emitted> {
    let threadgroup_size = conventions::threadgroup_size(kernel)
        .filter(|_| kernel.has_attr(conventions::SIGNATURE))
        .ok_or_else(|| kernel.internal("the kernel passes must run before the emitter"))?;
    let Signature { mut arguments, constant_count } = Signature::of(kernel)?;
    let prints = mtlc_ir::printing::prints(kernel);
    arguments.pop_if(|_| prints.is_some());
    let (arguments, opencl) = match kernel.attr(conventions::OPENCL) {
        Some(json) => {
            let interface = json.as_str().and_then(OpenClInterface::from_json);
            let damaged = || kernel.invalid(format!("`{}` is damaged", conventions::OPENCL));
            interface.map(|it| (it.arguments, Some(it.launch))).ok_or_else(damaged)?
        }
        None => (arguments, None),
    };
    let Flow { body, aliases, variables } = Flow::of(kernel)?;
    let mut emitter = Emitter {
        aliases,
        variables,
        writer: Writer::new(),
        origins: wants_origins.then(|| Origins::new(kernel)),
        has_matrices: conventions::uses_matrices(kernel),
        has_signed_indices: opencl.is_some(),
        ..Emitter::default()
    };
    let immutable_bindings = emitter.declare_bindings(kernel, &arguments)?;
    emitter.read_constants(
        kernel,
        &interface::word_names(&arguments, opencl.as_ref(), constant_count),
    )?;
    emitter.emit_body(kernel, &body)?;
    let width = |name| kernel.int(name).map(|width| width as u32);
    let interface = Interface {
        threadgroup_size,
        arguments,
        opencl,
        immutable_bindings,
        constant_count,
        requires: Requirements {
            simd_width: width(conventions::SIMD_WIDTH),
            least_simd_width: width(conventions::LEAST_SIMD_WIDTH),
            threadgroup_memory: emitter.threadgroup_memory,
            matrices: emitter.has_matrices,
        },
        frame: crate::frames::for_manifest(kernel),
        checked: crate::faults::checked_copy(kernel),
        prints,
    };
    Ok(Emitted {
        words: emitter.writer.finish(threadgroup_size),
        interface,
        origins: emitter.origins,
    })
}

#[derive(Default)]
struct Emitter {
    writer: Writer,
    types: HashMap<Kind, Id>,
    values: HashMap<Value, Id>,
    aliases: Aliases,
    variables: Variables,
    /// The variables that have been declared, by their numbers.
    declared: HashMap<usize, Variable>,
    /// The loads of those, with their types.
    readings: HashMap<Id, Id>,
    /// The loops around the place that is being written.
    loops: Vec<LoopBlocks>,
    /// The variable through which a buffer argument is accessed as a stored kind.
    buffers: HashMap<(Value, Kind), Id>,
    arrays: HashMap<Value, Array>,
    built_ins: HashMap<BuiltIn, Id>,
    origins: Option<Origins>,
    threadgroup_memory: u32,
    /// Matrices bring Vulkan's memory model with them, in which sharing is spelled out.
    has_matrices: bool,
    /// OpenCL's kernels often read just before an array, and drop the value. MSL would take an unsigned
    /// index for gigabytes beyond it.
    has_signed_indices: bool,
}

impl Emitter {
    fn emit_nodes(&mut self, nodes: &[Node]) -> Result {
        nodes.iter().try_for_each(|node| match node {
            Node::Op(op) => self.define_results(*op),
            Node::Choice(choice) => self.emit_choice(choice),
            Node::Loop(whole) => self.emit_loop(whole),
            Node::Exchange(op, body) => {
                self.note_origin(*op);
                let old = self.emit_exchange_loop(*op, body)?;
                self.values.insert(op.result(0), old);
                Ok(())
            }
        })
    }

    fn define_results(&mut self, op: Op) -> Result {
        let first_new = self.writer.next_id();
        for (result, mut id) in op.results().into_iter().zip(self.emit_op(op)?) {
            // An op that writes no instruction would give the variable's name a longer life.
            if let Some(&ty) = self.readings.get(&id) {
                id = self.writer.pin(ty, id);
            }
            if let Some(name) =
                noted_name(op).filter(|_| id >= first_new && !op.has_attr(conventions::FAST))
            {
                self.writer.name(id, &name);
            }
            self.values.insert(result, id);
        }
        Ok(())
    }

    /// Gives the ids of the op's results, as far as they are SPIR-V values.
    fn emit_op(&mut self, op: Op) -> Result<Vec<Id>> {
        self.note_origin(op);
        if let Some(access) = Access::of(op) {
            return self.emit_access(access);
        }
        match op.name() {
            "memref.alloc" | "memref.alloca" => self.declare_array(op)?,
            "cf.assert" => self.emit_assertion(op)?,
            "func.call" if op.has_attr(conventions::IMAGE) => return self.emit_image_call(op),
            "gpu.barrier" => self.emit_barrier(op),
            "gpu.shuffle" | "gpu.subgroup_reduce" => {
                return Ok(vec![self.emit_exchange(op)?]);
            }
            "gpu.subgroup_mma_constant_matrix" if self.has_matrices => {
                return Ok(vec![self.emit_matrix_op(op, Opcode::CompositeConstruct)?]);
            }
            "gpu.subgroup_mma_compute" if self.has_matrices => {
                return Ok(vec![self.emit_matrix_op(op, Opcode::CooperativeMatrixMulAddKHR)?]);
            }
            // Constants are declared when they are used, and typed views are part of accesses.
            "ub.poison" => {}
            "builtin.unrealized_conversion_cast"
                if op.result_types().iter().all(|ty| ty.is_memref()) => {}
            _ => {
                return match op.dialect() {
                    "arith" | "math" => Ok(vec![self.arithmetic(op)?]),
                    "vector" => self.rearrange(op),
                    _ if op.is(HALVES) && op.result_types().iter().any(|ty| ty.is_vector()) => {
                        self.rearrange(op)
                    }
                    _ => Ok(vec![self.read_built_in(op).ok_or_else(|| refuse(op))?]),
                };
            }
        }
        Ok(Vec::new())
    }

    fn operands(&mut self, op: Op) -> Result<Vec<Id>> {
        op.operands().into_iter().map(|value| self.id_of(op, value)).collect()
    }

    fn id_of(&mut self, user: Op, value: Value) -> Result<Id> {
        self.source(user, (value, self.aliases.resolve(value)))
    }

    /// `source`, which has the type of `like`.
    fn source(&mut self, user: Op, (like, source): (Value, Source)) -> Result<Id> {
        let value = match source {
            Source::Bits(bits) => return Ok(self.constant(Kind::of(user, like.ty())?, bits)),
            Source::Value(value) => value,
        };
        if let Some(variable) = self.variable_of(user, value)? {
            let id = self.read(variable);
            self.readings.insert(id, variable.ty);
            return Ok(id);
        }
        if let Some(&id) = self.values.get(&value) {
            return Ok(id);
        }
        let id = match value.constant() {
            Some(constant) => self.attribute(user, constant)?,
            None if value.defined_by("ub.poison").is_some() => {
                self.constant(Kind::of(user, value.ty())?, 0)
            }
            None => return Err(refuse(user)),
        };
        self.values.insert(value, id);
        Ok(id)
    }
}

fn refuse(op: Op) -> Diagnostic {
    op.unsupported(format!("`{}` is not supported in a kernel", op.name()))
}
