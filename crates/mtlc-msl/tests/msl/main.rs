//! SPIR-V from text goes in; the MSL is read, and run on the CPU device.

mod arithmetic;
mod control_flow;
mod device;
mod fixture;
mod helpers;
mod import;
mod library;
mod matrices;
mod names;
mod pins;
mod refusals;
mod specialization;
mod synchronization;
