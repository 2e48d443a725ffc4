//! Calls of built-in functions. Those that naga lacks are computed in `f64` and rounded once.

use half::f16;
use naga::{
    Expression, Literal, MathFunction, RelationalFunction, Scalar, ScalarKind, UniqueArena,
    common::wgsl::TryToWgsl, proc::OverloadSet,
};

use super::{
    arithmetic,
    literals::scale,
    packing,
    value::{Numbers, Parts, Shape, Value, common_scalar, number, rounded},
};

/// Those that naga evaluates.
const IN_NAGA: &[MathFunction] = {
    use MathFunction::*;
    &[
        Abs,
        Acos,
        Acosh,
        Asin,
        Asinh,
        Atan,
        Atan2,
        Atanh,
        Ceil,
        Clamp,
        Cos,
        Cosh,
        CountLeadingZeros,
        CountOneBits,
        CountTrailingZeros,
        Cross,
        Degrees,
        Dot,
        Dot4I8Packed,
        Dot4U8Packed,
        Exp,
        Exp2,
        ExtractBits,
        FirstLeadingBit,
        FirstTrailingBit,
        Floor,
        Fma,
        Fract,
        InsertBits,
        InverseSqrt,
        Length,
        Log,
        Log2,
        Max,
        Min,
        Normalize,
        Pow,
        Radians,
        ReverseBits,
        Round,
        Saturate,
        Sign,
        Sin,
        Sinh,
        Sqrt,
        Step,
        Tan,
        Tanh,
        Trunc,
    ]
};

/// Those whose abstract arguments naga makes `f32`.
const NEVER_ABSTRACT: &[MathFunction] = {
    use MathFunction::*;
    &[Distance, FaceForward, Frexp, Ldexp, Modf, Reflect, Refract]
};

const OTHERS: &[MathFunction] = {
    use MathFunction::*;
    &[Determinant, Mix, QuantizeToF16, SmoothStep, Transpose]
};

#[derive(Clone, Copy)]
pub(super) enum Function {
    Math(MathFunction),
    Relational(RelationalFunction),
    Select,
}

impl Function {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "all" => Self::Relational(RelationalFunction::All),
            "any" => Self::Relational(RelationalFunction::Any),
            "select" => Self::Select,
            _ => {
                let mut all =
                    [IN_NAGA, NEVER_ABSTRACT, OTHERS, packing::FUNCTIONS].into_iter().flatten();
                Self::Math(*all.find(|function| function.try_to_wgsl() == Some(name))?)
            }
        })
    }

    pub(super) fn is_in_naga(self) -> bool {
        !matches!(self, Self::Math(function) if !IN_NAGA.contains(&function))
    }

    pub(super) fn call(self, arguments: &[Value]) -> Option<Value> {
        let arguments: Vec<_> =
            arguments.iter().map(|it| it.numbers().cloned()).collect::<Option<_>>()?;
        let result = match (self, &arguments[..]) {
            (Self::Math(function), _) => return math(function, &overload(function, &arguments)?),
            (Self::Relational(fun), [_]) => arithmetic::evaluate(&arguments, |it| {
                Some(Expression::Relational { fun, argument: it[0] })
            }),
            (Self::Select, [reject, accept, condition])
                if reject.shape.columns * accept.shape.columns == 1 =>
            {
                let scalar = common_scalar(&arguments[..2])?;
                let operands =
                    [reject.convert(scalar)?, accept.convert(scalar)?, condition.clone()];
                arithmetic::evaluate(&operands, |it| {
                    Some(Expression::Select { reject: it[0], accept: it[1], condition: it[2] })
                })
            }
            _ => None,
        };
        result.map(Value::Numbers)
    }
}

