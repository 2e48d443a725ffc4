//! The types and values of constants.

use std::rc::Rc;

use half::f16;
use naga::{Literal, Scalar, ScalarKind, common::wgsl::TryToWgsl};

/// A vector has one column, and a scalar one row too.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub(super) columns: usize,
    pub(super) rows: usize,
}

#[derive(Clone)]
pub(super) enum Type {
    Numbers(Shape, Scalar),
    Array(Rc<Type>, usize),
    Struct(Rc<[(String, Type)]>),
}

/// A scalar, a vector, or a matrix by columns.
#[derive(Clone)]
pub(super) struct Numbers {
    pub(super) shape: Shape,
    pub(super) lanes: Vec<Literal>,
}

/// What `modf` or `frexp` gives.
pub(super) struct Parts {
    pub(super) function: &'static str,
    pub(super) argument: Numbers,
    pub(super) members: [(&'static str, Numbers); 2],
}

#[derive(Clone)]
pub(super) enum Value {
    Numbers(Numbers),
    /// An array or a struct. A zero value, which may be huge, lists nothing.
    Aggregate(Type, Rc<[Value]>),
    Parts(Rc<Parts>),
}

impl Shape {
    pub(super) const SCALAR: Self = Self::vector(1);

    pub(super) const fn vector(rows: usize) -> Self {
        Self { columns: 1, rows }
    }

    /// What WGSL calls it, without the scalar.
    pub(super) fn name(self) -> Option<String> {
        match self {
            Self::SCALAR => None,
            Self { columns: 1, rows } => Some(format!("vec{rows}")),
            Self { columns, rows } => Some(format!("mat{columns}x{rows}")),
        }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers(a, x), Self::Numbers(b, y)) => (a, x) == (b, y),
            (Self::Array(a, m), Self::Array(b, n)) => (a, m) == (b, n),
            (Self::Struct(a), Self::Struct(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Type {
    /// The type that both convert to by themselves.
    pub(super) fn common(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (&Self::Numbers(shape, x), &Self::Numbers(same, y)) if shape == same => {
                Some(Self::Numbers(shape, x.automatic_conversion_combine(y)?))
            }
            (Self::Array(a, m), Self::Array(b, n)) if m == n => {
                Some(Self::Array(a.common(b)?.into(), *m))
            }
            _ => (self == other).then(|| self.clone()),
        }
    }

    pub(super) fn zero(&self) -> Option<Value> {
        Some(match *self {
            Self::Numbers(shape, scalar) => {
                let lanes = vec![Literal::zero(scalar)?; shape.columns * shape.rows];
                Value::Numbers(Numbers { shape, lanes })
            }
            _ => Value::Aggregate(self.clone(), Rc::new([])),
        })
    }

    /// That of an array's element or a struct's member.
    pub(super) fn part(&self, index: usize) -> Option<&Self> {
        match self {
            Self::Array(element, length) if index < *length => Some(element),
            Self::Struct(members) => members.get(index).map(|(_, ty)| ty),
            _ => None,
        }
    }
}

impl Numbers {
    /// A vector, or a scalar if there is one lane.
    pub(super) fn new(lanes: Vec<Literal>) -> Self {
        Self { shape: Shape::vector(lanes.len()), lanes }
    }

    pub(super) fn scalar(&self) -> Scalar {
        self.lanes[0].scalar()
    }

    pub(super) fn type_name(&self) -> String {
        let scalar = self.scalar().to_wgsl_for_diagnostics();
        self.shape.name().map_or(scalar.clone(), |shape| format!("{shape}<{scalar}>"))
    }

    pub(super) fn concrete(&self) -> Option<Self> {
        self.convert(match self.scalar().kind {
            ScalarKind::AbstractInt => Scalar::I32,
            ScalarKind::AbstractFloat => Scalar::F32,
            _ => self.scalar(),
        })
    }
}

/// The scalar that all of `values` convert to by themselves.
pub(super) fn common_scalar(values: &[Numbers]) -> Option<Scalar> {
    let mut scalars = values.iter().map(Numbers::scalar);
    let first = scalars.next()?;
    scalars.try_fold(first, Scalar::automatic_conversion_combine)
}

impl Value {
    pub(super) fn numbers(&self) -> Option<&Numbers> {
        match self {
            Self::Numbers(numbers) => Some(numbers),
            _ => None,
        }
    }

    pub(super) fn ty(&self) -> Option<Type> {
        match self {
            Self::Numbers(numbers) => Some(Type::Numbers(numbers.shape, numbers.scalar())),
            Self::Aggregate(ty, _) => Some(ty.clone()),
            Self::Parts(_) => None,
        }
    }

    /// Converts as WGSL does by itself.
    pub(super) fn convert(&self, to: &Type) -> Option<Self> {
        match (self, to) {
            _ if self.ty()? == *to => Some(self.clone()),
            (Self::Numbers(numbers), &Type::Numbers(shape, scalar)) if numbers.shape == shape => {
                numbers.convert(scalar).map(Self::Numbers)
            }
            (Self::Aggregate(Type::Array(..), parts), Type::Array(element, length))
                if parts.len() == *length =>
            {
                let parts = parts.iter().map(|part| part.convert(element));
                Some(Self::Aggregate(to.clone(), parts.collect::<Option<_>>()?))
            }
            _ => None,
        }
    }

    /// As an index or a length.
    pub(super) fn count(&self) -> Option<usize> {
        match self.numbers()?.lanes[..] {
            [Literal::AbstractInt(count)] => count.try_into().ok(),
            [Literal::I32(count)] => count.try_into().ok(),
            [Literal::U32(count)] => count.try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn element(&self, index: usize) -> Option<Self> {
        match self {
            Self::Numbers(Numbers { shape, lanes }) if *shape != Shape::SCALAR => {
                let size = if shape.columns == 1 { 1 } else { shape.rows };
                Some(Self::Numbers(Numbers::new(lanes.chunks(size).nth(index)?.to_vec())))
            }
            Self::Aggregate(ty, parts) => {
                parts.get(index).cloned().or_else(|| ty.part(index)?.zero())
            }
            _ => None,
        }
    }

    /// A struct's member, or a swizzle.
    pub(super) fn member(&self, name: &str) -> Option<Self> {
        match self {
            Self::Aggregate(Type::Struct(members), _) => {
                self.element(members.iter().position(|(member, _)| member == name)?)
            }
            Self::Parts(parts) => {
                let (_, part) = parts.members.iter().find(|(member, _)| *member == name)?;
                Some(Self::Numbers(part.clone()))
            }
            Self::Numbers(Numbers { shape: Shape { columns: 1, rows: 2.. }, lanes })
                if (1..=4).contains(&name.len()) =>
            {
                let swizzle = |letters: &str| {
                    name.chars().map(|letter| lanes.get(letters.find(letter)?).copied()).collect()
                };
                let lanes: Option<_> = swizzle("xyzw");
                Some(Self::Numbers(Numbers::new(lanes.or_else(|| swizzle("rgba"))?)))
            }
            _ => None,
        }
    }
}

/// The value of a float, or of an integer of 32 bits or an exponent.
pub(super) fn number(lane: Literal) -> f64 {
    match lane {
        Literal::AbstractFloat(number) | Literal::F64(number) => number,
        Literal::F32(number) => number.into(),
        Literal::F16(number) => number.into(),
        Literal::I32(number) => number.into(),
        Literal::U32(number) => number.into(),
        Literal::AbstractInt(number) => number as f64,
        _ => unreachable!("no function that naga lacks takes {lane:?}"),
    }
}

/// Floats of the type `scalar`. An infinity or NaN of a concrete type gives nothing, which leaves
/// the call to be made at run time if it may be.
pub(super) fn rounded(
    scalar: Scalar,
    shape: Shape,
    lanes: impl Iterator<Item = f64>,
) -> Option<Numbers> {
    let lanes = lanes.map(|lane| {
        let lane = match scalar {
            Scalar::ABSTRACT_FLOAT => return Some(Literal::AbstractFloat(lane)),
            Scalar::F16 => Literal::F16(f16::from_f64(lane)),
            Scalar::F32 => Literal::F32(lane as f32),
            _ => Literal::F64(lane),
        };
        number(lane).is_finite().then_some(lane)
    });
    Some(Numbers { shape, lanes: lanes.collect::<Option<_>>()? })
}
