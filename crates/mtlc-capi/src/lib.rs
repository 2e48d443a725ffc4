//! The C API of mtlc's runtime. `include/mtlc.h` documents it.
//!
//! # Safety
//!
//! Every function here trusts that each pointer is null, or is what the header says.

mod call;
mod handles;
#[cfg(test)]
mod header;
mod pointer;
mod status;
mod value;
