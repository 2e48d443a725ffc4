//! Writes a kernel with the ABI's parameters. Its own become variables at the start of its body.
//!
//! No wrapper could call it instead: Metal allows `threadgroup` variables only in a kernel, and no
//! kernel to call another. So each instantiation of a template gets its own copy of it.

use mtlc_interface::{ENTRY_POINT, Piece};

use super::{
    builtins::POSITION,
    inputs::{Input, Role},
    signature::{Passing, Signature, Slot},
    sizes::Sizes,
    types::Type,
};
use crate::{
    program::exports::Export,
    text::{
        source::Source,
        writer::{Place, Writer, identifier},
    },
};

/// These fill a copy of an argument buffer.
const READERS: &str = "\
template <typename T> void spvSetPointer(thread T& to, constant void* from) { to = *(T constant*)from; }
template <typename T> void spvSetPointer(thread T& to, device void* from) { to = *(T device*)from; }
template <typename T> void spvSetValue(thread T& to, constant uint* from) {
  for (uint i = 0; i < sizeof(T); ++i) ((thread uchar*)&to)[i] = ((constant uchar*)from)[i];
}
";
/// Metal takes the length of threadgroup memory in multiples of this.
const LOCAL_UNIT: u32 = 16;

pub struct Entry<'a> {
    pub source: &'a Source<'a>,
    pub export: &'a Export<'a>,
    pub signature: &'a Signature,
    pub sizes: &'a Sizes,
}

