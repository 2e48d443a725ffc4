//! Scalar values with Rust's operators, so that an expansion reads like its formula.
//!
//! Each operation inserts its op at once and folds nothing. A Rust number among the operands becomes
//! a constant of the other operand's type.

/// Implements an operator for a value and a value or number, as the op called `$op`.
macro_rules! operators {
    ($value:ident: $($trait:ident $method:ident $op:literal),* $(,)?) => {$(
        impl<T: Operand<$value>> std::ops::$trait<T> for $value {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary($op, other)
            }
        }
    )*};
}

/// Defines a value that knows where to insert the ops that use it.
macro_rules! scalar {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name {
            pub at: Builder,
            pub value: Value,
        }

        impl Operand<$name> for $name {
            fn beside(self, _: $name) -> $name {
                self
            }
        }

        impl Scalar for $name {
            fn value(self) -> Value {
                self.value
            }

            fn with(self, value: Value) -> Self {
                Self { value, ..self }
            }
        }

        impl $name {
            /// The op called `name` on this value.
            pub fn unary(self, name: &'static str) -> Self {
                self.with(self.at.apply(name, &[self.value]))
            }

            /// The op called `name` on this value and `other`.
            pub fn binary(self, name: &'static str, other: impl Operand<Self>) -> Self {
                self.with(self.at.apply(name, &[self.value, other.beside(self).value]))
            }
        }
    };
}

mod float;
mod int;

pub use float::Float;
pub use int::{Int, Sign};
use mtlc_ir::{Builder, Type, Value};

/// What [`Float`], [`Int`] and [`Flag`] share.
pub trait Scalar: Copy {
    /// The value in the IR.
    fn value(self) -> Value;

    /// Another value, with the same place for new ops.
    fn with(self, value: Value) -> Self;

    /// The value's type.
    fn ty(self) -> Type {
        self.value().ty()
    }
}

/// A value of kind `T`, or a number that can become one.
pub trait Operand<T> {
    /// This operand as a value of the type of `other`.
    fn beside(self, other: T) -> T;
}

scalar! {
    /// An `i1` used as a condition.
    Flag
}
operators!(Flag: BitAnd bitand "arith.andi", BitOr bitor "arith.ori", BitXor bitxor "arith.xori");

impl std::ops::Not for Flag {
    type Output = Self;

    fn not(self) -> Self {
        self ^ self.with(self.at.int(self.ty(), 1))
    }
}

impl Flag {
    /// `then` if the flag is set, and else `otherwise`.
    pub fn select<T: Scalar>(self, then: impl Operand<T>, otherwise: T) -> T {
        otherwise.with(self.at.select(
            self.value,
            then.beside(otherwise).value(),
            otherwise.value(),
        ))
    }
}

/// The width of an integer or index type on the GPU.
pub fn width(ty: Type) -> u32 {
    ty.integer_width().unwrap_or(32)
}

/// Whether the GPU computes on this integer or index type as it is.
pub fn is_register(ty: Type) -> bool {
    matches!(width(ty), 32 | 64)
}
