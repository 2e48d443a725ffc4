//! `mtlc-collect-kernels`.

use std::collections::HashMap;

use mtlc_ir::{
    Attribute, Builder, Op, PassContext, Result, Value,
    conventions::{KERNEL, THREADGROUP_SIZE, update_signature},
    symbols::{Symbols, reference_attribute},
};

use super::launch;

/// Flattens the module: what nested modules hold moves to the top level, renamed where names meet.
/// Each `gpu.func` becomes a `func.func` whose attributions are allocations, kernels get their
/// export names, and each `gpu.launch_func` becomes a `gpu.launch` around a call.
pub fn collect_kernels(module: Op, context: &mut PassContext<'_>) -> Result {
    let mut definitions = Vec::new();
    let mut scopes = Vec::new();
    find_definitions(module, &mut definitions, &mut scopes)?;
    let references = resolve_references(&definitions, &scopes);
    name_exports(&definitions, context);

    let mut symbols = Symbols::default();
    // Top-level names are those of host functions, which are exported as they stand.
    let (top, nested): (Vec<Op>, Vec<Op>) =
        definitions.iter().partition(|op| op.parent() == Some(module));
    for op in top.into_iter().chain(nested) {
        symbols.define(op, op.symbol_name().unwrap_or("spirv_module"));
    }
    for (user, attribute, target) in references {
        let name = target.symbol();
        user.set_attr(attribute, module.context().symbol_attr(&[name]));
        if user.is("gpu.launch_func") {
            launch::replace_launch_func(user, name)?;
        }
    }
    for op in definitions {
        module.body().insert(op, None);
        if op.is("gpu.func") {
            convert_gpu_function(op)?;
        }
    }
    for scope in scopes.into_iter().skip(1).rev() {
        scope.erase();
    }
    module.remove_attr("gpu.container_module");
    Ok(())
}

fn find_definitions(scope: Op, definitions: &mut Vec<Op>, scopes: &mut Vec<Op>) -> Result {
    scopes.push(scope);
    for op in scope.body().ops() {
        if op.has_attr("sym_name") && op.symbol_name().is_none_or(|name| name.contains('\0')) {
            return Err(op.invalid("a symbol's name must be UTF-8 text without NUL"));
        }
        match op.name() {
            "builtin.module" | "gpu.module" => find_definitions(op, definitions, scopes)?,
            "func.func" | "gpu.func" | "memref.global" | "ml_program.global" | "spirv.module" => {
                definitions.push(op);
            }
            name => {
                return Err(op
                    .unsupported(format!("`{name}` cannot stand at the top level of a module"))
                    .help("put it in a `func.func` or a `gpu.func`"));
            }
        }
    }
    Ok(())
}

/// Each op that names a symbol, with the attribute that does so and the symbol's definition.
fn resolve_references(definitions: &[Op], scopes: &[Op]) -> Vec<(Op, &'static str, Op)> {
    let named = definitions.iter().chain(scopes);
    let table: HashMap<(Op, &str), Op> =
        named.filter_map(|&op| Some(((op.parent()?, op.symbol_name()?), op))).collect();
    let resolve = |definition: Op, user: Op| {
        let attribute = reference_attribute(user)?;
        let path = user.attr(attribute)?.as_symbol_path()?;
        let from =
            |scope| path.iter().try_fold(scope, |scope, &name| table.get(&(scope, name)).copied());
        Some((user, attribute, definition.ancestors().find_map(from)?))
    };
    let functions = definitions.iter().filter(|op| !op.is("spirv.module"));
    functions
        .flat_map(|&op| op.descendants().into_iter().filter_map(move |user| resolve(op, user)))
        .collect()
}

/// Exports each kernel under its own name. Upstream's outlining repeats one name in several
/// `gpu.module`s, so a repeated name is exported as `module::kernel`.
fn name_exports(definitions: &[Op], context: &mut PassContext<'_>) {
    let is_kernel = |op: &&Op| {
        !op.has_attr(KERNEL)
            && op.symbol_name().is_some()
            && ["kernel", "gpu.kernel", "spirv.entry_point_abi"]
                .iter()
                .any(|name| op.has_attr(name))
    };
    let mut first: HashMap<&str, Op> = HashMap::new();
    for &kernel in definitions.iter().filter(is_kernel) {
        let name = kernel.symbol();
        let earlier = *first.entry(name).or_insert(kernel);
        let mut export = name.to_owned();
        if earlier != kernel {
            let scope = kernel.parent().and_then(Op::symbol_name).unwrap_or_default();
            export = format!("{scope}::{name}");
            let warning = kernel.warning(format!(
                "two kernels are called `{name}`; this one is exported as `{export}`"
            ));
            context.warnings.push(warning.note(earlier.position(), "the other is here"));
        }
        kernel.set_attr(KERNEL, kernel.context().string_attr(&export));
        if let Some(size) = declared_threadgroup_size(kernel) {
            kernel.set_attr(THREADGROUP_SIZE, size);
        }
    }
}

fn declared_threadgroup_size(kernel: Op) -> Option<Attribute> {
    kernel.attr("known_block_size").or(kernel.attr("gpu.known_block_size")).or_else(|| {
        // The C API cannot open this attribute, but prints it.
        let text = kernel.attr("spirv.entry_point_abi")?.to_string();
        let (list, _) = text.split_once("workgroup_size = [")?.1.split_once(']')?;
        let mut size: Vec<i32> =
            list.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
        size.resize(size.len().max(3), 1);
        Some(kernel.context().i32_array_attr(&size))
    })
}

fn convert_gpu_function(old: Op) -> Result {
    let (inputs, results) = old.signature();
    let function = Builder::before(old).function(old.symbol(), &[], &[]);
    function.region(0).take_blocks(old.region(0));
    for (name, value) in old.attrs() {
        if name.starts_with("mtlc.") || name.starts_with("native.") {
            function.set_attr(&name, value);
        }
    }
    let attributions: Vec<Value> = function.body().arguments().split_off(inputs.len());
    launch::allocate_attributions(old, function.body(), &attributions)?;
    update_signature(function, &results);
    for terminator in function.blocks().into_iter().map(|block| block.terminator()) {
        if terminator.is("gpu.return") {
            Builder::before(terminator).op("func.return").operands(&terminator.operands()).build();
            terminator.erase();
        }
    }
    old.erase();
    Ok(())
}
