//! `mtlc-keep-state`.

mod layout;

use std::collections::{BTreeSet, HashMap};

use mtlc_format::source_type::SourceType;
use mtlc_ir::{
    Attribute, Block, Builder, Op, PassContext, Result, Type, Value,
    conventions::{SOURCE_TYPES, hosts, kernels},
    symbols::Symbols,
};

use self::layout::Layouts;
use crate::{
    globals::{Global, Initializer},
    module::initial_value,
};

const LOAD: &str = "ml_program.global_load";
const STORE: &str = "ml_program.global_store";
const LOOPS: [&str; 2] = ["scf.for", "scf.while"];
const BRANCHES: [&str; 2] = ["scf.if", "scf.index_switch"];

/// Gives each host function an argument for each mutable global that it uses, and a result for each
/// that it stores to. Loads and stores become values, so no later pass knows about state. One
/// initializer computes what all globals start with.
pub fn keep_state(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut globals = module.body().ops();
    globals.retain(|op| op.is("ml_program.global"));
    if globals.is_empty() {
        return Ok(());
    }
    for dialect in ["linalg", "tensor"] {
        module.context().load_dialect(dialect);
    }
    let mut symbols = Symbols::of(module);
    let reached = kernels(module).into_iter().flat_map(|kernel| symbols.reachable_from(kernel));
    if let Some(access) = reached.flat_map(accesses).next() {
        return Err(access
            .unsupported("a kernel cannot use a mutable `ml_program.global`")
            .help("load it in the function that launches the kernel, and pass the value"));
    }
    let users = hosts(module).into_iter().map(|host| (host, accesses(host)));
    let users = Vec::from_iter(users.filter(|(_, accesses)| !accesses.is_empty()));
    let Some(&(first, _)) = users.first() else { return Ok(()) };

    let mut initializer = Initializer::new(first, "state", &mut symbols);
    let mut layouts = Layouts::choose(users.iter().flat_map(|(_, accesses)| accesses).copied());
    let mut variables = HashMap::new();
    for &access in users.iter().flat_map(|(_, accesses)| accesses) {
        if !variables.contains_key(name_of(access)) {
            let global = symbols.referenced_by(access).filter(|op| op.is("ml_program.global"));
            let global = global.ok_or_else(|| access.invalid("there is no such global"))?;
            let builder = initializer.builder().located(global.location());
            let value = first_value(builder, global, access, &layouts)?;
            let variable = Global {
                state: Some(global.symbol()),
                outermost: layouts.outermost(global.symbol()),
                source_type: global
                    .attr(SOURCE_TYPES)
                    .and_then(|it| SourceType::from_name(it.as_str()?)),
                ..initializer.give(value)
            };
            variables.insert(global.symbol(), (variable, value.ty()));
        }
    }
    initializer.finish();
    for (host, accesses) in users {
        rewrite(host, &accesses, &variables, &mut layouts)?;
    }
    // Helpers, which have been inlined, may still name some.
    let named: BTreeSet<_> = accesses(module).into_iter().map(name_of).collect();
    globals.into_iter().filter(|global| !named.contains(global.symbol())).for_each(Op::erase);
    Ok(())
}

fn accesses(scope: Op) -> Vec<Op> {
    let mut ops = scope.descendants();
    ops.retain(|op| op.is(LOAD) || op.is(STORE));
    ops
}

/// The global that `access` loads or stores.
fn name_of(access: Op) -> &'static str {
    access.attr("global").and_then(|path| path.as_symbol_path()?.pop()).unwrap_or_default()
}

/// What `global` starts with, as it is kept. Without a value it holds zeros, and each dynamic size
/// is zero.
fn first_value(builder: Builder, global: Op, user: Op, layouts: &Layouts) -> Result<Value> {
    let ty = global.attr("type").and_then(Attribute::as_type);
    let is_held = |ty: &Type| {
        let element = if ty.is_tensor() && !ty.has_encoding() { ty.element() } else { *ty };
        element.is_index() || element.is_float() || element.integer_width().is_some()
    };
    let ty = ty.filter(is_held).ok_or_else(|| {
        global.unsupported("a mutable global must be a number, or a ranked tensor of numbers")
    })?;
    let value = initial_value(global, user)?;
    if !ty.is_tensor() {
        return Ok(value.map_or_else(|| builder.zero(ty), |value| builder.constant(value)));
    }
    let is_blank = |value: &Attribute| {
        value.ty().element_count() == Some(0)
            || value.as_splat().and_then(Attribute::as_bits) == Some(0)
    };
    if let Some(value) = value.filter(|value| !is_blank(value)) {
        let value = builder.cast("tensor.cast", builder.constant(value), ty);
        return Ok(layouts.stored(builder, global.symbol(), value));
    }
    let sizes = value.map_or(ty, Attribute::ty).shape().into_iter();
    let sizes = Vec::from_iter(sizes.map(|size| builder.index(size.unwrap_or(0))));
    Ok(layouts.blank(builder, global.symbol(), ty, &sizes))
}

