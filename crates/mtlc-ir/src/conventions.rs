//! The attributes by which passes talk to each other, and the queries that all of them share.
//!
//! After `mtlc-collect-kernels` a module is flat: kernels, helpers and host functions are all
//! `func.func`s at its top level, beside `memref.global`s and `spirv.module`s.

use mtlc_format::element::ElementType;

use crate::{Attribute, ContextRef, Op, Type};

/// On a function: it is a kernel, exported under this string.
pub const KERNEL: &str = "mtlc.kernel";
/// On a function: it runs on the host, as a launch plan. In it, a kernel is launched by a
/// `gpu.launch` that holds nothing but the call; a generated kernel is simply called.
pub const HOST: &str = "mtlc.host";
/// On a host function: the module passes are done with it.
pub const FINISHED: &str = "mtlc.finished";
/// On a host function: a dictionary for each of its last arguments, which are state or constants
/// that its module supplies. The new values of those that are `stored` are its last results.
pub const GLOBALS: &str = "mtlc.globals";
/// On a host function: it is no export, and its results are the first values of [`GLOBALS`].
pub const INITIALIZER: &str = "mtlc.initializer";
/// On a kernel that mtlc made from part of a host function: that function's name.
pub const OWNER: &str = "mtlc.owner";
/// On a kernel that is not compiled: the symbol, as a string, of the identical one that is.
pub const SAME_AS: &str = "mtlc.same_as";
/// On a kernel: its threadgroup size, as `array<i32: x, y, z>`.
pub const THREADGROUP_SIZE: &str = "mtlc.threadgroup_size";
/// On a kernel that mtlc generates: a dictionary with its schedule's `name` and parameters.
pub const SCHEDULE: &str = "mtlc.schedule";
/// On a dispatch: a dictionary for each variant, in order of preference. It has the symbol of the
/// `kernel` as a string, a map of the sizes whose results must not be negative `when` it is chosen,
/// and perhaps the name of the one `gpu` that chooses it. In place of a kernel, a `product` for
/// Metal Performance Shaders has the places of its `operands`, which are `transposed`, and `sizes`.
pub const VARIANTS: &str = "mtlc.variants";
/// On a dispatch: the symbols, as strings, of the kernels that run before it.
pub const STAGES: &str = "mtlc.stages";
/// On such a kernel: its place in that list.
pub const STAGE: &str = "mtlc.stage";
/// On a stage: a dictionary for each array that it hands on, with its `element` and a map of the
/// sizes to its `count`.
pub const SCRATCH: &str = "mtlc.scratch";
/// On a kernel that mtlc generates: it multiplies with `simdgroup_matrix`.
pub const MATRICES: &str = "mtlc.matrices";
/// On a kernel: its results are right only with SIMD groups of this width.
pub const SIMD_WIDTH: &str = "mtlc.simd_width";
/// On a kernel: its results are right only with SIMD groups of at least this width.
pub const LEAST_SIMD_WIDTH: &str = "mtlc.least_simd_width";
/// On a `gpu.barrier`: it need not order accesses to device memory.
pub const THREADGROUP_ONLY: &str = "mtlc.threadgroup_only";
/// On a `gpu.barrier`: it only orders the accesses of its own thread, and waits for no other.
pub const FENCE: &str = "mtlc.fence";
/// Beside [`FENCE`]: it does wait for the thread's SIMD group.
pub const SIMD_BARRIER: &str = "mtlc.simd_barrier";
/// On a `gpu.subgroup_reduce` or `gpu.all_reduce` of a kind: it is an `inclusive` or `exclusive` scan.
pub const SCAN: &str = "mtlc.scan";
/// On a kernel whose last argument is the buffer that it prints to: its `Prints`, as JSON.
pub const PRINTS: &str = "mtlc.prints";
/// On a loop, or the branch that closes one: it should be unrolled whole, or with an integer to that
/// many copies of its body. With 1 it should not be unrolled.
pub const UNROLL: &str = "mtlc.unroll";
/// On a division or a math function of `f32`: it is Metal's fast one, in strict math too.
pub const FAST: &str = "mtlc.fast";
/// On an op: what the source calls the values that it gives, or that a loop carries.
pub const NAMES: &str = "mtlc.names";
/// On a kernel whose memrefs are flat: the function type that it had in the source.
pub const SIGNATURE: &str = "mtlc.signature";
/// On a `memref.alloca` in such a kernel: the constant whose bytes it holds from the start.
pub const TABLE: &str = "mtlc.table";
/// On a check: its message, or in a dispatch its number. On a `cf.assert` in a
/// kernel: its message, with its place.
pub const FAULT: &str = "mtlc.fault";
/// On a dispatch with checks: their number.
pub const FAULT_COUNT: &str = "mtlc.fault_count";
/// On the call of such a dispatch, and on a kernel's checked copy: the message of each check.
pub const FAULTS: &str = "mtlc.faults";
/// On a kernel with assertions: the name of its checked copy, and that copy's [`FAULTS`].
pub const CHECKED_AS: &str = "mtlc.checked_as";
/// On a function: for each parameter and then each result, the name of its `SourceType` or `""`.
/// On a global: that one name.
pub const SOURCE_TYPES: &str = "mtlc.source_types";
/// On a host function: what the source calls each parameter.
pub const PARAMETER_NAMES: &str = "mtlc.parameter_names";
/// On a host function: what the source calls each result.
pub const RESULT_NAMES: &str = "mtlc.result_names";
/// On a kernel that was written in OpenCL C: its `OpenClInterface`, as JSON.
pub const OPENCL: &str = "mtlc.opencl";
/// On a `gpu.launch`: it holds nothing but the call of a kernel.
pub const OUTLINED: &str = "mtlc.outlined";
/// On a lowered kernel, in `mtlc-opt`: the lines of its SPIR-V.
pub const DISASSEMBLY: &str = "mtlc.spirv";
/// On an empty module: the kernels of a shader, as `--emit ir` saves them.
pub const SHADER_KERNELS: &str = "mtlc.shader_kernels";

