//! From one expanded file to its kernels.

use std::{collections::HashMap, sync::Arc};

use mtlc_format::{
    manifest::{Argument, Requirements},
    opencl::{Hidden, Launch},
    target::Target,
};
use mtlc_interface::{Code, HandWritten, Interface, Kernel, Need, Piece};
use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use crate::{
    abi::{
        entry::Entry,
        layouts::Layouts,
        probe,
        signature::{HIDDEN_WORDS, Passing, Signature},
        sizes::{Sizes, Subject},
    },
    program::{
        constants::Unset,
        exports::{Export, Exports},
        items::Items,
    },
    settings::{Settings, matches},
    text::writer::Place,
};

/// The kernels that the flags choose, and those of them that are left out.
pub struct File<'a> {
    items: &'a Items<'a>,
    settings: &'a Settings<'a>,
    pub exports: Vec<Export<'a>>,
    /// Why each is left out.
    refusals: Vec<Diagnostic>,
}

impl<'a> File<'a> {
    pub fn choose(
        items: &'a Items<'a>,
        all: &Exports<'a>,
        settings: &'a Settings<'a>,
    ) -> Result<Self> {
        let mut file = Self { items, settings, exports: Vec::new(), refusals: Vec::new() };
        for offer in &all.offers {
            if settings.kernels.is_empty()
                || settings.kernels.iter().any(|it| matches(it, &offer.name))
            {
                let export = file.unless_refused(&offer.name, all.resolve(offer))?;
                file.exports.extend(export);
            }
        }
        Ok(file)
    }

    /// A kernel that mtlc cannot take is an error only if it was asked for by name.
    fn unless_refused<T>(&mut self, name: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error)
                if matches!(error.kind, DiagnosticKind::Unsupported | DiagnosticKind::Limit)
                    && !self.settings.kernels.iter().any(|it| it == name) =>
            {
                self.refusals.push(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Refuses the first kernel that needs one of `unset`.
    pub fn check_constants(&self, unset: &[Unset]) -> Result {
        let source = self.items.source;
        for export in &self.exports {
            let is_needed = |it: &&Unset| export.reached.contains(&self.items.at(it.start));
            let needed = Vec::from_iter(unset.iter().filter(is_needed));
            let Some(first) = needed.first() else { continue };
            let (kernel, name) = (export.name.escape_debug(), source.tokens.text(first.name));
            let flag = |it: &&Unset| format!("--spec {}=VALUE", source.tokens.text(it.name));
            let flags = Vec::from_iter(needed.iter().map(flag)).join(" ");
            return Err(source
                .error(
                    first.name,
                    format!("kernel `{kernel}` needs a value for the function constant `{name}`"),
                )
                .help(format!("pass {flags}; `--spec '*=VALUE'` is for all others")));
        }
        Ok(())
    }

    /// The kernels, and a warning for each reason that others are left out.
    pub fn finish(
        mut self,
        headers: &[&str],
        target: Target,
        need: Option<Need>,
    ) -> Result<(Vec<Kernel>, Vec<Diagnostic>)> {
        let (items, source, settings) = (self.items, self.items.source, self.settings);
        let includes = String::from_iter(headers.iter().map(|name| format!("#include <{name}>\n")));
        let frame: Arc<[Piece]> =
            [Place::Headers.piece(includes)].into_iter().chain(items.frame()).collect();
        let (exports, mut kernels) = (std::mem::take(&mut self.exports), Vec::new());
        let dump = match exports.is_empty() {
            true => String::new(),
            false => probe::run(items, &exports, &frame, target)?,
        };
        let layouts = Layouts::new(&dump);
        for (export, mut probed) in exports.iter().zip(probe::read(&layouts, exports.len())?) {
            let signature =
                Signature::new(items, export, std::mem::take(&mut probed.parameters), &layouts);
            let Some(signature) = &self.unless_refused(&export.name, signature)? else { continue };
            let sizes = Subject { source, export, signature, settings }.settle(&probed)?;
            let mut pieces = Entry { source, export, signature, sizes: &sizes }.write();
            pieces.extend(export.reached.iter().map(|&number| items.piece(number)));
            let written = HandWritten {
                interface: interface(signature, sizes),
                synchronizes: export.synchronizes.is_some(),
                frame: frame.clone(),
                pieces,
            };
            kernels.push(Kernel {
                name: export.name.clone(),
                position: source.position(export.anchor()),
                source_types: Default::default(),
                math: target.math,
                need: need.clone(),
                code: Code::Msl(Box::new(written)),
            });
        }
        match self.refusals.first() {
            Some(first) if kernels.is_empty() => Err(first.clone()),
            _ => Ok((kernels, warnings(self.refusals))),
        }
    }
}

fn interface(signature: &Signature, sizes: Sizes) -> Interface {
    let Sizes { threadgroup, whole_groups, local_memory } = sizes;
    let arguments = signature.slots.iter().map(|slot| match slot.passing {
        Passing::Binding { .. } => Argument::Pointer(slot.declared.clone()),
        Passing::Value(_) => Argument::Value(slot.declared.clone()),
    });
    let is_immutable = |passing| passing == Passing::Binding { is_immutable: true };
    let threadgroup_memory = local_memory.iter().map(|it| it.size).sum();
    Interface {
        threadgroup_size: threadgroup,
        arguments: arguments.collect(),
        opencl: Some(Launch {
            hidden: vec![Hidden::GlobalSize],
            whole_groups,
            local_memory,
            ..Launch::default()
        }),
        immutable_bindings: signature.bindings().map(|slot| is_immutable(slot.passing)).collect(),
        constant_count: signature.words + HIDDEN_WORDS,
        requires: Requirements { threadgroup_memory, ..Requirements::default() },
        ..Interface::default()
    }
}

/// One for each place, since a template may have hundreds of instantiations.
fn warnings(refusals: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut counts: HashMap<_, usize> = HashMap::new();
    refusals.iter().for_each(|it| *counts.entry(it.position.clone()).or_default() += 1);
    let warning = |refusal: Diagnostic| {
        let message = match counts.remove(&refusal.position)? {
            1 => format!("{}; it is left out", refusal.message),
            count => {
                format!("{}; it is left out, with {} more like it", refusal.message, count - 1)
            }
        };
        Some(Diagnostic { kind: DiagnosticKind::Warning, message, ..refusal })
    };
    refusals.into_iter().filter_map(warning).collect()
}
