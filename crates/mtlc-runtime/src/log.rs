//! The trace that `MTLC_LOG` turns on.

use std::{
    env, fmt,
    io::{self, Write},
    sync::LazyLock,
};

static IS_ON: LazyLock<bool> =
    LazyLock::new(|| env::var_os("MTLC_LOG").is_some_and(|text| !text.is_empty() && text != "0"));

/// Adds a line to the trace, if it is on.
pub fn trace(message: fmt::Arguments<'_>) {
    if *IS_ON {
        say(message);
    }
}

/// Writes a line to standard error, in one piece so that those of two threads do not mix.
pub fn say(message: fmt::Arguments<'_>) {
    let _ = io::stderr().write_all(format!("mtlc: {message}\n").as_bytes());
}

/// `items` for a line of the trace. They cost nothing unless it is on.
pub fn list(items: impl Iterator<Item: fmt::Debug> + Clone) -> impl fmt::Debug {
    fmt::from_fn(move |f| f.debug_list().entries(items.clone()).finish())
}
