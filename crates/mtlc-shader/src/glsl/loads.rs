//! naga reads `a.b` by loading all of `a`. That fails if `a` ends in a runtime array, races with
//! threads that write its other members, and hides which word an atomic function is given.

use naga::{Arena, Expression, Module};

use crate::walk;

/// Turns each load whose result is only selected from into a load of the selected part. `text` is
/// what the module was parsed from.
pub(super) fn narrow(module: &mut Module, text: &str) {
    for function in walk::functions(module) {
        narrow_expressions(&mut function.expressions, text);
    }
}

fn narrow_expressions(expressions: &mut Arena<Expression>, text: &str) {
    let handles: Vec<_> = expressions.iter().map(|(handle, _)| handle).collect();
    for pair in handles.windows(2) {
        let (load, user) = (pair[0], pair[1]);
        let Expression::Load { pointer } = expressions[load] else { continue };
        // Constructors take a loaded value apart too, but only a selection is its sole user.
        let [whole, part] = [load, user].map(|each| expressions.get_span(each).to_range());
        let added = whole.zip(part).and_then(|(whole, part)| text.get(whole.end..part.end));
        let field = added.and_then(|added| added.strip_prefix(" . "));
        let is_selection = field.is_some_and(|field| !field.contains(' '));
        match expressions[user] {
            Expression::AccessIndex { base, index } if base == load && is_selection => {
                *expressions.get_mut(load) = Expression::AccessIndex { base: pointer, index };
                *expressions.get_mut(user) = Expression::Load { pointer: load };
            }
            Expression::ArrayLength(array) if array == load => {
                *expressions.get_mut(load) = Expression::ArrayLength(pointer);
                *expressions.get_mut(user) = Expression::ArrayLength(pointer);
            }
            _ => {}
        }
    }
}
