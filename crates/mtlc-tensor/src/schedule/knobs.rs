//! The parameters of a schedule, which `mtlc.schedule` may set and always records.

use mtlc_format::tuning::Choice;
use mtlc_ir::{Attribute, Diagnostic, Op, Result, conventions::SCHEDULE};

/// The entries of `mtlc.schedule` that are results of the choice, not parameters.
const DERIVED: [&str; 2] = ["name", "threadgroups"];

/// Hands a schedule its parameters: those that the attribute states, and else its own defaults.
///
/// The values that a schedule allows here are also its candidates, for `mtlc tune` and the fuzzer.
/// With each of them, it must give right results or an [`error`](Self::error).
pub struct Knobs {
    kernel: Op,
    stated: Option<Attribute>,
    /// Where nothing is stated, the allowed value nearest to these takes the place of the default.
    wished: Choice,
    chosen: Vec<Knob>,
}

/// One parameter.
pub struct Knob {
    pub name: &'static str,
    pub value: i64,
    /// All that it could be, in order. There are none if it is stated.
    pub values: Vec<i64>,
}

impl Knobs {
    pub fn of(kernel: Op) -> Self {
        Self::wishing(kernel, kernel.attr(SCHEDULE), Choice::default())
    }

    pub fn wishing(kernel: Op, stated: Option<Attribute>, wished: Choice) -> Self {
        Self { kernel, stated, wished, chosen: Vec::new() }
    }

    /// The parameter `name`, which must be a power of two from `least` to `most`.
    pub fn power_of_two(
        &mut self,
        name: &'static str,
        default: i64,
        [least, most]: [i64; 2],
    ) -> Result<i64> {
        let powers = (0..63).map(|exponent| 1 << exponent);
        let values = powers.filter(|value| (least..=most).contains(value)).collect();
        self.take(name, default, values).ok_or_else(|| {
            self.error(format!("`{name}` must be a power of two from {least} to {most}"))
        })
    }

    /// The parameter `name`, which must be among `values`. Similar ones stand next to each other.
    pub fn one_of(&mut self, name: &'static str, default: i64, values: &[i64]) -> Result<i64> {
        self.take(name, default, values.into()).ok_or_else(|| {
            let words = Vec::from_iter(values.iter().map(i64::to_string));
            self.error(format!("`{name}` must be {}", words.join(" or ")))
        })
    }

    /// The parameter `name`, which is 0 or 1. It is 0 by default, and exists only if `is_possible`.
    pub fn switch(&mut self, name: &'static str, is_possible: bool) -> Result<bool> {
        match self.stated(name).map(Attribute::as_int) {
            None if !is_possible => Ok(false),
            Some(Some(1)) if !is_possible => {
                Err(self.error(format!("`{name}` is not possible for this target or element type")))
            }
            _ => Ok(self.one_of(name, 0, &[0, 1])? == 1),
        }
    }

    /// Whether the attribute states any parameter.
    pub fn has_stated(&self) -> bool {
        self.stated.and_then(Attribute::as_dictionary).is_some_and(|stated| !stated.is_empty())
    }

    /// What the attribute states for the parameter `name`.
    pub fn stated(&self, name: &str) -> Option<Attribute> {
        self.stated?.get(name)
    }

    /// Likewise, if it is a number. A default that is asked for earlier should leave room for it.
    pub fn stated_number(&self, name: &str) -> Option<i64> {
        self.stated(name)?.as_int()
    }

    /// Whether `choose` accepts what is stated. Nothing is chosen by that.
    pub fn allows<T>(&self, choose: impl FnOnce(&mut Self) -> Result<T>) -> bool {
        !self.has_stated()
            || choose(&mut Self::wishing(self.kernel, self.stated, self.wished.clone())).is_ok()
    }

    fn take(&mut self, name: &'static str, default: i64, mut values: Vec<i64>) -> Option<i64> {
        let value = match self.stated(name) {
            Some(stated) => {
                let stated = stated.as_int()?;
                values.drain(..).find(|&value| value == stated)?
            }
            None => {
                let wished = self.wished.get(name).unwrap_or(default);
                values.iter().copied().min_by_key(|value| value.abs_diff(wished))?
            }
        };
        self.chosen.push(Knob { name, value, values });
        Some(value)
    }

    /// An error about the stated parameters.
    pub fn error(&self, message: String) -> Diagnostic {
        self.kernel.invalid(format!("in `{SCHEDULE}`, {message}"))
    }

    /// All parameters of the schedule called `name`. Refuses stated ones that it does not have.
    pub fn finish(self, name: &str) -> Result<Vec<Knob>> {
        let stated = self.stated.and_then(Attribute::as_dictionary);
        let stated = stated
            .ok_or_else(|| self.kernel.invalid(format!("`{SCHEDULE}` must be a dictionary")))?;
        let known: Vec<&str> = self.chosen.iter().map(|knob| knob.name).collect();
        match stated.iter().find(|(key, _)| !known.contains(&&**key) && !DERIVED.contains(&&**key))
        {
            Some((key, _)) if known.is_empty() => {
                Err(self
                    .error(format!("`{key}` is set, but the `{name}` schedule has no parameters")))
            }
            Some((key, _)) => Err(self
                .error(format!("`{key}` is no parameter of the `{name}` schedule"))
                .help(format!("it has {}", known.join(", ")))),
            None => Ok(self.chosen),
        }
    }
}
