//! `mtlc-lift-memrefs`.

use std::{collections::HashMap, mem};

use mtlc_ir::{
    Block, Builder, Op, PassContext, Result, Type, Value,
    conventions::{LENT, SCHEDULE, STORE},
    shaped::Mixed,
    upstream,
};

use super::{
    build::{self, dims},
    host_blocks, tensor_hosts,
};

pub(super) const WRITE_BACK: &str = "bufferization.materialize_in_destination";

/// Rewrites the linalg ops on memrefs in host functions as ops on tensors. A run of such ops passes
/// tensors along, so that it fuses, and its results are copied to their memrefs at its end, unless
/// they were made there.
pub fn lift_memrefs(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        let blocks = host_blocks(host);
        let mut ops = blocks.iter().flat_map(|block| block.ops());
        if !ops.any(|op| op.dialect() == "linalg" && is_lifted(op)) {
            continue;
        }
        for dialect in ["bufferization", "tensor"] {
            module.context().load_dialect(dialect);
        }
        blocks.into_iter().for_each(lift_block);
        host.erase_dead_ops();
        for op in host.descendants().into_iter().filter(|&op| is_allocation(op)).collect::<Vec<_>>()
        {
            erase_if_never_read(op);
        }
    }
    Ok(())
}

fn lift_block(block: Block) {
    let mut run = Run::default();
    for op in block.ops() {
        if is_lifted(op) {
            // A memref that a branch, a loop or another kind of view gives may overlap any other.
            let may_alias = memrefs_of(op).into_iter().any(|memref| !is_distinct(root(memref)));
            if may_alias {
                run.finish(Builder::before(op));
            }
            run.may_alias = may_alias;
            let writes = run.lift(op);
            if may_alias && let [(_, result), _, ..] = writes[..] {
                // Every result must exist before the first is written over what the op reads.
                let lifted = result.defining_op().expect("`lift` gives the results of an op");
                lifted.set_attr(STORE, op.context().unit_attr());
            }
            for (target, result) in writes {
                run.write(Builder::before(op), target, result);
                if may_alias {
                    run.finish(Builder::before(op));
                }
            }
            op.erase();
        } else if is_allocation(op) {
            let (builder, memref) = (Builder::after(op), op.result(0));
            let sizes = builder.indices(&Mixed::fill(memref.ty().shape(), &op.operands()));
            let tensor = build::empty(builder, tensor_type(memref), &sizes);
            run.contents.insert(memref, Content { tensor, written_at: None });
        } else if op.is("memref.dealloc") && is_distinct(op.operand(0)) {
            run.contents.remove(&op.operand(0));
        } else if op == block.terminator() || !(op.is_pure() || op.is("cf.assert")) {
            run.finish(Builder::before(op));
        }
    }
}

/// Linalg ops with nothing between them that touches memory.
#[derive(Default)]
struct Run {
    contents: HashMap<Value, Content>,
    /// The op that read each memref.
    reads: HashMap<Value, Op>,
    /// Whether some of its memrefs may overlap. It then has one op.
    may_alias: bool,
    writes: usize,
}

/// What a memref that is not a view holds now.
struct Content {
    tensor: Value,
    /// The number of the run's write that put it there.
    written_at: Option<usize>,
}

impl Run {
    /// Gives each memref that `op` writes, with its new contents.
    fn lift(&mut self, op: Op) -> Vec<(Value, Value)> {
        let builder = Builder::before(op);
        for load in op.find_all("memref.load") {
            if !load.operand(0).is_defined_inside(op) {
                let tensor = self.read(builder, load.operand(0));
                load.replace(&[build::extract(
                    Builder::before(load),
                    tensor,
                    &load.operands()[1..],
                )]);
            }
        }
        let operands = op.operands();
        let tensors: Vec<Value> = operands.iter().map(|&value| self.read(builder, value)).collect();
        let lifted = match upstream::indexing_maps(op) {
            Some(maps) => {
                build::generic_like(op, tensors, &maps, op.body().terminator().operands().len())
            }
            None if op.is("memref.copy") => {
                let rank = tensors[0].ty().rank();
                let [from, to] = [0, 1].map(|operand| [(tensors[operand], dims(0..rank))]);
                build::generic(builder, rank, &from, &to, |_, elements| vec![elements[0]])
            }
            None => builder.like(op).operands(&tensors).results(&[tensors[1].ty()]).build(),
        };
        lifted.inherit(SCHEDULE, op);
        let targets = &operands[operands.len() - lifted.results().len()..];
        targets.iter().copied().zip(lifted.results()).collect()
    }

