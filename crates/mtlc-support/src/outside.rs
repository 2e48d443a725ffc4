//! The time that a thread spends in other projects' code, which `--timing` shows apart from the
//! stage that called it.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    time::{Duration, Instant},
};

thread_local! {
    static SPENT: RefCell<BTreeMap<&'static str, Duration>> = RefCell::default();
}

/// Runs `work`, and charges its time to `row`, which starts with "in ".
pub fn measure<T>(row: &'static str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    SPENT.with_borrow_mut(|spent| *spent.entry(row).or_default() += start.elapsed());
    result
}

/// What this thread has charged since it last asked.
pub fn take() -> BTreeMap<&'static str, Duration> {
    SPENT.take()
}
