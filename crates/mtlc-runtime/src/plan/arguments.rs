//! The array arguments of a function, and how its plan bears on their overlaps.

use std::{borrow::Cow, cell::LazyCell};

use mtlc_format::{
    effects,
    plan::{Function, Parameter},
};

use crate::{
    Error, Program, Value,
    overlap::{Array, Arrays},
};

/// `conformed` has each of the `given` arguments in the type of its parameter.
pub(super) fn arrays<'a>(
    program: &Program,
    function: &Function,
    given: &'a [Value],
    conformed: &'a [Cow<'_, Value>],
) -> Result<Arrays<'a>, Error> {
    let array = |(index, parameter): (usize, &Parameter)| {
        let Parameter::Array { mutable, .. } = parameter else { return None };
        let (given, value) = (&given[index], &conformed[index]);
        let (contents, is_verbatim) = (value.bytes().into(), given.size() == value.size());
        Some(Array { index, given, contents, is_verbatim, is_tensor: !mutable })
    };
    let arrays = function.parameters.iter().enumerate().filter_map(array).collect();
    let written = LazyCell::new(|| effects::written_parameters(function, program.executable()));
    let keeps_order = || effects::keeps_order(function, program.signatures());
    Arrays::new(&function.name, arrays, |index| written[index], keeps_order)
}
