//! The memory that a kernel has: its buffers, its allocations and the globals that it names.

use std::collections::{HashMap, hash_map::Entry};

use mtlc_ir::{
    Builder, Op, Result, Size, Type, Value, conventions, native::ElementDefault, symbols::Symbols,
};

use super::{Flattener, view::View};
use crate::{
    frames,
    lower::{
        abi::{self, Layout},
        memory::{self, Space},
    },
};

/// The most operands of the SPIR-V instruction that lists a table's elements.
const MAX_TABLE_ELEMENTS: i64 = 65_532;

pub(super) fn is_allocation(op: Op) -> bool {
    matches!(op.name(), "memref.alloc" | "memref.alloca")
}

impl Flattener {
    /// Appends the arguments of the ABI, which replace all present ones.
    pub(super) fn add_arguments(&mut self, kernel: Op) -> Result {
        let (body, context) = (kernel.body(), kernel.context());
        let builder = Builder::at_start(body, kernel.location());
        let types: Vec<Type> = body.arguments().into_iter().map(Value::ty).collect();
        kernel.set_attr(conventions::SIGNATURE, context.function(&types, &[]).attr());
        kernel.remove_attr("arg_attrs");

        self.replaced_arguments = body.arguments();
        let mut buffers = Vec::new();
        for old in body.arguments() {
            if old.ty().is_memref() {
                let flat = old.ty().element().element().memref(&[None], None);
                buffers.push((old, body.add_argument(flat, old.location())));
            } else {
                old.replace_with(body.add_argument(old.ty(), old.location()));
            }
        }
        for (old, root) in buffers {
            let field = |stated: Size| match stated {
                Some(stated) => builder.index(stated),
                None => body.add_argument(context.index(), old.location()),
            };
            let layout = Layout::of(kernel, old.ty())?;
            let offset = field(layout.offset);
            let sizes = layout.sizes.into_iter().map(field).collect();
            let view = self.add_root(builder, root);
            let view = match layout.strides {
                Some(strides) => View {
                    offset,
                    sizes,
                    strides: strides.into_iter().map(field).collect(),
                    ..view
                },
                None => view.dense(builder, sizes),
            };
            self.views.insert(old, view);
        }
        Ok(())
    }

