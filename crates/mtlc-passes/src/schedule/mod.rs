//! Schedules: the ways in which a dispatch becomes a kernel.

use mtlc_ir::Value;

/// What the symbols of a dispatch's `threadgroups` map stand for: each of `arguments` that is an
/// `index`, and each dynamic axis of the others.
pub fn size_symbols(arguments: &[Value]) -> Vec<(Value, Option<usize>)> {
    let mut symbols = Vec::new();
    for &argument in arguments {
        if argument.ty().is_index() {
            symbols.push((argument, None));
        }
        let dynamic =
            argument.ty().shape().into_iter().enumerate().filter(|(_, size)| size.is_none());
        symbols.extend(dynamic.map(|(axis, _)| (argument, Some(axis))));
    }
    symbols
}
