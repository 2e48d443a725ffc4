//! `cond_if` and `while_loop`.

use mtlc_ir::{Block, Builder, Op, Result, Size, Type, Value};

use super::{
    element::Element,
    lower_block,
    tensor::Tensor,
    values::{Values, with_shape},
};

pub fn branch(op: Op, values: &mut Values) -> Result {
    let node = values.node(op)?;
    let mut arms = Vec::new();
    for region in op.regions() {
        arms.push(lower_body(op, region.blocks()[0], &node.inputs[1..], values)?);
    }
    let common = |(a, b): (&Tensor, &Tensor)| {
        let sizes = a.shape().into_iter().zip(b.shape()).map(|(a, b)| a.filter(|_| a == b));
        a.element.ty.tensor(&sizes.collect::<Vec<Size>>())
    };
    let types: Vec<Type> = arms[0].iter().zip(&arms[1]).map(common).collect();
    let holds = condition(op, node.at, &node.inputs[0])?;
    let new = node.at.op("scf.if").operands(&[holds]).results(&types).regions(2).build();
    for (number, yielded) in arms.iter().enumerate() {
        let at = move_body(op, number, new, &[]);
        at.op("scf.yield").operands(&conform(op, at, yielded, &types)?).build();
    }
    values.replace(op, tensors(node.at, &new.results()))
}

pub fn repeat(op: Op, values: &mut Values) -> Result {
    let node = values.node(op)?;
    // A size may change from one iteration to the next, unless the body's argument states it.
    let carried = |(initial, argument): (&Tensor, Value)| match argument.ty() {
        ty if ty.is_unranked() => initial.element.ty.tensor(&vec![None; initial.rank()]),
        ty => initial.element.ty.tensor(&ty.shape()),
    };
    let arguments = op.region(1).blocks()[0].arguments();
    let types: Vec<Type> = node.inputs.iter().zip(arguments).map(carried).collect();
    let initial = conform(op, node.at, &node.inputs, &types)?;
    let new = node.at.op("scf.while").operands(&initial).results(&types).regions(2).build();
    for number in 0..2 {
        let block = new.region(number).add_block(&types, op.location());
        let inputs = tensors(Builder::at_end(block, op.location()), &block.arguments());
        let yielded = lower_body(op, op.region(number).blocks()[0], &inputs, values)?;
        let at = move_body(op, number, new, &types);
        if number == 0 {
            let holds = condition(op, at, &yielded[0])?;
            at.op("scf.condition").operands(&[holds]).operands(&block.arguments()).build();
        } else {
            at.op("scf.yield").operands(&conform(op, at, &yielded, &types)?).build();
        }
    }
    values.replace(op, tensors(node.at, &new.results()))
}

/// Lowers a block of `op` with `inputs` for its arguments, and gives what it yields.
fn lower_body(op: Op, block: Block, inputs: &[Tensor], values: &mut Values) -> Result<Vec<Tensor>> {
    let at = Builder::at_start(block, op.location());
    for (argument, input) in block.arguments().into_iter().zip(inputs) {
        values.define(op, at, argument, input.clone())?;
    }
    lower_block(block, values)?;
    Ok(values.node(block.terminator())?.inputs)
}

/// Moves a lowered region of `old`, without its terminator, to the end of that of `new`.
fn move_body(old: Op, number: usize, new: Op, arguments: &[Type]) -> Builder {
    let (from, region) = (old.region(number).blocks()[0], new.region(number));
    let block = region.entry().unwrap_or_else(|| region.add_block(arguments, old.location()));
    from.terminator().erase();
    from.ops().into_iter().for_each(|op| block.insert(op, None));
    Builder::at_end(block, old.location())
}

fn condition(op: Op, at: Builder, tensor: &Tensor) -> Result<Value> {
    let single = with_shape(op, at, tensor, &vec![Some(1); tensor.rank()])?;
    Ok(single.only(at, single.element))
}

fn conform(op: Op, at: Builder, tensors: &[Tensor], types: &[Type]) -> Result<Vec<Value>> {
    let cast = |(tensor, ty): (&Tensor, &Type)| Ok(with_shape(op, at, tensor, &ty.shape())?.value);
    tensors.iter().zip(types).map(cast).collect()
}

fn tensors(at: Builder, values: &[Value]) -> Vec<Tensor> {
    values.iter().map(|&value| Tensor::of(at, value, Element::of(value.ty()))).collect()
}