impl Entry<'_> {
    pub fn write(&self) -> Vec<Piece> {
        let Self { source, export, signature, .. } = *self;
        let (definition, parameters) = (export.definition, self.parameters());
        let mut pieces = vec![self.argument_buffer()];
        let is_copied = |at: usize| {
            matches!(signature.inputs[at].role, Role::ArgumentBuffer) && !self.is_in_place(at)
        };
        if (0..signature.inputs.len()).any(is_copied) {
            pieces.push(Place::Top.piece(READERS.to_owned()));
        }
        let (mut name, host_name) =
            (identifier(definition.name), format!("[[host_name(\"{ENTRY_POINT}\")]]"));
        let mut writer = Writer::new(source);
        writer.at(source.start(definition));
        match &export.instance {
            Some(instance) => {
                name += &format!("_{ENTRY_POINT}");
                writer.push("template <").copy(instance.parameters.clone()).push(">");

                let (mut own, start) = (Writer::new(source), instance.function.head.start);
                own.at(start).push(&format!("template {host_name} [[kernel]] void"));
                own.inline(instance.qualifiers.clone()).push(&format!("{name}<"));
                for (at, argument) in instance.arguments.iter().enumerate() {
                    own.push(if at > 0 { "," } else { "" }).inline(argument.iter().copied());
                }
                pieces.push(own.push(&format!(">({parameters});")).finish(Place::After(start)));
            }
            None => drop(writer.push(&host_name)),
        }
        writer
            .at(definition.callee.start)
            .push(&format!("[[kernel]] void {name}({parameters}) {{"));
        self.prologue(&mut writer);
        writer.line(definition.body.start).pragmas_before(definition.body.start);
        writer.copy(definition.body.start..definition.body.end + 1);
        pieces.push(writer.finish(Place::After(source.start(definition))));
        pieces
    }

    /// An argument buffer of pointers alone has the layout of its part of the ABI's. It can be used
    /// where it lies, if their address spaces agree.
    fn is_in_place(&self, input: usize) -> bool {
        self.is_only_pointers(input) && self.signature.inputs[input].space == self.space()
    }

    fn is_only_pointers(&self, input: usize) -> bool {
        let Input { role, fact, .. } = &self.signature.inputs[input];
        matches!(role, Role::ArgumentBuffer)
            && self.slots(input).all(|slot| matches!(slot.passing, Passing::Binding { .. }))
            && fact.size == 8 * self.slots(input).count() as u64
    }

    /// That of the ABI's argument buffer.
    fn space(&self) -> &'static str {
        let first = (0..self.signature.inputs.len()).find(|&input| self.is_only_pointers(input));
        first.map_or("constant", |input| self.signature.inputs[input].space)
    }

    fn slots(&self, input: usize) -> impl Iterator<Item = &Slot> {
        self.signature.slots.iter().filter(move |slot| slot.input == input)
    }

    fn argument_buffer(&self) -> Piece {
        let tokens = &self.source.tokens;
        let mut text = format!("struct spvArguments_{ENTRY_POINT} {{\n");
        for Slot { input, passing, place, .. } in self.signature.bindings() {
            let Input { written, space, role, .. } = &self.signature.inputs[*input];
            let is_immutable = *passing == Passing::Binding { is_immutable: true };
            let space = match (role, *space) {
                (Role::Buffer, "constant") => "constant",
                _ if is_immutable => "const device",
                _ => "device",
            };
            let coherence =
                written.ty.iter().find(|&&at| tokens.text(at) == "coherent").map(|&at| {
                    let end = self.source.inside(at).map_or(at, |inside| inside.end);
                    format!("{} ", tokens.slice(at..end + 1))
                });
            let coherence = coherence.unwrap_or_default();
            text += &format!("  {coherence}{space} uchar* binding{place} [[id({place})]];\n");
        }
        if self.signature.bindings().next().is_none() {
            text += "  const device uchar* unused [[id(0)]];\n";
        }
        Place::Top.piece(text + "};\n")
    }

    /// The size of threadgroups, if the global size may cut them short.
    fn cut(&self) -> Option<[u32; 3]> {
        (!self.sizes.whole_groups).then_some(self.sizes.threadgroup)
    }

    /// Positions are all `uint3`, since Metal wants them to have equally many components.
    fn parameters(&self) -> String {
        let mut builtins = Vec::from_iter(self.cut().map(|_| (POSITION, true)));
        for input in &self.signature.inputs {
            if let Role::Builtin(builtin) = input.role
                && builtin.computed(self.cut()).is_none()
                && !builtins.contains(&(builtin.name, builtin.is_vector))
            {
                builtins.push((builtin.name, builtin.is_vector));
            }
        }
        let buffers = format!(
            "{} spvArguments_{ENTRY_POINT}& spvArguments [[buffer(0)]], constant uint* spvConstants [[buffer(3)]]",
            self.space()
        );
        builtins.iter().fold(buffers, |text, (name, is_vector)| {
            format!("{text}, uint{} spv_{name} [[{name}]]", if *is_vector { "3" } else { "" })
        })
    }

    fn prologue(&self, writer: &mut Writer) {
        let [x, y, z] =
            [0, 1, 2].map(|axis| format!("spvConstants[{}]", self.signature.words + axis));
        writer.push(&format!("const uint3 spvSize = uint3({x}, {y}, {z});"));
        if self.cut().is_some() {
            let beyond =
                ["x", "y", "z"].map(|axis| format!("spv_{POSITION}.{axis} >= spvSize.{axis}"));
            writer.push(&format!("if ({}) return;", beyond.join(" || ")));
        }
        for (number, input) in self.signature.inputs.iter().enumerate() {
            writer.at(input.written.range.start);
            let value = self.value(writer, number, input);
            self.declare(writer, number, input, value);
        }
    }

    /// Gives a value for a built-in, and else an address. Writes what that needs first.
    fn value(&self, writer: &mut Writer, number: usize, input: &Input) -> String {
        let (name, slot) = (identifier(&input.name), self.slots(number).next());
        let place = slot.map_or(0, |slot| slot.place);
        match input.role {
            Role::Builtin(builtin) => {
                let value = builtin.computed(self.cut()).unwrap_or(format!("spv_{}", builtin.name));
                let lanes =
                    if let Type::Number { lanes, .. } = input.fact.ty { lanes } else { None };
                let swizzle =
                    &".xyz"[..if builtin.is_vector { 1 + lanes.unwrap_or(1) as usize } else { 0 }];
                format!("{}({value}{swizzle})", input.fact.ty.name().unwrap_or_default())
            }
            Role::Threadgroup => {
                let own = self.sizes.local_memory.iter().find(|it| it.position as usize == number);
                let units = own.map_or(0, |it| it.size).div_ceil(LOCAL_UNIT).max(1);
                writer.push(&format!("threadgroup uint4 spvLocal_{name}[{units}];"));
                format!("spvLocal_{name}")
            }
            // Real kernels read such parameters and discard the values, so null would not do.
            Role::Absent if input.space == "constant" => "spvConstants".into(),
            Role::Absent => "nullptr".into(),
            Role::Buffer if slot.is_some_and(|it| matches!(it.passing, Passing::Value(_))) => {
                format!("(spvConstants + {place})")
            }
            Role::Buffer => format!("spvArguments.binding{place}"),
            Role::ArgumentBuffer if self.is_in_place(number) => {
                format!("&spvArguments.binding{place}")
            }
            Role::ArgumentBuffer => {
                writer.inline(self.target_of(input)).push(&format!("spvCopy_{name};"));
                for Slot { path, passing, place, .. } in self.slots(number) {
                    let part = format!("spvCopy_{name}{}", identifier(path));
                    writer.push(&match passing {
                        Passing::Value(_) => {
                            format!("::spvSetValue({part}, spvConstants + {place});")
                        }
                        _ => format!("::spvSetPointer({part}, &spvArguments.binding{place});"),
                    });
                }
                format!("spvCopy_{name}")
            }
        }
    }

    /// The tokens of the type that a pointer or a reference leads to.
    fn target_of(&self, input: &Input) -> Vec<usize> {
        let mut target = self.source.unqualified(&input.written.ty);
        target.pop_if(|at| matches!(self.source.tokens.text(*at), "*" | "&"));
        target
    }

    fn declare(&self, writer: &mut Writer, number: usize, input: &Input, value: String) {
        let Input { written, fact, role, space, .. } = input;
        let name = identifier(&input.name);
        if matches!(role, Role::ArgumentBuffer) && !self.is_in_place(number) {
            let (kind, address) = if fact.is_pointer { ("*", "&") } else { ("&", "") };
            writer.push("const thread").inline(self.target_of(input));
            writer.push(&format!("{kind} {name} = {address}{value};"));
            return;
        }
        let star = if written.decays { "*" } else { "" };
        let (before, after) = written
            .ty
            .split_at(written.ty.partition_point(|&at| written.name.is_none_or(|name| at < name)));
        writer
            .inline(before.iter().copied())
            .push(&format!("{star}{name}"))
            .inline(after.iter().copied());
        if matches!(role, Role::Builtin(_)) {
            writer.push(&format!("= {value};"));
            return;
        }
        // A cast in parentheses would convert the byte, and bind a constant reference to the result.
        let (start, end) = match fact.is_reference {
            true => ("= reinterpret_cast<", format!(">(*({space} uchar*){value});")),
            false => ("= (", format!("{star}){value};")),
        };
        writer.push(start).inline(written.ty.iter().copied()).push(&end);
    }
}
