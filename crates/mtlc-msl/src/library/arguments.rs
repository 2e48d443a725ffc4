//! The kernel ABI: one argument buffer at `[[buffer(0)]]`, constants at `[[buffer(3)]]`.
//!
//! SPIRV-Cross can write argument buffers, but it makes every buffer mutable if one is, reads views
//! of one binding through punned pointers, and writes none for a kernel without buffers. So it is
//! given each variable as a parameter, and the parameters are turned into references here.

use std::{fmt::Write, ops::Range};

use mtlc_format::target::MAX_BINDINGS;
use mtlc_msl_syntax::{Function, Tokens};
use mtlc_spirv::{
    Error,
    program::{Kind, Numeric, Program, id, ids},
    usage::{self, Usage},
};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use super::items::Items;
use crate::EntryPointName;

/// The buffers and constants of one kernel, by their names in the MSL.
pub(super) struct Arguments {
    views: Vec<View>,
    constants: Vec<Constants>,
}

/// A block of push constants.
struct Constants {
    name: String,
    /// Whether it holds 32-bit scalars alone. Any other may have padding at its end in MSL, and
    /// Metal expects a reference to be backed by all of that, while the loader passes only words.
    is_plain: bool,
}

/// A buffer variable. A binding may have several.
struct View {
    variable: Word,
    name: String,
    binding: u32,
    usage: Usage,
}

/// A view that SPIRV-Cross declared as the parameter `{ty}& {name}`.
struct Parameter<'a> {
    view: &'a View,
    /// With its address space, without `const`.
    ty: String,
}

impl Arguments {
    /// Notes the bindings of a mended module, and then gives each variable one of its own.
    pub(super) fn detach(program: &mut Program) -> Result<Self, Error> {
        let usages = usage::analyze(program);
        let name = |variable| program.name(variable).unwrap_or_default().to_owned();
        let mut views = Vec::new();
        for variable in program.buffers() {
            let set = program.number(variable, Decoration::DescriptorSet);
            let (Some(0), Some(binding)) = (set, program.number(variable, Decoration::Binding))
            else {
                return Err(Error::Bug("a kernel's buffer has no binding in set 0".to_owned()));
            };
            Error::check_limit("buffers", u64::from(binding) + 1, MAX_BINDINGS as u64)?;
            views.push(View { variable, name: name(variable), binding, usage: usages[&variable] });
        }
        let constants = program.variables().filter(|v| v.1 == StorageClass::PushConstant);
        let constants = constants
            .map(|(variable, _)| Constants {
                name: name(variable),
                is_plain: has_only_words(program, variable),
            })
            .collect();

        program.remove_decorations(&[Decoration::Binding]);
        for (binding, view) in (0..).zip(&views) {
            program.decorate(view.variable, Decoration::Binding, Some(binding));
            if is_punned(program, view, &views) {
                program.decorate(view.variable, Decoration::Volatile, None);
            }
        }
        Ok(Self { views, constants })
    }

    /// The kernel's own declarations, its argument buffer, and the kernel under `name`.
    pub(super) fn attach(
        &self,
        tokens: &Tokens,
        items: &Items,
        prefix: &str,
        name: &EntryPointName,
    ) -> Result<String, Error> {
        let Function { parameters, body, .. } = &items.kernel;
        let mut references = String::new();
        let (buffers, others) =
            self.sort_parameters(tokens, parameters.clone(), &mut references)?;
        // From the line after its `{`.
        let body = without_const(&tokens.slice(body.start - 1..body.end + 1)[2..]);

        let mut text = String::new();
        for item in &items.own {
            let mut item = without_const(item);
            for buffer in buffers.iter().filter(|buffer| buffer.is_const()) {
                for end in [',', ')'] {
                    let declaration = format!("{}& {}{end}", buffer.ty, buffer.view.name);
                    item = item.replace(&declaration, &format!("const {declaration}"));
                }
            }
            text.extend(["\n", &item, "\n"]);
        }

        // The loader asks every kernel for an argument encoder, so the struct is never empty.
        let binding_count = self.views.iter().map(|view| view.binding + 1).max().unwrap_or(1);
        let mut members = String::new();
        for binding in 0..binding_count {
            let views: Vec<_> = buffers.iter().filter(|b| b.view.binding == binding).collect();
            declare_binding(binding, &views, &mut members, &mut references);
        }
        let _ = write!(
            text,
            "\nstruct {prefix}Arguments\n{{\n{members}}};\n\nkernel void {name}(constant \
             {prefix}Arguments& spvArguments [[buffer(0)]]{others})\n{{\n{references}{body}\n"
        );
        Ok(text)
    }

