//! `mtlc-initialize-arrays`: Metal initializes no memory, so the kernel does.

use mtlc_ir::{Builder, Op, PassContext, Result, Type, Value, conventions, native::ElementDefault};

use super::memory::{self, Space};
use crate::frames;

/// Fills each array that has a `native.element_default` when the kernel starts. The threads of a
/// group share the work on threadgroup memory, and then meet at one barrier.
pub fn initialize_arrays(kernel: Op, _: &mut PassContext<'_>) -> Result {
    let mut last_shared_fill = None;
    for root in memory::arrays(kernel) {
        let Some(allocation) = root.defining_op() else { continue };
        let Some(default) = frames::default_of(allocation)? else { continue };
        let builder = Builder::after(allocation);
        if Space::of_root(root) == Space::Threadgroup {
            let size = conventions::threadgroup_size(kernel)
                .ok_or_else(|| kernel.invalid("the kernel has no threadgroup size"))?;
            let threads = builder.index(size.into_iter().fold(1, u32::saturating_mul).into());
            last_shared_fill = Some(fill(builder, root, &default, thread(builder, size), threads));
        } else {
            fill(builder, root, &default, builder.index(0), builder.index(1));
        }
    }
    if let Some(fill) = last_shared_fill {
        Builder::after(fill).barrier();
    }
    Ok(())
}

/// A loop that stores the default in every `step`th element from `first` on.
fn fill(builder: Builder, root: Value, default: &ElementDefault, first: Value, step: Value) -> Op {
    let (element, count) = (root.ty().element(), root.ty().element_count().unwrap_or_default());
    let constant = |bits: u64| match element.is_index() {
        true => element.int_attr((bits as i32).into()),
        false => element.bits_attr(bits),
    };
    let image: Vec<_> = default.elements().into_iter().map(constant).collect();
    let table = (image.len() > 1).then(|| table(builder, element, &image));
    builder.for_loop([first, builder.index(count), step], &[], |builder, index, _| {
        let value = match table {
            None => builder.constant(image[0]),
            Some(table) if image.len() as i64 >= count => memory::load(builder, table, index),
            Some(table) => {
                let period = builder.index(image.len() as i64);
                memory::load(builder, table, builder.apply("arith.remui", &[index, period]))
            }
        };
        memory::store(builder, value, root, index);
        Vec::new()
    })
}

fn table(builder: Builder, element: Type, image: &[mtlc_ir::Attribute]) -> Value {
    let count = image.len() as i64;
    let table = memory::allocate(builder, Space::Private, element, count);
    if let Some(allocation) = table.defining_op() {
        allocation.set_attr(conventions::TABLE, element.tensor(&[Some(count)]).dense_attr(image));
    }
    table
}

/// The thread's number in its group.
fn thread(builder: Builder, size: [u32; 3]) -> Value {
    let axes = size.into_iter().enumerate().rev().filter(|&(_, size)| size > 1);
    axes.fold(builder.index(0), |outer, (axis, size)| {
        let id = builder.position("gpu.thread_id", axis);
        builder.add(builder.mul(outer, builder.index(size.into())), id)
    })
}
