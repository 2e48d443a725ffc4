//! The parts of a `tm_tensor` op. No verifier has seen it, so everything is checked here.

use std::collections::HashSet;

use mtlc_ir::{Block, Builder, Compare, Diagnostic, Op, Result, Type, Value};

pub struct Operands {
    pub op: Op,
    pub inputs: Vec<Value>,
    /// Each has the type of a result.
    pub outputs: Vec<Value>,
}

const ATTRIBUTES: [&str; 7] = [
    "dimension",
    "dimension_map",
    "inclusive",
    "operandSegmentSizes",
    "scale",
    "types",
    "unique_indices",
];

impl Operands {
    pub fn of(op: Op) -> Result<Self> {
        let mut inputs = op.operands();
        if let Some(other) = inputs.iter().find(|operand| !operand.ty().is_tensor()) {
            let message =
                format!("mtlc compiles `{}` on tensors, not on {}", op.name(), other.ty());
            return Err(op
                .unsupported(message)
                .help("compile the program as it was before bufferization"));
        }
        let is_unknown = |name: &str| !name.contains('.') && !ATTRIBUTES.contains(&name);
        if let Some((name, _)) = op.attrs().into_iter().find(|(name, _)| is_unknown(name)) {
            return Err(op.unsupported(format!("mtlc does not know `{name}` of `{}`", op.name())));
        }
        let outputs = inputs.split_off(inputs.len().saturating_sub(op.results().len()));
        let counts = [inputs.len() as i64, outputs.len() as i64];
        let this = Self { op, inputs, outputs };
        let is_alike = this.outputs.iter().map(|output| output.ty()).eq(op.result_types());
        let is_alike = is_alike && op.ints("operandSegmentSizes") == counts;
        this.require(is_alike, "needs a result for each of `outs`, of the same type")?;
        Ok(this)
    }

    /// An error that completes a sentence about the op.
    pub fn error(&self, predicate: &str) -> Diagnostic {
        self.op.invalid(format!("`{}` {predicate}", self.op.name()))
    }

    pub fn require(&self, holds: bool, predicate: &str) -> Result {
        if holds { Ok(()) } else { Err(self.error(predicate)) }
    }

    /// The axis of `tensor` along which the op works.
    pub fn axis(&self, tensor: Value) -> Result<usize> {
        let axis = self.op.int("dimension").and_then(|axis| usize::try_from(axis).ok());
        let error =
            || self.error(&format!("needs a `dimension` that is an axis of {}", tensor.ty()));
        axis.filter(|&axis| axis < tensor.ty().rank()).ok_or_else(error)
    }

    /// Refuses `sizes` that differ from `wanted`, now or at run time.
    pub fn agree(&self, builder: Builder, sizes: &[Value], wanted: &[Value]) -> Result {
        self.require(sizes.len() == wanted.len(), "has operands whose ranks do not agree")?;
        let mut pairs = sizes.iter().zip(wanted);
        pairs.try_for_each(|(&size, &wanted)| self.relate(builder, Compare::Eq, [size, wanted]))
    }

    /// Likewise, where one size must equal another or be at most that.
    pub fn relate(&self, builder: Builder, predicate: Compare, [a, b]: [Value; 2]) -> Result {
        let Some((a, b)) = a.constant_int().zip(b.constant_int()) else {
            let message = "the sizes of this op's operands do not agree";
            builder.assert(builder.compare(predicate, a, b), message);
            return Ok(());
        };
        let holds = a == b || (a < b && predicate != Compare::Eq);
        self.require(holds, &format!("has operands whose sizes do not agree: {a} and {b}"))
    }

    /// The op's region, which takes `arguments` and yields a `result`.
    pub fn region(&self, arguments: &[Type], result: Type) -> Result<Block> {
        let has_types = |values: Vec<Value>, types: &[Type]| {
            values.iter().map(|it| it.ty()).eq(types.iter().copied())
        };
        let fits = |block: &Block| {
            has_types(block.arguments(), arguments)
                && block.ops().last().is_some_and(|end| {
                    end.is("tm_tensor.yield") && has_types(end.operands(), &[result])
                })
        };
        let blocks = self.op.blocks();
        let Some(&body) = blocks.first().filter(|block| blocks.len() == 1 && fits(block)) else {
            let arguments = Vec::from_iter(arguments.iter().map(Type::to_string)).join(", ");
            return Err(self
                .error(&format!("needs one block that takes ({arguments}) and yields {result}")));
        };
        let mut later: HashSet<Value> = body.ops().into_iter().flat_map(Op::results).collect();
        for op in body.ops() {
            if op.used_values().any(|used| later.contains(&used)) {
                return Err(op.invalid("this op uses a value before its definition"));
            }
            op.results().iter().for_each(|result| _ = later.remove(result));
        }
        // Nothing bounds an `index` here, and one may need more than a kernel's 32 bits.
        let is_plain = |ty: Type| !ty.is_shaped() && !ty.is_index();
        for op in self.op.descendants().into_iter().filter(|&op| op != body.terminator()) {
            let is_pure = op.dialect() == "scf" || (op.is_pure() && op.dialect() != "gpu");
            if !is_pure || !op.operands().iter().chain(&op.results()).all(|it| is_plain(it.ty())) {
                return Err(op
                    .unsupported(format!(
                        "`{}` cannot stand in the region of `{}`",
                        op.name(),
                        self.op.name()
                    ))
                    .help("the region may compute on integers and floats, but not on `index`"));
            }
        }
        Ok(body)
    }
}
