//! Types, and their layout on `spir64`, which is that of OpenCL.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use super::tokens::{Cursor, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    /// Only null pointers start out here.
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    Half,
    Float,
    Double,
    Pointer(Space),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Scalar(Scalar),
    /// An integer of 128 bits, whose two lanes are its halves.
    LongLong,
    Vector(Scalar, u32),
    Array(Rc<Type>, u64),
    Struct(Rc<Struct>),
}

#[derive(Debug, PartialEq)]
pub struct Struct {
    /// Each with its offset.
    pub fields: Vec<(u64, Type)>,
    size: u64,
    alignment: u64,
    /// Its fields are then those of one member only.
    is_union: bool,
}

impl Scalar {
    pub const BOOL: Self = Self::Int(1);
    pub const WORD: Self = Self::Int(32);
    pub const LONG: Self = Self::Int(64);

    /// The integer of `bytes` bytes.
    pub fn of_size(bytes: u64) -> Self {
        Self::Int(8 * bytes as u32)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Half => 16,
            Self::Float => 32,
            Self::Double | Self::Pointer(_) => 64,
        }
    }

    /// Its bytes in memory.
    pub fn size(self) -> u64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }
}

impl Space {
    /// Reads `addrspace(N)`, or nothing.
    pub(super) fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        if !cursor.eat(Token::Word("addrspace")) {
            return Some(Self::Private);
        }
        cursor.mark('(')?;
        let number = cursor.number()? as usize;
        cursor.mark(')')?;
        let spaces = [Self::Private, Self::Global, Self::Constant, Self::Local, Self::Generic];
        spaces.get(number).copied()
    }
}

impl Type {
    /// The scalar and the number of lanes of a scalar or vector.
    pub fn lanes(&self) -> Option<(Scalar, usize)> {
        match *self {
            Self::Scalar(scalar) => Some((scalar, 1)),
            Self::LongLong => Some((Scalar::LONG, 2)),
            Self::Vector(scalar, lanes) => Some((scalar, lanes as usize)),
            _ => None,
        }
    }

    /// The distance between the elements of an array of it.
    pub fn size(&self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Scalar(scalar) => scalar.size(),
            Self::LongLong => 16,
            Self::Vector(scalar, lanes) => scalar.size() * u64::from(lanes.next_power_of_two()),
            Self::Array(element, count) => element.size().saturating_mul(*count),
            Self::Struct(layout) => layout.size,
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Array(element, _) => element.alignment(),
            // LLVM's. clang spells out the padding for its own, which is 16.
            Self::LongLong => 8,
            Self::Struct(layout) => layout.alignment,
            _ => self.size().max(1),
        }
    }

    /// The offset and type of part `index` of an aggregate or vector.
    pub fn part(&self, index: u64) -> Option<(u64, Type)> {
        match self {
            Self::Void | Self::Scalar(_) | Self::LongLong => None,
            Self::Vector(scalar, _) => Some((index * scalar.size(), Self::Scalar(*scalar))),
            Self::Array(element, _) => {
                Some((index.wrapping_mul(element.size()), (**element).clone()))
            }
            Self::Struct(layout) => layout.fields.get(index as usize).cloned(),
        }
    }

    /// Each scalar that it holds, with its offset. A union holds integers.
    pub fn leaves(&self) -> Vec<(u64, Scalar)> {
        let parts = match self {
            Self::Void => 0,
            Self::Scalar(scalar) => return vec![(0, *scalar)],
            Self::LongLong => return vec![(0, Scalar::LONG), (8, Scalar::LONG)],
            Self::Struct(layout) if layout.is_union => {
                let unit = layout.alignment.min(4);
                let offsets = (0..layout.size).step_by(unit as usize);
                return offsets.map(|offset| (offset, Scalar::of_size(unit))).collect();
            }
            Self::Vector(_, lanes) => (*lanes).into(),
            Self::Array(_, count) => *count,
            Self::Struct(layout) => layout.fields.len() as u64,
        };
        let shifted = |(start, part): (u64, Type)| {
            part.leaves().into_iter().map(move |(offset, scalar)| (start + offset, scalar))
        };
        (0..parts).filter_map(|index| self.part(index)).flat_map(shifted).collect()
    }

    /// Whether it is a `long long`, or holds one.
    pub fn has_long_long(&self) -> bool {
        match self {
            Self::Array(element, _) => element.has_long_long(),
            Self::Struct(layout) => layout.fields.iter().any(|(_, ty)| ty.has_long_long()),
            _ => *self == Self::LongLong,
        }
    }

    /// The scalar of a scalar, a vector, or arrays of those.
    pub fn innermost(&self) -> Option<Scalar> {
        match self {
            Self::Array(element, _) => element.innermost(),
            _ => self.lanes().map(|(scalar, _)| scalar),
        }
    }
}

