//! How each MLIR type is held in a SPIR-V value, and how it is stored.
//!
//! Every integer type is unsigned, because MSL is C++, where signed overflow is undefined.

use mtlc_ir::{Attribute, Op, Result, Type, conventions::MATRIX_SIZE};
use rspirv::spirv::{Capability, CooperativeMatrixUse, Op as Opcode};

use super::{Emitter, writer::Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool,
    /// An integer of this many bits, an `index`, or the bits of a `bf16`.
    Integer(u32),
    /// An IEEE float of this many bits.
    Float(u32),
    /// A SIMD group's matrix of floats of this many bits, in one role of a product.
    Matrix(u32, CooperativeMatrixUse),
}

/// A scalar or a short vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub scalar: Scalar,
    pub lanes: u32,
}

pub(super) const BOOL: Kind = Kind { scalar: Scalar::Bool, lanes: 1 };
pub(super) const WORD: Kind = Kind { scalar: Scalar::Integer(32), lanes: 1 };

impl Kind {
    /// The kind of a value that `user` has.
    pub fn of(user: Op, ty: Type) -> Result<Self> {
        let element = if ty.is_vector() { ty.element() } else { ty };
        let scalar = match element.integer_width() {
            Some(1) => Some(Scalar::Bool),
            Some(width @ 2..=64) => Some(Scalar::Integer(width)),
            _ if element.is_index() => Some(Scalar::Integer(32)),
            _ if element.is_bf16() => Some(Scalar::Integer(16)),
            _ if element.is_f16() => Some(Scalar::Float(16)),
            _ if element.is_f32() => Some(Scalar::Float(32)),
            _ => matrix_of(element),
        };
        match (scalar, &ty.shape()[..]) {
            (Some(scalar), []) if !ty.is_vector() => Ok(Self { scalar, lanes: 1 }),
            (Some(scalar), &[Some(lanes @ 2..=4)]) => Ok(Self { scalar, lanes: lanes as u32 }),
            _ => Err(user
                .unsupported(format!("`{}` on `{ty}` is not supported in a kernel", user.name()))),
        }
    }

    /// The bits of one scalar.
    pub fn width(self) -> u32 {
        match self.scalar {
            Scalar::Bool => 1,
            Scalar::Integer(width) | Scalar::Float(width) | Scalar::Matrix(width, _) => width,
        }
    }

    pub fn with_scalar(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    /// The kind of value that holds this one: integers are zero-extended to 32 or 64 bits.
    pub fn held(self) -> Self {
        match self.scalar {
            Scalar::Integer(width) => self.with_scalar(Scalar::Integer(width.next_multiple_of(32))),
            _ => self,
        }
    }

    /// The kind that this one has in memory: whole bytes, a power of two of them.
    pub fn stored(self) -> Self {
        match self.scalar {
            Scalar::Float(_) | Scalar::Matrix(..) => self,
            _ => self.with_scalar(Scalar::Integer(self.width().next_power_of_two().max(8))),
        }
    }

    /// The bytes of a stored kind.
    pub fn size(self) -> u32 {
        self.width() / 8 * self.lanes
    }
}

impl Emitter {
    /// The SPIR-V type of a held or stored kind.
    pub(super) fn exact_type(&mut self, kind: Kind) -> Id {
        if let Some(&id) = self.types.get(&kind) {
            return id;
        }
        match kind.scalar {
            Scalar::Integer(8) => self.writer.require(Capability::Int8),
            Scalar::Integer(16) => self.writer.require(Capability::Int16),
            Scalar::Integer(64) => self.writer.require(Capability::Int64),
            Scalar::Float(16) => self.writer.require(Capability::Float16),
            _ => {}
        }
        let (opcode, operands) = match kind.scalar {
            _ if kind.lanes > 1 => {
                (Opcode::TypeVector, vec![self.exact_type(kind.with_lanes(1)), kind.lanes])
            }
            Scalar::Bool => (Opcode::TypeBool, vec![]),
            Scalar::Integer(width) => (Opcode::TypeInt, vec![width, 0]),
            Scalar::Float(width) => (Opcode::TypeFloat, vec![width]),
            Scalar::Matrix(width, role) => {
                (Opcode::TypeCooperativeMatrixKHR, self.matrix_type_operands(width, role))
            }
        };
        let id = self.writer.declare_distinct(opcode, None, &operands);
        self.types.insert(kind, id);
        id
    }

    /// The SPIR-V type of the values that hold `kind`.
    pub(super) fn held_type(&mut self, kind: Kind) -> Id {
        self.exact_type(kind.held())
    }

    /// Appends an instruction whose result holds `kind`.
    pub(super) fn compute(&mut self, opcode: Opcode, kind: Kind, operands: &[Id]) -> Id {
        let ty = self.held_type(kind);
        self.writer.value(opcode, ty, operands)
    }

