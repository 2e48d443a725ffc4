//! Reads, replaces and copies the state of an instance, in the layout that the source gave it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::MutexGuard,
};

use mtlc_format::plan::{Function, Global, LITERAL_BYTES, Parameter};

use super::outputs::Place;
use crate::{
    ElementType, Error, Module, Number, Passing, Program, RunOptions, Slot, Value, order,
    session::{Session, Uses},
    state::{Content, State},
    sync::lock,
    types::Declared,
    value::SCALAR_IN_BUFFER,
};

/// One mutable global.
struct Variable<'a> {
    /// No other has it.
    name: String,
    global: &'a Global,
    /// One of those that use it.
    function: &'a Function,
}

impl Program {
    /// The mutable globals that the functions use, each with a name of its own.
    pub fn globals(&self) -> Vec<Slot> {
        self.variables().iter().map(Variable::slot).collect()
    }

    fn variables(&self) -> Vec<Variable<'_>> {
        let mut found = BTreeMap::new();
        for function in self.plans() {
            for global in &function.globals {
                let Some(name) = global.state.clone() else { continue };
                let variable = Variable { name, global, function };
                found.entry((&global.initializer, global.position)).or_insert(variable);
            }
        }
        let (mut all, mut counts) = (Vec::from_iter(found.into_values()), HashMap::new());
        all.iter().for_each(|it| *counts.entry(&it.global.state).or_insert(0) += 1);
        // Two input files may each have a global of one name.
        for variable in all.iter_mut().filter(|it| counts[&it.global.state] > 1) {
            variable.name = format!("{}/{}", variable.function.name, variable.name);
        }
        all
    }
}

impl Variable<'_> {
    fn slot(&self) -> Slot {
        let is_scalar = matches!(self.global.parameter, Parameter::Scalar { .. });
        let passing = if is_scalar { Passing::Scalar } else { Passing::Tensor };
        let (element, shape) = self.ty();
        let slot = Slot::typed(passing, element, self.global.source_type, shape);
        Slot { name: Some(self.name.clone()), ..slot }
    }

    /// As the source has it.
    fn ty(&self) -> (ElementType, Vec<Option<u64>>) {
        let (element, shape) = self.global.parameter.ty();
        (element, self.in_source_order(shape))
    }

    fn in_source_order<T>(&self, mut sizes: Vec<T>) -> Vec<T> {
        if let Some(moved) = sizes.get_mut(..=self.global.outermost) {
            moved.rotate_left(1);
        }
        sizes
    }

    fn read(&self, session: &Session<'_>, content: &Content) -> Result<Value, Error> {
        let element = self.global.parameter.ty().0;
        let mut value = match content {
            Content::Scalar(number) => {
                // On the host an `index` has 64 bits.
                let is_wide = matches!(*number, Number::Int(it) if i32::try_from(it).is_err());
                let element = if is_wide { ElementType::I64 } else { element };
                let bits = number.to_bits(element).unwrap_or_default();
                Value::new(element, Vec::new(), bits.to_le_bytes()[..element.size()].into())?
            }
            Content::Array { storage, shape, .. } => {
                let bytes = session.read(storage, 0, storage.len())?;
                let shape = self.in_source_order(shape.clone());
                let (before, along) = self.split(&shape);
                Value::from_device(element, shape, transposed(bytes, along, before))?
            }
        };
        value.set_source_type(self.global.source_type);
        Ok(value)
    }

    /// The product of the sizes before the axis that is kept outermost, and that axis's size.
    fn split(&self, shape: &[u64]) -> (usize, usize) {
        let axis = self.global.outermost;
        let before = shape.iter().take(axis).copied().fold(1, u64::saturating_mul);
        (before as usize, shape.get(axis).map_or(1, |&size| size as usize))
    }

    /// `value`, which is on the host, as the state keeps it.
    fn write(
        &self,
        module: &Module,
        session: &Session<'_>,
        value: &Value,
    ) -> Result<Content, Error> {
        let bad = |problem| Error::Value(format!("global `{}`: {problem}", self.name));
        let (element, shape) = self.ty();
        let is_scalar = matches!(self.global.parameter, Parameter::Scalar { .. });
        if is_scalar
            && (element, value.element()) == (ElementType::Index, ElementType::I64)
            && value.shape().is_empty()
        {
            return Ok(Content::Scalar(Number::from_bytes(ElementType::I64, value.bytes())));
        }
        let declared = Declared { element: Some(element), source_type: self.global.source_type };
        declared.check(value).map_err(bad)?;
        let value = value.conform(element, &shape).map_err(bad)?;
        if is_scalar {
            return Ok(Content::Scalar(Number::from_bytes(element, value.bytes())));
        }
        let (before, along) = self.split(value.shape());
        let (bytes, mut shape) =
            (transposed(value.bytes().into(), before, along), value.shape().to_vec());
        if let Some(moved) = shape.get_mut(..=self.global.outermost) {
            moved.rotate_right(1);
        }
        let is_known = bytes.len() <= LITERAL_BYTES
            && module.place_of(&self.global.initializer, self.global.position) == Place::Both;
        let storage = session.upload(&bytes)?;
        Ok(Content::Array { storage, shape, known: is_known.then(|| bytes.into()) })
    }
}

