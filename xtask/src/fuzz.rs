//! Searches for faults with generated inputs, for longer than the tests do.

pub mod readers;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Fuzz {
    /// Feed damaged executables, manifests, cache entries and values to their readers
    Readers(readers::Arguments),
}

pub fn run(task: &Fuzz) -> Result<()> {
    match task {
        Fuzz::Readers(arguments) => readers::run(arguments),
    }
}
