//! Each type as a run of scalars.

use std::collections::HashMap;

use mtlc_spirv::program::{Program, id, ids};
use rspirv::spirv::{Op, Word};

/// The integers in a larger type are not followed.
const MAX_FOLLOWED_SCALARS: u64 = 16;
/// The size of a type that has none.
const UNKNOWN: u64 = u64::MAX;

#[derive(Default)]
pub struct Shape {
    pub scalars: u64,
    /// Whether it has truth values or 32-bit integers.
    has_integers: bool,
    pub parts: Parts,
}

#[derive(Default)]
pub enum Parts {
    #[default]
    None,
    /// The type and the first scalar of each.
    Members(Vec<(Word, u64)>),
    /// A runtime array or a cooperative matrix has no length.
    Elements { ty: Word, length: Option<u64> },
}

pub struct Shapes(HashMap<Word, Shape>);

impl Shapes {
    pub fn new(program: &Program) -> Self {
        let mut shapes = Self(HashMap::new());
        for ty in program.module.types_global_values.iter().filter(|it| it.result_type.is_none()) {
            let elements = |length: Option<u64>| {
                let element = shapes.of(id(ty, 0));
                let scalars = length.map_or(UNKNOWN, |it| it.saturating_mul(element.scalars));
                Shape { scalars, parts: Parts::Elements { ty: id(ty, 0), length }, ..*element }
            };
            let shape = match ty.class.opcode {
                Op::TypeVector | Op::TypeMatrix => {
                    elements(Some(ty.operands[1].unwrap_literal_bit32().into()))
                }
                Op::TypeArray => elements(program.bits(id(ty, 1))),
                Op::TypeRuntimeArray | Op::TypeCooperativeMatrixKHR => elements(None),
                Op::TypeStruct => {
                    let (mut whole, mut members) = (Shape::default(), Vec::new());
                    for member in ids(ty) {
                        members.push((member, whole.scalars));
                        whole.scalars = whole.scalars.saturating_add(shapes.of(member).scalars);
                        whole.has_integers |= shapes.of(member).has_integers;
                    }
                    Shape { parts: Parts::Members(members), ..whole }
                }
                op => {
                    let is_word = op == Op::TypeInt && ty.operands[0] == 32u32.into();
                    let has_integers = is_word || op == Op::TypeBool;
                    Shape { scalars: 1, has_integers, parts: Parts::None }
                }
            };
            shapes.0.extend(ty.result_id.map(|ty| (ty, shape)));
        }
        shapes
    }

    pub fn of(&self, ty: Word) -> &Shape {
        self.0.get(&ty).unwrap_or(&Shape {
            scalars: UNKNOWN,
            has_integers: false,
            parts: Parts::None,
        })
    }

    /// How many nodes stand for a value of this type: one for each scalar, or none.
    pub fn followed(&self, ty: Word) -> usize {
        let Shape { scalars, has_integers, .. } = *self.of(ty);
        if has_integers && scalars <= MAX_FOLLOWED_SCALARS { scalars as usize } else { 0 }
    }

    /// The type and the first scalar of a member, or of an element that is sure to exist.
    pub fn part(&self, ty: Word, index: u64) -> Option<(Word, u64)> {
        match self.of(ty).parts {
            Parts::Members(ref members) => members.get(index as usize).copied(),
            Parts::Elements { ty, length: Some(length) } if index < length => {
                Some((ty, index.saturating_mul(self.of(ty).scalars)))
            }
            _ => None,
        }
    }
}