/// On a `linalg.generic`: its consumers compute its elements, and it is never stored.
pub const INLINE: &str = "mtlc.inline";
/// On a `linalg.generic`: it is part of a scan, a sort or a scatter, and this string says which.
pub const ORDERING: &str = "mtlc.ordering";
/// On a `linalg.generic`: its consumers compute its elements if they can, however often they read each.
pub const CHEAP: &str = "mtlc.cheap";
/// On a `linalg.generic`: it is the last product of an attention, whose other ops are [`INLINE`].
pub const ATTENTION: &str = "mtlc.attention";
/// On a `linalg.generic`: it is part of a norm, which the products of a few rows that read it compute.
pub const NORM: &str = "mtlc.norm";
/// On a dispatch: it has several products of the same rows, a [`NORM`], or maps of several sizes.
/// If it is a number, the outputs mix the products' columns in pairs that are so far apart.
pub const SIBLINGS: &str = "mtlc.siblings";
/// On a `linalg.generic`: it is stored, even if its consumers could compute its elements.
pub const STORE: &str = "mtlc.store";
/// On a dispatch with reductions: for each result, 1 if it has an element for each term of the
/// reductions, and 0 if it has one for each of their results.
pub const PER_TERM: &str = "mtlc.per_term";
/// On a dispatch: for each result, 1 if it starts as the tensor that the call passes for its
/// destination, so that the kernel writes only what it changes.
pub const UPDATES: &str = "mtlc.updates";
/// On a `bufferization.to_tensor`: its memref is about to be overwritten, and nothing else reads it
/// before that. So an update of the tensor may be made in the memref. Also on the op that overwrites it.
pub const LENT: &str = "mtlc.lent";

/// On a function without a body: it is the pure built-in function of OpenCL C with this name. What
/// OpenCL writes through a pointer, as in `frexp`, is a second result.
pub const BUILTIN: &str = "mtlc.builtin";
/// Beside [`BUILTIN`]: for each parameter whether it is unsigned, as `array<i1: ...>`.
pub const UNSIGNED: &str = "mtlc.unsigned";
/// On the call of a function without a body: it is an operation on an image, which stays a call until
/// SPIR-V is written. The number of the `image::Instruction` and the binding, as `array<i32: n, b>`.
pub const IMAGE: &str = "mtlc.image";

/// The rows and columns of a `simdgroup_matrix`.
pub const MATRIX_SIZE: i64 = 8;
/// On a loop in such a kernel, and on the allocations that the source made in each of its
/// iterations: a number that they have in common.
pub const ITERATION: &str = "mtlc.iteration";

