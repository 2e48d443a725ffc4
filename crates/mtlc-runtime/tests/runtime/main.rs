//! Runs hand-made executables on the CPU device.

mod arguments;
mod check;
mod cooperation;
mod faults;
mod fixture;
mod harsh;
mod language;
mod order;
mod plans;
mod pools;
mod rejections;
