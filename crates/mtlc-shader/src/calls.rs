//! Calls that pass a pointer to a part of a variable, which SPIR-V forbids and naga cannot write.

use std::mem;

use naga::{
    AddressSpace, Arena, Block, Expression, Function, GlobalVariable, Handle, LocalVariable,
    MemoryDecorations, Module, Span, Statement, Type, TypeInner,
};

/// Passes a copy of each such part, and copies it back after the call. Nothing can tell, since the
/// language forbids a callee to reach written memory in two ways.
pub(super) fn pass_whole_variables(module: &mut Module) {
    let pointers = |function: &Function| {
        let types = function.arguments.iter().map(|argument| &module.types[argument.ty].inner);
        let pointer = |ty: &TypeInner| match *ty {
            TypeInner::Pointer { base, space } => Some((base, space)),
            _ => None,
        };
        types.map(pointer).collect()
    };
    let parameters = module.functions.iter().map(|(_, function)| pointers(function)).collect();
    let mut copier = Copier { parameters, globals: &mut module.global_variables };
    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    for function in helpers.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function)) {
        let mut body = mem::take(&mut function.body);
        copier.rewrite(&mut body, function);
        function.body = body;
    }
}

/// What a parameter points to, and where.
type Pointer = (Handle<Type>, AddressSpace);

struct Copier<'a> {
    /// Those of each function.
    parameters: Vec<Vec<Option<Pointer>>>,
    globals: &'a mut Arena<GlobalVariable>,
}

impl Copier<'_> {
    fn rewrite(&mut self, block: &mut Block, function: &mut Function) {
        for (mut statement, span) in mem::take(block).span_into_iter() {
            let mut after = Block::new();
            blocks(&mut statement).into_iter().for_each(|inner| self.rewrite(inner, function));
            if let Statement::Call { function: callee, arguments, .. } = &mut statement {
                for (index, argument) in arguments.iter_mut().enumerate() {
                    if let Some(pointer) = self.parameters[callee.index()][index]
                        && let Expression::Access { .. } | Expression::AccessIndex { .. } =
                            function.expressions[*argument]
                    {
                        let whole = self.variable(function, pointer, span);
                        let part = mem::replace(argument, whole);
                        copy(block, function, [part, whole], span);
                        copy(&mut after, function, [whole, part], span);
                    }
                }
            }
            block.push(statement, span);
            block.append(&mut after);
        }
    }

    fn variable(
        &mut self,
        function: &mut Function,
        pointer: Pointer,
        span: Span,
    ) -> Handle<Expression> {
        let (ty, space) = pointer;
        let variable = if space == AddressSpace::Function {
            let local = LocalVariable { name: None, ty, init: None };
            Expression::LocalVariable(function.local_variables.append(local, span))
        } else {
            let memory_decorations = MemoryDecorations::empty();
            let global = GlobalVariable {
                name: None,
                space,
                binding: None,
                ty,
                init: None,
                memory_decorations,
            };
            Expression::GlobalVariable(self.globals.append(global, span))
        };
        function.expressions.append(variable, span)
    }
}

fn copy(
    block: &mut Block,
    function: &mut Function,
    [from, to]: [Handle<Expression>; 2],
    span: Span,
) {
    let value = function.expressions.append(Expression::Load { pointer: from }, span);
    block.push(Statement::Emit(function.expressions.range_from(value.index())), span);
    block.push(Statement::Store { pointer: to, value }, span);
}

/// The blocks directly inside `statement`.
fn blocks(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => vec![first, second],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
}
