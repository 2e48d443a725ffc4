//! Interprets launch plans, on any device.

mod arena;
mod arguments;
mod assertions;
mod call;
#[cfg(feature = "internal")]
mod contest;
mod expressions;
mod globals;
mod memory;
mod multiply;
mod operator;
mod outputs;
mod snapshot;
mod variants;

use std::{borrow::Cow, rc::Rc, time::Instant};

use mtlc_format::plan::{self, Expr, Extent, Step};
use rustc_hash::FxHashMap;

use self::{
    arena::Arena,
    memory::{Held, Owner, Reference},
};
use crate::{
    ElementType, Error, Module, Number,
    faults::Faults,
    session::{Session, Storage},
};

/// The state of one call.
#[derive(Clone)]
struct Run<'a> {
    module: &'a Module,
    session: &'a Session<'a>,
    name: &'a str,
    scalars: FxHashMap<plan::Scalar, Number>,
    buffers: FxHashMap<plan::Buffer, Reference<'a>>,
    arena: Option<Arena>,
    faults: Faults<'a>,
    deadline: Option<Instant>,
    /// Whether the plan is an initializer, which runs once and so is not worth tuning.
    #[cfg_attr(not(feature = "internal"), expect(dead_code, reason = "only `mtlc tune` asks"))]
    is_initializer: bool,
}

impl<'a> Run<'a> {
    fn new(module: &'a Module, session: &'a Session<'a>, name: &'a str) -> Self {
        let faults = Faults::new(session, &module.shared.clean_words, name);
        let (scalars, buffers) = Default::default();
        Self {
            module,
            session,
            name,
            scalars,
            buffers,
            arena: None,
            faults,
            deadline: None,
            is_initializer: false,
        }
    }

    /// Stores an array of `sizes` in the variables of a parameter.
    fn receive(
        &mut self,
        buffer: plan::Buffer,
        shape: &[Extent],
        sizes: &[u64],
        array: Reference<'a>,
    ) {
        for (extent, size) in shape.iter().zip(sizes) {
            if let Extent::Into(scalar) = extent {
                self.scalars.insert(*scalar, Number::Int(size.cast_signed()));
            }
        }
        self.buffers.insert(buffer, array);
    }

    fn hold(&mut self, buffer: plan::Buffer, held: Held<'a>) {
        self.buffers.insert(buffer, held.into());
    }

    fn steps(&mut self, steps: &'a [Step]) -> Result<(), Error> {
        (0..steps.len()).try_for_each(|place| self.step(&steps[place], &steps[..place]))
    }

