//! naga's evaluator, on the flat vectors and matrices that it gets right.

use naga::{
    BinaryOperator, Expression, Handle, Module, Scalar, Span, Type, TypeInner, VectorSize,
    proc::{ConstantEvaluator, ExpressionKindTracker, Layouter},
};

use super::value::{Numbers, Shape, common_scalar};

/// The value of the expression that `make` makes of `operands`.
pub(super) fn evaluate(
    operands: &[Numbers],
    make: impl FnOnce(&[Handle<Expression>]) -> Option<Expression>,
) -> Option<Numbers> {
    let mut module = Module::default();
    let operands = operands.iter().map(|operand| append(&mut module, operand));
    let expression = make(&operands.collect::<Option<Vec<_>>>()?)?;
    let mut kinds = ExpressionKindTracker::from_arena(&module.global_expressions);
    let result = ConstantEvaluator::for_wgsl_module(
        &mut module,
        &mut kinds,
        &mut Layouter::default(),
        false,
    )
    .try_eval_and_append(expression, Span::UNDEFINED)
    .ok()?;
    read(&module, result)
}

pub(super) fn cast(numbers: &Numbers, target: Scalar) -> Option<Numbers> {
    if numbers.scalar() == target {
        return Some(numbers.clone());
    }
    evaluate(std::slice::from_ref(numbers), |it| Some(Expression::As { expr: it[0], target }))
}

pub(super) fn binary(op: BinaryOperator, operands: [Numbers; 2]) -> Option<Numbers> {
    let scalars = match op {
        BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight => {
            [operands[0].scalar(), Scalar::U32]
        }
        _ => [common_scalar(&operands)?; 2],
    };
    let operands = [operands[0].convert(scalars[0])?, operands[1].convert(scalars[1])?];
    evaluate(&operands, |it| Some(Expression::Binary { op, left: it[0], right: it[1] }))
}

pub(super) fn type_of(numbers: &Numbers) -> Option<TypeInner> {
    let size = |n: usize| [VectorSize::Bi, VectorSize::Tri, VectorSize::Quad].get(n - 2).copied();
    let scalar = numbers.scalar();
    Some(match numbers.shape {
        Shape::SCALAR => TypeInner::Scalar(scalar),
        Shape { columns: 1, rows } => TypeInner::Vector { size: size(rows)?, scalar },
        Shape { columns, rows } => {
            TypeInner::Matrix { columns: size(columns)?, rows: size(rows)?, scalar }
        }
    })
}

fn append(module: &mut Module, numbers: &Numbers) -> Option<Handle<Expression>> {
    let expression = if let [lane] = numbers.lanes[..] {
        Expression::Literal(lane)
    } else {
        let size = if numbers.shape.columns == 1 { 1 } else { numbers.shape.rows };
        let parts =
            numbers.lanes.chunks(size).map(|part| append(module, &Numbers::new(part.into())));
        let components = parts.collect::<Option<_>>()?;
        let ty = Type { name: None, inner: type_of(numbers)? };
        Expression::Compose { ty: module.types.insert(ty, Span::UNDEFINED), components }
    };
    Some(module.global_expressions.append(expression, Span::UNDEFINED))
}

fn read(module: &Module, handle: Handle<Expression>) -> Option<Numbers> {
    match module.global_expressions[handle] {
        Expression::Literal(lane) => Some(Numbers::new(vec![lane])),
        Expression::Compose { ref components, .. } => {
            let parts: Vec<_> =
                components.iter().map(|&part| read(module, part)).collect::<Option<_>>()?;
            let shape = match parts.first()?.shape.rows {
                1 => Shape::vector(parts.len()),
                rows => Shape { columns: parts.len(), rows },
            };
            Some(Numbers { shape, lanes: parts.into_iter().flat_map(|part| part.lanes).collect() })
        }
        _ => None,
    }
}

impl Numbers {
    /// Converts as WGSL does by itself.
    pub(super) fn convert(&self, to: Scalar) -> Option<Self> {
        self.scalar().automatic_conversion_combine(to).filter(|&common| common == to)?;
        cast(self, to)
    }
}
