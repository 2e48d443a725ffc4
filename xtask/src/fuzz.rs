//! Searches for faults with generated inputs, for longer than the tests do.

pub mod readers;

use std::ffi::OsString;

use anyhow::Result;
use clap::Subcommand;

use crate::{scripts, setup};

#[derive(Subcommand)]
pub enum Fuzz {
    /// Compare the results of generated programs with those of independent references
    #[command(disable_help_flag = true)]
    Programs {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Feed damaged executables, manifests, cache entries and values to their readers
    Readers(readers::Arguments),
}

pub fn run(task: &Fuzz) -> Result<()> {
    match task {
        Fuzz::Programs { arguments } => {
            setup::lavapipe::install()?;
            setup::pocl::install()?;
            setup::glslang::install()?;
            scripts::run("fuzz", arguments)
        }
        Fuzz::Readers(arguments) => readers::run(arguments),
    }
}
