//! Keeps the numbers of arguments and results, where equal bits can stand for different ones.

use mtlc_format::{manifest::Argument, plan::Parameter};

use crate::{ElementType, Error, Outcome, Program, SourceType, Value};

/// What the elements of an argument or result are taken for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    /// `None` if the bytes may be anything.
    pub element: Option<ElementType>,
    /// What the source says beyond that.
    pub source_type: Option<SourceType>,
}

impl Declared {
    /// Those of a function's parameters. There are none if the program has no such function.
    pub fn of_function(program: &Program, name: &str) -> Vec<Self> {
        let (Ok(function), Some(manifest)) = (program.function(name), program.manifest()) else {
            return Vec::new();
        };
        let declare = |(index, parameter): (usize, &Parameter)| {
            let (Parameter::Array { element, .. } | Parameter::Scalar { element, .. }) = *parameter;
            // Version 1 does not say which bytes are 8-bit floats or narrow integers.
            let is_known = manifest.version > 1 || element != ElementType::I8;
            let source_type = function.source_types.parameter(index);
            Self { element: is_known.then_some(element), source_type }
        };
        function.parameters.iter().enumerate().map(declare).collect()
    }

    /// Those of a kernel's arguments, as far as they are known.
    pub fn of_kernel(program: &Program, name: &str) -> Vec<Self> {
        let kernel = program.kernel_index(name).ok().and_then(|index| program.signature(index));
        let Some(kernel) = kernel else { return Vec::new() };
        let declare = |(index, argument): (usize, &Argument)| {
            let element = match argument {
                Argument::Buffer(ty) => Some(ty.element),
                Argument::Scalar { element } => Some(*element),
                Argument::Opaque(buffer) => buffer.element,
                Argument::Pointer(declared) | Argument::Value(declared) => declared.element,
                Argument::Image(_) | Argument::Sampler(_) => None,
            };
            Self { element, source_type: kernel.source_type(index) }
        };
        kernel.arguments.iter().enumerate().map(declare).collect()
    }

    /// Says why the numbers of `value` would be other ones as this type. A value without a sign
    /// is bits, and whether its element type suits is checked elsewhere.
    pub fn check(self, value: &Value) -> Result<(), String> {
        let (Some(element), Some(given)) = (self.element, value.source_type()) else {
            return Ok(());
        };
        let is_index = element == ElementType::Index && given.storage().size() >= 4;
        let wanted = self.source_type.or(is_index.then_some(SourceType::Signed(32)));
        let name = match wanted {
            _ if is_index => "a 32-bit index".into(),
            Some(wanted) => wanted.to_string(),
            None => element.to_string(),
        };
        let integers = wanted.filter(|wanted| !matches!(wanted, SourceType::Float8(_)));
        let is_integer = !matches!(given, SourceType::Float8(_));
        let suits = given.is_whole_integer()
            || wanted == Some(given)
            || (is_integer && integers.is_some_and(|wanted| wanted.bits() == given.bits()));
        if !suits {
            return Err(format!("expected elements of {name}, got {}", value.type_name()));
        }
        let Some(wanted) = integers.filter(|_| is_index || element == value.element()) else {
            return Ok(());
        };
        let (range, widest) = (wanted.range(), given.range());
        let is_bits = given == SourceType::Signless(wanted.bits());
        if is_bits || (range.contains(widest.start()) && range.contains(widest.end())) {
            return Ok(());
        }
        if value.buffer().is_some() {
            return Err(format!("not every {given} fits in {name}, and a buffer is not checked"));
        }
        let misfit = value.bits().map(|bits| given.integer(bits)).find(|n| !range.contains(n));
        misfit.map_or(Ok(()), |number| Err(format!("{number} does not fit in {name}")))
    }
}

/// Refuses an argument whose numbers would be other ones as its parameter's type.
pub fn check(name: &str, parameters: &[Declared], arguments: &[Value]) -> Result<(), Error> {
    for (index, (parameter, value)) in parameters.iter().zip(arguments).enumerate() {
        let bad = |problem| Error::Argument { name: name.into(), index, problem };
        parameter.check(value).map_err(bad)?;
    }
    Ok(())
}

/// Checks the numbers of `arguments`, makes the call, and gives what it wrote the source types of
/// the parameters, or failing that of the arguments.
pub fn guard(
    name: &str,
    parameters: &[Declared],
    arguments: &mut [Value],
    call: impl FnOnce(&mut [Value]) -> Result<Outcome, Error>,
) -> Result<Outcome, Error> {
    check(name, parameters, arguments)?;
    let given = Vec::from_iter(arguments.iter().map(Value::source_type));
    let outcome = call(arguments)?;
    for &index in &outcome.written {
        let value = &mut arguments[index];
        let declared = parameters.get(index).and_then(|parameter| parameter.source_type);
        let declared = declared.filter(|ty| ty.storage() == value.element());
        value.set_source_type(declared.or(given[index]));
    }
    Ok(outcome)
}
