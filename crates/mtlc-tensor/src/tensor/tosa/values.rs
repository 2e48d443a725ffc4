//! What the values of the source have become.
//!
//! A lowered tensor is signless and has every size that can be inferred. Casts give it its declared
//! type back, for users that are not TOSA's.

use std::collections::HashMap;

use mtlc_ir::{Builder, Op, Result, Size, Type, Value};

use super::{element::Element, node::Node, tensor::Tensor};
use crate::tensor::build::{self, dims};

/// Changes only the sign of a type. `mtlc-generalize` makes all types signless, and it then folds.
pub const CAST: &str = "builtin.unrealized_conversion_cast";

#[derive(Default)]
pub struct Values {
    tensors: HashMap<Value, Tensor>,
    shapes: HashMap<Value, Vec<Value>>,
}

impl Values {
    /// `op` with its operands lowered.
    pub fn node(&mut self, op: Op) -> Result<Node> {
        let mut node = Node { op, at: Builder::before(op), inputs: Vec::new(), shapes: Vec::new() };
        for operand in op.operands() {
            match self.shapes.get(&operand) {
                Some(shape) => node.shapes.push(shape.clone()),
                None => node.inputs.push(self.tensor(op, operand)?),
            }
        }
        op.result_types().into_iter().try_for_each(|ty| check_element(op, ty))?;
        Ok(node)
    }

    pub fn define_shape(&mut self, value: Value, shape: Vec<Value>) {
        self.shapes.insert(value, shape);
    }

    /// Gives the users of `op` these results, and erases it.
    pub fn replace(&mut self, op: Op, results: Vec<Tensor>) -> Result {
        for (old, new) in op.results().into_iter().zip(results) {
            self.define(op, Builder::before(op), old, new)?;
        }
        op.erase();
        Ok(())
    }

    /// Gives the users of `old`, which belongs to `op`, the tensor `new`.
    pub fn define(&mut self, op: Op, at: Builder, old: Value, new: Tensor) -> Result {
        let (declared, element) = (old.ty(), Element::of(old.ty()));
        let stated = if declared.is_unranked() { new.shape() } else { declared.shape() };
        let known: Vec<Size> = stated.iter().zip(new.shape()).map(|(a, b)| a.or(b)).collect();
        check_fit(op, &new, element.ty.tensor(&stated))?;
        let new = Tensor { element, ..with_shape(op, at, &new, &known)? };
        let mut outer = new.value;
        if declared.is_tensor() {
            outer = with_element(at, with_shape(op, at, &new, &stated)?.value, declared.element());
        }
        outer = at.cast(CAST, outer, declared);
        old.replace_with(outer);
        // A block that comes before its dominator has asked for `old` already.
        self.tensors.remove(&old);
        self.tensors.insert(outer, new);
        Ok(())
    }

    /// The lowered form of an operand of `user`.
    fn tensor(&mut self, user: Op, value: Value) -> Result<Tensor> {
        if let Some(tensor) = self.tensors.get(&value) {
            return Ok(tensor.clone());
        }
        let ty = value.ty();
        if !ty.is_tensor() {
            return Err(user
                .unsupported(format!("{ty} has no rank"))
                .help("state the rank; sizes may stay dynamic"));
        }
        if ty.has_encoding() {
            return Err(
                user.unsupported(format!("tensors must be dense, but {ty} has an encoding"))
            );
        }
        check_element(user, ty)?;
        let start = || Builder::at_start(value.block(), user.location());
        let (at, element) =
            (value.defining_op().map_or_else(start, Builder::after), Element::of(ty));
        let tensor = Tensor::of(at, with_element(at, value, element.ty), element);
        self.tensors.insert(value, tensor.clone());
        Ok(tensor)
    }
}

/// `tensor` with a type that states other sizes. The launch plan checks those that are new.
pub fn with_shape(op: Op, at: Builder, tensor: &Tensor, shape: &[Size]) -> Result<Tensor> {
    let ty = tensor.element.ty.tensor(shape);
    check_fit(op, tensor, ty)?;
    if ty == tensor.value.ty() {
        return Ok(tensor.clone());
    }
    let size = |(stated, &size): (&Size, &Value)| stated.map_or(size, |size| at.index(size));
    Ok(Tensor {
        value: at.value("tensor.cast", &[tensor.value], ty),
        element: tensor.element,
        sizes: shape.iter().zip(&tensor.sizes).map(size).collect(),
    })
}

fn check_fit(op: Op, tensor: &Tensor, ty: Type) -> Result {
    let agree = |(a, b): (Size, Size)| a.zip(b).is_none_or(|(a, b)| a == b);
    let fits = ty.element() == tensor.element.ty
        && ty.rank() == tensor.rank()
        && ty.shape().into_iter().zip(tensor.shape()).all(agree);
    let actual = tensor.value.ty();
    fits.then_some(())
        .ok_or_else(|| op.invalid(format!("`{}` gives {actual} where {ty} is stated", op.name())))
}

fn check_element(op: Op, ty: Type) -> Result {
    let element = Element::of(ty);
    let is_number = element.is_float() || element.ty.integer_width().is_some();
    if !ty.is_shaped() || (is_number && (1..=64).contains(&element.width)) {
        return Ok(());
    }
    Err(op
        .unsupported(format!("`{}` uses {}, and Metal has no such type", op.name(), ty.element()))
        .help("use integers of 1 to 64 bits, an 8-bit float, f16, bf16 or f32"))
}

/// Converts between the elements that the source declares and those that hold them.
fn with_element(at: Builder, tensor: Value, to: Type) -> Value {
    let ty = tensor.ty().with_element(to);
    let [from, width] = [tensor.ty().element(), to].map(Type::integer_width);
    let Some((from, width)) = from.zip(width).filter(|(from, width)| from != width) else {
        return at.cast(CAST, tensor, ty);
    };
    let (held, sizes) = (at.context().integer(width), at.sizes(tensor));
    let input = at.cast(CAST, tensor, ty.with_element(at.context().integer(from)));
    let inputs = [(input, dims(0..ty.rank()))];
    let is_signed = !Element::of(tensor.ty()).is_unsigned;
    let resized = build::map(at, ty.with_element(held), &sizes, &inputs, |at, x| {
        at.resize(x[0], held, is_signed)
    });
    at.cast(CAST, resized, ty)
}
