//! Runs and times the variants of a dispatch in the middle of a call, for `mtlc tune`.

use std::time::Duration;

use mtlc_format::{
    manifest::Argument,
    plan::{Step, Variant},
};

use super::{Run, variants::Wanted};
use crate::{
    ElementType, Error, Module, Value,
    judge::{Contest, Judge},
    session::{Storage, zeros},
};

impl Module {
    /// This module, whose calls consult `judge`.
    pub fn judged_by(mut self, judge: Judge) -> Self {
        self.judge = Some(judge.into());
        self
    }
}

struct Trials<'run, 'a> {
    run: &'run mut Run<'a>,
    variants: &'a [Variant],
    usual: &'a [Step],
    kernel: &'a str,
    sizes: Vec<i64>,
    results: Vec<(ElementType, Storage)>,
    /// What the results held before any variant ran.
    saved: Option<Vec<Storage>>,
}

impl<'a> Run<'a> {
    /// Lets the module's judge, if it has one, compare `variants` with `usual`.
    pub(super) fn hold_contest(
        &mut self,
        variants: &'a [Variant],
        usual: &'a [Step],
    ) -> Result<(), Error> {
        let (module, last) =
            (self.module, usual.iter().rfind(|step| matches!(step, Step::Dispatch { .. })));
        let judge = module.judge.as_ref().filter(|_| !self.is_initializer);
        let (Some(judge), Some(Step::Dispatch { kernel, bindings, constants, .. })) = (judge, last)
        else {
            return Ok(());
        };
        let (program, mut results) = (module.program(), Vec::new());
        let index = program.kernel_index(kernel)?;
        let arguments = program.signature(index).into_iter().flat_map(|it| &it.arguments);
        let types = Vec::from_iter(arguments.filter_map(|argument| match argument {
            Argument::Buffer(buffer) => Some(buffer),
            _ => None,
        }));
        let hidden = types.iter().flat_map(|ty| &ty.shape).filter(|size| size.is_none()).count();
        let sizes = constants[constants.len().saturating_sub(hidden)..].iter();
        let sizes = sizes.map(|size| self.integer(&size.value)).collect::<Result<_, _>>()?;
        let elements = types.iter().map(|ty| ty.element);
        // From the end, because a kernel with checks has one more binding at the start.
        let immutable = program.executable().pipelines[index].immutable_bindings.iter().rev();
        let bound = bindings.iter().rev().zip(elements.rev()).zip(immutable);
        for ((&buffer, element), _) in bound.filter(|(_, is_immutable)| !**is_immutable) {
            results.push((element, self.buffer(buffer)?.clone()));
        }
        let mut trials = Trials { run: self, variants, usual, kernel, sizes, results, saved: None };
        judge(&mut trials)?;
        if trials.saved.is_some() { trials.restore() } else { Ok(()) }
    }
}

impl<'a> Trials<'_, 'a> {
    fn variant(&self, name: &str) -> Option<&'a Variant> {
        self.variants.iter().find(|variant| variant.gpu.as_deref() == Some(name))
    }

    fn steps(&self, name: Option<&str>) -> Result<&'a [Step], Error> {
        let Some(name) = name else { return Ok(self.usual) };
        let found = self.variant(name).map(|variant| &variant.steps[..]);
        found.ok_or_else(|| Error::NotFound { kind: "variant", name: name.into() })
    }

    /// A variant must not find the results of another: it might leave them, or update them again.
    fn restore(&mut self) -> Result<(), Error> {
        let session = self.run.session;
        let results = self.results.iter().map(|(_, storage)| storage);
        match &self.saved {
            Some(saved) => {
                results.zip(saved).try_for_each(|(to, from)| session.copy(from, to, to.len()))
            }
            None => {
                self.saved =
                    Some(results.map(|it| session.duplicate(it)).collect::<Result<_, _>>()?);
                Ok(())
            }
        }
    }
}

impl Contest for Trials<'_, '_> {
    fn kernel(&self) -> &str {
        self.kernel
    }

    fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    fn prepare(&mut self, names: &[&str]) -> Result<Vec<bool>, Error> {
        let module = self.run.module;
        let runnable = |name: &&str| self.variant(name).filter(|it| module.can_run_all(&it.steps));
        let variants = Vec::from_iter(names.iter().map(runnable));
        let steps = variants.iter().flatten().flat_map(|variant| variant.steps.clone());
        module.prepare_steps(&Vec::from_iter(steps), Wanted::Certain)?;
        Ok(variants.iter().map(Option::is_some).collect())
    }

    fn results(&mut self, name: Option<&str>) -> Result<Vec<Value>, Error> {
        self.restore()?;
        self.run.steps(self.steps(name)?)?;
        let read = |(element, storage): &(ElementType, Storage)| {
            let count = storage.len() / element.size();
            let mut bytes = zeros(count * element.size())?;
            self.run.faults.read([(storage, 0, &mut bytes[..])])?;
            Value::from_device(*element, vec![count as u64], bytes)
        };
        self.results.iter().map(read).collect()
    }

    fn time(&mut self, name: Option<&str>, runs: u32) -> Result<Duration, Error> {
        if self.saved.is_none() {
            self.restore()?;
        }
        let (session, steps) = (self.run.session, self.steps(name)?);
        Ok(session.time(|| (0..runs).try_for_each(|_| self.run.steps(steps)))? / runs)
    }
}
