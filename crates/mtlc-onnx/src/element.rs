//! ONNX's element types, and arithmetic on single elements. In the IR, integers have no sign.

use std::fmt;

use mtlc_ir::{Builder, Compare, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Bool,
    I2,
    I4,
    I8,
    I16,
    I32,
    I64,
    U2,
    U4,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    F8E4M3FN,
    F8E4M3FNUZ,
    F8E5M2,
    F8E5M2FNUZ,
    F8E8M0,
    F6E2M3,
    F6E3M2,
    F4E2M1,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    /// With the name of its type in MLIR.
    Float(&'static str),
}

/// Each type in the order above, with its number and name in ONNX, and its bits.
const TYPES: [(Element, i64, &str, u32, Kind); 25] = [
    (Element::Bool, 9, "bool", 1, Kind::Unsigned),
    (Element::I2, 26, "int2", 2, Kind::Signed),
    (Element::I4, 22, "int4", 4, Kind::Signed),
    (Element::I8, 3, "int8", 8, Kind::Signed),
    (Element::I16, 5, "int16", 16, Kind::Signed),
    (Element::I32, 6, "int32", 32, Kind::Signed),
    (Element::I64, 7, "int64", 64, Kind::Signed),
    (Element::U2, 25, "uint2", 2, Kind::Unsigned),
    (Element::U4, 21, "uint4", 4, Kind::Unsigned),
    (Element::U8, 2, "uint8", 8, Kind::Unsigned),
    (Element::U16, 4, "uint16", 16, Kind::Unsigned),
    (Element::U32, 12, "uint32", 32, Kind::Unsigned),
    (Element::U64, 13, "uint64", 64, Kind::Unsigned),
    (Element::F16, 10, "float16", 16, Kind::Float("f16")),
    (Element::BF16, 16, "bfloat16", 16, Kind::Float("bf16")),
    (Element::F32, 1, "float", 32, Kind::Float("f32")),
    (Element::F64, 11, "double", 64, Kind::Float("f64")),
    (Element::F8E4M3FN, 17, "float8e4m3fn", 8, Kind::Float("f8E4M3FN")),
    (Element::F8E4M3FNUZ, 18, "float8e4m3fnuz", 8, Kind::Float("f8E4M3FNUZ")),
    (Element::F8E5M2, 19, "float8e5m2", 8, Kind::Float("f8E5M2")),
    (Element::F8E5M2FNUZ, 20, "float8e5m2fnuz", 8, Kind::Float("f8E5M2FNUZ")),
    (Element::F8E8M0, 24, "float8e8m0", 8, Kind::Float("f8E8M0FNU")),
    (Element::F6E2M3, 27, "float6e2m3", 6, Kind::Float("f6E2M3FN")),
    (Element::F6E3M2, 28, "float6e3m2", 6, Kind::Float("f6E3M2FN")),
    (Element::F4E2M1, 23, "float4e2m1", 4, Kind::Float("f4E2M1FN")),
];

impl Element {
    /// The type that ONNX gives `number`, or what to say about the lack of it.
    pub fn numbered(number: i64) -> Result<Self, String> {
        let found = TYPES.iter().find(|entry| entry.1 == number);
        found.map(|entry| entry.0).ok_or_else(|| match number {
            8 => "a GPU cannot hold strings".to_owned(),
            14 | 15 => "mtlc has no complex numbers".to_owned(),
            _ => format!("{number} is not one of ONNX's element types"),
        })
    }

    /// The type that ONNX calls `name`, in either case.
    pub fn named(name: &str) -> Option<Self> {
        TYPES.iter().find(|entry| entry.2.eq_ignore_ascii_case(name)).map(|entry| entry.0)
    }

    pub fn bits(self) -> u32 {
        TYPES[self as usize].3
    }

    fn kind(self) -> Kind {
        TYPES[self as usize].4
    }

    /// Whether the IR holds it as a float.
    pub fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float(_))
    }

    /// Also true of `Bool`.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// Also true of `Bool`.
    pub fn is_unsigned(self) -> bool {
        self.kind() == Kind::Unsigned
    }

    /// The type that holds it in the IR.
    pub fn ty(self, at: Builder) -> Type {
        match (self, self.kind()) {
            (Self::F32, _) => at.context().f32(),
            (Self::F16, _) => at.context().f16(),
            (_, Kind::Float(name)) => at.context().parse_type(name),
            _ => at.context().integer(self.bits()),
        }
    }

    /// What the manifest calls it, where the type of its buffer does not say all.
    pub fn source_type(self) -> Option<String> {
        match (self.kind(), self.bits()) {
            (Kind::Float(name), ..=8) => Some(name.to_owned()),
            (Kind::Signed, bits @ ..8) => Some(format!("si{bits}")),
            (Kind::Unsigned, bits @ 2..) => Some(format!("ui{bits}")),
            _ => None,
        }
    }

    /// The type in which to compute: `F32` for narrower floats, and otherwise this one.
    pub fn computed(self) -> Self {
        if !self.is_integer() && self.bits() < 32 { Self::F32 } else { self }
    }

    /// The one of three that is for this kind of number.
    pub fn choose<T>(self, float: T, signed: T, unsigned: T) -> T {
        match self.kind() {
            Kind::Float(_) => float,
            Kind::Signed => signed,
            Kind::Unsigned => unsigned,
        }
    }

    /// The least and the greatest integer.
    pub fn range(self) -> [i128; 2] {
        let count = 1i128 << self.bits();
        let least = if self.kind() == Kind::Signed { -count / 2 } else { 0 };
        [least, least + count - 1]
    }

    /// The nearest constant. For an integer, the infinities give the ends of its range.
    pub fn constant(self, at: Builder, number: f64) -> Value {
        if self.is_float() {
            return at.float(self.ty(at), number);
        }
        let [least, greatest] = self.range();
        at.int(self.ty(at), (number as i128).clamp(least, greatest) as i64)
    }

    /// Integers round toward zero.
    pub fn div(self, at: Builder, a: Value, b: Value) -> Value {
        at.apply(self.choose("arith.divf", "arith.divsi", "arith.divui"), &[a, b])
    }

    pub fn abs(self, at: Builder, x: Value) -> Value {
        self.choose(Some("math.absf"), Some("math.absi"), None)
            .map_or(x, |name| at.apply(name, &[x]))
    }

    pub fn equal(self, at: Builder, a: Value, b: Value) -> Value {
        self.compare(at, ("oeq", Compare::Eq, Compare::Eq), [a, b])
    }

    pub fn less(self, at: Builder, a: Value, b: Value) -> Value {
        self.compare(at, ("olt", Compare::Slt, Compare::Ult), [a, b])
    }

    pub fn at_most(self, at: Builder, a: Value, b: Value) -> Value {
        self.compare(at, ("ole", Compare::Sle, Compare::Ule), [a, b])
    }

    fn compare(
        self,
        at: Builder,
        predicates: (&str, Compare, Compare),
        [a, b]: [Value; 2],
    ) -> Value {
        match self.kind() {
            Kind::Float(_) => at.compare_floats(predicates.0, a, b),
            Kind::Signed => at.compare(predicates.1, a, b),
            Kind::Unsigned => at.compare(predicates.2, a, b),
        }
    }

    /// NaN if either is.
    pub fn min(self, at: Builder, a: Value, b: Value) -> Value {
        at.apply(self.choose("arith.minimumf", "arith.minsi", "arith.minui"), &[a, b])
    }

    /// NaN if either is.
    pub fn max(self, at: Builder, a: Value, b: Value) -> Value {
        at.apply(self.choose("arith.maximumf", "arith.maxsi", "arith.maxui"), &[a, b])
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TYPES[*self as usize].2)
    }
}
