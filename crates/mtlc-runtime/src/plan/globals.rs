//! Gives a call the values of its globals, which initializers compute when they are first needed.

use std::{cell::Cell, collections::HashSet, sync::Arc};

use mtlc_format::plan::{Function, Global, Parameter, Step};

use super::{
    Run,
    memory::{Held, Owner},
    outputs::Place,
    variants::Wanted,
};
use crate::{
    Error, Module, RunOptions, log,
    module::once,
    session::{Session, Uses},
    state::{Content, State},
};

impl Module {
    /// What the globals of `function` hold, in their order.
    pub(super) fn globals(
        &self,
        function: &Function,
        state: &mut State,
        options: &RunOptions,
    ) -> Result<Vec<Content>, Error> {
        let mut contents = Vec::with_capacity(function.globals.len());
        for run in function.globals.chunk_by(|a, b| a.has_source_of(b)) {
            let (name, constants) = (&*run[0].initializer, &self.shared.constants);
            let shared: Arc<[Content]>;
            let all = if run[0].state.is_none() {
                shared = once(constants, name, || self.compute_constants(name, function, options))?;
                &shared[..]
            } else {
                if !state.contents.contains_key(name) {
                    state.contents.insert(name.into(), self.initialize(name, function, options)?);
                }
                &state.contents[name]
            };
            for global in run {
                let lacking =
                    || Error::Manifest(format!("initializer `{name}` has too few results"));
                contents.push(all.get(global.position).ok_or_else(lacking)?.clone());
            }
        }
        Ok(contents)
    }

    fn compute_constants(
        &self,
        name: &str,
        function: &Function,
        options: &RunOptions,
    ) -> Result<Arc<[Content]>, Error> {
        let contents = self.initialize(name, function, options)?;
        let plans = self.program().manifest().into_iter().flat_map(|manifest| manifest.plans());
        let steps = plans.filter(|plan| plan.name != name).flat_map(Function::all_steps);
        let needed: HashSet<&str> = steps
            .filter_map(
                |step| if let Step::Weight { name, .. } = step { Some(&**name) } else { None },
            )
            .collect();
        self.forget_weights(|weight| !needed.contains(weight));
        Ok(contents.into())
    }

    /// Runs the initializer `name` for a call of `function`.
    pub(super) fn initialize(
        &self,
        name: &str,
        function: &Function,
        options: &RunOptions,
    ) -> Result<Vec<Content>, Error> {
        log::trace(format_args!("running the initializer `{name}`"));
        let (plan, uses) = (self.program().initializer(name)?, Uses::default());
        self.prepare_steps(&plan.steps, Wanted::Certain)?;
        let session = Session::open_for_call(self.device(), &uses, options.interrupt.as_ref())?;
        let mut run = Run { is_initializer: true, ..Run::new(self, &session, &function.name) };
        let outputs = plan.results.iter().enumerate();
        let outputs = outputs.map(|(position, output)| (output, self.place_of(name, position)));
        let left = run.complete(plan, &Vec::from_iter(outputs), options)?;
        session.finish()?;
        run.faults.release();
        Ok(left.into_iter().map(Content::from).collect())
    }

    /// Where a new value of a global is wanted.
    pub(super) fn place_of(&self, initializer: &str, position: usize) -> Place {
        if self.program().is_watched(initializer, position) { Place::Both } else { Place::Device }
    }
}

impl<'a> Run<'a> {
    /// Stores the `contents` of `globals` in their variables. An update that overwrites state sets
    /// `is_overwritten`.
    pub(super) fn receive_globals(
        &mut self,
        globals: &[Global],
        contents: &[Content],
        is_overwritten: &'a Cell<bool>,
    ) -> Result<(), Error> {
        for (global, content) in globals.iter().zip(contents) {
            match (&global.parameter, content) {
                (Parameter::Scalar { scalar, .. }, Content::Scalar(number)) => {
                    self.scalars.insert(*scalar, *number);
                }
                (
                    Parameter::Array { buffer, shape, .. },
                    Content::Array { storage, shape: sizes, known },
                ) => {
                    let owner = match global.stored {
                        Some(_) => Owner::State { len: storage.len(), is_overwritten },
                        None => Owner::Other,
                    };
                    let held = Held { storage: storage.clone(), owner, known: known.clone() };
                    self.receive(*buffer, shape, sizes, held.into());
                }
                _ => return Err(self.damaged("a global is not of the kind that it takes".into())),
            }
        }
        Ok(())
    }

    /// `contents`, with a copy of each array that a call may overwrite or add to.
    pub(super) fn spare(
        &self,
        globals: &[Global],
        contents: &[Content],
    ) -> Result<Vec<Content>, Error> {
        let mut contents = contents.to_vec();
        for (global, content) in globals.iter().zip(&mut contents) {
            if let (Some(_), Content::Array { storage, .. }) = (&global.stored, content) {
                *storage = self.session.with_room(storage, storage.len())?;
            }
        }
        Ok(contents)
    }
}
