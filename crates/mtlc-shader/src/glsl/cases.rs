//! naga's back end miscounts the cases of a `switch` that share a body, and then falls through to
//! the wrong one.

use naga::{Block, Module, Span, Statement};

use crate::walk;

/// Where a body falls through, gives each label a body of its own.
pub(super) fn separate(module: &mut Module) {
    for function in walk::functions(module) {
        walk::statements(&mut function.body, &mut |statement| {
            let Statement::Switch { cases, .. } = statement else { return };
            if cases.iter().any(|case| case.fall_through && !case.body.is_empty()) {
                for case in cases.iter_mut().filter(|case| case.body.is_empty()) {
                    case.body.push(Statement::Block(Block::new()), Span::UNDEFINED);
                }
            }
        });
    }
}
