//! What the operating system tells.

use std::{
    ffi::{CStr, OsStr},
    io::{self, Write},
    mem,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Instant,
};

/// The folder that holds this library, behind any links.
pub fn library_folder() -> Option<PathBuf> {
    // SAFETY: The structure is plain data. `dladdr` takes any address, and gives a name that lasts
    // as long as the library is loaded.
    let name = unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        let is_found = libc::dladdr((library_folder as *const ()).cast(), &mut found) != 0;
        (is_found && !found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?
    };
    Some(Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()?.parent()?.to_owned())
}

/// The bytes of the host's memory.
pub fn memory_bytes() -> u64 {
    // SAFETY: `sysconf` only reads.
    let read = |name| unsafe { libc::sysconf(name) } as u64;
    read(libc::_SC_PHYS_PAGES).saturating_mul(read(libc::_SC_PAGESIZE))
}

/// The clock of profiling, in nanoseconds. It is never zero, which some applications take for "unknown".
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

/// Tells the user what an error code cannot. Unlike `eprintln!`, this does not panic.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "mtlc: {}", message.trim_end());
}
