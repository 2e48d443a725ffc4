//! Several kernels of one hand-written file as one MSL text.

use std::{borrow::Cow, collections::BTreeSet};

use mtlc_format::target::{MathMode, Target};
use mtlc_interface::{ENTRY_POINT, HandWritten};
use mtlc_msl_syntax::HAND_WRITTEN;

use crate::{EntryPointName, library::STRICT_HEAD};

/// The lines with which such a library starts.
pub fn hand_written_head(target: Target) -> String {
    format!("{HAND_WRITTEN}\n{}", if target.math == MathMode::Strict { STRICT_HEAD } else { "" })
}

/// The pieces of `kernels` in the order of their file, with one of each that they share.
pub fn hand_written_library(kernels: &[(&HandWritten, &EntryPointName)], target: Target) -> String {
    let mut pieces = BTreeSet::new();
    for (index, (kernel, name)) in kernels.iter().enumerate() {
        for piece in kernel.frame.iter().filter(|_| index == 0).chain(&kernel.pieces) {
            let text = match piece.text.contains(ENTRY_POINT) {
                true => Cow::Owned(piece.text.replace(ENTRY_POINT, name.as_str())),
                false => Cow::Borrowed(&*piece.text),
            };
            pieces.insert((piece.order, text));
        }
    }
    pieces.iter().fold(hand_written_head(target), |library, (_, text)| library + text)
}
