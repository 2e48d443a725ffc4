//! Programs that grow in one way each.

/// One way to grow.
pub struct Axis {
    pub name: &'static str,
    pub suffix: &'static str,
    /// The smaller of the two sizes that are compared.
    pub size: usize,
    pub write: fn(usize) -> String,
}

const fn axis(
    name: &'static str,
    suffix: &'static str,
    size: usize,
    write: fn(usize) -> String,
) -> Axis {
    Axis { name, suffix, size, write }
}

pub const AXES: &[Axis] = &[
    axis("OpenCL C: statements", "cl", 1000, statements),
    axis("OpenCL C: branches", "cl", 200, branches),
    axis("OpenCL C: variables and branches", "cl", 200, variables),
    axis("OpenCL C: loops", "cl", 100, loops),
    axis("OpenCL C: exits of one loop", "cl", 15, exits),
    axis("OpenCL C: cases that fall through", "cl", 100, cases),
    axis("OpenCL C: loops over private arrays", "cl", 50, private_arrays),
    axis("OpenCL C: depth of loops", "cl", 6, nested_opencl_loops),
    axis("WGSL: statements", "wgsl", 300, shader),
    axis("Kernels: depth of loops", "mlir", 15, nested_kernel_loops),
    axis("Host: results", "mlir", 1000, results),
    axis("Host: branches", "mlir", 500, host_branches),
    axis("Host: branches in a loop", "mlir", 1000, host_branches_in_a_loop),
    axis("Host: depth of loops", "mlir", 4, nested_host_loops),
    axis("Host: live temporaries", "mlir", 500, saved_activations),
    axis("Host: layers that split and concatenate", "mlir", 100, split_layers),
];

/// Depth has limits, so that start-up would hide the growth of a single nest.
const NESTS: usize = 16;
const T: &str = "tensor<16x16xf32>";
const CONSTANTS: &str = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn opencl(name: &str, body: &str) -> String {
    format!(
        "kernel void {name}(global float *a, global const float *b, int n) {{
         int i = get_global_id(0); float s = 0;\n{body}a[i] = s; }}"
    )
}

fn statements(n: usize) -> String {
    opencl("k", &lines(n, |j| format!("s += b[i + {j}] * {j}.5f;")))
}

fn branches(n: usize) -> String {
    opencl("k", &lines(n, |j| format!("if (i + {j} < n) s += b[i + {j}];")))
}

fn variables(n: usize) -> String {
    let loads = lines(n, |j| format!("float x{j} = b[i + {j}];"));
    let updates = lines(n, |j| format!("if (i + {j} < n) x{j} *= 2;"));
    opencl("k", &(loads + &updates + &lines(n, |j| format!("s += x{j};"))))
}

fn exits(n: usize) -> String {
    let exit = |j: usize| ["break", "return"][j % 2];
    let body = lines(n, |j| format!("a[i + {j}] = s += b[k]; if (s > {j}) {};", exit(j)));
    let whole = format!("for (int k = 0; k < n; k++) {{\n{body}}}");
    lines(NESTS, |kernel| opencl(&format!("k{kernel}"), &whole))
}

fn cases(n: usize) -> String {
    let cases = lines(n, |j| format!("case {j}: s += b[i + {j}];"));
    opencl("k", &format!("switch (n) {{\n{cases}}}"))
}

fn private_arrays(n: usize) -> String {
    let each = "for (int k = 0; k < 4; k++)";
    let part = |j| format!("{{ float x[4]; {each} x[k] = b[i + k + {j}]; {each} s += x[3 - k]; }}");
    opencl("k", &lines(n, part))
}

fn loops(n: usize) -> String {
    opencl("k", &lines(n, |j| format!("for (int j = 0; j < n; j++) s += b[i + j + {j}];")))
}

fn nested_opencl_loops(depth: usize) -> String {
    lines(NESTS, |k| {
        let head = |j| format!("for (int j{j} = 0; j{j} < n; j{j}++) {{ s += b[j{j} + {k}];");
        opencl(&format!("k{k}"), &(lines(depth, head) + &"}".repeat(depth)))
    })
}

fn shader(n: usize) -> String {
    let body = lines(n, |j| format!("s += a[g.x + {j}u] * {j}.5;"));
    format!(
        "@group(0) @binding(0) var<storage, read_write> a: array<f32>;
         @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) g: vec3u) {{
         var s = 0.0;\n{body}a[g.x] = s; }}"
    )
}

/// Loops that carry `%w{n}` in and `%r{n}` out. `step` makes one value of another at level `n`.
fn nest(depth: usize, ty: &str, step: impl Fn(usize, &str, &str) -> String) -> String {
    let head = |n| {
        let inner = step(n, &format!("%x{n}"), &format!("%w{}", n + 1));
        format!(
            "%r{n} = scf.for %i{n} = %c0 to %n step %c1 iter_args(%x{n} = %w{n}) -> {ty} {{\n{inner}"
        )
    };
    let tails = lines(depth, |n| format!("scf.yield %r{} : {ty} }}", depth - n));
    format!("{CONSTANTS}{}%r{depth} = math.absf %w{depth} : {ty}\n{tails}", lines(depth, head))
}

