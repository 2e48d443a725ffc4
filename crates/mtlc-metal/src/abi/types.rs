//! The types of arguments, as the manifest describes them.

use mtlc_format::{
    element::ElementType,
    opencl::{Member, Parameter},
    target::MAX_CONSTANTS,
};

use super::layouts::{Layouts, Record, bare};

/// The namespaces of the types that Metal's headers define.
const LIBRARY: [&str; 2] = ["metal::", "__mtlc::"];
const POINTER_SIZE: u64 = 8;

#[derive(Clone)]
pub enum Type {
    /// With `lanes`, a vector.
    Number {
        element: ElementType,
        unsigned: bool,
        lanes: Option<u32>,
        size: u64,
    },
    /// With the name of its target, which is read when it is needed: it may hold this type.
    Pointer(String),
    Array(Box<Type>, u64),
    /// Each field has its offset and its name.
    Struct {
        fields: Vec<(u64, String, Type)>,
        size: u64,
    },
    /// Bytes with no other description.
    Opaque(u64),
}

impl Type {
    /// Reads a type as clang spells it.
    pub fn read(text: &str, layouts: &Layouts) -> Self {
        let text = text.trim_end();
        if let Some((element, counts)) = split_array(text) {
            let wrap = |inner, &count| Self::Array(Box::new(inner), count);
            return counts.iter().fold(Self::read(element, layouts), wrap);
        }
        let pointer = text.rsplit_once(['*', '&']).filter(|(_, rest)| !rest.contains(['>', ')']));
        if let Some((target, _)) = pointer {
            return Self::Pointer(target.trim_end().to_owned());
        }
        let atomic = bare(text).strip_prefix("metal::atomic<").and_then(|it| it.strip_suffix('>'));
        let text = atomic.unwrap_or(bare(text));
        match number(text).or_else(|| vector(text)) {
            Some(number) => number,
            None => layouts.find(text).map_or(Self::Opaque(0), |it| Self::of_record(it, layouts)),
        }
    }

    fn of_record(record: &Record, layouts: &Layouts) -> Self {
        if record.has_bit_fields {
            return Self::Opaque(record.size);
        }
        let ends = record.fields.iter().skip(1).map(|field| field.offset).chain([record.size]);
        let fields = record.fields.iter().zip(ends).map(|(field, end)| {
            // clang does not print the type behind an enum. Padding may be written with it.
            let ty = match (bare(field.ty).starts_with("enum "), end.saturating_sub(field.offset)) {
                (true, 1) => "unsigned char",
                (true, 2 | 3) if !field.ty.ends_with(']') => "short",
                _ => field.ty,
            };
            (field.offset, field.name.to_owned(), Self::read(ty, layouts))
        });
        let mut fields = Vec::from_iter(fields.take(if record.is_union { 1 } else { usize::MAX }));
        // An array, a matrix or an atomic is its one field.
        let is_wrapper = LIBRARY.iter().any(|namespace| record.name.starts_with(namespace));
        match fields.pop_if(|(.., ty)| is_wrapper && ty.size() == record.size) {
            Some((.., ty)) => ty,
            None => Self::Struct { fields, size: record.size },
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Number { size, .. } | Self::Struct { size, .. } | Self::Opaque(size) => *size,
            Self::Pointer(_) => POINTER_SIZE,
            Self::Array(element, count) => element.size().saturating_mul(*count),
        }
    }

    pub fn has_pointers(&self) -> bool {
        match self {
            Self::Pointer(_) => true,
            Self::Array(element, _) => element.has_pointers(),
            Self::Struct { fields, .. } => fields.iter().any(|(.., ty)| ty.has_pointers()),
            Self::Number { .. } | Self::Opaque(_) => false,
        }
    }

    /// Its pointers and its largest parts without any, each with the text that selects it. The
    /// elements of an array after the first `most` are left out.
    pub fn parts(&self, path: String, most: u64, parts: &mut Vec<(String, Self)>) {
        match self {
            Self::Array(element, count) if self.has_pointers() => {
                (0..most.min(*count))
                    .for_each(|at| element.parts(format!("{path}[{at}]"), most, parts));
            }
            Self::Struct { fields, .. } if self.has_pointers() => {
                for (_, name, ty) in fields {
                    let dot = if name.is_empty() { "" } else { "." };
                    ty.parts(format!("{path}{dot}{name}"), most, parts);
                }
            }
            _ => parts.push((path, self.clone())),
        }
    }

