//! Tensors and memrefs in a plan.

use mtlc_format::{
    element::ElementType,
    plan::{Buffer, Expr, LITERAL_BYTES, Operator, Step},
};
use mtlc_ir::{
    Attribute, Compare, Op, Result, Value, conventions::LENT, native::ELEMENT_DEFAULT,
    shaped::Mixed,
};
use mtlc_kernel::{faults::OUT_OF_BOUNDS, frames};

use super::{
    Array, Held, Planner, cannot_plan, element_type,
    scalars::{apply, compare, product},
};

impl Planner<'_> {
    pub(super) fn memory_op(&mut self, op: Op) -> Result {
        let mut operands = op.operands();
        operands.retain(|operand| !matches!(self.held[operand], Held::Token));
        self.held.extend(op.results().into_iter().map(|result| (result, Held::Token)));
        let held = match op.name() {
            "memref.dealloc" | "gpu.dealloc" | "gpu.wait" => return Ok(()),
            "memref.copy" | "bufferization.materialize_in_destination" => {
                return self.copy_array(op, operands[0], operands[1]);
            }
            "gpu.memcpy" => return self.copy_array(op, operands[1], operands[0]),
            "memref.store" => {
                let (array, index) = self.locate(op, operands[1], &operands[2..]);
                let (value, buffer) = (self.scalar(operands[0]), self.buffer(&array));
                self.steps.push(Step::Write { value, buffer, element: array.element, index });
                return Ok(());
            }
            "tensor.extract" if is_only_returned(op) => {
                let (array, _) = self.locate(op, operands[0], &operands[1..]);
                Held::Array(Array { shape: Vec::new(), ..array })
            }
            "memref.load" | "tensor.extract" => {
                let (array, index) = self.locate(op, operands[0], &operands[1..]);
                let (scalar, buffer) = (self.new_scalar(), self.buffer(&array));
                self.steps.push(Step::Read { scalar, buffer, element: array.element, index });
                Held::Scalar(Expr::Scalar(scalar))
            }
            "memref.dim" | "tensor.dim" => {
                let size = |axis: i64| self.array(operands[0]).shape.get(axis as usize).cloned();
                Held::Scalar(
                    operands[1].constant_int().and_then(size).ok_or_else(|| cannot_plan(op))?,
                )
            }
            _ => Held::Array(self.new_array(op, &operands)?),
        };
        self.held.insert(op.result(0), held);
        Ok(())
    }

    fn new_array(&mut self, op: Op, operands: &[Value]) -> Result<Array> {
        let ty = op.results().first().ok_or_else(|| cannot_plan(op))?.ty();
        let element =
            element_type(op, ty).ok().filter(|_| ty.is_shaped()).ok_or_else(|| cannot_plan(op))?;
        let fresh = |planner: &Self| Array {
            buffer: None,
            element,
            shape: planner.mixed(&Mixed::fill(ty.shape(), operands)),
            view: None,
        };
        match op.name() {
            "tensor.empty" => Ok(fresh(self)),
            "memref.alloc" | "memref.alloca" | "gpu.alloc" if ty.has_identity_layout() => {
                self.allocate(op, fresh(self))
            }
            "bufferization.to_tensor" if op.has_attr(LENT) => {
                let array = self.dense_array(op, operands[0])?;
                let (source, buffer) = (self.buffer(&array), self.new_buffer());
                self.steps.push(Step::Borrow { buffer, source });
                Ok(Array { buffer: Some(buffer), ..array })
            }
            "bufferization.to_tensor" => self.dense_array(op, operands[0]),
            // This only asks for room. The update that fills it makes it.
            "tensor.concat" => {
                let (mut array, axis) =
                    (self.array(operands[0]), op.int("dim").unwrap_or(0) as usize);
                let sizes = operands.iter().map(|&part| self.array(part).shape.swap_remove(axis));
                let size = sizes.fold(Expr::Int(0), |sum, size| apply(Operator::AddI, sum, size));
                array.shape[axis] = self.copy(size);
                Ok(array)
            }
            "tensor.from_elements" => {
                let array = fresh(self);
                let buffer = self.buffer(&array);
                for (&operand, index) in operands.iter().zip(0..) {
                    let (value, index) = (self.scalar(operand), Expr::Int(index));
                    self.steps.push(Step::Write { value, buffer, element, index });
                }
                Ok(Array { buffer: Some(buffer), ..array })
            }
            "memref.get_global" if op.has_attr(ELEMENT_DEFAULT) => self.allocate(op, fresh(self)),
            "arith.constant" => self.constant(op, op.attr("value"), fresh(self)),
            "memref.get_global" => {
                let global =
                    self.symbols.referenced_by(op).filter(|global| global.has_attr("constant"));
                let global = global.ok_or_else(|| {
                    op.unsupported("a host function can use only `constant` globals")
                })?;
                self.constant(op, global.attr("initial_value"), fresh(self))
            }
            _ => self.view(op),
        }
    }

    /// A variable with the elements of `tensor`, which a dispatch may overwrite.
    pub(super) fn update(&mut self, tensor: Value) -> Buffer {
        let array = self.array(tensor);
        let (source, buffer) = (self.buffer(&array), self.new_buffer());
        let old = tensor.defined_by("tensor.concat").map(|room| self.array(room.operand(0)));
        let kept = old.map_or(Expr::Int(0), |old| product(old.shape));
        let Array { element, shape, .. } = array;
        self.steps.extend([
            Step::Alias { buffer, source },
            Step::Update { buffer, element, shape, kept },
        ]);
        buffer
    }

    /// Gives `array` memory, which starts with the default of `op` if that has one.
    fn allocate(&mut self, op: Op, array: Array) -> Result<Array> {
        let buffer = self.buffer(&array);
        if let Some(default) = frames::default_of(op)? {
            self.steps.push(Step::Fill { buffer, bytes: default.image });
        }
        Ok(Array { buffer: Some(buffer), ..array })
    }

    fn constant(&mut self, op: Op, value: Option<Attribute>, array: Array) -> Result<Array> {
        let Some((value, bytes)) = value.and_then(|value| Some((value, value.as_buffer()?))) else {
            return Err(op
                .invalid("this constant's data is missing or has the wrong length")
                .help("a `dense_resource` needs its blob in the file's `dialect_resources`; sparse constants are not supported"));
        };
        let fits = |element: Attribute| {
            element.as_int().is_none_or(|number| i32::try_from(number).is_ok())
        };
        if array.element == ElementType::Index
            && !value.as_dense().unwrap_or_default().into_iter().all(fits)
        {
            return Err(
                op.over_limit("an `index` has 32 bits, and an element of this constant needs more")
            );
        }
        let buffer = self.new_buffer();
        self.steps.push(if bytes.len() <= LITERAL_BYTES {
            Step::Literal { buffer, bytes: bytes.into_owned() }
        } else {
            Step::Weight { buffer, name: self.weights.add(value, array.element, bytes) }
        });
        Ok(Array { buffer: Some(buffer), ..array })
    }

    /// The array, and the position in its buffer of the element at `indices`, which are checked.
    fn locate(&mut self, op: Op, array: Value, indices: &[Value]) -> (Array, Expr) {
        let array = self.array(array);
        let indices: Vec<Expr> = indices.iter().map(|&index| self.scalar(index)).collect();
        for (index, size) in indices.iter().zip(&array.shape) {
            if !matches!((index, size), (Expr::Int(index), Expr::Int(size)) if (0..*size).contains(index))
            {
                self.assert(
                    op,
                    compare(Compare::Ult, ElementType::Index, index.clone(), size.clone()),
                    OUT_OF_BOUNDS,
                );
            }
        }
        let index = array.offset_of(indices);
        (array, index)
    }

    fn copy_array(&mut self, op: Op, source: Value, target: Value) -> Result {
        element_type(op, source.ty())?;
        let (source, target) = (self.dense_array(op, source)?, self.dense_array(op, target)?);
        for (from, to) in source.shape.iter().zip(&target.shape) {
            self.assert_equal(
                op,
                from.clone(),
                to.clone(),
                "a copy's source and target differ in size",
            );
        }
        let bytes =
            product(source.shape.iter().cloned().chain([Expr::Int(source.element.size() as i64)]));
        let step = Step::Copy { source: self.buffer(&source), target: self.buffer(&target), bytes };
        self.steps.push(step);
        Ok(())
    }
}

/// Whether `read` takes the one element that a dispatch computed, and no step needs that. It then
/// comes to the host with the other results, and costs no wait of its own.
fn is_only_returned(read: Op) -> bool {
    let tensor = read.operand(0);
    tensor.ty().element_count() == Some(1)
        && tensor.defined_by("func.call").is_some()
        && read.result(0).each_use().all(|(user, _)| user.is("func.return"))
}