    /// What `value` holds, if it is a memref; otherwise itself.
    fn read(&mut self, builder: Builder, value: Value) -> Value {
        if !value.ty().is_memref() {
            return value;
        }
        let ty = tensor_type(value);
        if let Some(view) = view_of(value) {
            let operands = [&[self.read(builder, view.operand(0))], &view.operands()[1..]].concat();
            let name = match view.name() {
                "memref.subview" => "tensor.extract_slice",
                "memref.collapse_shape" => "tensor.collapse_shape",
                "memref.expand_shape" => "tensor.expand_shape",
                _ => "tensor.cast",
            };
            let attrs = view.attrs().into_iter();
            let op = attrs.fold(builder.op(name), |op, (name, value)| op.attr(&name, value));
            return op.operands(&operands).value(ty);
        }
        if let Some(content) = self.contents.get(&value) {
            return content.tensor;
        }
        let mut dense = value;
        if !value.ty().has_identity_layout() {
            dense = dense_like(builder, value);
            builder.op("memref.copy").operands(&[value, dense]).build();
        }
        let tensor = builder.value("bufferization.to_tensor", &[dense], ty);
        self.contents.insert(value, Content { tensor, written_at: None });
        self.reads.extend(tensor.defining_op().map(|op| (value, op)));
        tensor
    }

    fn write(&mut self, builder: Builder, memref: Value, tensor: Value) {
        let Some(view) = view_of(memref) else {
            self.writes += 1;
            self.contents.insert(memref, Content { tensor, written_at: Some(self.writes) });
            return;
        };
        let whole = self.read(builder, view.operand(0));
        let changed = if view.is("memref.subview") {
            let parts = view.operand_segments();
            let mut op = builder.op("tensor.insert_slice");
            for (name, value) in view.attrs().into_iter().filter(|(n, _)| n.starts_with("static_"))
            {
                op = op.attr(&name, value);
            }
            op.segments(&[&[tensor], &[whole], &parts[1], &parts[2], &parts[3]]).value(whole.ty())
        } else {
            build::reshape(builder, tensor, whole.ty(), &builder.sizes(whole))
        };
        self.write(builder, view.operand(0), changed);
    }

    fn finish(&mut self, builder: Builder) {
        let mut written = Vec::from_iter(mem::take(&mut self.contents));
        written.retain(|(_, content)| content.written_at.is_some());
        written.sort_by_key(|(_, content)| content.written_at);
        let reads = mem::take(&mut self.reads);
        for (memref, Content { tensor, .. }) in written {
            if let Some(read) = reads.get(&memref).filter(|_| !self.may_alias) {
                read.set_attr(LENT, builder.context().unit_attr());
            }
            let is_dense = memref.ty().has_identity_layout();
            let dense = if is_dense { memref } else { dense_like(builder, memref) };
            let op = builder.op(WRITE_BACK).attr("writable", builder.context().unit_attr());
            let op = op.operands(&[tensor, dense]).build();
            if !self.may_alias {
                op.set_attr(LENT, builder.context().unit_attr());
            }
            if !is_dense {
                builder.op("memref.copy").operands(&[dense, memref]).build();
            }
        }
    }
}

fn is_lifted(op: Op) -> bool {
    let is_known = matches!(op.name(), "memref.copy" | "linalg.softmax")
        || (op.dialect() == "linalg" && upstream::indexing_maps(op).is_some());
    let operands = op.operands();
    is_known
        && operands.last().is_some_and(|target| target.ty().is_memref())
        && !operands.iter().any(|operand| operand.ty().is_unranked())
}

fn memrefs_of(op: Op) -> Vec<Value> {
    op.used_values().filter(|v| v.ty().is_memref()).collect()
}

fn tensor_type(memref: Value) -> Type {
    memref.ty().element().tensor(&memref.ty().shape())
}

/// New memory of the shape of the strided `memref`. A tensor is always dense, so it goes through that.
fn dense_like(builder: Builder, memref: Value) -> Value {
    let ty = memref.ty();
    let sizes = build::dynamic(ty, &builder.sizes(memref));
    builder
        .op("memref.alloc")
        .segments(&[&sizes, &[]])
        .value(ty.element().memref(&ty.shape(), None))
}

/// The op that makes `memref` from another, if the tensor dialect has its like.
fn view_of(memref: Value) -> Option<Op> {
    const VIEWS: [&str; 4] =
        ["memref.subview", "memref.cast", "memref.collapse_shape", "memref.expand_shape"];
    memref
        .defining_op()
        .filter(|op| VIEWS.contains(&op.name()) && !op.operand(0).ty().is_unranked())
}

fn root(memref: Value) -> Value {
    view_of(memref).map_or(memref, |view| root(view.operand(0)))
}

fn is_allocation(op: Op) -> bool {
    matches!(op.name(), "memref.alloc" | "memref.alloca")
}

/// Whether `memref` is memory of its own, as each argument of a launch plan is.
fn is_distinct(memref: Value) -> bool {
    match memref.defining_op() {
        Some(op) => is_allocation(op) || op.is("memref.get_global"),
        None => memref.block().parent().is_some_and(|owner| owner.is("func.func")),
    }
}

fn erase_if_never_read(allocation: Op) {
    let users: Vec<Op> = allocation.result(0).uses().into_iter().map(|(user, _)| user).collect();
    if users.iter().all(|user| user.is(WRITE_BACK) || user.is("memref.dealloc")) {
        users.into_iter().for_each(Op::erase);
        allocation.erase();
    }
}
