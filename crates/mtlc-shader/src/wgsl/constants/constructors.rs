//! WGSL's own types, and the calls that make values of a type.

use naga::Scalar;

use super::{
    arithmetic,
    value::{Numbers, Shape, Type, Value, common_scalar},
};

/// A type as it is written, which may leave a part to the arguments of a call.
pub(super) enum Constructor {
    Of(Type),
    Numbers(Shape),
    Array,
}

/// What `name` means without a template list, if the shader does not declare it.
pub(super) fn predeclared(name: &str) -> Option<Constructor> {
    let scalar = |scalar| Some(Constructor::Of(Type::Numbers(Shape::SCALAR, scalar)));
    let size = |digit: &u8| usize::from(digit - b'0');
    let (shape, suffix) = match name.as_bytes() {
        b"array" => return Some(Constructor::Array),
        b"bool" => return scalar(Scalar::BOOL),
        b"f16" => return scalar(Scalar::F16),
        b"f32" => return scalar(Scalar::F32),
        b"f64" => return scalar(Scalar::F64),
        b"i16" => return scalar(Scalar::I16),
        b"i32" => return scalar(Scalar::I32),
        b"i64" => return scalar(Scalar::I64),
        b"u16" => return scalar(Scalar::U16),
        b"u32" => return scalar(Scalar::U32),
        b"u64" => return scalar(Scalar::U64),
        [b'v', b'e', b'c', rows @ b'2'..=b'4', suffix @ ..] => (Shape::vector(size(rows)), suffix),
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', suffix @ ..] => {
            (Shape { columns: size(columns), rows: size(rows) }, suffix)
        }
        _ => return None,
    };
    let scalar = match suffix {
        b"" => return Some(Constructor::Numbers(shape)),
        b"f" => Scalar::F32,
        b"h" => Scalar::F16,
        b"i" if shape.columns == 1 => Scalar::I32,
        b"u" if shape.columns == 1 => Scalar::U32,
        _ => return None,
    };
    Some(Constructor::Of(Type::Numbers(shape, scalar)))
}

impl Constructor {
    pub(super) fn call(&self, arguments: &[Value]) -> Option<Value> {
        match (self, arguments) {
            (Self::Of(ty), []) => ty.zero(),
            (&Self::Numbers(shape @ Shape { columns: 1, .. }), []) => {
                Type::Numbers(shape, Scalar::ABSTRACT_INT).zero()
            }
            (&Self::Of(Type::Numbers(shape, scalar)), _) => numbers(shape, Some(scalar), arguments),
            (&Self::Numbers(shape), _) => numbers(shape, None, arguments),
            (Self::Of(ty), _) => aggregate(ty, arguments),
            (Self::Array, _) => {
                let first = arguments.first()?.ty()?;
                let element = arguments.iter().try_fold(first, |ty, it| ty.common(&it.ty()?))?;
                aggregate(&Type::Array(element.into(), arguments.len()), arguments)
            }
        }
    }
}

fn aggregate(ty: &Type, arguments: &[Value]) -> Option<Value> {
    let parts = arguments.iter().enumerate().map(|(index, part)| part.convert(ty.part(index)?));
    let parts = parts.collect::<Option<_>>()?;
    ty.part(arguments.len()).is_none().then(|| Value::Aggregate(ty.clone(), parts))
}

fn numbers(shape: Shape, scalar: Option<Scalar>, arguments: &[Value]) -> Option<Value> {
    let parts: Vec<_> = arguments.iter().map(|it| it.numbers().cloned()).collect::<Option<_>>()?;
    let is_matrix = shape.columns > 1;
    let scalar = scalar.or_else(|| match common_scalar(&parts)? {
        Scalar::ABSTRACT_INT if is_matrix => Some(Scalar::ABSTRACT_FLOAT),
        common => Some(common),
    })?;
    let are_all = |wanted| parts.iter().all(|part| part.shape == wanted);
    let lanes = match &parts[..] {
        [whole] if whole.shape == shape => arithmetic::cast(whole, scalar)?.lanes,
        [lane] if are_all(Shape::SCALAR) => lane.convert(scalar)?.lanes.repeat(shape.rows),
        _ if is_matrix && !are_all(Shape::SCALAR) && !are_all(Shape::vector(shape.rows)) => {
            return None;
        }
        _ if parts.iter().any(|part| part.shape.columns > 1) => return None,
        _ => {
            let parts = parts.iter().map(|part| Some(part.convert(scalar)?.lanes));
            parts.collect::<Option<Vec<_>>>()?.concat()
        }
    };
    (lanes.len() == shape.columns * shape.rows).then_some(Value::Numbers(Numbers { shape, lanes }))
}
