//! Has clang work out what a signature leaves to the compiler: the layout of each type, and the
//! values in attributes.
//!
//! For each kernel, a function template with the same template parameters declares a struct that
//! holds all of that in its members' types. No kernel's body is instantiated, so this is quick.

use std::{collections::BTreeSet, ops::Range};

use mtlc_format::target::Target;
use mtlc_interface::Piece;
use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use super::{
    layouts::{Layouts, numbers},
    types::Type,
};
use crate::{
    clang,
    program::{
        exports::Export,
        items::Items,
        parameters::{self, Parameter},
    },
    text::writer::{Place, Writer},
};

const PRELUDE: &str = "\
template <long... Values> struct spvFacts {};
template <class T, bool = __is_enum(T)> struct spvPlain { using type = T; };
template <class T> struct spvPlain<T, true> { using type = __underlying_type(T); };
template <class T, class = void> struct spvSized { using type = spvFacts<>; };
template <class T> struct spvSized<T, decltype(void(sizeof(T)))> { using type = typename spvPlain<T>::type; };
template <class P> struct spvKind {
  using target = __remove_pointer(__remove_reference_t(P));
  using type = typename spvSized<__remove_cv(target)>::type;
  enum { pointer = __is_pointer(P), reference = __is_reference(P), fixed = __is_const(target) };
};
";

/// What clang says of one kernel.
pub struct Probed {
    pub max_threads: Option<u32>,
    pub required_size: Option<[u32; 3]>,
    pub parameters: Vec<Fact>,
}

/// What it says of one parameter.
pub struct Fact {
    pub is_pointer: bool,
    pub is_reference: bool,
    /// This and the next three are of its target, if it has one.
    pub is_const: bool,
    pub ty: Type,
    pub size: u64,
    pub alignment: u64,
    /// That of `[[buffer(n)]]`.
    pub index: Option<u64>,
    /// Whether the function constants leave it in.
    pub is_present: bool,
}

/// Gives clang's layouts, from which [`read`] takes the answer for each of `exports`. `frame` is
/// the text around the items.
pub fn run(items: &Items, exports: &[Export], frame: &[Piece], target: Target) -> Result<String> {
    let (source, mut pieces) = (items.source, vec![Place::Top.piece(PRELUDE.to_owned())]);
    let (mut declared, mut roots) = (BTreeSet::new(), items.always.clone());
    for (number, export) in exports.iter().enumerate() {
        let head = source.start(export.definition)..export.definition.head.end;
        if declared.insert(head.start) {
            roots.extend(items.facts_of(head.clone(), Some(export.definition)).uses);
            pieces.push(declare(items, export));
        }
        roots.extend(&export.argument_uses);
        let mut writer = Writer::new(source);
        writer.at(export.anchor()).push(&format!("extern \"C\" void spvRoot{number}() {{"));
        writer.inline(export.instance.iter().flat_map(|it| it.qualifiers.clone()));
        writer.push(&format!("spvProbe{}<{number}", head.start));
        for argument in export.instance.iter().flat_map(|it| &it.arguments) {
            writer.push(",").inline(argument.iter().copied());
        }
        let start = export.instance.as_ref().map_or(head.start, |it| it.function.head.start);
        pieces.push(writer.push(">(); }").finish(Place::After(start)));
    }
    pieces.extend(items.reach(roots).into_iter().map(|number| items.piece(number)));
    pieces.extend_from_slice(frame);
    pieces.sort_by_key(|piece| piece.order);
    let text = mtlc_msl::hand_written_head(target);
    clang::layouts(&pieces.iter().fold(text, |text, piece| text + &piece.text), target)
}

