//! The C API of mtlc's runtime. `include/mtlc.h` documents it.
//!
//! # Safety
//!
//! Every function here trusts that each pointer is null, or is what the header says.

mod buffer;
mod call;
mod description;
mod event;
mod handles;
#[cfg(test)]
mod header;
mod options;
mod pointer;
mod signature;
mod start;
mod state;
mod status;
mod value;
