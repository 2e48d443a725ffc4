//! What a kernel gets from outside: bindings, constants and built-in variables.

use mtlc_format::{
    manifest::Argument,
    opencl::{Hidden, Launch},
};
use mtlc_ir::{Op, Result, Value, conventions};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as Opcode, StorageClass};

use super::{
    Emitter,
    types::{Kind, Scalar, WORD},
    writer::Id,
};
use crate::lower::memory::Access;

impl Emitter {
    /// Declares a binding for each buffer argument, and says of each whether it is immutable.
    pub(super) fn declare_bindings(
        &mut self,
        kernel: Op,
        arguments: &[Argument],
    ) -> Result<Vec<bool>> {
        let mut names = arguments.iter().filter_map(|argument| match argument {
            Argument::Pointer(parameter) => Some(parameter.name.clone()),
            Argument::Image(image) => Some(image.name.clone()),
            _ => None,
        });
        let buffers = kernel.body().arguments().into_iter().filter(|value| value.ty().is_memref());
        let mut immutable_bindings = Vec::new();
        for (binding, root) in (0..).zip(buffers) {
            let name = names.next().unwrap_or_else(|| format!("binding{binding}"));
            let accesses = Access::all(root);
            let is_immutable = !accesses.iter().any(|access| access.writes());
            let mut kinds = Vec::new();
            for &access in &accesses {
                kinds.push(accessed_kind(access)?.stored());
            }
            kinds.sort_by_key(|&kind| type_name(kind));
            kinds.dedup();
            if kinds.is_empty() {
                kinds.push(WORD);
            }
            // mtlc's own kernels never read through one binding what they wrote through another.
            let may_alias =
                !kernel.has_attr(conventions::SCHEDULE) || (kinds.len() > 1 && !is_immutable);
            for (number, &kind) in kinds.iter().enumerate() {
                let block = self.buffer_type(kind);
                let variable = self.writer.variable(StorageClass::StorageBuffer, block, None);
                let suffix =
                    if number == 0 { String::new() } else { format!("_{}", type_name(kind)) };
                self.writer.name(variable, &format!("{name}{suffix}"));
                self.writer.decorate(variable, Decoration::DescriptorSet, &[0]);
                self.writer.decorate(variable, Decoration::Binding, &[binding]);
                if is_immutable {
                    self.writer.decorate(variable, Decoration::NonWritable, &[]);
                }
                if may_alias {
                    self.writer.decorate(variable, Decoration::Aliased, &[]);
                }
                self.buffers.insert((root, kind), variable);
            }
            immutable_bindings.push(is_immutable);
        }
        Ok(immutable_bindings)
    }

    /// Declares a constant of each name, and reads the scalar arguments from them.
    pub(super) fn read_constants(&mut self, kernel: Op, names: &[String]) -> Result {
        if names.is_empty() {
            return Ok(());
        }
        let word = self.held_type(WORD);
        let block =
            self.writer.declare_distinct(Opcode::TypeStruct, None, &vec![word; names.len()]);
        self.writer.decorate(block, Decoration::Block, &[]);
        self.writer.name(block, "Constants");
        for (member, name) in (0..).zip(names) {
            self.writer.describe_member(block, member, 4 * member, name);
        }
        let variable = self.writer.variable(StorageClass::PushConstant, block, None);
        self.writer.name(variable, "constants");

        let mut scalars: Vec<Value> = kernel.body().arguments();
        scalars.retain(|value| !value.ty().is_memref());
        let mut first = 0;
        for scalar in scalars {
            let kind = Kind::of(kernel, scalar.ty())?;
            if scalar.is_used() {
                let value = self.read_scalar(variable, first, kind);
                self.values.insert(scalar, value);
            }
            first += kind.width().div_ceil(32);
        }
        Ok(())
    }

