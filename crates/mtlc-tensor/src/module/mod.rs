//! Passes on the whole input module.

mod collect_kernels;
mod copy_checked_kernels;
mod demote_f64;
mod drop_registrations;
mod expand_copies;
mod finish_hosts;
mod inline_globals;
mod inline_hosts;
mod launch;
mod match_kernels;
mod outline_launches;
mod plan_partitions;
mod record_types;
mod scalarize_hosts;
mod select_exports;
mod size_threadgroups;
mod structurize;

pub use collect_kernels::collect_kernels;
pub use copy_checked_kernels::copy_checked_kernels;
pub use demote_f64::demote_f64;
pub use drop_registrations::drop_registrations;
pub use expand_copies::expand_copies;
pub use finish_hosts::finish_hosts;
pub(crate) use inline_globals::initial_value;
pub use inline_globals::inline_globals;
pub use inline_hosts::inline_hosts;
pub(crate) use inline_hosts::{only_launches_kernels, without_plan};
pub(crate) use launch::Launch;
pub use match_kernels::match_kernels;
pub use outline_launches::outline_launches;
pub use plan_partitions::plan_partitions;
pub use record_types::{record_types, source_types};
pub use scalarize_hosts::scalarize_hosts;
pub use select_exports::select_exports;
pub use size_threadgroups::size_threadgroups;
pub use structurize::structurize;
