//! Visiting naga's IR.

use naga::{Arena, Block, Expression, Function, Handle, Module, Statement, Type};

/// The helpers and the entry points.
pub(super) fn functions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    helpers.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function))
}

/// Visits each mention of a type, except in other types.
pub(super) fn types(module: &mut Module, visit: &impl Fn(&mut Handle<Type>)) {
    let expressions = |arena: &mut Arena<Expression>| {
        for (_, expression) in arena.iter_mut() {
            if let Expression::Compose { ty, .. } | Expression::ZeroValue(ty) = expression {
                visit(ty);
            }
        }
    };
    expressions(&mut module.global_expressions);
    module.constants.iter_mut().for_each(|(_, constant)| visit(&mut constant.ty));
    module.overrides.iter_mut().for_each(|(_, constant)| visit(&mut constant.ty));
    module.global_variables.iter_mut().for_each(|(_, global)| visit(&mut global.ty));
    for function in functions(module) {
        expressions(&mut function.expressions);
        function.arguments.iter_mut().for_each(|argument| visit(&mut argument.ty));
        function.result.iter_mut().for_each(|result| visit(&mut result.ty));
        function.local_variables.iter_mut().for_each(|(_, local)| visit(&mut local.ty));
    }
}

/// The blocks directly inside `statement`.
pub(super) fn blocks(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => vec![first, second],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
}

/// Visits the statements of `block` at any depth.
pub(super) fn statements(block: &mut Block, visit: &mut impl FnMut(&mut Statement)) {
    for statement in block.iter_mut() {
        visit(statement);
        blocks(statement).into_iter().for_each(|inner| statements(inner, visit));
    }
}