    /// How MSL spells it, if it is made of numbers.
    pub fn name(&self) -> Option<String> {
        use ElementType::{BF16, F16, I1, I8, I16, I32, I64};
        match self {
            Self::Array(element, count) => Some(format!("{}[{count}]", element.name()?)),
            Self::Number { element, unsigned, lanes, size } => {
                let packed = if size % 3 == 0 { "packed_" } else { "" };
                let names =
                    [(I1, "bool"), (I8, "char"), (I16, "short"), (I32, "int"), (I64, "long")];
                let mut names = names.into_iter().chain([(F16, "half"), (BF16, "bfloat")]);
                let name = names.find(|(it, _)| it == element).map_or("float", |(_, name)| name);
                let lanes = lanes.map(|lanes| lanes.to_string()).unwrap_or_default();
                Some(format!("{packed}{}{name}{lanes}", if *unsigned { "u" } else { "" }))
            }
            _ => None,
        }
    }

    /// What the manifest says of a pointer to it, but for the names.
    pub fn as_target(&self) -> Parameter {
        let size = u32::try_from(self.size()).ok().filter(|&size| size > 0);
        match *self {
            Self::Number { element, unsigned, lanes, .. } => {
                Parameter { element: Some(element), unsigned, lanes, size, ..Parameter::default() }
            }
            Self::Array(ref element, _) => element.as_target(),
            _ => Parameter { size, ..Parameter::default() },
        }
    }

    /// Likewise of a value of `size` bytes. An array or a matrix counts as one long vector.
    pub fn as_value(&self, size: u32) -> Parameter {
        let mut value = Parameter { size: Some(size), ..self.as_target() };
        match (value.element, self) {
            (Some(element), Self::Array(..)) => value.lanes = Some(size / element.size() as u32),
            (Some(_), _) => {}
            (None, _) if size as usize > 4 * MAX_CONSTANTS => {}
            (None, _) => {
                let mut members = Vec::new();
                value.members = self.list(0, &mut members).map_or_else(Vec::new, |()| members);
            }
        }
        value
    }

    /// Adds its scalars, if it has nothing else.
    fn list(&self, start: u64, members: &mut Vec<Member>) -> Option<()> {
        match *self {
            Self::Number { element, lanes, .. } => {
                let offset = |lane| start as u32 + lane * element.size() as u32;
                let lanes = 0..lanes.unwrap_or(1);
                members.extend(lanes.map(|lane| Member { offset: offset(lane), element }));
                Some(())
            }
            Self::Array(ref element, count) => {
                (0..count).try_for_each(|at| element.list(start + at * element.size(), members))
            }
            Self::Struct { ref fields, .. } => {
                fields.iter().try_for_each(|(offset, _, ty)| ty.list(start + offset, members))
            }
            Self::Pointer(_) | Self::Opaque(_) => None,
        }
    }
}

/// The element of `T[2][3]`, and the counts from the innermost on.
fn split_array(mut text: &str) -> Option<(&str, Vec<u64>)> {
    let mut counts = Vec::new();
    while let Some((rest, count)) = text.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
        counts.push(count.parse().unwrap_or(0));
        text = rest;
    }
    (!counts.is_empty()).then_some((text, counts))
}

fn number(text: &str) -> Option<Type> {
    let element = match text.trim_start_matches("unsigned ").trim_start_matches("signed ") {
        "_Bool" | "bool" => ElementType::I1,
        "char" => ElementType::I8,
        "short" => ElementType::I16,
        "int" => ElementType::I32,
        "long" | "long long" => ElementType::I64,
        "_Float16" => ElementType::F16,
        "__bf16" | "__mtlc::bfloat" => ElementType::BF16,
        "float" => ElementType::F32,
        other if other.starts_with("enum ") => ElementType::I32,
        _ => return None,
    };
    let (unsigned, size) = (text.starts_with("unsigned "), element.size() as u64);
    Some(Type::Number { element, unsigned, lanes: None, size })
}

/// Reads the CPU device's `vector<T, char[N]>` and `packed<T, N>`.
fn vector(text: &str) -> Option<Type> {
    let inside = ["__mtlc::vector<", "__mtlc::packed<"].iter().find_map(|it| text.strip_prefix(it));
    let (lane, count) = inside?.split_once(", ")?;
    let Type::Number { element, unsigned, size, .. } = number(bare(lane))? else { return None };
    let lanes = count.chars().find_map(|digit| digit.to_digit(10));
    let room = if text.contains("packed<") { lanes? } else { lanes?.next_power_of_two() };
    Some(Type::Number { element, unsigned, lanes, size: size * u64::from(room) })
}
