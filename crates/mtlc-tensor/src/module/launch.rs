//! The form in which a host function launches a kernel: a `gpu.launch` that holds only the call.

use mtlc_ir::{Block, Builder, Op, Result, Value, conventions::OUTLINED};

/// The block arguments with which `gpu.launch` gives ids and sizes, in threes.
pub const POSITION_OPS: [&str; 4] =
    ["gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim"];

/// A `gpu.launch` in that form.
pub struct Launch {
    pub call: Op,
    pub threadgroups: [Value; 3],
    pub threadgroup_size: [Value; 3],
}

impl Launch {
    /// Reads `op`, if it is a launch in that form.
    pub fn of(op: Op) -> Option<Self> {
        if !op.is("gpu.launch") || !op.has_attr(OUTLINED) {
            return None;
        }
        let segments = op.operand_segments();
        let sizes = |first: usize| [0, 1, 2].map(|axis| segments[first + axis][0]);
        let call = op.body().first_op().filter(|call| call.is("func.call"))?;
        Some(Self { call, threadgroups: sizes(1), threadgroup_size: sizes(4) })
    }
}

/// Replaces a `gpu.launch_func` of the kernel called `name`.
pub fn replace_launch_func(op: Op, name: &str) -> Result {
    check_supported(op)?;
    replace_launch(op, name, &op.operand_segments()[11]);
    Ok(())
}

/// Replaces a `gpu.launch` or `gpu.launch_func` by a launch of the kernel called `name`.
pub fn replace_launch(op: Op, name: &str, arguments: &[Value]) {
    let segments = op.operand_segments();
    let (context, builder) = (op.context(), Builder::before(op));
    let sizes = [1, 2, 3, 4, 5, 6].map(|segment| builder.as_index(segments[segment][0]));
    let launch = insert_before(op, &segments[0], sizes);
    launch.set_attr(OUTLINED, context.unit_attr());
    let inner = Builder::at_end(launch.body(), op.location());
    inner.op("func.call").attr("callee", context.symbol_attr(&[name])).operands(arguments).build();
    inner.op("gpu.terminator").build();
    op.replace(&launch.results());
}

/// A `gpu.launch` with an empty body and the result types of `op`. `sizes` are those of the grid
/// and then of a threadgroup.
pub fn insert_before(op: Op, tokens: &[Value], sizes: [Value; 6]) -> Op {
    let mut operands = vec![tokens];
    operands.extend(sizes.chunks(1));
    operands.resize(11, &[]);
    let launch = Builder::before(op)
        .op("gpu.launch")
        .segments(&operands)
        .results(&op.result_types())
        .attr("workgroup_attributions", op.context().int_attr(0))
        .regions(1)
        .build();
    launch.region(0).add_block(&[op.context().index(); 12], op.location());
    launch
}

/// Refuses a `gpu.launch` or `gpu.launch_func` that needs what MTL1 cannot express.
pub fn check_supported(op: Op) -> Result {
    let segments = op.operand_segments();
    if !segments[7].is_empty() {
        return Err(op.unsupported("Metal has no clusters of threadgroups"));
    }
    if segments[10].first().is_some_and(|bytes| bytes.constant_int() != Some(0)) {
        return Err(op
            .unsupported("MTL1 cannot pass threadgroup memory whose size is set at launch")
            .help("declare a `workgroup` attribution of static size"));
    }
    Ok(())
}

/// Replaces the attributions of a `gpu.func` or `gpu.launch`, the last arguments of `entry`, by
/// allocations.
pub fn allocate_attributions(owner: Op, entry: Block, attributions: &[Value]) -> Result {
    let mut types = attributions.iter().map(|value| value.ty());
    if let Some(ty) = types.find(|ty| !ty.is_memref() || ty.element_count().is_none()) {
        return Err(owner.unsupported(format!(
            "threadgroup and private memory must have a static size, unlike {ty}"
        )));
    }
    let shared = owner.int("workgroup_attributions").unwrap_or(0) as usize;
    let builder = Builder::at_start(entry, owner.location());
    for (index, &attribution) in attributions.iter().enumerate() {
        let name = if index < shared { "memref.alloc" } else { "memref.alloca" };
        let builder = builder.located(attribution.location());
        let ty = attribution.ty();
        let mut allocation = builder.op(name).segments(&[&[], &[]]);
        // An attribution is threadgroup memory by its place, even if its type does not say so.
        if index < shared && ty.memory_space().is_none() {
            let space = mtlc_ir::conventions::threadgroup_space(ty.context());
            let memory = allocation.value(ty.element().memref(&ty.shape(), Some(space)));
            allocation = builder.op("memref.memory_space_cast").operands(&[memory]);
        }
        attribution.replace_with(allocation.value(ty));
    }
    for attribution in attributions.iter().rev() {
        entry.erase_argument(attribution.number());
    }
    Ok(())
}
