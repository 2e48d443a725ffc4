//! `mtlc-lower-tosa`: TOSA as linalg, written from the specification of TOSA 1.0.
//!
//! MLIR's own lowering and its folders get many edge values wrong. So this pass comes first, and
//! nothing may fold an op before it.

mod control;
mod convolution;
mod element;
mod elementwise;
mod fourier;
mod layout;
mod lookup;
mod node;
mod pooling;
mod reduction;
mod rescale;
mod resize;
mod shapes;
mod tensor;
mod values;
mod variables;

use mtlc_ir::{
    Block, Builder, Op, PassContext, Result, Type,
    retype::{Retype, retype},
    upstream,
};

use self::{node::Node, tensor::Tensor, values::Values};

/// Replaces every TOSA op.
pub fn lower_tosa(module: Op, _: &mut PassContext<'_>) -> Result {
    if !upstream::may_have_tosa(module) {
        return Ok(());
    }
    let mut ops = module.descendants();
    ops.retain(|op| op.dialect() == "tosa");
    if ops.is_empty() {
        return Ok(());
    }
    for dialect in ["linalg", "tensor"] {
        module.context().load_dialect(dialect);
    }
    ops.into_iter().for_each(variables::to_global);
    retype(module, &Storage)?;
    lower_block(module.body(), &mut Values::default())?;

    // What is left of TOSA are shapes, and they and most casts between the two forms are now unused.
    for op in module.descendants().into_iter().rev() {
        let is_glue = matches!(op.name(), "tensor.cast" | values::CAST) || op.dialect() == "tosa";
        if is_glue && !op.results().iter().any(|result| result.is_used()) {
            op.erase();
        } else if op.dialect() == "tosa" {
            return Err(op.unsupported("only TOSA's ops can take a `!tosa.shape`"));
        }
    }
    Ok(())
}

/// TOSA's ops state their own scales and zero points, so a quantized type only names its storage.
struct Storage;

impl Retype for Storage {
    fn element(&self, ty: Type) -> Option<Type> {
        ty.element().quantized_storage()
    }
}

fn lower_block(block: Block, values: &mut Values) -> Result {
    for op in block.ops() {
        match op.name() {
            "tosa.yield" => {}
            "tosa.cond_if" => control::branch(op, values)?,
            "tosa.while_loop" => control::repeat(op, values)?,
            "tosa.apply_scale" if !op.result(0).ty().is_tensor() => rescale::scale_numbers(op),
            "quant.scast" => {
                let (at, to) = (Builder::before(op), op.result(0).ty());
                op.replace(&[at.cast(values::CAST, op.operand(0), to)]);
            }
            _ if op.dialect() != "tosa" => {
                op.blocks().into_iter().try_for_each(|block| lower_block(block, values))?;
            }
            name if name == "tosa.dim" || name.ends_with("_shape") => {
                let shape = shapes::compute(&values.node(op)?)?;
                values.define_shape(op.result(0), shape);
            }
            _ => {
                let results = lower(&values.node(op)?)?;
                values.replace(op, results)?;
            }
        }
    }
    Ok(())
}

fn lower(node: &Node) -> Result<Vec<Tensor>> {
    let result = match node.name() {
        "fft2d" | "rfft2d" => return fourier::transform(node),
        "const" => layout::constant(node),
        "identity" => Ok(node.inputs[0].clone()),
        "concat" => layout::concat(node),
        "pad" => layout::pad(node),
        "reshape" => layout::reshape(node),
        "reverse" => layout::reverse(node),
        "slice" => layout::slice(node),
        "tile" => layout::tile(node),
        "transpose" => layout::transpose(node),
        "gather" => lookup::gather(node),
        "scatter" => lookup::scatter(node),
        "table" => lookup::table(node),
        "conv2d" => convolution::dense(node, 2),
        "conv3d" => convolution::dense(node, 3),
        "depthwise_conv2d" => convolution::depthwise(node),
        "transpose_conv2d" => convolution::transposed(node),
        "matmul" => convolution::matmul(node),
        "avg_pool2d" => pooling::average(node),
        "max_pool2d" => pooling::maximum(node),
        "argmax" => reduction::argmax(node),
        name if name.starts_with("reduce_") => reduction::reduce(node),
        "apply_scale" => rescale::scale_tensor(node),
        "rescale" => rescale::rescale(node),
        "resize" => resize::resize(node),
        _ => elementwise::lower(node),
    };
    Ok(vec![result?])
}
