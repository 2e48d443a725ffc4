//! `mtlc-flatten-memrefs`: turns every memref into index arithmetic on a flat array, and with that
//! gives each kernel the arguments of the ABI.

mod access;
mod control;
mod origins;
mod roots;
mod view;

use std::collections::HashMap;

use mtlc_ir::{
    Block, Builder, Op, PassContext, Result, Type, Value, conventions, symbols::Symbols, upstream,
};

use self::{origins::Origin, view::View};
use super::{
    abi::Signature,
    memory::{MATRIX_LOAD, MATRIX_STORE, TYPED_VIEW},
};

/// Leaves only the roots and accesses that [`super::memory`] describes.
///
/// A buffer argument becomes a `memref<?xT>` of scalars. Scalar arguments stay, and each `?` of
/// the buffers' types follows them as an `index`. The old type is kept in
/// [`conventions::SIGNATURE`].
pub fn flatten_memrefs(module: Op, _: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    for kernel in conventions::kernels(module) {
        Signature::of(kernel)?;
        let mut ops = kernel.descendants();
        if ops.iter().any(|&op| roots::is_allocation(op) && !op.operands().is_empty()) {
            // The sizes may be constants in disguise.
            upstream::simplify(kernel);
            ops = kernel.descendants();
        }
        let mut flattener = Flattener::default();
        flattener.add_arguments(kernel)?;
        flattener.add_allocations(kernel, &ops, &symbols)?;
        flattener.origins = origins::trace(&ops, &flattener.views)?;
        flattener.rewrite_block(kernel.body())?;
        flattener.erase_replaced(0, 0);
        conventions::update_signature(kernel, &[]);
        upstream::simplify(kernel);
    }
    Ok(())
}

/// The state of one kernel's rewrite. The old memrefs stay until all their users are rewritten.
#[derive(Default)]
struct Flattener {
    roots: Vec<Value>,
    /// What each memref of the source has become.
    views: HashMap<Value, View>,
    /// Where each memref that control flow chooses may come from.
    origins: HashMap<Value, Origin>,
    /// Each op comes after those whose results it uses.
    replaced_ops: Vec<Op>,
    replaced_arguments: Vec<Value>,
}

impl Flattener {
    fn rewrite_block(&mut self, block: Block) -> Result {
        block.ops().into_iter().try_for_each(|op| self.rewrite(op))
    }

    fn rewrite(&mut self, op: Op) -> Result {
        // Roots have their views already, and terminators are rewritten with the op around them.
        if roots::is_allocation(op)
            || matches!(op.name(), "memref.get_global" | "scf.yield" | "scf.condition")
        {
            return Ok(());
        }
        if !op.operands().into_iter().chain(op.results()).any(|value| is_memref(value.ty())) {
            return op.blocks().into_iter().try_for_each(|block| self.rewrite_block(block));
        }
        let builder = Builder::before(op);
        match op.name() {
            "memref.load" | "vector.load" => self.rewrite_load(op)?,
            "memref.store" | "vector.store" => self.rewrite_store(op)?,
            "memref.atomic_rmw" => self.rewrite_atomic(op)?,
            "memref.generic_atomic_rmw" => {
                // The body is copied, so it must be final first.
                let (ops, arguments) = (self.replaced_ops.len(), self.replaced_arguments.len());
                self.rewrite_block(op.body())?;
                self.erase_replaced(ops, arguments);
                self.rewrite_atomic(op)?;
            }
            // Schedules move matrices straight to and from their own flat arrays.
            MATRIX_LOAD | MATRIX_STORE if op.ancestors().any(conventions::uses_matrices) => {
                let position = usize::from(op.is(MATRIX_STORE));
                op.set_operand(position, self.roots[self.view(op, op.operand(position))?.roots[0]]);
                return Ok(());
            }
            "memref.copy" => self.rewrite_copy(op)?,
            "memref.dealloc" | "memref.prefetch" => {}
            "arith.select" => self.rewrite_select(op)?,
            "scf.if" | "scf.index_switch" | "scf.for" | "scf.while" => {
                self.rewrite_structured(op)?
            }
            "memref.dim" => {
                let size = self.view(op, op.operand(0))?.size(builder, op.operand(1));
                op.result(0).replace_with(size);
            }
            "memref.rank" => {
                let rank = self.view(op, op.operand(0))?.sizes.len();
                op.result(0).replace_with(builder.index(rank as i64));
            }
            "memref.extract_strided_metadata" => {
                let view = self.view(op, op.operand(0))?;
                let fields = [&[view.offset][..], &view.sizes, &view.strides].concat();
                for (result, field) in op.results().into_iter().skip(1).zip(fields) {
                    result.replace_with(field);
                }
                self.views.insert(op.result(0), view.dense(builder, Vec::new()));
            }
            "memref.distinct_objects" => {
                for (result, operand) in op.results().into_iter().zip(op.operands()) {
                    self.views.insert(result, self.view(op, operand)?);
                }
            }
            _ => {
                let view = self.derive_view(op)?;
                let view = view.refined(builder, op, op.result(0).ty())?;
                self.views.insert(op.result(0), view);
            }
        }
        self.replaced_ops.push(op);
        Ok(())
    }

    /// The view that `op`, which must be an op that makes one, gives.
    fn derive_view(&self, op: Op) -> Result<View> {
        let builder = Builder::before(op);
        let source = || self.view(op, op.operand(0));
        Ok(match op.name() {
            "memref.cast" | "memref.memory_space_cast" | "memref.assume_alignment" => source()?,
            // Schedules read their flat arguments as words.
            TYPED_VIEW if op.ancestors().any(|op| op.has_attr(conventions::SCHEDULE)) => source()?,
            "memref.subview" => source()?.subview(op),
            "memref.reinterpret_cast" => source()?.reinterpret(op),
            "memref.expand_shape" => source()?.expand(op),
            "memref.collapse_shape" => source()?.collapse(op),
            "memref.transpose" => source()?.transpose(op),
            "memref.view" => source()?.retype(op)?,
            "memref.reshape" => source()?.dense(builder, self.load_shape(op)?),
            "ub.poison" => View::nowhere(builder, op.result(0).ty().rank()),
            name => {
                return Err(op.unsupported(format!("`{name}` is not supported in a kernel")));
            }
        })
    }

    fn view(&self, user: Op, memref: Value) -> Result<View> {
        self.views.get(&memref).cloned().ok_or_else(|| {
            user.unsupported(format!("`{}` takes a memref whose memory is unknown", user.name()))
        })
    }

    /// Erases all but the first `ops` replaced ops and the first `arguments` replaced arguments.
    fn erase_replaced(&mut self, ops: usize, arguments: usize) {
        self.replaced_ops.drain(ops..).rev().for_each(Op::erase);
        for argument in self.replaced_arguments.drain(arguments..) {
            argument.block().erase_argument(argument.number());
        }
    }
}

fn is_memref(ty: Type) -> bool {
    ty.is_memref() || ty.is_unranked()
}
