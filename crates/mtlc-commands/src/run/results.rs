//! Prints, saves and compares what a call leaves.

use std::{
    borrow::Cow,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use mtlc_format::image::Parameter;
use mtlc_runtime::{Outcome, SourceType, Value, internal::Declared};
use mtlc_support::files::FileSet;

use super::{
    RunArgs, Usage,
    args::{Addressed, CallArgs},
    compare,
    form::Form,
    given::{self, Given},
    names::Names,
    npy,
    picture::Picture,
    text,
};

/// The values that a run leaves.
pub struct Results<'a> {
    pub outcome: &'a Outcome,
    pub inputs: &'a [Value],
    pub given: &'a [Given],
    pub parameters: &'a [Declared],
    pub names: Names<'a>,
}

/// One of them.
struct Shown<'a> {
    /// The words by which messages refer to it.
    label: String,
    value: Cow<'a, Value>,
    form: &'a Form,
    /// What the source says of its elements.
    declared: Option<SourceType>,
    image: Option<&'a Parameter>,
}

impl<'a> Results<'a> {
    pub fn deliver(
        &self,
        expected: &[(Value, Given)],
        call: &CallArgs,
        args: &RunArgs,
    ) -> Result<()> {
        if call.outputs.is_empty() && call.expect.is_empty() && args.benchmark.is_none() {
            return print(self.in_order());
        }
        let compared = self.addressed("--expect", &call.expect)?;
        save(&call.outputs, &self.addressed("--output", &call.outputs)?)?;
        let differences: Vec<String> = (compared.iter().zip(expected))
            .filter_map(|(actual, (expected, given))| {
                let difference = actual.difference(expected, given, args)?;
                Some(format!("{} is not as expected: {difference}", actual.label))
            })
            .collect();
        if !differences.is_empty() {
            bail!(differences.join("\nerror: "));
        }
        Ok(())
    }

    fn input(&self, index: usize) -> Shown<'a> {
        let (value, given) = (&self.inputs[index], &self.given[index]);
        let declared = self.parameters.get(index).and_then(|parameter| parameter.source_type);
        let declared = declared.filter(|ty| ty.storage() == value.element());
        let value = given.shown(value, declared);
        Shown {
            label: format!("input {index}"),
            value,
            form: &given.form,
            declared,
            image: given.image.as_ref(),
        }
    }

    /// A function's results, then the writable arguments.
    fn in_order(&self) -> impl Iterator<Item = Shown<'a>> {
        let results = self.outcome.results.iter().enumerate().map(|(index, value)| Shown {
            label: self.names.label(index),
            value: Cow::Borrowed(value),
            form: &Form::Plain,
            declared: value.source_type(),
            image: None,
        });
        results.chain(self.outcome.written.iter().map(|&index| self.input(index)))
    }

    /// The value that each use of `flag` refers to.
    fn addressed<T>(&self, flag: &str, uses: &[Addressed<T>]) -> Result<Vec<Shown<'a>>, Usage> {
        let is_named = |place| uses.iter().any(|each| each.result == Some(place));
        let mut next = self.in_order().enumerate().filter(|(place, _)| !is_named(*place));
        let found = uses.iter().map(|each| match (each.input, each.result) {
            (Some(index), _) => Some(self.input(index)),
            (_, Some(place)) => self.in_order().nth(place),
            _ => next.next().map(|(_, shown)| shown),
        });
        found.collect::<Option<_>>().ok_or_else(|| {
            Usage(format!(
                "{flag} is given more often than there are results ({})",
                self.in_order().count()
            ))
        })
    }
}

impl Shown<'_> {
    /// Floats get `float_bits`.
    fn picture(&self, float_bits: u32) -> Result<Picture> {
        let image = self.image.context("it is no image, so it has no form as a PNG file")?;
        Picture::of_image(image, &self.value, float_bits)
    }

    /// An expected value must suit this one's type as an input must suit its parameter.
    fn difference(&self, expected: &Value, given: &Given, args: &RunArgs) -> Option<String> {
        if let Some(bits) = given.picture_bits {
            return match self.picture(bits).and_then(|picture| picture.to_numbers()) {
                Ok(actual) => compare::difference(&actual, expected, args.rtol, args.atol),
                Err(error) => Some(error.to_string()),
            };
        }
        let source_type =
            self.declared.or(self.value.source_type().filter(|ty| !ty.is_whole_integer()));
        let element = Some(self.value.element()).filter(|_| self.form != &Form::Unnamed);
        let declared = Declared { element, source_type };
        if let Err(problem) = given.check(expected, declared, None).and(declared.check(expected)) {
            return Some(problem);
        }
        let expected = match expected.element() == self.value.element() {
            true => given::read_as(expected, self.value.source_type()),
            false => Cow::Borrowed(expected),
        };
        compare::difference(&self.value, &expected, args.rtol, args.atol)
    }
}

fn save(outputs: &[Addressed<PathBuf>], values: &[Shown<'_>]) -> Result<()> {
    let mut files = FileSet::new();
    for (output, shown @ Shown { label, value, form, .. }) in outputs.iter().zip(values) {
        let path =
            if output.text == Path::new("-") { Path::new("/dev/stdout") } else { &output.text };
        if given::has_extension(path, "png") {
            let picture = shown.picture(16).with_context(|| format!("cannot save {label}"))?;
            files.add_with(path, |file| picture.write(file))?;
        } else {
            files.add_with(path, |file| npy::write(file, value, form))?;
        }
    }
    Ok(files.commit()?)
}

fn print<'a>(mut values: impl Iterator<Item = Shown<'a>>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match values
        .try_for_each(|shown| text::write(&mut out, &shown.value))
        .and_then(|()| out.flush())
    {
        // The reader has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write standard output"),
    }
}
