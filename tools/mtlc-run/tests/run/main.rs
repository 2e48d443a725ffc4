//! Runs the `mtlc-run` binary on hand-made executables.

mod files;
mod fixture;
mod flags;
mod properties;
mod values;
