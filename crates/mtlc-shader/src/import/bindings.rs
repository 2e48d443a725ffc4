//! Renumbers descriptor sets and bindings as the dense bindings of the kernel ABI.

use std::collections::{BTreeMap, HashSet};

use mtlc_format::manifest::ShaderBuffer;
use mtlc_spirv::{
    Error,
    program::{Program, id, ids},
    usage,
};
use rspirv::spirv::{Decoration, Op, Word};

use super::{Origin, contents};

/// A binding of the kernel.
pub(super) struct Binding {
    pub(super) buffer: ShaderBuffer,
    /// The views of it.
    pub(super) variables: Vec<Word>,
    pub(super) is_written: bool,
    /// Then `buffer` has only its place.
    pub(super) is_image: bool,
}

/// Moves every buffer to set 0, at its rank in the order of set and binding.
pub(super) fn make_dense(
    program: &mut Program,
    origin: Origin,
    of_images: &HashSet<Word>,
) -> Result<Vec<Binding>, Error> {
    let used: HashSet<Word> = program.code().flat_map(ids).collect();
    let lengths = program.code().filter(|each| each.class.opcode == Op::ArrayLength);
    let measured: HashSet<Word> = lengths.map(|length| id(length, 0)).collect();
    let mut places: BTreeMap<(u32, u32), Vec<Word>> = BTreeMap::new();
    for variable in program.buffers() {
        let number = |decoration| program.number(variable, decoration);
        let (Some(set), Some(binding)) =
            (number(Decoration::DescriptorSet), number(Decoration::Binding))
        else {
            let name = program.name(variable).map_or_else(|| format!("%{variable}"), str::to_owned);
            return Err(Error::InvalidModule(format!("buffer `{name}` has no set and binding")));
        };
        places.entry((set, binding)).or_default().push(variable);
    }

    let usages = usage::analyze(program);
    program.remove_decorations(&[Decoration::DescriptorSet, Decoration::Binding]);
    let mut bindings = Vec::new();
    for (dense, ((set, binding), variables)) in (0..).zip(places) {
        let in_use: Vec<Word> = variables.iter().copied().filter(|v| used.contains(v)).collect();
        let kinds: HashSet<bool> = in_use.iter().map(|&v| program.is_uniform(v)).collect();
        if kinds.len() > 1 {
            return Err(Error::unsupported(
                format!("uniform and storage buffer at set {set}, binding {binding}"),
                "Metal keeps the two in different address spaces; give each its own binding",
            ));
        }
        for &variable in &variables {
            program.decorate(variable, Decoration::DescriptorSet, Some(0));
            program.decorate(variable, Decoration::Binding, Some(dense));
        }
        let is_written = variables.iter().any(|variable| usages[variable].is_written);
        let mut buffer = ShaderBuffer { set, binding, ..ShaderBuffer::default() };
        if of_images.contains(&variables[0]) {
            bindings.push(Binding { buffer, variables, is_written, is_image: true });
            continue;
        }
        let views = if in_use.is_empty() { &variables } else { &in_use };
        // MLIR names its variables by number, and keeps narrow elements in words.
        if origin != Origin::Mlir {
            buffer.name = contents::name(program, views[0]);
            let (element, source_type) = contents::element(program, views, origin).unzip();
            (buffer.element, buffer.source_type) = (element, source_type.flatten());
        }
        if origin == Origin::Source {
            buffer.min_size = in_use.iter().filter_map(|&v| contents::fixed_size(program, v)).max();
        }
        if origin == Origin::Source || variables.iter().any(|v| measured.contains(v)) {
            let arrays = views.iter().filter_map(|&v| contents::trailing_array(program, v));
            buffer.length = arrays.min_by_key(|array| (array.stride, array.offset));
        }
        bindings.push(Binding { buffer, variables, is_written, is_image: false });
    }
    Ok(bindings)
}
