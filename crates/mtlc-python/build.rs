//! Links the extension so that a plain `cargo build` gives one that Python can import.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();
}