/// The named structs of a unit. Each is read when it is first used, since they come in any order.
#[derive(Default)]
pub struct Types<'a> {
    pub definitions: HashMap<&'a str, Cursor<'a>>,
    known: RefCell<HashMap<&'a str, Type>>,
}

impl<'a> Types<'a> {
    pub fn parse(&self, cursor: &mut Cursor<'a>) -> Option<Type> {
        self.parse_named(cursor, "")
    }

    /// Passes over the flags and attributes before a type, and reads that.
    pub fn parse_after_flags(&self, cursor: &mut Cursor<'a>) -> Option<Type> {
        loop {
            let mut ahead = cursor.clone();
            if let Some(ty) = self.parse(&mut ahead) {
                *cursor = ahead;
                return Some(ty);
            }
            cursor.word()?;
            cursor.skip_parentheses();
        }
    }

    fn parse_named(&self, cursor: &mut Cursor<'a>, name: &str) -> Option<Type> {
        let scalar = match cursor.next()? {
            Token::Word("void" | "opaque") => return Some(Type::Void),
            Token::Word("i128") => return Some(Type::LongLong),
            Token::Word("half") => Scalar::Half,
            Token::Word("float") => Scalar::Float,
            Token::Word("double") => Scalar::Double,
            Token::Word("ptr") => Scalar::Pointer(Space::parse(cursor)?),
            Token::Word("target") => {
                let name = cursor.clone().nth(1)?;
                cursor.skip_parentheses();
                match name {
                    Token::Text("spirv.Image") => Scalar::Pointer(Space::Global),
                    Token::Text("spirv.Sampler") => Scalar::WORD,
                    Token::Text("spirv.Event") => Scalar::LONG,
                    _ => return None,
                }
            }
            Token::Word(word) => Scalar::Int(word.strip_prefix('i')?.parse().ok()?),
            Token::Local(name) => return self.named(name),
            Token::Mark('{') => return self.parse_fields(cursor, name, false),
            Token::Mark('<') if cursor.eat(Token::Mark('{')) => {
                let packed = self.parse_fields(cursor, name, true);
                return cursor.mark('>').and(packed);
            }
            Token::Mark(open @ ('[' | '<')) => {
                let count = cursor.number()?;
                cursor.word()?;
                let element = self.parse(cursor)?;
                cursor.next()?;
                return Some(match open {
                    '[' => Type::Array(element.into(), count),
                    _ => Type::Vector(element.lanes().filter(|it| it.1 == 1)?.0, count as u32),
                });
            }
            _ => return None,
        };
        Some(Type::Scalar(scalar))
    }

    fn named(&self, name: &'a str) -> Option<Type> {
        if let Some(known) = self.known.borrow().get(name) {
            return Some(known.clone());
        }
        let ty = self.parse_named(&mut self.definitions.get(name)?.clone(), name)?;
        self.known.borrow_mut().insert(name, ty.clone());
        Some(ty)
    }

    fn parse_fields(&self, cursor: &mut Cursor<'a>, name: &str, is_packed: bool) -> Option<Type> {
        let (mut fields, mut end, mut alignment) = (Vec::new(), 0u64, 1);
        for field in cursor.list('}', |cursor| self.parse(cursor))? {
            let own = if is_packed { 1 } else { field.alignment() };
            let offset = end.checked_next_multiple_of(own)?;
            (end, alignment) = (offset.checked_add(field.size())?, alignment.max(own));
            fields.push((offset, field));
        }
        let size = end.checked_next_multiple_of(alignment)?;
        let is_union = name.starts_with("union.");
        Some(Type::Struct(Struct { fields, size, alignment, is_union }.into()))
    }
}