fn rewrite(
    host: Op,
    accesses: &[Op],
    variables: &HashMap<&str, (Global, Type)>,
    layouts: &mut Layouts,
) -> Result {
    let mut stored: HashMap<Op, BTreeSet<&str>> = HashMap::new();
    for &store in accesses.iter().filter(|op| op.is(STORE)) {
        for op in store.ancestors().skip(1).take_while(|&op| Some(op) != host.parent()) {
            if op != host && !LOOPS.contains(&op.name()) && !BRANCHES.contains(&op.name()) {
                let message = format!("a global cannot be stored to inside `{}`", op.name());
                return Err(store.unsupported(message));
            }
            stored.entry(op).or_default().insert(name_of(store));
        }
    }
    let (mut globals, mut current) = (Vec::new(), HashMap::new());
    for name in accesses.iter().copied().map(name_of) {
        current.entry(name).or_insert_with(|| {
            let (global, ty) = variables[name];
            let is_stored = stored.get(&host).is_some_and(|names| names.contains(name));
            globals.push(Global { is_stored, ..global });
            host.body().add_argument(ty, host.location())
        });
    }
    let mut threader = Threader { stored, current, layouts };
    threader.block(host.body());
    let changed = globals.iter().filter(|global| global.is_stored).flat_map(|global| global.state);
    threader.pass_on(host.body(), &Vec::from_iter(changed));
    Global::declare(host, &globals);
    Ok(())
}

/// Follows the values of the globals through a function.
struct Threader<'a> {
    /// For each op around a store, the globals that are stored to inside it.
    stored: HashMap<Op, BTreeSet<&'static str>>,
    /// What each global holds here.
    current: HashMap<&'static str, Value>,
    layouts: &'a mut Layouts,
}

impl Threader<'_> {
    fn block(&mut self, block: Block) {
        for op in block.ops() {
            let builder = Builder::before(op);
            if op.is(LOAD) {
                op.replace(&[self.layouts.loaded(builder, name_of(op), self.current[name_of(op)])]);
            } else if op.is(STORE) {
                let value = self.layouts.stored(builder, name_of(op), op.operand(0));
                self.current.insert(name_of(op), value);
                op.erase();
            } else if op.is("tensor.concat") {
                self.layouts.concatenate(op);
            } else if let Some(names) = self.stored.remove(&op) {
                self.carry(op, &Vec::from_iter(names));
            } else {
                op.blocks().into_iter().for_each(|inner| self.block(inner));
            }
        }
    }

    /// Rebuilds a branch or a loop with the globals `names` as its last results.
    fn carry(&mut self, op: Op, names: &[&'static str]) {
        let is_loop = LOOPS.contains(&op.name());
        let before = Vec::from_iter(names.iter().map(|name| self.current[name]));
        let operands = [op.operands(), if is_loop { before.clone() } else { Vec::new() }].concat();
        let types = op.results().into_iter().chain(before.iter().copied()).map(Value::ty);
        let builder = Builder::before(op);
        let new = builder.rebuild(op, &operands, &Vec::from_iter(types));
        for (number, region) in new.regions().into_iter().enumerate() {
            let Some(block) = region.entry() else {
                builder.fill_region(new, number, &[], |_, _| before.clone());
                continue;
            };
            for (&name, &value) in names.iter().zip(&before) {
                let argument = is_loop.then(|| block.add_argument(value.ty(), op.location()));
                self.current.insert(name, argument.unwrap_or(value));
            }
            self.block(block);
            self.pass_on(block, names);
        }
        let mut results = new.results();
        self.current.extend(names.iter().copied().zip(results.split_off(op.results().len())));
        op.replace(&results);
    }

    /// Adds the globals `names` to the operands of the terminator of `block`.
    fn pass_on(&self, block: Block, names: &[&str]) {
        let (end, values) = (block.terminator(), names.iter().map(|&name| self.current[name]));
        end.set_operands(&Vec::from_iter(end.operands().into_iter().chain(values)));
    }
}
