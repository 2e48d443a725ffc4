//! What OpenCL C has and an MTL1 kernel cannot, each with the way out.

use mtlc_ir::{Diagnostic, DiagnosticKind, Location, Result};

use super::{flat::Body, llvm::Scalar};

pub fn double(at: Location) -> Diagnostic {
    refuse(at, "`double` is not supported: Metal has no 64-bit floating point")
        .help("use `float`, or pass --demote-f64 to read every `double` as `float`")
}

pub fn image_type(name: &str, at: Location) -> Diagnostic {
    refuse(at, &format!("`{name}` is not supported: mtlc has no depth or multisampled images"))
        .help("use an `image2d_t` or an `image2d_array_t` with one channel")
}

pub fn unknown_image(at: Location) -> Diagnostic {
    refuse(at, "this image is not one certain argument of the kernel")
        .help("choose between the results of two calls, and not between two images")
}

pub fn printed_string(at: Location) -> Diagnostic {
    refuse(at, "the format of `printf`, and what its `%s` prints, must be string literals")
        .help("print the characters of any other string with `%c`")
}

pub fn no_room_to_print(at: Location) -> Diagnostic {
    let message = "this kernel's arguments leave no room to print";
    Diagnostic::new(DiagnosticKind::Limit, at.position(), message)
        .help("that takes one more buffer; join two arguments")
}

pub fn wide_atomic(at: Location) -> Diagnostic {
    refuse(at, "64-bit atomics are not supported: Metal lacks them").help("use a 32-bit type")
}

pub fn long_long(place: &str, at: Location) -> Diagnostic {
    refuse(at, &format!("`long long`, which has 128 bits in OpenCL C, is not supported {place}"))
        .help("write `long`, and `L` for `LL`")
}

pub fn split_volatile(at: Location) -> Diagnostic {
    refuse(
        at,
        "the kernel tests this `volatile` value, which another work-item may be writing, and Metal \
         cannot read it in one piece",
    )
    .help(
        "use an aligned type of at most 32 bits, or drop `volatile` if barriers order the accesses",
    )
}

pub fn forged_pointer(at: Location) -> Diagnostic {
    refuse(
        at,
        "this pointer comes from an integer or from memory that the kernel did not fill, and an \
         MTL1 kernel can reach only its arguments and its own variables",
    )
    .help("pass the buffer as an argument, and store indices into it instead of addresses")
}

/// Refuses the first step that computes with a type which Metal lacks.
pub fn check_types(body: &Body) -> Result {
    for step in body.order().into_iter().flat_map(|block| &body.blocks[block].steps) {
        for &value in step.operands.iter().chain(&step.results) {
            check_type(body.ty(value), step.location)?;
        }
    }
    Ok(())
}

pub fn check_type(ty: Scalar, at: Location) -> Result {
    match ty {
        Scalar::Double => Err(double(at)),
        Scalar::Int(bits @ 65..) => {
            Err(refuse(at, &format!("{bits}-bit integers are not supported: Metal has at most 64")))
        }
        _ => Ok(()),
    }
}

fn refuse(at: Location, message: &str) -> Diagnostic {
    Diagnostic::new(DiagnosticKind::Unsupported, at.position(), message)
}
