//! The first calls of a search, with the default schedules.

use anyhow::{Result, bail};
use mtlc_commands::{
    run::Usage,
    tune::{
        climb::Climb,
        contest::{Field, Ruling, is_finite},
        inputs::{self, Style},
    },
};
use mtlc_driver::{Compilation, Severity};
use mtlc_format::{
    manifest::Manifest,
    plan::Function,
    tuning::{Entry, Site},
};
use mtlc_runtime::Value;

use super::{Event, Rulings, Search, Target, Visits};

impl Search<'_> {
    /// Finds arguments for the functions, the sites that their calls come to, and the time of each.
    pub(super) fn survey(&mut self) -> Result<()> {
        let earlier = self.request.earlier.entries.iter().filter(|it| it.gpu == self.device.name());
        let earlier = Vec::from_iter(earlier.cloned());
        let renamed = earlier.iter().map(|entry| Entry { gpu: String::new(), ..entry.clone() });
        let compilation = self.compile(renamed.collect(), true)?;
        let warnings =
            compilation.diagnostics().iter().filter(|it| it.severity == Severity::Warning);
        warnings.for_each(|warning| self.send(Event::Message(warning.clone())));
        if compilation.sites().is_empty() {
            bail!(
                "there is nothing to tune: only the dispatches of functions on tensors have schedules"
            );
        }
        let mut failures = Vec::new();
        for function in self.functions(&compilation)? {
            self.send(Event::Progress(format!("timing the dispatches of `{}`", function.name)));
            let (arguments, mut rulings) = match self.first_call(&compilation, &function) {
                Ok(found) => found,
                Err(error) => {
                    failures.push(error);
                    continue;
                }
            };
            self.calls.push((function.name, arguments));
            for site in compilation.sites() {
                let Some(Visits { count, sizes, ruling: Some(ruling) }) = rulings.remove(&site.key)
                else {
                    continue;
                };
                if let Some(known) = self.targets.iter_mut().find(|it| it.site.key == site.key) {
                    known.count += count;
                    continue;
                }
                let mut climb = Climb::default();
                climb.record(&site.default, 1.0, &site.candidates[0].1);
                let key = site.key_at(&sizes);
                let earlier =
                    site.entries.iter().map(|&index| &earlier[index]).find(|it| it.key == key);
                let earlier = earlier.map(|entry| entry.choice.clone());
                let earlier =
                    earlier.filter(|choice| !site.default.includes(choice)).unwrap_or_default();
                let Ruling { seconds, is_checkable, .. } = ruling;
                let (site, champion) = (site.clone(), earlier.clone());
                self.targets.push(Target {
                    site,
                    key,
                    count,
                    seconds,
                    is_checkable,
                    climb,
                    earlier,
                    champion,
                    ratio: 1.0,
                });
            }
        }
        if self.calls.is_empty() && !failures.is_empty() {
            return Err(failures.remove(0));
        }
        failures.iter().for_each(|error| self.warn(format!("a function is left out: {error:#}")));
        if self.targets.is_empty() {
            self.warn("with these arguments, no dispatch runs".into());
        }
        self.targets.sort_by(|a, b| b.total().total_cmp(&a.total()));
        for Target { site, .. } in self.targets.iter().filter(|it| !it.is_checkable) {
            self.warn(format!("`{}` is left as it is: with these arguments it gives no finite value to check candidates by; pass others with --input", site.kernel));
        }
        self.report();
        Ok(())
    }

    fn functions(&self, compilation: &Compilation) -> Result<Vec<Function>> {
        let mut functions =
            Manifest::from_json(&compilation.manifest(), compilation.executable())?.functions;
        let names = Vec::from_iter(functions.iter().map(|it| it.name.as_str())).join(", ");
        if let Some(name) = &self.request.function {
            functions.retain(|function| function.name == *name);
            if functions.is_empty() {
                bail!("there is no function `{name}`\n  functions: {names}");
            }
        }
        if functions.len() > 1 && !self.request.inputs.is_empty() {
            bail!(Usage(format!(
                "say with --function which one takes --input\n  functions: {names}"
            )));
        }
        Ok(functions)
    }

    /// The arguments for `function`, and what a call with them found.
    fn first_call(
        &self,
        compilation: &Compilation,
        function: &Function,
    ) -> Result<(Vec<Value>, Rulings)> {
        let attempt = |arguments: Vec<Value>| {
            let empty = |site: &Site| {
                (site.key.clone(), Field { names: Vec::new(), champion: None, usual: None })
            };
            let (fields, mut calls) = (
                compilation.sites().iter().map(empty).collect(),
                [(function.name.clone(), arguments)],
            );
            let (rulings, results) =
                self.judge(compilation, &calls, fields, self.request.deadline)?;
            let are_finite = results.iter().all(|result| result.numbers().all(is_finite));
            anyhow::Ok(((std::mem::take(&mut calls[0].1), rulings), are_finite))
        };
        let arguments = |style| inputs::arguments(function, &self.request.inputs, style);
        let varied = attempt(arguments(Style::Varied)?);
        if varied.as_ref().is_ok_and(|(_, are_finite)| *are_finite) {
            return Ok(varied?.0);
        }
        match attempt(arguments(Style::Tame)?) {
            Ok((found, are_finite)) if are_finite || varied.is_err() => Ok(found),
            _ => Ok(varied?.0),
        }
    }
}
