//! What a schedule offers in its own place.

use crate::analysis::Index;

/// The same dispatch with other parameters. It must be right for all sizes, and has no variants of
/// its own.
#[derive(Clone)]
pub struct Variant {
    /// The end of its kernel's name.
    pub name: String,
    /// They are stated in `mtlc.schedule`, over those that the source states.
    pub parameters: Vec<(String, i64)>,
    /// It suits only sizes for which none of these is negative.
    pub conditions: Vec<Index>,
    /// It suits only the device of this name.
    pub gpu: Option<String>,
}

impl Variant {
    /// A variant for all sizes, on each device that can run it.
    pub fn new(name: &str, parameters: &[(&str, i64)]) -> Self {
        let parameters = parameters.iter().map(|&(name, value)| (name.into(), value)).collect();
        Self { name: name.into(), parameters, conditions: Vec::new(), gpu: None }
    }

    /// This variant, for only those sizes where `value` is at most `limit`.
    pub fn when_at_most(mut self, value: impl Into<Index>, limit: impl Into<Index>) -> Self {
        self.conditions.push(limit.into() - value.into());
        self
    }

    /// Drops the conditions that always hold, and gives nothing if one never does.
    pub(super) fn simplified(mut self) -> Option<Self> {
        let is_never = |condition: &Index| condition.as_constant().is_some_and(i64::is_negative);
        let is_possible = !self.conditions.iter().any(is_never);
        self.conditions.retain(|condition| condition.as_constant().is_none());
        is_possible.then_some(self)
    }
}