    fn step(&mut self, step: &'a Step, earlier: &[Step]) -> Result<(), Error> {
        let session = self.session;
        match step {
            Step::Let { scalar, value } => _ = self.scalars.insert(*scalar, self.evaluate(value)?),
            Step::Allocate { buffer, element, shape } => {
                let storage = self.allocate(*buffer, self.len(*element, shape)?)?;
                self.hold(*buffer, Held::new(storage, Owner::Call));
            }
            Step::Fill { buffer, bytes } => self.fill(*buffer, bytes)?,
            Step::Literal { buffer, bytes } => {
                let held = Held::new(self.module.literal(session, bytes)?, Owner::Other);
                self.hold(*buffer, held.with_bytes(bytes));
            }
            Step::Weight { buffer, name } => {
                self.hold(*buffer, Held::new(self.module.weight(session, name)?, Owner::Other));
            }
            Step::Alias { buffer, source } => {
                _ = self.buffers.insert(*buffer, self.reference(*source)?.clone())
            }
            Step::Borrow { buffer, source } => {
                self.hold(*buffer, Held::new(self.buffer(*source)?.clone(), Owner::Call));
            }
            Step::Update { buffer, element, shape, kept } => {
                let (len, kept) = (self.len(*element, shape)?, self.size(kept)? as usize);
                self.update(*buffer, len, kept.saturating_mul(element.size()))?;
            }
            Step::Release { buffer } => _ = self.buffers.remove(buffer),
            Step::Dispatch { kernel, bindings, constants, threadgroups, faults } => {
                let checks = self.faults.arguments(faults)?;
                self.dispatch(kernel, checks, bindings, constants, threadgroups)?;
            }
            Step::Multiply(product) => self.multiply(product)?,
            Step::Copy { source, target, bytes } => {
                let bytes = self.size(bytes)? as usize;
                session.copy(self.buffer(*source)?, self.buffer(*target)?, bytes)?;
            }
            Step::Read { scalar, buffer, element, index } => {
                let (_, offset) = self.element(*buffer, *element, index)?;
                let (held, bytes) =
                    (self.held(*buffer)?.into_owned(), &mut [0; 8][..element.size()]);
                match held.known.as_ref().and_then(|known| known.get(offset..offset + bytes.len()))
                {
                    Some(known) => bytes.copy_from_slice(known),
                    None => self.faults.read([(&held.storage, offset, &mut *bytes)])?,
                }
                self.scalars.insert(*scalar, Number::from_bytes(*element, bytes));
            }
            Step::Write { value, buffer, element, index } => {
                let (buffer, offset) = self.element(*buffer, *element, index)?;
                let bits = self.bits(self.evaluate(value)?, *element)?;
                session.write(buffer, offset, &bits.to_le_bytes()[..element.size()])?;
            }
            Step::Assert { condition, message } => {
                if self.integer(condition)? == 0 {
                    return Err(self.failure(condition, message, earlier));
                }
            }
            Step::If { condition, then, otherwise } => {
                self.steps(if self.integer(condition)? != 0 { then } else { otherwise })?;
            }
            Step::Choose { variants, otherwise } => {
                let chosen = self.choose(variants, otherwise)?;
                self.steps(chosen)?;
            }
            Step::While { before, condition, body } => loop {
                self.steps(before)?;
                if self.integer(condition)? == 0 {
                    break;
                }
                self.steps(body)?;
                session.check_interrupt()?;
                if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Err(Error::Timeout { name: self.name.into() });
                }
            },
        }
        Ok(())
    }

    fn fill(&self, buffer: plan::Buffer, pattern: &[u8]) -> Result<(), Error> {
        if pattern.is_empty() {
            return Err(self.damaged(format!("buffer {} is filled with no bytes", buffer.0)));
        }
        self.session.fill(self.buffer(buffer)?, pattern)
    }

    fn dispatch(
        &self,
        kernel: &str,
        checks: Option<(Storage, u32)>,
        bindings: &[plan::Buffer],
        constants: &[plan::Constant],
        threadgroups: &[Expr; 3],
    ) -> Result<(), Error> {
        let (word, first) = checks.unzip();
        let mut bound = Vec::with_capacity(1 + bindings.len());
        bound.extend(&word);
        for &buffer in bindings {
            bound.push(self.buffer(buffer)?);
        }
        let mut words = Vec::with_capacity(1 + 2 * constants.len());
        words.extend(first);
        for plan::Constant { element, value } in constants {
            let bits = self.bits(self.evaluate(value)?, *element)?;
            words.push(bits as u32);
            words.extend((element.size() > 4).then_some((bits >> 32) as u32));
        }
        let mut counts = [0; 3];
        for (count, expr) in counts.iter_mut().zip(threadgroups) {
            let wanted = self.integer(expr)?;
            *count = wanted.try_into().map_err(|_| {
                self.stopped(format!("kernel `{kernel}` cannot run {wanted} threadgroups"))
            })?;
        }
        let index = self.module.program().kernel_index(kernel)?;
        self.module.launch(self.session, index, &bound, &words, counts, self.deadline)
    }

    fn buffer(&self, buffer: plan::Buffer) -> Result<&Storage, Error> {
        self.reference(buffer).map(Reference::storage)
    }

    fn held(&self, buffer: plan::Buffer) -> Result<Cow<'_, Rc<Held<'a>>>, Error> {
        self.reference(buffer).map(Reference::held)
    }

    fn reference(&self, buffer: plan::Buffer) -> Result<&Reference<'a>, Error> {
        self.buffers
            .get(&buffer)
            .ok_or_else(|| self.damaged(format!("buffer {} refers to nothing", buffer.0)))
    }

    /// A buffer and the offset of one of its elements.
    fn element(
        &self,
        buffer: plan::Buffer,
        element: ElementType,
        index: &Expr,
    ) -> Result<(&Storage, usize), Error> {
        let (buffer, index) = (self.buffer(buffer)?, self.integer(index)?);
        let count = buffer.len() / element.size();
        match usize::try_from(index) {
            Ok(index) if index < count => Ok((buffer, index * element.size())),
            _ => {
                Err(self.stopped(format!("index {index} is outside an array of {count} elements")))
            }
        }
    }

    /// An error that the arguments caused.
    #[cold]
    fn stopped(&self, cause: String) -> Error {
        Error::Stopped { function: self.name.into(), cause }
    }

    /// An error that no sound plan has.
    #[cold]
    fn damaged(&self, cause: String) -> Error {
        Error::Manifest(format!("the launch plan of `{}` is damaged: {cause}", self.name))
    }
}
