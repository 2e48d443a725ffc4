//! How the test double answers a misuse of Metal.

use std::cell::Cell;

/// Panics with what was done wrong, unless the condition holds or the thread is already unwinding.
macro_rules! require {
    ($condition:expr, $($misuse:tt)+) => {
        assert!($condition || std::thread::panicking(), "Metal is misused: {}", format_args!($($misuse)+))
    };
}

pub(super) use require;

thread_local! {
    static POOLS: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` in what stands for an autorelease pool.
pub fn pooled<T>(work: impl FnOnce() -> T) -> T {
    struct Pool;

    impl Drop for Pool {
        fn drop(&mut self) {
            POOLS.set(POOLS.get() - 1);
        }
    }

    POOLS.set(POOLS.get() + 1);
    let _pool = Pool;
    work()
}

/// Comes before an `object` that Metal autoreleases.
pub fn in_pool(object: &str) {
    require!(POOLS.get() > 0, "{object} is made outside an autorelease pool, and leaks");
}
