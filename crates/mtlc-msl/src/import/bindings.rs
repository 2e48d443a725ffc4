//! Renumbers descriptor sets and bindings as the dense bindings of the kernel ABI.

use std::collections::{BTreeMap, HashSet};

use rspirv::spirv::{Decoration, StorageClass, Word};

use crate::{
    Error,
    program::{Program, ids},
    usage,
};

/// A binding of the kernel, by the place where the module declared it.
pub(super) struct Binding {
    pub(super) set: u32,
    pub(super) binding: u32,
    pub(super) is_written: bool,
}

/// Moves every buffer to set 0, at its rank in the order of set and binding.
pub(super) fn make_dense(program: &mut Program) -> Result<Vec<Binding>, Error> {
    let used: HashSet<Word> = program.code().flat_map(ids).collect();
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
        let in_use = variables.iter().filter(|variable| used.contains(variable));
        let kinds: HashSet<bool> = in_use.map(|&variable| is_uniform(program, variable)).collect();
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
        bindings.push(Binding { set, binding, is_written });
    }
    Ok(bindings)
}

/// Before SPIR-V 1.3 a storage buffer was `Uniform` too, with a `BufferBlock` type.
fn is_uniform(program: &Program, variable: Word) -> bool {
    let is_block = |ty| program.decoration(ty, Decoration::Block).is_some();
    program.variables().any(|found| found == (variable, StorageClass::Uniform))
        && program.pointee(variable).is_some_and(is_block)
}