/// The `arguments` in the types that `function` takes them in.
fn overload(function: MathFunction, arguments: &[Numbers]) -> Option<Vec<Numbers>> {
    let (types, mut overloads) = (UniqueArena::new(), function.overloads());
    (arguments.len() == function.argument_count()).then_some(())?;
    for (index, argument) in arguments.iter().enumerate() {
        overloads = overloads.arg(index, &arithmetic::type_of(argument)?, &types);
    }
    let rule = (!overloads.is_empty()).then(|| overloads.most_preferred())?;
    let stays_abstract = NEVER_ABSTRACT.contains(&function)
        && arguments.iter().all(|argument| argument.scalar().is_abstract());
    let converted = arguments.iter().zip(&rule.arguments).map(|(argument, ty)| {
        let scalar = ty.inner_with(&types).scalar()?;
        argument.convert(match scalar.kind {
            ScalarKind::Float if stays_abstract => Scalar::ABSTRACT_FLOAT,
            ScalarKind::Sint if stays_abstract => Scalar::ABSTRACT_INT,
            _ => scalar,
        })
    });
    converted.collect()
}

fn math(function: MathFunction, arguments: &[Numbers]) -> Option<Value> {
    let first = &arguments[0];
    let (shape @ Shape { columns, rows }, scalar) = (first.shape, first.scalar());
    // A scalar stands for a vector of it.
    let lane = |argument: usize, index: usize| {
        let lanes = &arguments[argument].lanes;
        number(lanes[index % lanes.len()])
    };
    let each = |compute: &dyn Fn(usize) -> f64| {
        rounded(scalar, shape, (0..first.lanes.len()).map(compute))
    };
    let parts = |function, members| {
        Some(Value::Parts(Parts { function, argument: first.clone(), members }.into()))
    };
    let result = match function {
        MathFunction::Mix => each(&|i| lane(0, i) * (1.0 - lane(2, i)) + lane(1, i) * lane(2, i)),
        MathFunction::SmoothStep => each(&|i| {
            let t = ((lane(2, i) - lane(0, i)) / (lane(1, i) - lane(0, i))).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }),
        MathFunction::Ldexp => each(&|i| scale(lane(0, i), lane(1, i) as i64)),
        MathFunction::QuantizeToF16 => each(&|i| f16::from_f64(lane(0, i)).into()),
        MathFunction::Transpose => {
            let lanes = (0..rows * columns).map(|i| lane(0, i % columns * rows + i / columns));
            rounded(scalar, Shape { columns: rows, rows: columns }, lanes)
        }
        MathFunction::Determinant => {
            let lanes: Vec<f64> = first.lanes.iter().copied().map(number).collect();
            rounded(scalar, Shape::SCALAR, [determinant(&lanes, rows)].into_iter())
        }
        MathFunction::Modf => {
            let fraction = each(&|i| lane(0, i).fract().copysign(lane(0, i)))?;
            return parts("modf", [("fract", fraction), ("whole", each(&|i| lane(0, i).trunc())?)]);
        }
        MathFunction::Frexp => {
            let fraction = each(&|i| scale(lane(0, i), -exponent(lane(0, i))))?;
            let exponents = (0..rows).map(|i| Literal::AbstractInt(exponent(lane(0, i))));
            let exponents = Numbers::new(exponents.collect());
            let exponents = if scalar.is_abstract() { exponents } else { exponents.concrete()? };
            return parts("frexp", [("fract", fraction), ("exp", exponents)]);
        }
        _ if packing::FUNCTIONS.contains(&function) => packing::call(function, first),
        fun => arithmetic::evaluate(arguments, |it| {
            let [arg1, arg2, arg3] = [1, 2, 3].map(|index| it.get(index).copied());
            Some(Expression::Math { fun, arg: it[0], arg1, arg2, arg3 })
        }),
    };
    result.map(Value::Numbers)
}

/// Of a square matrix with `size` rows, along its first column.
fn determinant(lanes: &[f64], size: usize) -> f64 {
    if size == 1 {
        return lanes[0];
    }
    let terms = (0..size).map(|row| {
        let others = (size..lanes.len()).filter(|index| index % size != row);
        let minor: Vec<f64> = others.map(|index| lanes[index]).collect();
        [1.0, -1.0][row % 2] * lanes[row] * determinant(&minor, size - 1)
    });
    terms.sum()
}

/// The power of two that leaves a fraction from a half to below one.
fn exponent(number: f64) -> i64 {
    match (number.to_bits() >> 52 & 0x7ff) as i64 {
        _ if number == 0.0 => 0,
        0 => exponent(scale(number, 64)) - 64,
        biased => biased - 1022,
    }
}
