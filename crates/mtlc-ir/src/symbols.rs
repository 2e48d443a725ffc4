//! The symbols of a flat module, and the references between them.

use std::collections::{HashMap, HashSet};

use crate::Op;

/// The top-level ops of a module by name.
#[derive(Default)]
pub struct Symbols {
    ops: HashMap<&'static str, Op>,
    /// For each name that was wanted twice, the number to try next.
    numbers: HashMap<String, usize>,
}

impl Symbols {
    /// The symbols that `module` defines now.
    pub fn of(module: Op) -> Self {
        let ops = module.body().ops().into_iter().filter_map(|op| Some((op.symbol_name()?, op)));
        Self { ops: ops.collect(), numbers: HashMap::new() }
    }

    /// The op called `name`.
    pub fn get(&self, name: &str) -> Option<Op> {
        self.ops.get(name).copied()
    }

    /// Names `op` as `wanted`, or with a number after it if that is taken, and records it.
    pub fn define(&mut self, op: Op, wanted: &str) -> &'static str {
        let mut name = wanted.to_owned();
        while self.get(&name).is_some() {
            let number = self.numbers.entry(wanted.to_owned()).or_default();
            name = format!("{wanted}_{number}");
            *number += 1;
        }
        op.set_attr("sym_name", op.context().string_attr(&name));
        let name = op.symbol_name().unwrap_or_default();
        self.ops.insert(name, op);
        name
    }

    /// The function or global that `user` refers to, if it refers to one.
    pub fn referenced_by(&self, user: Op) -> Option<Op> {
        self.get(user.attr(reference_attribute(user)?)?.as_symbol_path()?.pop()?)
    }

    /// `root` and every symbol that it refers to, at any depth.
    pub fn reachable_from(&self, root: Op) -> Vec<Op> {
        let (mut reached, mut seen) = (vec![root], HashSet::from([root]));
        let mut next = 0;
        while let Some(&op) = reached.get(next) {
            let referenced =
                op.descendants().into_iter().filter_map(|user| self.referenced_by(user));
            reached.extend(referenced.filter(|&symbol| seen.insert(symbol)));
            next += 1;
        }
        reached
    }
}

/// The attribute in which `op` names a symbol.
pub fn reference_attribute(op: Op) -> Option<&'static str> {
    match op.name() {
        "func.call" => Some("callee"),
        "func.constant" => Some("value"),
        "gpu.launch_func" => Some("kernel"),
        "memref.get_global" => Some("name"),
        "ml_program.global_load" | "ml_program.global_store" => Some("global"),
        _ => None,
    }
}
