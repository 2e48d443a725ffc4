//! What the fuzz targets share.

pub mod device;
pub mod json;
mod memory;

use std::{env, fmt::Display, sync::LazyLock};

/// Takes what a target's check returns: whether the input got through every reader.
///
/// `cargo xtask fuzz` sets the variable for a first run on the seeds, all of which must. A target
/// that has drifted from the formats would otherwise reach nothing, and find nothing.
pub fn conclude(outcome: Result<(), String>) {
    static IS_SEED: LazyLock<bool> = LazyLock::new(|| env::var_os("MTLC_FUZZ_SEEDS").is_some());
    if let Err(message) = outcome {
        assert!(!*IS_SEED, "a seed was refused: {message}");
    }
}

/// The text of a reader's error, which must have one.
pub fn refusal(error: impl Display) -> String {
    let message = format!("{error:#}");
    assert!(!message.trim().is_empty());
    message
}
