//! The parameters of a schedule, which `mtlc.schedule` may set and always records.

use mtlc_ir::{Attribute, Diagnostic, Op, Result, conventions::SCHEDULE};

/// The entries of `mtlc.schedule` that are results of the choice, not parameters.
const DERIVED: [&str; 2] = ["name", "threadgroups"];

/// Hands a schedule its parameters: those that the attribute states, and else its own defaults.
pub struct Knobs {
    kernel: Op,
    chosen: Vec<(&'static str, i64)>,
}

impl Knobs {
    pub fn of(kernel: Op) -> Self {
        Self { kernel, chosen: Vec::new() }
    }

    /// The parameter `name`, which must be a power of two from `least` to `most`.
    pub fn power_of_two(
        &mut self,
        name: &'static str,
        default: i64,
        [least, most]: [i64; 2],
    ) -> Result<i64> {
        let stated = self.kernel.attr(SCHEDULE).and_then(|schedule| schedule.get(name));
        let value = stated.map_or(Some(default.clamp(least, most)), Attribute::as_int);
        let value = value.filter(|value| (least..=most).contains(value) && value.count_ones() == 1);
        let value = value.ok_or_else(|| {
            self.error(format!("`{name}` must be a power of two from {least} to {most}"))
        })?;
        self.chosen.push((name, value));
        Ok(value)
    }

    /// The parameter `name`, which is 0 or 1. It is 1 by default, and exists only if `is_possible`.
    pub fn switch(&mut self, name: &'static str, is_possible: bool) -> Result<bool> {
        let stated = self.kernel.attr(SCHEDULE).and_then(|schedule| schedule.get(name));
        match stated.map_or(Some(is_possible.into()), Attribute::as_int) {
            Some(0) if stated.is_none() => Ok(false),
            Some(value @ (0 | 1)) if value == 0 || is_possible => {
                self.chosen.push((name, value));
                Ok(value == 1)
            }
            Some(1) => {
                Err(self.error(format!("`{name}` is not possible for this target or element type")))
            }
            _ => Err(self.error(format!("`{name}` must be 0 or 1"))),
        }
    }

    /// An error about the stated parameters.
    pub fn error(&self, message: String) -> Diagnostic {
        self.kernel.invalid(format!("in `{SCHEDULE}`, {message}"))
    }

    /// All parameters of the schedule called `name`. Refuses stated ones that it does not have.
    pub fn finish(self, name: &str) -> Result<Vec<(&'static str, i64)>> {
        let stated = self.kernel.attr(SCHEDULE).and_then(Attribute::as_dictionary);
        let stated = stated
            .ok_or_else(|| self.kernel.invalid(format!("`{SCHEDULE}` must be a dictionary")))?;
        let known: Vec<&str> = self.chosen.iter().map(|&(name, _)| name).collect();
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
