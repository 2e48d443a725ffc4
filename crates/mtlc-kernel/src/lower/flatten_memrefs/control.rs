//! Memrefs that control flow chooses or carries. In their place travel those fields of their views
//! that their types do not state.

use mtlc_ir::{Builder, Op, Result, Type, Value};

use super::{
    Flattener, is_memref,
    view::{View, stated_fields},
};

/// Which fields travel for every memref of one op, beside the `?`s of its layout.
#[derive(Clone, Copy)]
struct Carried {
    selector: bool,
    base: bool,
}

impl Flattener {
    pub(super) fn rewrite_select(&mut self, op: Op) -> Result {
        require_rank(op, op.result(0).ty())?;
        let builder = Builder::before(op);
        let choose = |then: Value, otherwise| builder.select(op.operand(0), then, otherwise);
        let mut view = self.view(op, op.operand(1))?;
        let mut other = self.view(op, op.operand(2))?;
        for (field, &mut otherwise) in view.layout_fields().zip(other.layout_fields()) {
            *field = choose(*field, otherwise);
        }
        view.selector = choose(view.selector, other.selector);
        view.base = choose(view.base, other.base);
        view.roots.extend(other.roots);
        view.roots.sort_unstable();
        view.roots.dedup();
        self.views.insert(op.result(0), view.refined(builder, op, op.result(0).ty())?);
        Ok(())
    }

    /// Rebuilds an scf op. In each list of values, the fields of the memrefs follow all others.
    pub(super) fn rewrite_structured(&mut self, op: Op) -> Result {
        let mut carried = Carried { selector: false, base: false };
        for value in op.given_values() {
            if let Some(origin) = self.origins.get(&value) {
                require_rank(op, value.ty())?;
                carried.selector |= origin.roots.len() > 1;
                carried.base |= origin.is_shifted;
            }
        }
        let builder = Builder::before(op);
        let index = op.context().index();
        let (memrefs, others) = partition(op.results());
        let mut types: Vec<Type> = others.iter().map(|value| value.ty()).collect();
        for memref in &memrefs {
            let count = carried
                .fields(op, memref.ty(), &mut View::nowhere(builder, memref.ty().rank()))?
                .len();
            types.resize(types.len() + count, index);
        }
        let operands = self.flatten_operands(op, carried)?;
        let new = builder.rebuild(op, &operands, &types);

        for block in new.blocks() {
            for argument in partition(block.arguments()).0 {
                let builder = Builder::at_start(block, op.location());
                self.receive(builder, op, argument, carried, || {
                    block.add_argument(index, op.location())
                })?;
                self.replaced_arguments.push(argument);
            }
            self.rewrite_block(block)?;
            let terminator = block.terminator();
            terminator.set_operands(&self.flatten_operands(terminator, carried)?);
        }

        for (number, old) in others.iter().enumerate() {
            old.replace_with(new.result(number));
        }
        let mut taken = others.len();
        for memref in memrefs {
            self.receive(builder, op, memref, carried, || {
                taken += 1;
                new.result(taken - 1)
            })?;
        }
        Ok(())
    }

    fn flatten_operands(&self, op: Op, carried: Carried) -> Result<Vec<Value>> {
        let (memrefs, mut operands) = partition(op.operands());
        for memref in memrefs {
            let mut view = self.view(op, memref)?;
            operands.extend(
                carried.fields(op, memref.ty(), &mut view)?.into_iter().map(|field| *field),
            );
        }
        Ok(operands)
    }

    /// Makes the view of `memref` from the fields that `next` gives.
    fn receive(
        &mut self,
        builder: Builder,
        op: Op,
        memref: Value,
        carried: Carried,
        mut next: impl FnMut() -> Value,
    ) -> Result {
        let roots = self.origins[&memref].roots.clone();
        let selector = builder.index(roots.first().map_or(0, |&root| root as i64));
        let mut view = View { roots, selector, ..View::nowhere(builder, memref.ty().rank()) };
        for field in carried.fields(op, memref.ty(), &mut view)? {
            *field = next();
        }
        self.views.insert(memref, view.refined(builder, op, memref.ty())?);
        Ok(())
    }
}

impl Carried {
    /// The fields that travel for a memref of type `ty`.
    fn fields(self, user: Op, ty: Type, view: &mut View) -> Result<Vec<&mut Value>> {
        let View { selector, base, offset, sizes, strides, .. } = view;
        let layout = [offset].into_iter().chain(sizes).chain(strides).zip(stated_fields(user, ty)?);
        let layout = layout.map(|(field, stated)| (field, stated.is_none()));
        let fields = [(selector, self.selector), (base, self.base)].into_iter().chain(layout);
        Ok(fields.filter_map(|(field, travels)| travels.then_some(field)).collect())
    }
}

/// The memrefs among `values`, and the others.
fn partition(values: Vec<Value>) -> (Vec<Value>, Vec<Value>) {
    values.into_iter().partition(|value| is_memref(value.ty()))
}

fn require_rank(op: Op, ty: Type) -> Result {
    if ty.is_unranked() {
        return Err(op
            .unsupported(format!(
                "`{}` cannot pass on a memref of unknown rank in a kernel",
                op.name()
            ))
            .help("cast it to a ranked memref first"));
    }
    Ok(())
}
