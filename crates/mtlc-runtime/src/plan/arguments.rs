//! The arguments of a function, and how its plan bears on their overlaps.

use std::{borrow::Cow, cell::LazyCell};

use mtlc_format::{
    effects,
    plan::{Extent, Function, Parameter},
};

use crate::{
    Device, Error, Program, Value,
    overlap::{Array, Arrays},
    session::Uses,
    value::{NO_TENSOR, SCALAR_IN_BUFFER, type_name},
};

/// Each of `arguments` in the type of its parameter, and the buffers among them.
pub(super) fn conform<'a>(
    device: &Device,
    function: &Function,
    arguments: &'a [Value],
) -> Result<(Vec<Cow<'a, Value>>, Uses), Error> {
    if arguments.len() != function.parameters.len() {
        let types = function.parameters.iter().map(Parameter::ty);
        let names = types.map(|(element, shape)| type_name(element, shape.into_iter()));
        return Err(Error::ArgumentCount {
            name: function.name.clone(),
            expected: names.collect(),
            given: arguments.len(),
        });
    }
    let (count, mut shape) = (arguments.len(), Vec::new());
    let (mut conformed, mut uses) = (Vec::with_capacity(count), Uses::with_capacity(count));
    for (index, (parameter, value)) in function.parameters.iter().zip(arguments).enumerate() {
        let bad = |problem| Error::Argument { name: function.name.clone(), index, problem };
        let (element, extents) = match parameter {
            Parameter::Array { element, shape, .. } => (*element, &shape[..]),
            Parameter::Scalar { element, .. } => (*element, &[][..]),
        };
        shape.clear();
        shape.extend(extents.iter().map(|extent| match *extent {
            Extent::Fixed(size) => Some(size),
            Extent::Into(_) => None,
        }));
        conformed.push(value.conform(element, &shape).map_err(bad)?);
        let Some(buffer) = value.buffer() else { continue };
        let sharing = || {
            arguments
                .iter()
                .filter_map(Value::buffer)
                .filter(|other| other.is_beside(buffer))
                .count()
        };
        match *parameter {
            Parameter::Scalar { .. } => Err(SCALAR_IN_BUFFER.into()),
            Parameter::Array { mutable: true, .. } if value.is_given_up() => Err(NO_TENSOR.into()),
            _ if value.is_given_up() && !buffer.is_whole() => {
                Err("only a whole buffer can be given up, and it is in a range of one".into())
            }
            _ if value.is_given_up() && sharing() > 1 => {
                Err("its buffer is given up, and is another argument too".into())
            }
            Parameter::Array { mutable, .. } => {
                uses.add(device, &buffer.kept, buffer.span(mutable || value.is_given_up()))
            }
        }
        .map_err(bad)?;
    }
    Ok((conformed, uses))
}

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
    let mut arrays = Vec::with_capacity(given.len());
    arrays.extend(function.parameters.iter().enumerate().filter_map(array));
    let written = LazyCell::new(|| effects::written_parameters(function, program.executable()));
    let keeps_order = || effects::keeps_order(function, program.signatures());
    Arrays::new(&function.name, arrays, |index| written[index], keeps_order)
}
