//! What a file declares, and what each kernel needs of it.

pub mod constants;
pub mod exports;
pub mod features;
pub mod items;
mod meetings;
mod names;
pub mod parameters;
pub mod slips;
mod templates;
pub mod writes;
