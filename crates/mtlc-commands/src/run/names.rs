//! `NAME=VALUE`, for a function whose inputs and results have names.

use std::path::{Path, PathBuf};

use super::{
    Usage,
    args::{Addressed, CallArgs},
    text,
};

/// The names of a function's inputs or of its results.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// `input` or `result`.
    pub kind: &'a str,
    pub all: &'a [String],
}

impl Names<'_> {
    /// The place that `given` names, if any, and the rest of it.
    fn split(self, given: &str) -> Result<(Option<usize>, &str), Usage> {
        let after = |name: &String| given.strip_prefix(name.as_str())?.strip_prefix('=');
        let found =
            self.all.iter().enumerate().filter_map(|(place, name)| Some((place, after(name)?)));
        let Some((word, rest)) = given.split_once('=').filter(|_| !self.all.is_empty()) else {
            return Ok((None, given));
        };
        // An input may be called `f32`, and `f32=1` is still a value.
        let is_value =
            text::parse_type(word).is_ok() && !rest.contains(['=', '/']) && !rest.ends_with(".npy");
        match found.min_by_key(|(_, rest)| rest.len()) {
            _ if is_value => Ok((None, given)),
            Some((place, rest)) => Ok((Some(place), rest)),
            None if word.contains('/') && Path::new(word).parent().is_some_and(Path::is_dir) => {
                Ok((None, given))
            }
            None if Path::new(given).exists() => Ok((None, given)),
            None => Err(Usage(format!("no {} is called {word:?}{}", self.kind, self.listed()))),
        }
    }

    fn listed(self) -> String {
        let quoted = Vec::from_iter(self.all.iter().map(|name| format!("{name:?}")));
        format!("\n  {}s: {}", self.kind, quoted.join(", "))
    }

    /// How messages refer to the one at `place`.
    pub fn label(self, place: usize) -> String {
        let name = self.all.get(place).map(|name| format!(" ({name:?})"));
        format!("{} {place}{}", self.kind, name.unwrap_or_default())
    }

    /// The value for each input. Those without a name fill the other places in order.
    pub fn arrange(self, given: &[String]) -> Result<Vec<Option<String>>, Usage> {
        let (mut values, mut unnamed) = (vec![None; self.all.len().max(given.len())], Vec::new());
        for text in given {
            match self.split(text)? {
                (Some(place), value) if values[place].is_none() => {
                    values[place] = Some(value.into())
                }
                (Some(place), _) => {
                    return Err(Usage(format!("{} is given twice", self.label(place))));
                }
                (None, value) => unnamed.push(value),
            }
        }
        let open = values.iter_mut().filter(|value| value.is_none());
        open.zip(unnamed).for_each(|(place, value)| *place = Some(value.into()));
        Ok(values)
    }

    /// Moves a result's name out of the text of `--output` or `--expect`. A name may be a number.
    fn address<T: From<String>>(self, flag: &mut Addressed<T>, text: &str) -> Result<(), Usage> {
        let numbered = flag.input.map(|number| number.to_string());
        if let Some(place) = self.all.iter().position(|name| Some(name) == numbered.as_ref()) {
            (flag.input, flag.result) = (None, Some(place));
        } else if flag.input.is_none()
            && let (Some(place), rest) = self.split(text)?
        {
            (flag.result, flag.text) = (Some(place), rest.to_owned().into());
        }
        Ok(())
    }
}

/// Rewrites the flags of `call` so that they go by places alone.
pub(super) fn resolve(
    call: &mut CallArgs,
    inputs: Names<'_>,
    results: Names<'_>,
) -> Result<(), Usage> {
    let values = inputs.arrange(&call.inputs)?;
    if let Some(place) = values.iter().position(Option::is_none) {
        let (label, name) = (inputs.label(place), &inputs.all[place]);
        return Err(Usage(format!(
            "{label} is missing; pass --input {name}=VALUE{}",
            inputs.listed()
        )));
    }
    call.inputs = values.into_iter().flatten().collect();
    for output in &mut call.outputs {
        if let Some(text) = output.text.to_str().map(str::to_owned) {
            results.address::<PathBuf>(output, &text)?;
        }
    }
    call.expect.iter_mut().try_for_each(|expect| {
        let text = expect.text.clone();
        results.address(expect, &text)
    })
}