    /// Reads the built-in variable that an op of the gpu dialect stands for, if it does.
    pub(super) fn read_built_in(&mut self, op: Op) -> Option<Id> {
        let (built_in, lanes) = match op.name() {
            "gpu.thread_id" => (BuiltIn::LocalInvocationId, 3),
            "gpu.block_id" => (BuiltIn::WorkgroupId, 3),
            "gpu.grid_dim" => (BuiltIn::NumWorkgroups, 3),
            "gpu.global_id" => (BuiltIn::GlobalInvocationId, 3),
            "gpu.lane_id" => (BuiltIn::SubgroupLocalInvocationId, 1),
            "gpu.subgroup_id" => (BuiltIn::SubgroupId, 1),
            "gpu.subgroup_size" => (BuiltIn::SubgroupSize, 1),
            _ => return None,
        };
        let (word, ty) = (self.held_type(WORD), self.held_type(WORD.with_lanes(lanes)));
        let mut pointer = *self.built_ins.entry(built_in).or_insert_with(|| {
            let variable = self.writer.variable(StorageClass::Input, ty, None);
            self.writer.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
            variable
        });
        if lanes == 1 {
            self.writer.require(Capability::GroupNonUniform);
        } else {
            let axis = self.word(conventions::dimension(op) as u32);
            pointer = self.access_chain(StorageClass::Input, WORD, &[pointer, axis]);
        }
        Some(self.writer.value(Opcode::Load, word, &[pointer]))
    }

    fn read_scalar(&mut self, constants: Id, first: u32, kind: Kind) -> Id {
        let mut read_word = |member| {
            let member = self.word(member);
            let pointer = self.access_chain(StorageClass::PushConstant, WORD, &[constants, member]);
            self.compute(Opcode::Load, WORD, &[pointer])
        };
        let low = read_word(first);
        if kind.width() == 64 {
            let [low, high] =
                [low, read_word(first + 1)].map(|word| self.resize(word, WORD, kind, false));
            let shift = self.constant(kind, 32);
            let high = self.compute(Opcode::ShiftLeftLogical, kind, &[high, shift]);
            return self.compute(Opcode::BitwiseOr, kind, &[low, high]);
        }
        let integer = match kind.scalar {
            Scalar::Float(width) => kind.with_scalar(Scalar::Integer(width)),
            _ => kind,
        };
        let bits = self.resize(low, WORD, integer, false);
        self.bitcast(bits, integer, kind)
    }

    /// The block that holds a run-time array of a stored kind.
    fn buffer_type(&mut self, kind: Kind) -> Id {
        let element = self.exact_type(kind);
        let array = self.writer.declare(Opcode::TypeRuntimeArray, None, &[element]);
        let (block, is_new) = self.writer.declare_once(Opcode::TypeStruct, None, &[array]);
        if is_new {
            match kind.width() {
                8 => self.writer.require(Capability::StorageBuffer8BitAccess),
                16 => self.writer.require(Capability::StorageBuffer16BitAccess),
                _ => {}
            }
            self.writer.decorate(array, Decoration::ArrayStride, &[kind.size()]);
            self.writer.decorate(block, Decoration::Block, &[]);
            self.writer.describe_member(block, 0, 0, "data");
            self.writer.name(block, &format!("Buffer_{}", type_name(kind)));
        }
        block
    }
}

/// A name for each of the `count` constants: that of its parameter in OpenCL C, or a number.
pub(super) fn word_names(
    arguments: &[Argument],
    opencl: Option<&Launch>,
    count: u32,
) -> Vec<String> {
    let mut names = Vec::new();
    for argument in arguments {
        if let Argument::Value(parameter) = argument {
            names.extend(vec![parameter.name.clone(); parameter.words() as usize]);
        } else if let Argument::Sampler(sampler) = argument {
            names.push(sampler.name.clone());
        }
    }
    for hidden in opencl.iter().flat_map(|launch| &launch.hidden) {
        let axes = |name| ["x", "y", "z"].map(|axis| format!("{name}_{axis}"));
        match hidden {
            Hidden::GlobalSize => names.extend(axes("global_size")),
            Hidden::GlobalOffset => names.extend(axes("global_offset")),
            Hidden::WorkDim => names.push("work_dim".to_owned()),
        }
    }
    (0..count as usize)
        .map(|word| names.get(word).cloned().unwrap_or_else(|| format!("word{word}")))
        .collect()
}

/// The kind of value that an access moves.
pub(super) fn accessed_kind(access: Access) -> Result<Kind> {
    let scalar = Kind::of(access.op, access.element())?;
    Ok(scalar.with_lanes(access.lanes() as u32))
}

/// A stored kind as part of an identifier, such as `f32` or `u8x4`.
fn type_name(kind: Kind) -> String {
    let letter = if matches!(kind.scalar, Scalar::Float(_)) { 'f' } else { 'u' };
    match kind.lanes {
        1 => format!("{letter}{}", kind.width()),
        lanes => format!("{letter}{}x{lanes}", kind.width()),
    }
}
