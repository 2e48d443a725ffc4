//! Decides how each parameter of a kernel gets its value.

use mtlc_format::{
    opencl,
    target::{MAX_BINDINGS, MAX_CONSTANTS},
};
use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use super::{
    inputs::{Input, Role, input},
    layouts::{Layouts, bare},
    probe::Fact,
    types::Type,
};
use crate::program::{exports::Export, items::Items, parameters};

/// The constants that the global size takes.
pub const HIDDEN_WORDS: u32 = 3;

pub struct Signature {
    /// In the order of the source.
    pub inputs: Vec<Input>,
    /// What the host passes, by buffer index.
    pub slots: Vec<Slot>,
    /// The constants that those take.
    pub words: u32,
}

/// One argument in the manifest.
pub struct Slot {
    /// An index into the inputs.
    pub input: usize,
    /// What selects it in an argument buffer, such as `.a[1]`.
    pub path: String,
    pub declared: opencl::Parameter,
    pub passing: Passing,
    /// Its binding, or its first constant.
    pub place: u32,
    /// For a value that may become a binding, what it would be.
    as_binding: Option<opencl::Parameter>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Binding {
        is_immutable: bool,
    },
    /// With its alignment in words.
    Value(u32),
}

impl Signature {
    pub fn new(
        items: &Items,
        export: &Export,
        facts: Vec<Fact>,
        layouts: &Layouts,
    ) -> Result<Self> {
        let source = items.source;
        let written = parameters::parse(source, export.definition).into_iter().zip(facts);
        let inputs = written.enumerate().map(|(at, (it, fact))| input(items, export, at, it, fact));
        let mut signature =
            Self { inputs: inputs.collect::<Result<_>>()?, slots: Vec::new(), words: 0 };
        for number in signature.by_index(items)? {
            signature.add_slots(items, number, layouts)?;
        }
        let limit = |message| {
            Diagnostic::new(DiagnosticKind::Limit, source.position(export.anchor()), message)
        };
        let name = export.name.escape_debug();
        while signature.place() > MAX_CONSTANTS as u32 - HIDDEN_WORDS {
            let values = signature.slots.iter_mut().filter(|slot| slot.as_binding.is_some());
            let Some(largest) = values.max_by_key(|slot| slot.declared.size) else {
                return Err(limit(format!(
                    "the values in the argument buffers of `{name}` take more than {} bytes",
                    4 * (MAX_CONSTANTS as u32 - HIDDEN_WORDS)
                ))
                .help("put a pointer to them there"));
            };
            largest.declared = largest.as_binding.take().unwrap_or_default();
            largest.passing = Passing::Binding { is_immutable: true };
        }
        if signature.bindings().count() > MAX_BINDINGS {
            return Err(limit(format!(
                "`{name}` needs more than {MAX_BINDINGS} bindings, which is MTL1's limit"
            ))
            .help("join some of its buffers, and pass their offsets"));
        }
        Ok(signature)
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| matches!(slot.passing, Passing::Binding { .. }))
    }

    /// The inputs that are buffers, in the order of their indices. One without an index has the
    /// lowest that is free.
    fn by_index(&self, items: &Items) -> Result<Vec<usize>> {
        let is_buffer = |input: &Input| matches!(input.role, Role::Buffer | Role::ArgumentBuffer);
        let taken = Vec::from_iter(self.inputs.iter().filter_map(|input| input.fact.index));
        let mut free = (0..).filter(|index| !taken.contains(index));
        let buffers = self.inputs.iter().enumerate().filter(|(_, input)| is_buffer(input));
        let mut order =
            Vec::from_iter(buffers.map(|(at, it)| (it.fact.index.or_else(|| free.next()), at)));
        order.sort_unstable();
        if let Some(pair) = order.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let [first, second] = [0, 1].map(|at| &self.inputs[pair[at].1]);
            let (index, a, b) = (pair[0].0.unwrap_or(0), &first.name, &second.name);
            let message = format!("`{a}` and `{b}` both have the buffer index {index}");
            return Err(items.source.error(second.written.anchor(), message));
        }
        Ok(order.into_iter().map(|(_, at)| at).collect())
    }

    fn add_slots(&mut self, items: &Items, number: usize, layouts: &Layouts) -> Result {
        let Input { written, name, fact, space, is_immutable, role, .. } = &self.inputs[number];
        let source = items.source;
        let mut add = |path: &str,
                       type_name: &str,
                       [own, other]: [Option<opencl::Parameter>; 2],
                       passing| {
            let named = |declared| opencl::Parameter {
                name: format!("{name}{path}"),
                type_name: type_name.to_owned(),
                ..declared
            };
            let (declared, as_binding) = (named(own.unwrap_or_default()), other.map(named));
            let path = path.to_owned();
            self.slots.push(Slot { input: number, path, declared, passing, place: 0, as_binding });
        };
        let value = |ty: &Type, size: u64| Some(ty.as_value(size.try_into().unwrap_or(u32::MAX)));
        if matches!(role, Role::Buffer) {
            let spelled = source.spell(&source.unqualified(&written.ty));
            let target =
                fact.ty.name().unwrap_or_else(|| spelled.trim_end_matches(['*', '&']).into());
            let type_name = target + if fact.is_pointer { "*" } else { "" };
            // With its members, a struct of parameters can be written out for `mtlc run`.
            let binding = match (&fact.ty, *space) {
                (Type::Struct { .. }, "constant") => value(&fact.ty, fact.size),
                _ => Some(fact.ty.as_target()),
            };
            if fact.is_reference && *space == "constant" {
                let passing = Passing::Value(fact.alignment.div_ceil(4) as u32);
                add("", &type_name, [value(&fact.ty, fact.size), binding], passing);
            } else {
                let is_immutable = *is_immutable;
                add("", &type_name, [binding, None], Passing::Binding { is_immutable });
            }
            return Ok(());
        }
        let mut parts = Vec::new();
        fact.ty.parts(String::new(), MAX_BINDINGS as u64 + 1, &mut parts);
        for (path, ty) in parts {
            let spell =
                |ty: &Type, otherwise: &str| ty.name().unwrap_or_else(|| otherwise.to_owned());
            match &ty {
                Type::Pointer(text) => {
                    let target = Type::read(text, layouts);
                    // clang has laid out only the structs whose sizes the signature needs.
                    let own = bare(text).split('<').next().and_then(|it| it.rsplit(':').next());
                    if target.has_pointers() || own.is_some_and(|it| items.has_pointer_member(it)) {
                        let message = format!(
                            "`{name}{path}` leads to more pointers, which mtlc cannot bind"
                        );
                        return Err(source
                            .unsupported(written.anchor(), message)
                            .help("put those in the argument buffer itself"));
                    }
                    let type_name = spell(&target, bare(text)) + "*";
                    let passing = Passing::Binding { is_immutable: text.starts_with("const ") };
                    add(&path, &type_name, [Some(target.as_target()), None], passing);
                }
                _ if *space == "device" && !fact.is_const => {
                    let message = format!(
                        "the kernel may write `{name}{path}`, which is in an argument buffer"
                    );
                    return Err(source.unsupported(written.anchor(), message).help(
                        "make the argument buffer `constant`, or put a pointer to this in it",
                    ));
                }
                _ => add(
                    &path,
                    &spell(&ty, "struct"),
                    [value(&ty, ty.size()), None],
                    Passing::Value(1),
                ),
            }
        }
        Ok(())
    }

    /// Gives each slot its place, and returns how many constants they take.
    fn place(&mut self) -> u32 {
        let (mut bindings, mut words) = (0.., 0u32);
        for slot in &mut self.slots {
            slot.place = match slot.passing {
                Passing::Binding { .. } => bindings.next().unwrap_or(0),
                Passing::Value(alignment) => {
                    let start = words.next_multiple_of(alignment);
                    slot.declared.padding = (start - words) as u8;
                    words = start + slot.declared.words().min(MAX_CONSTANTS as u32);
                    start
                }
            };
        }
        self.words = words;
        words
    }
}
