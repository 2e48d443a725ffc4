//! A few long jobs on all cores, for the libraries that keep no pool of threads.

use std::{
    panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// As for a main thread, since a job may be a driver's compiler.
const STACK_SIZE: usize = 8 << 20;

/// How many threads can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The result of `work` for each job, in order. The caller's thread is one of at most `threads`.
pub fn map<Job: Sync, T: Send>(
    jobs: &[Job],
    threads: usize,
    work: impl Fn(&Job) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(jobs.get(index)?)))
    };
    let share = || Vec::from_iter(std::iter::from_fn(take));
    let mut results = thread::scope(|scope| {
        // The others do the share of a thread that cannot start.
        let start =
            |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, share).ok();
        let helpers = Vec::from_iter((1..threads.min(jobs.len())).filter_map(start));
        let mut results = share();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The results of `own`, which runs on the caller's thread, and of `other`, which runs meanwhile.
pub fn join<A, B: Send>(own: impl FnOnce() -> A, other: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let helper = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, &other);
        let first = own();
        let second = helper.map_or_else(|_| Ok(other()), |helper| helper.join());
        (first, second.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    })
}