    /// Gives each allocation and global among `ops` a root at the start of the kernel.
    pub(super) fn add_allocations(&mut self, kernel: Op, ops: &[Op], symbols: &Symbols) -> Result {
        let entry = Builder::at_start(kernel.body(), kernel.location());
        let mut globals: HashMap<Op, View> = HashMap::new();
        for &op in ops {
            let view = if is_allocation(op) {
                self.add_allocation(entry.located(op.location()), op)?
            } else if op.is("memref.get_global") {
                let global = symbols.referenced_by(op);
                let global =
                    global.ok_or_else(|| op.internal("the global is not in the module"))?;
                match globals.entry(global) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(new) => {
                        let builder = entry.located(global.location());
                        new.insert(self.add_global(builder, op, global)?).clone()
                    }
                }
            } else {
                continue;
            };
            self.views.insert(op.result(0), view);
            self.replaced_ops.push(op);
        }
        Ok(())
    }

    fn add_allocation(&mut self, builder: Builder, op: Op) -> Result<View> {
        let ty = op.result(0).ty();
        let space = match space_of(op, ty)? {
            Space::Device if op.is("memref.alloc") => {
                return Err(op.unsupported("a kernel cannot allocate device memory").help(
                    "pass a buffer as an argument, use `memref.alloca` for private memory, or \
                     allocate in `#gpu.address_space<workgroup>`",
                ));
            }
            Space::Device => Space::Private,
            space => space,
        };
        let mut dynamic = op.operands().into_iter().map(Value::constant_int);
        let sizes = ty.shape().into_iter().map(|size| size.or_else(|| dynamic.next()?));
        let Some(sizes) = sizes.collect::<Option<Vec<i64>>>() else {
            return Err(op
                .unsupported("the size of memory that a kernel allocates must be a constant")
                .help("allocate the most that it needs, and take a `memref.subview` of that"));
        };
        let view = self.add_array(builder, op, space, &sizes)?;
        self.allocation(&view).inherit(conventions::NAMES, op);
        let innermost_loop = op.ancestors().find(|op| matches!(op.name(), "scf.for" | "scf.while"));
        match (frames::default_of(op)?, innermost_loop) {
            (Some(_), Some(_)) => {
                return Err(op
                    .unsupported("an allocation in a loop cannot have a `native.element_default`")
                    .help("allocate before the loop, or store the value in each iteration"));
            }
            (Some(default), None) => self.set_default(op, &view, &default)?,
            (None, Some(innermost)) if space == Space::Threadgroup => {
                let new_id = builder.context().int_attr(view.roots[0] as i64);
                let id = innermost.attr(conventions::ITERATION).unwrap_or(new_id);
                innermost.set_attr(conventions::ITERATION, id);
                self.allocation(&view).set_attr(conventions::ITERATION, id);
            }
            (None, _) => {}
        }
        Ok(view)
    }

    fn set_default(&self, user: Op, array: &View, default: &ElementDefault) -> Result {
        let count = default.elements().len();
        if count as i64 > MAX_TABLE_ELEMENTS {
            return Err(user
                .over_limit(format!(
                    "this initial value has {count} elements, and a constant in a kernel has at \
                     most {MAX_TABLE_ELEMENTS}"
                ))
                .help("pass it as a buffer argument"));
        }
        default.attach(self.allocation(array));
        Ok(())
    }

    /// The op that [`Self::add_array`] made for `array`.
    fn allocation(&self, array: &View) -> Op {
        self.roots[array.roots[0]].defining_op().expect("an array's root is an allocation")
    }

    fn add_global(&mut self, builder: Builder, user: Op, global: Op) -> Result<View> {
        let ty = user.result(0).ty();
        let name = global.symbol();
        let sizes: Vec<i64> = ty.shape().into_iter().flatten().collect();
        let initial = global.attr("initial_value").filter(|value| value.ty().is_shaped());
        let refuse = |message: String| {
            user.unsupported(message).note(global.position(), "it is declared here")
        };
        let not_dense = || {
            refuse(format!("the value of `{name}` is not a dense row-major array"))
                .help("give it a `dense` value, or a `dense_resource` whose data is in the file")
        };
        let indices = initial.filter(|_| ty.element().is_index()).and_then(|value| value.as_ints());
        if let Some(number) = indices.into_iter().flatten().find(|&n| i32::try_from(n).is_err()) {
            let message = format!("an `index` in memory has 32 bits, and `{name}` holds {number}");
            return Err(refuse(message).help("give it elements of i64"));
        }
        let contents = match (space_of(user, ty)?, initial) {
            (_, Some(contents)) if global.has_attr("constant") => contents,
            (Space::Device, _) => {
                return Err(refuse(format!(
                    "`{name}` is a global in device memory, and a kernel can only use those that \
                     are `constant` and have a value"
                ))
                .help("pass it as a buffer argument"));
            }
            (space, Some(value)) if ty.element_count() != Some(0) => {
                let default = ElementDefault::from_constant(value);
                let default = default.filter(|_| ty.has_identity_layout()).ok_or_else(not_dense)?;
                let view = self.add_array(builder, user, space, &sizes)?;
                self.set_default(user, &view, &default)?;
                return Ok(view);
            }
            (space, _) => return self.add_array(builder, user, space, &sizes),
        };
        let count = ty.element_count().unwrap_or_default();
        if count > MAX_TABLE_ELEMENTS {
            return Err(user
                .over_limit(format!(
                    "`{name}` has {count} elements, and a constant in a kernel has at most \
                     {MAX_TABLE_ELEMENTS}"
                ))
                .help("pass it as a buffer argument"));
        }
        if !ty.has_identity_layout() || (count > 0 && contents.as_buffer().is_none()) {
            return Err(not_dense());
        }
        let view = self.add_array(builder, user, Space::Private, &sizes)?;
        self.allocation(&view).set_attr(conventions::TABLE, contents);
        Ok(view)
    }

    /// Allocates room for the memref that `op` gives.
    fn add_array(&mut self, builder: Builder, op: Op, space: Space, sizes: &[i64]) -> Result<View> {
        let ty = op.result(0).ty();
        if let Some(size) = sizes.iter().find(|&&size| size < 0) {
            return Err(op.invalid(format!("an allocation cannot have the size {size}")));
        }
        let shape: Vec<Size> = sizes.iter().copied().map(Some).collect();
        abi::check_extent(op, ty.element().memref(&shape, None))?;
        abi::check_extent(op, ty)?;
        let layout = Layout::of(op, ty)?;
        let count = match layout.strides {
            None => Some(sizes.iter().product()),
            Some(strides) => sizes.iter().zip(strides).try_fold(1, |end: i64, (size, stride)| {
                end.checked_add((size - 1).max(0) * stride.filter(|&stride| stride >= 0)?)
            }),
        };
        let count = count.zip(layout.offset.filter(|&offset| offset >= 0));
        let count = count
            .and_then(|(count, offset)| count.checked_add(offset)?.checked_mul(abi::lanes(ty)));
        let count = count.ok_or_else(|| {
            op.unsupported(format!("the layout of `{ty}` does not say how much to allocate"))
                .help("allocate without a layout, and take a view of that")
        })?;
        let root = memory::allocate(builder, space, ty.element().element(), count.max(1));
        let sizes = sizes.iter().map(|&size| builder.index(size)).collect();
        self.add_root(builder, root).dense(builder, sizes).refined(builder, op, ty)
    }

    fn add_root(&mut self, builder: Builder, root: Value) -> View {
        self.roots.push(root);
        View::of_root(builder, self.roots.len() - 1)
    }
}

fn space_of(user: Op, ty: Type) -> Result<Space> {
    Space::of_type(ty).ok_or_else(|| {
        user.unsupported(format!("the memory space of `{ty}` is unknown"))
            .help("use `#gpu.address_space<workgroup>` or `#gpu.address_space<private>`")
    })
}
