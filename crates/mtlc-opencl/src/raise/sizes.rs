//! What OpenCL decides at each launch and MTL1 when it compiles: the size of a work-group, and
//! that of the memory behind each `__local` pointer parameter.

use std::cell::LazyCell;

use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use super::{
    Options,
    flat::{Action, Query, Step},
    group_sizes::first_dependence,
    kernel::Kernel,
    pointers::Origins,
};

/// By the number of dimensions that a kernel asks about. Each has two SIMD groups, and divides most
/// global sizes.
const DEFAULTS: [[u32; 3]; 3] = [[64, 1, 1], [8, 8, 1], [4, 4, 4]];

impl Kernel {
    /// Applies the flags, and gives the group size that the kernel's function must state; `None`
    /// where a flag gives it. Refuses the kernel if it depends on a size that nobody gave.
    pub fn settle_sizes(&mut self, options: &Options<'_>) -> Result<Option<[u32; 3]>> {
        let unsized_arguments = self.size_local_memory(options)?;
        let is_named = options.threadgroup_sizes.iter().any(|(name, _)| *name == self.name);
        let is_given =
            self.required_size.is_some() || is_named || options.has_default_threadgroup_size;
        let dependence = (!is_given).then(|| first_dependence(&mut self.body)).flatten();
        let dependence = dependence.map(|step| step.location);

        let name = &self.name;
        let mut flags: Vec<_> =
            unsized_arguments.iter().map(|it| format!("--local-mem {name}.{it}=BYTES")).collect();
        if let Some(at) = dependence {
            flags.insert(0, format!("--threadgroup-size {name}=X,Y,Z"));
            let message =
                format!("kernel `{name}` depends on the size of its work-group and was given none");
            let error = self.error(DiagnosticKind::Invalid, message);
            return Err(error.note(at.position(), "it depends on it here").help(format!(
                "pass {}; `__attribute__((reqd_work_group_size(X, Y, Z)))` gives a size too",
                flags.join(" ")
            )));
        }
        if let Some(first) = unsized_arguments.first() {
            let message =
                format!("the `__local` argument `{first}` of kernel `{name}` was given no size");
            let error = self.error(DiagnosticKind::Invalid, message);
            return Err(error.help(format!("pass {}", flags.join(" "))));
        }
        Ok(if is_given { self.required_size } else { Some(self.any_group_size()) })
    }

    fn any_group_size(&self) -> [u32; 3] {
        let axis = |step: &Step| match step.action {
            Action::Query(Query::GlobalId) => {
                self.body.bits(step.operands[0]).filter(|&axis| axis < 3)
            }
            _ => None,
        };
        let last_axis = self.body.steps().filter_map(axis).max().unwrap_or(0);
        self.size_hint.unwrap_or(DEFAULTS[last_axis as usize])
    }

    /// Gives each `__local` pointer parameter the size that a flag asks for, and names the others
    /// that are accessed.
    fn size_local_memory(&mut self, options: &Options<'_>) -> Result<Vec<String>> {
        let flags: Vec<_> = options.local_memory.iter().filter(|it| it.0 == self.name).collect();
        for (_, parameter, bytes) in flags {
            let locals = &self.signature.local_memory;
            let number = locals
                .iter()
                .position(|it| it.name == *parameter || parameter.parse() == Ok(it.position))
                .ok_or_else(|| self.no_such_parameter(parameter))?;
            self.set_local_size(number, *bytes);
        }
        let origins = LazyCell::new(|| Origins::of(&self.body));
        let is_accessed = |object: &usize| {
            let mut accesses = self.body.steps().filter(|step| step.is_access());
            accesses.any(|step| origins.get(&self.body, step.operands[0]).objects.contains(object))
        };
        let locals = self.signature.local_memory.iter().zip(&self.signature.local_objects);
        let open = locals.filter(|(local, object)| local.size == 0 && is_accessed(object));
        Ok(open.map(|(local, _)| local.name.clone()).collect())
    }

    fn set_local_size(&mut self, number: usize, bytes: u32) {
        self.signature.local_memory[number].size = bytes;
        self.body.objects[self.signature.local_objects[number]].size = bytes.into();
    }

    fn no_such_parameter(&self, parameter: &str) -> Diagnostic {
        let locals = self.signature.local_memory.iter();
        let names: Vec<_> = locals.map(|it| format!("`{}` ({})", it.name, it.position)).collect();
        let message = format!(
            "--local-mem names `{parameter}`, which is no `__local` pointer argument of kernel `{}`",
            self.name
        );
        self.error(DiagnosticKind::Invalid, message).help(match names[..] {
            [] => "it has none".to_owned(),
            _ => format!("by name or position, it has {}", names.join(", ")),
        })
    }
}
