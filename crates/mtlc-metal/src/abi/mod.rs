//! Fits each kernel's signature to MTL1's ABI.

mod builtins;
pub mod entry;
mod inputs;
pub mod layouts;
pub mod probe;
pub mod signature;
pub mod sizes;
mod types;
