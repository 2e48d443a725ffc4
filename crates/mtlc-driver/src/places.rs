//! Keeps cached warnings at the right lines.
//!
//! A partition's key leaves out locations. So a warning is stored with the numbers of the ops that
//! stood at its place, and gets its place back from the ops that have those numbers now.

use mtlc_ir::{Diagnostic, Location, Op, Position};
use serde::{Deserialize, Serialize};

/// The locations of a partition's ops and block arguments, before any pass changes them.
pub struct Places(Vec<Location>);

/// Ties the positions in a list of warnings to [`Places`].
#[derive(Default, Serialize, Deserialize)]
pub struct Anchors {
    /// For each position, all places that had it.
    places: Vec<Vec<usize>>,
    /// The places that had none. Warnings about these borrow the position of an op around them.
    unknown: Vec<usize>,
}

impl Places {
    pub fn of(module: Option<Op>) -> Self {
        let mut locations = Vec::new();
        for op in module.into_iter().flat_map(Op::descendants) {
            locations.push(op.location());
            let arguments = op.blocks().into_iter().flat_map(|block| block.arguments());
            locations.extend(arguments.map(|argument| argument.location()));
        }
        Self(locations)
    }

    pub fn locations(&self) -> &[Location] {
        &self.0
    }

    /// Gives `None` if a warning has a position that is none of these places.
    pub fn anchor(&self, warnings: &mut [Diagnostic]) -> Option<Anchors> {
        if warnings.is_empty() {
            return Some(Anchors::default());
        }
        let now = self.positions();
        let places = positions(warnings)
            .map(|position| Some(find(&now, Some(position))).filter(|found| !found.is_empty()));
        Some(Anchors { places: places.collect::<Option<_>>()?, unknown: find(&now, None) })
    }

    /// Moves `warnings` to where their ops are now. Gives `None` if that is in doubt, as when ops
    /// that shared a position no longer do.
    pub fn restore(&self, warnings: &mut [Diagnostic], anchors: &Anchors) -> Option<()> {
        if warnings.is_empty() {
            return Some(());
        }
        let now = self.positions();
        for (position, places) in positions(warnings).zip(&anchors.places) {
            *position = now.get(*places.first()?)?.clone()?;
            (find(&now, Some(position)) == *places).then_some(())?;
        }
        (find(&now, None) == anchors.unknown).then_some(())
    }

    fn positions(&self) -> Vec<Option<Position>> {
        self.0.iter().map(|location| location.position()).collect()
    }
}

fn find(positions: &[Option<Position>], wanted: Option<&Position>) -> Vec<usize> {
    (0..positions.len()).filter(|&place| positions[place].as_ref() == wanted).collect()
}

fn positions(warnings: &mut [Diagnostic]) -> impl Iterator<Item = &mut Position> {
    warnings.iter_mut().flat_map(|warning| {
        let notes = warning.notes.iter_mut().flat_map(|(position, _)| position);
        warning.position.iter_mut().chain(notes)
    })
}
