//! Names the shared library, and binds its own uses of OpenCL's names to itself.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flags = match std::env::var("CARGO_CFG_TARGET_VENDOR").as_deref() {
        Ok("apple") => "-install_name,@rpath/libmtlc_opencl.dylib",
        // Without -Bsymbolic, the dispatch table would lead back to the loader, which has the same
        // names. Threads and signal handlers outlive `dlclose`, so their code must too.
        _ => "-soname,libmtlc_opencl.so,-Bsymbolic,-z,nodelete",
    };
    println!("cargo::rustc-cdylib-link-arg=-Wl,{flags}");
}
