fn main() -> Result<(), mtlc_build::Error> {
    mtlc_build::Build::new()
        .file("kernels/amplify.cl")
        .flag("--threadgroup-size=64")
        .compile("kernels")?;
    Ok(())
}