    /// The constant of a held or stored kind whose lanes have `bits`. One entry fills all lanes.
    pub(super) fn exact_constant(&mut self, kind: Kind, bits: &[u64]) -> Id {
        let ty = Some(self.exact_type(kind));
        if kind.lanes > 1 {
            let lanes = bits.iter().cycle().take(kind.lanes as usize);
            let lanes: Vec<Id> =
                lanes.map(|&bits| self.exact_constant(kind.with_lanes(1), &[bits])).collect();
            return self.writer.declare(Opcode::ConstantComposite, ty, &lanes);
        }
        let words = [bits[0] as u32, (bits[0] >> 32) as u32];
        match kind.scalar {
            Scalar::Bool if bits[0] == 0 => self.writer.declare(Opcode::ConstantFalse, ty, &[]),
            Scalar::Bool => self.writer.declare(Opcode::ConstantTrue, ty, &[]),
            _ => self.writer.declare(
                Opcode::Constant,
                ty,
                &words[..kind.width().div_ceil(32) as usize],
            ),
        }
    }

    /// The value that holds the constant of `kind` with `bits` in every lane.
    pub(super) fn constant(&mut self, kind: Kind, bits: u64) -> Id {
        self.exact_constant(kind.held(), &[bits])
    }

    pub(super) fn word(&mut self, value: u32) -> Id {
        self.constant(WORD, value.into())
    }

    /// The value of an `arith.constant`.
    pub(super) fn attribute(&mut self, op: Op, value: Attribute) -> Result<Id> {
        let kind = Kind::of(op, value.ty())?;
        let lanes = value.as_dense().unwrap_or_else(|| vec![value]);
        let bits: Option<Vec<u64>> = lanes.into_iter().map(Attribute::as_bits).collect();
        let bits =
            bits.ok_or_else(|| op.unsupported("a vector constant in a kernel must be `dense`"))?;
        Ok(self.exact_constant(kind.held(), &bits))
    }

    /// Converts between integers of any widths, `i1` included.
    pub(super) fn resize(&mut self, mut value: Id, from: Kind, to: Kind, is_signed: bool) -> Id {
        if from == to {
            return value;
        }
        let all_ones = u64::MAX >> (64 - to.width());
        if from.scalar == Scalar::Bool {
            let choices =
                [if is_signed { all_ones } else { 1 }, 0].map(|bits| self.constant(to, bits));
            return self.compute(Opcode::Select, to, &[value, choices[0], choices[1]]);
        }
        if to.scalar == Scalar::Bool {
            let [one, zero] = [1, 0].map(|bits| self.constant(from, bits));
            let bit = self.compute(Opcode::BitwiseAnd, from, &[value, one]);
            return self.compute(Opcode::INotEqual, to, &[bit, zero]);
        }
        let extends_sign = is_signed && to.width() > from.width();
        if extends_sign && from != from.held() {
            let spare = self.constant(from, (from.held().width() - from.width()).into());
            value = self.compute(Opcode::ShiftLeftLogical, from, &[value, spare]);
            value = self.compute(Opcode::ShiftRightArithmetic, from, &[value, spare]);
        }
        if from.held() != to.held() {
            value = self.compute(
                if extends_sign { Opcode::SConvert } else { Opcode::UConvert },
                to,
                &[value],
            );
        }
        if to != to.held() && (extends_sign || to.width() < from.width()) {
            let mask = self.constant(to, all_ones);
            value = self.compute(Opcode::BitwiseAnd, to, &[value, mask]);
        }
        value
    }

    /// Reads the bits of `value` as another kind of the same width.
    pub(super) fn bitcast(&mut self, value: Id, from: Kind, to: Kind) -> Id {
        if from == to {
            return value;
        }
        let (stored, ty) = (self.narrow_for_storage(value, from), self.exact_type(to.stored()));
        let cast = self.writer.value(Opcode::Bitcast, ty, &[stored]);
        self.widen_from_storage(cast, to)
    }

    /// From the held form of `kind` to the stored one.
    pub(super) fn narrow_for_storage(&mut self, value: Id, kind: Kind) -> Id {
        if kind.stored() == kind.held() {
            return value;
        }
        let value = match kind.scalar {
            Scalar::Bool => self.resize(value, kind, kind.stored(), false),
            _ => value,
        };
        let ty = self.exact_type(kind.stored());
        self.writer.value(Opcode::UConvert, ty, &[value])
    }

    /// From the stored form of `kind` to the held one. Any byte but zero is true.
    pub(super) fn widen_from_storage(&mut self, mut value: Id, kind: Kind) -> Id {
        let stored = kind.stored();
        if stored != stored.held() {
            value = self.compute(Opcode::UConvert, stored, &[value]);
        }
        if kind.scalar == Scalar::Bool {
            let zero = self.constant(stored, 0);
            return self.compute(Opcode::INotEqual, kind, &[value, zero]);
        }
        self.resize(value, stored, kind, false)
    }
}

/// What a `!gpu.mma_matrix` of the one size is. The C API cannot open the type.
pub(super) fn matrix_of(ty: Type) -> Option<Scalar> {
    if ty.is_shaped() || ty.is_index() || ty.is_float() || ty.integer_width().is_some() {
        return None;
    }
    let text = ty.to_string();
    let rest = text.strip_prefix(&format!("!gpu.mma_matrix<{MATRIX_SIZE}x{MATRIX_SIZE}xf"))?;
    let (width, role) = rest.split_once(", ")?;
    let role = match role {
        "\"AOp\">" => CooperativeMatrixUse::MatrixAKHR,
        "\"BOp\">" => CooperativeMatrixUse::MatrixBKHR,
        _ => CooperativeMatrixUse::MatrixAccumulatorKHR,
    };
    Some(Scalar::Matrix(width.parse().ok()?, role))
}
