//! Names the shared library, so that programs record its name and not the path that it was built at.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libmtlc.dylib");
    } else {
        // The CPU device's signal handlers outlive `dlclose`, so their code must too.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmtlc.so,-z,nodelete");
    }
}