fn nested_kernel_loops(depth: usize) -> String {
    let body = nest(depth, "f32", |n, from, to| {
        format!(
            "%l{n} = memref.load %a[%i{n}] : memref<?xf32>\n{to} = arith.addf {from}, %l{n} : f32"
        )
    });
    let kernels = lines(NESTS, |k| {
        format!(
            "gpu.func @k{k}(%a: memref<?xf32>, %n: index) kernel
             attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
             %w0 = arith.constant {k}.5 : f32\n{body}
             memref.store %r0, %a[%c0] : memref<?xf32>\ngpu.return }}"
        )
    });
    format!("gpu.module @kernels {{\n{kernels}}}")
}

fn matmul(result: &str, left: &str, right: &str) -> String {
    format!("{result} = linalg.matmul ins({left}, {right} : {T}, {T}) outs(%z : {T}) -> {T}")
}

fn nested_host_loops(depth: usize) -> String {
    let body = nest(depth, T, |n, from, to| {
        let products = (0..NESTS).map(|k| {
            let left = if k == 0 { from.to_owned() } else { format!("%p{n}_{k}") };
            matmul(&format!("%p{n}_{}", k + 1), &left, from) + "\n"
        });
        products.collect::<String>() + &matmul(to, &format!("%p{n}_{NESTS}"), from)
    });
    format!("func.func @f(%w0: {T}, %z: {T}, %n: index) -> {T} {{\n{body}return %r0 : {T} }}")
}

fn results(n: usize) -> String {
    let (types, values) = (list(n, |_| T.to_owned()), list(n, |i| format!("%v{i}")));
    let arguments = list(n, |i| format!("%a{i}: {T}, %g{i}: {T}"));
    let body = lines(n, |i| format!("%v{i} = arith.subf %a{i}, %g{i} : {T}"));
    format!("func.func @f({arguments}) -> ({types}) {{\n{body}return {values} : {types} }}")
}

/// From `%v0` to `%v{n}`. Each branch may make `%t` of a value by the ops that `work` gives.
fn chain_of_branches(n: usize, work: impl Fn(&str) -> String) -> String {
    lines(n, |i| {
        let (next, then) = (i + 1, work(&format!("%v{i}")));
        format!(
            "%v{next} = scf.if %c -> {T} {{ {then}
             scf.yield %t : {T} }} else {{ scf.yield %v{i} : {T} }}"
        )
    })
}

fn host_branches(n: usize) -> String {
    let body = chain_of_branches(n, |from| format!("%t = math.absf {from} : {T}"));
    format!("func.func @f(%v0: {T}, %c: i1) -> {T} {{\n{body}return %v{n} : {T} }}")
}

/// The arena holds a temporary of each branch, so that its checker has work too.
fn host_branches_in_a_loop(n: usize) -> String {
    let work = |from: &str| matmul("%p", from, "%x") + "\n" + &matmul("%t", "%p", "%x");
    let body = chain_of_branches(n, work);
    format!(
        "func.func @f(%x: {T}, %z: {T}, %c: i1, %n: index) -> {T} {{\n{CONSTANTS}
         %r = scf.for %i = %c0 to %n step %c1 iter_args(%v0 = %x) -> {T} {{\n{body}
         scf.yield %v{n} : {T} }}\nreturn %r : {T} }}"
    )
}

/// As in training, the second half reads the results of the first in reverse.
fn saved_activations(n: usize) -> String {
    let body = lines(2 * n, |i| {
        let right = if i < n { 0 } else { 2 * n - i };
        matmul(&format!("%v{}", i + 1), &format!("%v{i}"), &format!("%v{right}"))
    });
    format!("func.func @f(%v0: {T}, %z: {T}) -> {T} {{\n{body}return %v{} : {T} }}", 2 * n)
}

/// The parts together read more tensors than the dispatch that joins them can bind.
fn split_layers(n: usize) -> String {
    const PARTS: usize = 8;
    let whole = format!("tensor<16x{}xf32>", 16 * PARTS);
    let layer = |i| {
        let parts = lines(PARTS, |p| {
            format!(
                "%s{i}_{p} = tensor.extract_slice %v{i}[0, {}] [16, 16] [1, 1] : {whole} to {T}
                 %m{i}_{p} = math.fma %s{i}_{p}, %a{p}, %b{p} : {T}
                 %t{i}_{p} = math.fma %m{i}_{p}, %c{p}, %d{p} : {T}",
                16 * p
            )
        });
        let (values, types) =
            (list(PARTS, |p| format!("%t{i}_{p}")), list(PARTS, |_| T.to_owned()));
        format!("{parts}%v{} = tensor.concat dim(1) {values} : ({types}) -> {whole}", i + 1)
    };
    let weights = list(PARTS, |p| format!("%a{p}: {T}, %b{p}: {T}, %c{p}: {T}, %d{p}: {T}"));
    let body = lines(n, layer);
    format!("func.func @f(%v0: {whole}, {weights}) -> {whole} {{\n{body}return %v{n} : {whole} }}")
}
