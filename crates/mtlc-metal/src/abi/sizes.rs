//! What a Metal program decides at each dispatch and MTL1 when it compiles: the size of a
//! threadgroup, and that of the memory behind each `threadgroup` parameter.

use mtlc_format::opencl::LocalMemory;
use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use super::{
    builtins::{POSITION, Scope},
    inputs::{Input, Role},
    probe::Probed,
    signature::Signature,
    types::Type,
};
use crate::{
    program::exports::Export,
    settings::{Settings, closeness, matches},
    text::source::Source,
};

/// By the number of dimensions of a thread's position.
const DEFAULTS: [[u32; 3]; 3] = [[64, 1, 1], [8, 8, 1], [4, 4, 4]];

pub struct Sizes {
    pub threadgroup: [u32; 3],
    /// Whether the global size must be a multiple of it.
    pub whole_groups: bool,
    pub local_memory: Vec<LocalMemory>,
}

/// A kernel, for the checks of its sizes.
pub struct Subject<'a> {
    pub source: &'a Source<'a>,
    pub export: &'a Export<'a>,
    pub signature: &'a Signature,
    pub settings: &'a Settings<'a>,
}

impl Subject<'_> {
    /// Applies the flags. Refuses the kernel if it depends on a size that nobody gave.
    pub fn settle(&self, probed: &Probed) -> Result<Sizes> {
        let Self { source, export, signature, .. } = self;
        let scope = |input: &Input| match input.role {
            Role::Builtin(builtin) if input.is_used => builtin.scope,
            _ => Scope::Grid,
        };
        let (local_memory, unsized_inputs) = self.local_memory()?;
        let given = self.given_size(probed)?;
        let tokens = &source.tokens;
        let input = signature.inputs.iter().find(|it| scope(it) > Scope::Grid);
        let memory = export.definition.body.clone().find(|&at| tokens.text(at) == "threadgroup");
        let shared = signature.inputs.iter().find(|it| matches!(it.role, Role::Threadgroup));
        let dependence =
            input.or(shared).map(|it| it.written.anchor()).or(memory).or(export.synchronizes);

        let name = export.name.escape_debug();
        let flag = |input: &&Input| format!("--local-mem {name}.{}=BYTES", input.name);
        let mut flags = Vec::from_iter(unsized_inputs.iter().map(flag));
        if let Some(index) = dependence.filter(|_| given.is_none()) {
            flags.insert(0, format!("--threadgroup-size {name}=X,Y,Z"));
            let message = format!(
                "kernel `{name}` depends on the size of its threadgroup and was given none"
            );
            return Err(source
                .error(export.anchor(), message)
                .note(source.position(index), "it depends on it here")
                .help(format!(
                    "pass {}; `--threadgroup-size X,Y,Z` is for all kernels",
                    flags.join(" ")
                )));
        }
        if let Some(input) = unsized_inputs.first() {
            let message = format!(
                "the `threadgroup` argument `{}` of kernel `{name}` was given no size",
                input.name
            );
            return Err(source.error(input.written.anchor(), message).help(format!(
                "pass {}; `--local-mem '*.*=BYTES'` is for all others",
                flags.join(" ")
            )));
        }
        let threadgroup = given.unwrap_or_else(|| self.any_size(probed));
        self.check(threadgroup, probed, &local_memory)?;
        let is_cooperative = signature.inputs.iter().any(|it| scope(it) == Scope::SimdGroup);
        Ok(Sizes {
            threadgroup,
            whole_groups: export.synchronizes.is_some() || is_cooperative,
            local_memory,
        })
    }

    fn given_size(&self, probed: &Probed) -> Result<Option<[u32; 3]>> {
        let (name, flags) = (&self.export.name, self.settings.threadgroup_sizes.iter());
        let named = flags.filter(|(it, _)| matches(it, name)).max_by_key(|(it, _)| closeness(it));
        match (named, probed.required_size) {
            (Some((_, size)), Some(required)) if *size != required => Err(self.source.error(
                self.export.anchor(),
                format!("`{name}` requires threadgroups of {required:?}, and --threadgroup-size says {size:?}"),
            )),
            (named, required) => {
                Ok(required.or(named.map(|(_, size)| *size)).or(self.settings.default_threadgroup_size))
            }
        }
    }

    fn any_size(&self, probed: &Probed) -> [u32; 3] {
        let dimensions = self.signature.inputs.iter().find_map(|it| match (it.role, &it.fact.ty) {
            (Role::Builtin(builtin), Type::Number { lanes, .. }) if builtin.name == POSITION => {
                *lanes
            }
            _ => None,
        });
        let size = DEFAULTS[dimensions.unwrap_or(1) as usize - 1];
        probed
            .max_threads
            .filter(|&most| most < size.iter().product())
            .map_or(size, |most| [most, 1, 1])
    }

    fn check(&self, size: [u32; 3], probed: &Probed, memory: &[LocalMemory]) -> Result {
        let (name, target) = (self.export.name.escape_debug(), self.settings.target);
        let limit = |message| {
            Err(Diagnostic::new(
                DiagnosticKind::Limit,
                self.source.position(self.export.anchor()),
                message,
            ))
        };
        let threads = size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        let declared = probed.max_threads.filter(|&most| most < target.max_threads());
        let most = declared.unwrap_or(target.max_threads());
        if threads > most.into() || threads == 0 {
            let whose = if declared.is_some() {
                "its `max_total_threads_per_threadgroup`"
            } else {
                "the limit"
            };
            return limit(format!(
                "the threadgroups of `{name}` have {threads} threads, and {whose} is {most}"
            ));
        }
        let (bytes, most) = (
            memory.iter().map(|it| u64::from(it.size)).sum::<u64>(),
            target.max_threadgroup_memory(),
        );
        if bytes > most.into() {
            return limit(format!(
                "`{name}` is given {bytes} bytes of threadgroup memory, and the limit is {most}"
            ));
        }
        Ok(())
    }

    /// The size of each `threadgroup` parameter, and those that need one and have none.
    fn local_memory(&self) -> Result<(Vec<LocalMemory>, Vec<&Input>)> {
        let Self { source, export, signature, settings } = self;
        let flags = settings.local_memory.iter().filter(|it| matches(&it.0, &export.name));
        let inputs = signature.inputs.iter().zip(0..).filter(|(it, _)| it.space == "threadgroup");
        let names = |pattern: &str, (input, position): (&Input, u32)| {
            matches(pattern, &input.name) || pattern.parse() == Ok(position)
        };
        let mut exact = flags.clone().filter(|it| !it.0.contains('*') && !it.1.contains('*'));
        if let Some((kernel, argument, _)) =
            exact.find(|it| !inputs.clone().any(|input| names(&it.1, input)))
        {
            let all =
                Vec::from_iter(inputs.map(|(it, position)| format!("`{}` ({position})", it.name)));
            let message = format!(
                "--local-mem names `{argument}`, which is no `threadgroup` argument of kernel `{kernel}`"
            );
            return Err(source.error(export.anchor(), message).help(match all[..] {
                [] => "it has none".to_owned(),
                _ => format!("by name or position, it has {}", all.join(", ")),
            }));
        }
        let (mut memory, mut open) = (Vec::new(), Vec::new());
        for (input, position) in inputs.filter(|(it, _)| matches!(it.role, Role::Threadgroup)) {
            let own = flags.clone().filter(|it| names(&it.1, (input, position)));
            let given = own.max_by_key(|it| (closeness(&it.0), closeness(&it.1))).map(|it| it.2);
            // What a reference refers to has its size.
            let least =
                input.fact.is_reference.then(|| input.fact.size.try_into().unwrap_or(u32::MAX));
            let size = given.max(least);
            open.extend((size.is_none() && input.is_used).then_some(input));
            memory.push(LocalMemory {
                name: input.name.clone(),
                position,
                size: size.unwrap_or(0),
            });
        }
        Ok((memory, open))
    }
}