/// The functions of a module that have a body.
pub fn functions(module: Op) -> Vec<Op> {
    let mut ops = module.body().ops();
    ops.retain(|op| op.is("func.func") && op.region(0).entry().is_some());
    ops
}

/// The kernels of a module, in export order.
pub fn kernels(module: Op) -> Vec<Op> {
    let mut ops = functions(module);
    ops.retain(|op| op.has_attr(KERNEL));
    ops
}

/// The host functions of a module.
pub fn hosts(module: Op) -> Vec<Op> {
    let mut ops = functions(module);
    ops.retain(|op| op.has_attr(HOST));
    ops
}

/// The name under which a kernel is exported.
pub fn export_name(kernel: Op) -> &'static str {
    kernel.attr(KERNEL).and_then(Attribute::as_str).unwrap_or_default()
}

/// Whether `kernel` is a generated one that multiplies with `simdgroup_matrix`.
pub fn uses_matrices(kernel: Op) -> bool {
    kernel.has_attr(MATRICES)
}

/// The elements of the array `name` of `op`, which may lack it.
pub fn listed(op: Op, name: &str) -> Vec<Attribute> {
    op.attr(name).and_then(Attribute::as_array).unwrap_or_default()
}

/// Whether `kernel` was written in OpenCL C.
pub fn is_opencl(kernel: Op) -> bool {
    kernel.has_attr(OPENCL)
}

/// Whether mtlc wrote the `index` arithmetic of `kernel`, and did so for 32 bits.
pub fn has_narrow_indices(kernel: Op) -> bool {
    kernel.has_attr(SCHEDULE) || is_opencl(kernel)
}

/// The threadgroup size of a kernel, once it has one.
pub fn threadgroup_size(kernel: Op) -> Option<[u32; 3]> {
    let sizes: [i64; 3] = kernel.attr(THREADGROUP_SIZE)?.as_ints()?.try_into().ok()?;
    Some(sizes.map(|size| size as u32))
}

/// Sets the threadgroup size of a kernel.
pub fn set_threadgroup_size(kernel: Op, size: [u32; 3]) {
    kernel
        .set_attr(THREADGROUP_SIZE, kernel.context().i32_array_attr(&size.map(|size| size as i32)));
}

/// The [`NAMES`] of `op`. Any may be empty, and the last ones may be missing.
pub fn names(op: Op) -> Vec<&'static str> {
    let names = op.attr(NAMES).and_then(Attribute::as_array).unwrap_or_default();
    names.into_iter().map(|name| name.as_str().unwrap_or_default()).collect()
}

/// Sets the [`NAMES`] of `op`, unless all are empty.
pub fn set_names(op: Op, names: &[impl AsRef<str>]) {
    let context = op.context();
    if names.iter().any(|name| !name.as_ref().is_empty()) {
        let names: Vec<_> = names.iter().map(|name| context.string_attr(name.as_ref())).collect();
        op.set_attr(NAMES, context.array_attr(&names));
    }
}

/// The axis that an op such as `gpu.thread_id` asks about: 0 for x, 1 for y, 2 for z.
pub fn dimension(op: Op) -> usize {
    match op.attr("dimension").map(Attribute::enum_case).as_deref() {
        Some("y") => 1,
        Some("z") => 2,
        _ => 0,
    }
}

/// Makes a function's type agree with its entry block and the given results.
pub fn update_signature(function: Op, results: &[Type]) {
    let inputs: Vec<Type> =
        function.body().arguments().into_iter().map(|value| value.ty()).collect();
    function.set_attr("function_type", function.context().function(&inputs, results).attr());
}

/// The memory space of threadgroup memory.
pub fn threadgroup_space(context: ContextRef) -> Attribute {
    context.parse_attr("#gpu.address_space<workgroup>")
}

/// The type under which a scalar of type `ty` is stored or passed, if it can be.
pub fn element_type(ty: Type) -> Option<ElementType> {
    Some(match ty.integer_width() {
        Some(1) => ElementType::I1,
        Some(8) => ElementType::I8,
        Some(16) => ElementType::I16,
        Some(32) => ElementType::I32,
        Some(64) => ElementType::I64,
        None if ty.is_index() => ElementType::Index,
        None if ty.is_f16() => ElementType::F16,
        None if ty.is_bf16() => ElementType::BF16,
        None if ty.is_f32() => ElementType::F32,
        None if ty.is_f64() => ElementType::F64,
        _ => return None,
    })
}
