//! Cuts a module down to one entry point.

use std::collections::HashSet;

use mtlc_format::target::MAX_BINDINGS;
use mtlc_spirv::program::{Program, id, ids};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

/// Removes the other entry points, and all that this one does not need. Its arguments stay even if
/// it does not use them, so that the caller's bindings and constants keep their places.
pub(crate) fn keep_entry_point(program: &mut Program, index: usize) {
    let function = id(&program.module.entry_points[index], 1);
    let mut live = used_by(program, function);
    live.extend(unused_arguments(program, index, &live));

    let module = &mut program.module;
    module.entry_points = vec![module.entry_points.swap_remove(index)];
    module.execution_modes.retain(|mode| id(mode, 0) == function);
    live.extend(module.execution_modes.iter().flat_map(ids));
    // Definitions come before their uses, so one pass from the end finds all that are needed.
    let is_live =
        |live: &HashSet<Word>, i: &Instruction| i.result_id.is_some_and(|r| live.contains(&r));
    for global in module.types_global_values.iter().rev() {
        if is_live(&live, global) {
            live.extend(ids(global).chain(global.result_type));
        }
    }
    module.types_global_values.retain(|global| is_live(&live, global));
    module.functions.retain(|f| f.def.as_ref().is_some_and(|def| is_live(&live, def)));
    module.debug_string_source.retain(|file| is_live(&live, file));
    program.index_globals();
    remove_dangling_annotations(program);
    list_interface(program, 0);
}

/// Makes the entry point at `index` list the variables that its version of SPIR-V asks for.
pub(super) fn list_interface(program: &mut Program, index: usize) {
    let used = used_by(program, id(&program.module.entry_points[index], 1));
    let lists_all = program.module.header.as_ref().is_some_and(|h| h.version() >= (1, 4));
    let interface: Vec<Operand> = program
        .variables()
        .filter(|(_, class)| {
            lists_all || matches!(class, StorageClass::Input | StorageClass::Output)
        })
        .filter(|(variable, _)| used.contains(variable))
        .map(|(variable, _)| Operand::IdRef(variable))
        .collect();
    program.module.entry_points[index].operands.splice(3.., interface);
}

/// Removes the names and decorations of ids that are no longer defined.
pub(super) fn remove_dangling_annotations(program: &mut Program) {
    let module = &mut program.module;
    let defined: HashSet<Word> = module.all_inst_iter().filter_map(|i| i.result_id).collect();
    for group in module.annotations.iter_mut().filter(|a| a.class.opcode == Op::GroupDecorate) {
        group.operands.retain(|target| target.id_ref_any().is_some_and(|t| defined.contains(&t)));
    }
    module.annotations.retain(|annotation| ids(annotation).all(|id| defined.contains(&id)));
    module.debug_names.retain(|name| defined.contains(&id(name, 0)));
}

/// The ids that `function` and its callees mention, themselves included.
fn used_by(program: &Program, function: Word) -> HashSet<Word> {
    let mut used = HashSet::from([function]);
    let mut pending = vec![function];
    while let Some(next) = pending.pop() {
        let function = program.module.functions.iter().find(|f| f.def_id() == Some(next));
        for instruction in function.into_iter().flat_map(|function| function.all_inst_iter()) {
            if instruction.class.opcode == Op::FunctionCall && !used.contains(&id(instruction, 0)) {
                pending.push(id(instruction, 0));
            }
            used.extend(ids(instruction).chain(instruction.result_type));
        }
    }
    used
}

/// The buffers and push constants that belong to the entry point at `index` without being `used`.
fn unused_arguments(program: &Program, index: usize, used: &HashSet<Word>) -> Vec<Word> {
    let entry_points = &program.module.entry_points;
    let owner = |variable| {
        let (kernel, number) = program.name(variable)?.rsplit_once("_arg_")?;
        number.parse::<u32>().ok()?;
        entry_points.iter().position(|entry| entry.operands[2].unwrap_literal_string() == kernel)
    };
    let buffers = program.buffers().filter(|&buffer| owner(buffer).is_none_or(|i| i == index));
    let mut arguments: Vec<Word> = buffers.collect();
    let place = |&buffer: &Word| {
        [Decoration::DescriptorSet, Decoration::Binding].map(|part| program.number(buffer, part))
    };
    // A file of many kernels may declare more buffers than any of them can bind.
    let places: HashSet<_> = arguments.iter().map(place).collect();
    let keeps_unused = entry_points.len() == 1 || places.len() <= MAX_BINDINGS;
    arguments.retain(|buffer| keeps_unused && !used.contains(buffer));

    // With one entry point, its push constants are beyond doubt.
    let constants = program.variables().filter(|(_, class)| *class == StorageClass::PushConstant);
    if let ([(only, _)], [_]) = (&constants.collect::<Vec<_>>()[..], &entry_points[..]) {
        arguments.push(*only);
    }
    arguments
}