/// The transpose of a matrix whose elements are runs of bytes.
fn transposed(bytes: Vec<u8>, rows: usize, columns: usize) -> Vec<u8> {
    if bytes.is_empty() || rows == 1 || columns == 1 {
        return bytes;
    }
    let (run, mut result) = (bytes.len() / rows / columns, Vec::with_capacity(bytes.len()));
    for column in 0..columns {
        for row in 0..rows {
            result.extend_from_slice(&bytes[(row * columns + column) * run..][..run]);
        }
    }
    result
}

impl Module {
    /// A copy on the host of each of the [globals](Program::globals), with its name.
    pub fn state(&self) -> Result<Vec<(String, Value)>, Error> {
        let (variables, mut state) = (self.program().variables(), self.take_state()?);
        state.check()?;
        self.initialize_all(&variables, &mut state)?;
        let uses = Uses::default();
        let session = Session::open(self.device(), &uses)?;
        let mut values = Vec::new();
        for variable in variables {
            let Global { initializer, position, .. } = variable.global;
            let value = variable.read(&session, &state.contents[initializer][*position])?;
            values.push((variable.name, value));
        }
        session.finish().map(|()| values)
    }

    /// Gives the named globals these values, and leaves the others. If it fails, nothing changes.
    /// State that is [lost](Error::StateLost) needs a value for every global.
    pub fn set_state(&self, values: &[(String, Value)]) -> Result<(), Error> {
        let variables = self.program().variables();
        let by_name = HashMap::<_, _>::from_iter(variables.iter().map(|it| (&it.name, it)));
        let mut given = BTreeMap::new();
        for (name, value) in values {
            let missing = || Error::NotFound { kind: "global", name: name.clone() };
            let variable = *by_name.get(name).ok_or_else(missing)?;
            if variable.slot().passing == Passing::Scalar && value.buffer().is_some() {
                return Err(Error::Value(format!("global `{name}`: {SCALAR_IN_BUFFER}")));
            }
            let fetched = value.buffer().map(|_| value.to_host()).transpose()?;
            if given.insert(name, (variable, value, fetched)).is_some() {
                return Err(Error::Value(format!("global `{name}` is given twice")));
            }
        }
        let mut state = self.take_state()?;
        if given.len() < variables.len() {
            state.check()?;
        }
        self.initialize_all(&variables, &mut state)?;
        let (mut contents, uses) = (state.contents.clone(), Uses::default());
        let session = Session::open(self.device(), &uses)?;
        for (variable, value, fetched) in given.into_values() {
            let content = variable.write(self, &session, fetched.as_ref().unwrap_or(value))?;
            if let Some(all) = contents.get_mut(&variable.global.initializer) {
                all[variable.global.position] = content;
            }
        }
        session.finish()?;
        *state = State::holding(contents);
        Ok(())
    }

    /// Another [instance](Self::instance), whose state is a copy of this one's. The copy is made on
    /// the device.
    pub fn fork(&self) -> Result<Self, Error> {
        let state = self.take_state()?;
        state.check()?;
        let (mut contents, uses) = (state.contents.clone(), Uses::default());
        let session = Session::open(self.device(), &uses)?;
        for content in contents.values_mut().flatten() {
            if let Content::Array { storage, .. } = content {
                *storage = session.duplicate(storage)?;
            }
        }
        session.finish()?;
        let copy = self.instance();
        *lock(&copy.state) = State::holding(contents);
        Ok(copy)
    }

    /// The state, once the calls that use it have ended.
    fn take_state(&self) -> Result<MutexGuard<'_, State>, Error> {
        order::follow(None, |claims| claims.add(&self.line, true))?;
        Ok(lock(&self.state))
    }

    fn initialize_all(&self, variables: &[Variable<'_>], state: &mut State) -> Result<(), Error> {
        for Variable { global: Global { initializer, .. }, function, .. } in variables {
            if !state.contents.contains_key(initializer) {
                let contents = self.initialize(initializer, function, &RunOptions::default())?;
                state.contents.insert(initializer.clone(), contents);
            }
        }
        Ok(())
    }
}