    /// The parameters that are buffers, and the text of the others, each after a comma.
    fn sort_parameters(
        &self,
        tokens: &Tokens,
        signature: Range<usize>,
        references: &mut String,
    ) -> Result<(Vec<Parameter<'_>>, String), Error> {
        let (mut buffers, mut others) = (Vec::new(), String::new());
        for parameter in tokens.split_commas(signature) {
            let is_buffer =
                tokens.attributes(parameter.clone()).any(|at| tokens.text(at) == "buffer");
            let Some(name) = tokens.declared_name(parameter.clone()).filter(|_| is_buffer) else {
                others.extend([", ", tokens.slice(parameter)]);
                continue;
            };
            let declaration = &without_const(tokens.slice(parameter.start..name + 1));
            let ty = without_const(tokens.slice(parameter.start..name - 1));
            let name = tokens.text(name);
            if let Some(view) = self.views.iter().find(|view| view.name == name) {
                buffers.push(Parameter { view, ty });
            } else if let Some(constants) = self.constants.iter().find(|c| c.name == name) {
                if constants.is_plain {
                    others.extend([", ", declaration, " [[buffer(3)]]"]);
                } else {
                    others += ", constant uint* spvConstants [[buffer(3)]]";
                    let _ = writeln!(references, "    {declaration} = *({ty}*)spvConstants;");
                }
            } else {
                let feature = format!("hidden buffer `{declaration}`");
                return Err(Error::unsupported(feature, "the loader would never fill it"));
            }
        }
        Ok((buffers, others))
    }
}

impl Parameter<'_> {
    fn is_const(&self) -> bool {
        !self.view.usage.needs_mutable && !self.ty.starts_with("constant ")
    }
}

/// Only the usage decides what is `const`.
fn without_const(text: &str) -> String {
    text.replace("const device ", "device ")
}

/// Writes the argument buffer's member for `binding`, and a reference for each view of it.
fn declare_binding(
    binding: u32,
    views: &[&Parameter],
    members: &mut String,
    references: &mut String,
) {
    let qualifier = |is_const| if is_const { "const " } else { "" };
    let member = views.first().map_or("device uchar", |view| &view.ty);
    let member = member.trim_start_matches("volatile ");
    let constness = qualifier(views.iter().all(|view| view.is_const()));
    let _ = writeln!(members, "    {constness}{member}* binding{binding} [[id({binding})]];");
    for view in views {
        let ty = format!("{}{}", qualifier(view.is_const()), view.ty);
        let cast = if view.ty == member { String::new() } else { format!("({ty}*)") };
        let name = &view.view.name;
        let _ = writeln!(references, "    {ty}& {name} = *{cast}spvArguments.binding{binding};");
    }
}

fn has_only_words(program: &Program, variable: Word) -> bool {
    let is_word = |ty| program.numeric(ty).is_some_and(|ty| ty.width == 32 && ty.lanes == 1);
    let block = program.pointee(variable).and_then(|block| program.global(block));
    block.is_some_and(|block| ids(block).all(is_word))
}

/// Whether another view reaches `view`'s memory as another scalar type, and one of the two writes.
/// C++ may assume that such accesses never meet, and reorder them unless both are volatile.
fn is_punned(program: &Program, view: &View, views: &[View]) -> bool {
    let element = |view: &View| {
        scalar_element(program, view.variable).filter(|_| view.usage.has_plain_access)
    };
    let Some(own) = element(view) else { return false };
    views.iter().any(|other| {
        other.binding == view.binding
            && (other.usage.is_written || view.usage.is_written)
            && element(other).is_some_and(|element| element != own)
    })
}

/// The element of a buffer that is an array of scalars, without its sign. Bytes and vectors are
/// left out, since clang lets those alias anything.
fn scalar_element(program: &Program, variable: Word) -> Option<Numeric> {
    let block = program.global(program.pointee(variable)?)?;
    let [array] = block.operands.as_slice() else { return None };
    let array = program.global(array.id_ref_any()?)?;
    if !matches!(array.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
        return None;
    }
    let element = program.numeric(id(array, 0)).filter(|ty| ty.lanes == 1 && ty.width > 8)?;
    Some(if element.kind == Kind::Signed { element.with_kind(Kind::Unsigned) } else { element })
}
