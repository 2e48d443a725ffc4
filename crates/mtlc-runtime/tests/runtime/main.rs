//! Runs hand-made executables on the CPU device, and on the Metal device against a test double.

mod arguments;
mod check;
mod commands;
mod cooperation;
mod faults;
mod fixture;
mod harsh;
mod language;
mod metal;
mod misuses;
mod mps;
mod order;
mod plans;
mod pools;
mod ranges;
mod rejections;