fn declare(items: &Items, export: &Export) -> Piece {
    let (source, definition) = (items.source, export.definition);
    let mut writer = Writer::new(source);
    writer.at(source.start(definition)).push("template <int spvNumber");
    if let Some(instance) = &export.instance {
        writer.push(",").copy(instance.parameters.clone());
    }
    writer.push(&format!("> void spvProbe{}() {{ struct spvKernel {{", source.start(definition)));
    let inside = |name| source.inside(definition.attribute(&source.tokens, name)?);
    writer.push("::spvFacts<spvNumber,");
    value(&mut writer, inside("max_total_threads_per_threadgroup"), 0);
    let sizes = inside("required_threads_per_threadgroup").map(|it| source.tokens.split_commas(it));
    for size in sizes.into_iter().flatten() {
        value(writer.push(","), Some(size), 0);
    }
    writer.push("> facts;");
    for (number, parameter) in parameters::parse(source, definition).iter().enumerate() {
        let Parameter { ty, decays, .. } = parameter;
        let inside = |name| source.inside(parameter.attribute(source, name)?);
        let kind = format!("spvKind{number}");
        writer.at(parameter.range.start).push(&format!("using {kind} = ::spvKind<"));
        writer.inline(ty.iter().copied()).push(if *decays { "*>;" } else { ">;" });
        writer.push(&format!(
            "typename {kind}::type spvValue{number}[1]; ::spvFacts<{kind}::pointer, {kind}::reference, \
             {kind}::fixed, sizeof(typename {kind}::type), alignof(typename {kind}::type),"
        ));
        value(&mut writer, inside("buffer"), -1);
        value(writer.push(","), inside("function_constant"), 1);
        writer.push(&format!("> spvFacts{number};"));
    }
    writer.push("}; static_assert(sizeof(spvKernel) > 0, \"\"); }");
    writer.finish(Place::At(source.start(definition)))
}

/// Writes an expression so that clang folds it even where C++ would not, as with `const float`s.
fn value(writer: &mut Writer, expression: Option<Range<usize>>, otherwise: i64) {
    let Some(expression) = expression else {
        writer.push(&otherwise.to_string());
        return;
    };
    for start in ["(__builtin_constant_p(", ") ? long(", ") : long("] {
        writer.push(start).inline(expression.clone());
    }
    writer.push("))");
}

/// The answers for `count` kernels.
pub fn read(layouts: &Layouts, count: usize) -> Result<Vec<Probed>> {
    let mut all = Vec::from_iter((0..count).map(|_| None));
    for record in layouts.records.iter().filter(|it| it.name.ends_with("spvKernel")) {
        let Some((own, parameters)) = record.fields.split_first() else { continue };
        let [number, max_threads, ref sizes @ ..] = numbers(own.ty)[..] else { continue };
        let parameters = parameters.chunks_exact(2).map(|pair| {
            let [pointer, reference, fixed, size, alignment, index, present] =
                numbers(pair[1].ty).try_into().ok()?;
            let Type::Array(ty, _) = Type::read(pair[0].ty, layouts) else { return None };
            // A pointer to plain `char` stands for any memory, as one to `void` does.
            let is_bytes = pointer != 0 && pair[0].ty == "char[1]";
            let is_typed = !is_bytes && !pair[0].ty.contains("spvFacts<>");
            Some(Fact {
                is_pointer: pointer != 0,
                is_reference: reference != 0,
                is_const: fixed != 0,
                ty: if is_typed { *ty } else { Type::Opaque(0) },
                size: size as u64,
                alignment: alignment as u64,
                index: index.try_into().ok(),
                is_present: present != 0,
            })
        });
        let count = |number: i64| number.try_into().unwrap_or(u32::MAX);
        all[number as usize] = parameters.collect::<Option<_>>().map(|parameters| Probed {
            max_threads: (max_threads > 0).then(|| count(max_threads)),
            required_size: (!sizes.is_empty())
                .then(|| [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| count(size)))),
            parameters,
        });
    }
    all.into_iter().collect::<Option<_>>().ok_or_else(|| {
        Diagnostic::new(DiagnosticKind::Internal, None, "clang did not describe every kernel")
    })
}
