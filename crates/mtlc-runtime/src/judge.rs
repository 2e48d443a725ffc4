//! How `mtlc tune` looks into a call.

use std::time::Duration;

use crate::{Error, Value};

/// Is shown each choice among variants that a call comes to, before the call goes on as usual.
pub type Judge = Box<dyn Fn(&mut dyn Contest) -> Result<(), Error> + Send + Sync>;

/// The variants of one dispatch, on the inputs that it has in this call. Each is known by the GPU
/// that it names, and `None` is the one that the call would take.
pub trait Contest {
    /// The kernel with which the call would store the results.
    fn kernel(&self) -> &str;

    /// The dynamic sizes of that kernel's arguments.
    fn sizes(&self) -> &[i64];

    /// Builds those of these variants that the device can run, and says which they are.
    fn prepare(&mut self, names: &[&str]) -> Result<Vec<bool>, Error>;

    /// Runs a variant from the state before the dispatch, and gives the elements of each result.
    fn results(&mut self, name: Option<&str>) -> Result<Vec<Value>, Error>;

    /// The device's time for each of so many runs of a variant.
    fn time(&mut self, name: Option<&str>, runs: u32) -> Result<Duration, Error>;
}
