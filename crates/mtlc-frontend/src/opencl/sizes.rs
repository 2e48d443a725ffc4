//! What OpenCL decides at each launch and MTL1 when it compiles: the size of a work-group, and
//! that of the memory behind each `__local` pointer parameter.

use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use super::{
    Options,
    flat::{Action, Query, Step},
    kernel::Kernel,
    llvm::Space,
};

/// By the number of dimensions that a kernel asks about. Each has two SIMD groups, and divides most
/// global sizes.
const DEFAULTS: [[u32; 3]; 3] = [[64, 1, 1], [8, 8, 1], [4, 4, 4]];

/// Frames align each array to at most this many bytes.
const ALIGNMENT: u64 = 128;

impl Kernel {
    /// The size that the kernel's function must state; `None` where a flag gives it.
    pub fn threadgroup_size(
        &self,
        options: &Options<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<[u32; 3]> {
        let is_named = options.threadgroup_sizes.iter().any(|(name, _)| *name == self.name);
        if self.required_size.is_some() || is_named || options.has_default_threadgroup_size {
            return self.required_size;
        }
        let axis = |step: &Step| match step.action {
            Action::Query(Query::GlobalId | Query::LocalId | Query::GroupId) => {
                self.body.bits(step.operands[0]).filter(|&axis| axis < 3)
            }
            _ => None,
        };
        let last_axis = self.body.steps().filter_map(axis).max().unwrap_or(0);
        let size = self.size_hint.unwrap_or(DEFAULTS[last_axis as usize]);
        let depends = self.body.steps().find(|step| {
            use Query::{GroupCount, GroupId, LocalId, LocalSize};
            matches!(
                step.action,
                Action::Barrier | Action::Query(LocalId | LocalSize | GroupId | GroupCount)
            )
        });
        if let Some(step) = depends {
            let ([x, y, z], name) = (size, &self.name);
            let message = format!(
                "kernel `{name}` depends on the size of its work-group and was given none; it is \
                 compiled for {x}x{y}x{z}"
            );
            let warning = self.error(DiagnosticKind::Warning, message);
            warnings.push(warning.note(step.location.position(), "it depends on it here").help(
                format!(
                    "pass --threadgroup-size {name}=X,Y,Z, or declare \
                     `__attribute__((reqd_work_group_size(X, Y, Z)))`"
                ),
            ));
        }
        Some(size)
    }

    /// Gives each `__local` pointer parameter the size that a flag asks for. The others share what
    /// is left of threadgroup memory.
    pub fn size_local_memory(
        &mut self,
        options: &Options<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result {
        let mut is_sized = vec![false; self.signature.local_memory.len()];
        let flags: Vec<_> = options.local_memory.iter().filter(|it| it.0 == self.name).collect();
        for (_, parameter, bytes) in flags {
            let locals = &self.signature.local_memory;
            let number = locals
                .iter()
                .position(|it| it.name == *parameter || parameter.parse() == Ok(it.position))
                .ok_or_else(|| self.no_such_parameter(parameter))?;
            self.set_local_size(number, *bytes);
            is_sized[number] = true;
        }
        let open: Vec<usize> = (0..is_sized.len()).filter(|&number| !is_sized[number]).collect();
        let locals = self.body.objects.iter().filter(|object| object.space == Space::Local);
        let taken: u64 = locals.map(|object| object.size.next_multiple_of(ALIGNMENT)).sum();
        let left = u64::from(options.target.max_threadgroup_memory()).saturating_sub(taken);
        let share = (left / open.len().max(1) as u64 / ALIGNMENT).max(1) * ALIGNMENT;
        for number in open {
            self.set_local_size(number, share as u32);
            let (kernel, name) = (&self.name, &self.signature.local_memory[number].name);
            let message = format!(
                "the `__local` argument `{name}` of kernel `{kernel}` was given no size; it is \
                 compiled with {share} bytes"
            );
            let warning = self.error(DiagnosticKind::Warning, message);
            warnings.push(warning.help(format!("pass --local-mem {kernel}.{name}=BYTES")));
        }
        Ok(())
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
