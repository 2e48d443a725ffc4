//! The threads of a compilation.

use std::{
    any::Any,
    num::NonZeroUsize,
    sync::{Mutex, PoisonError},
    thread,
};

use mtlc_ir::Context;
use rayon::prelude::*;

use crate::Error;

/// MLIR's parser and the passes recurse on nesting. The pages cost nothing until they are touched.
const STACK_SIZE: usize = 512 << 20;
/// Under a limit on address space, all stacks together get one part in this many.
const STACK_SHARE: usize = 8;

/// Is told how many partitions are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Runs `work` on a thread with a large stack. A panic in it, or in a worker of [`map`], becomes an
/// error.
pub fn isolate<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(stack_size(1)).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| Err(Error::Internal(describe(&*panic))))
    })
}

/// Runs `work` on each job, with at most `limit` workers. The results are in the jobs' order.
pub fn map<Job: Send, T: Send>(
    jobs: Vec<Job>,
    limit: Option<NonZeroUsize>,
    context: Option<&Context>,
    progress: Progress<'_>,
    work: impl Fn(Job) -> T + Sync,
) -> Result<Vec<T>, Error> {
    let (done, total) = (Mutex::new(0), jobs.len());
    progress(0, total);
    let work = |job| {
        let result = work(job);
        let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += 1;
        progress(*done, total);
        result
    };
    let cores = || limit.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let workers = if total > 1 { cores().min(total) } else { 1 };
    if workers == 1 {
        return Ok(jobs.into_iter().map(work).collect());
    }
    context.into_iter().for_each(Context::share_between_threads);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(workers)
        .stack_size(stack_size(workers))
        .build();
    let pool = pool.map_err(|error| Error::Internal(format!("cannot start workers: {error}")))?;
    Ok(pool.install(|| jobs.into_par_iter().with_max_len(1).map(work).collect()))
}

fn stack_size(threads: usize) -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: The call writes one `rlimit`, or nothing.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    STACK_SIZE.min(limit.rlim_cur as usize / STACK_SHARE / threads)
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("the compiler panicked")
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compiling_leaves_the_signal_handlers_alone() {
        let handlers = || {
            [libc::SIGINT, libc::SIGTERM, libc::SIGSEGV, libc::SIGABRT, libc::SIGXFSZ].map(
                |signal| {
                    // SAFETY: All zeros is a valid `sigaction`, and a null one changes nothing.
                    unsafe {
                        let mut action: libc::sigaction = std::mem::zeroed();
                        libc::sigaction(signal, std::ptr::null(), &mut action);
                        action.sa_sigaction
                    }
                },
            )
        };
        let before = handlers();
        let text = "gpu.module @m { gpu.func @k() kernel { gpu.return } }";
        let options = crate::Options {
            cache_folder: None,
            default_threadgroup_size: Some([1; 3]),
            ..crate::Options::default()
        };
        let unchanged = |_, _| assert_eq!(handlers(), before);
        crate::compile_with_progress(vec![crate::Source::new("k", text)], &options, unchanged)
            .unwrap();
        assert_eq!(handlers(), before);
    }

    #[test]
    fn a_panic_in_a_worker_is_an_internal_error() {
        let outcome = isolate(|| {
            let work = |job: u32| assert!(job != 2, "job {job} broke");
            map(vec![1, 2, 3], NonZeroUsize::new(2), None, &|_, _| {}, work)
        });
        assert_eq!(
            outcome.unwrap_err().to_string(),
            "internal compiler error: job 2 broke\n\
             help: this is a bug in mtlc; please report it with the input"
        );
    }
}
