//! Says how a function differs from its certificate.

use std::fmt::Display;

use mtlc_ir::{
    Diagnostic, Op, Result,
    native::{FieldKind, Frame, FrameField, FrameInputs, FrameSite},
};
use mtlc_kernel::frames;

pub(super) type Certificate = (Frame, FrameInputs);

/// The part of a function that changed, and how.
type Difference = (String, String);

/// The certificate that `function` carries. Its signature is checked at once, since a function
/// with another may not get as far as a frame.
pub(super) fn stated(function: Op) -> Result<Certificate> {
    let name = function.symbol();
    let (frame, inputs) = certificate(function).ok_or_else(|| {
        function
            .invalid(format!(
                "`{name}` is in the checkpoint, but lacks `native.frame` or `native.frame_inputs`"
            ))
            .help(how_to_accept(name))
    })?;
    let captures = |captures: &[_]| function.context().array_attr(captures);
    let difference =
        differ("the signature", "it is", frames::signature(function), inputs.signature).or_else(
            || {
                let now = captures(&frames::captures(function));
                differ("the signature", "its arguments have", now, captures(&inputs.captures))
            },
        );
    difference.map_or(Ok((frame, inputs)), |difference| Err(refuse(function, difference)))
}

/// Refuses any difference between the frame that `function` has just got and `old`.
pub(super) fn check(function: Op, old: &Certificate) -> Result {
    let difference = match certificate(function) {
        Some(new) => first_difference(&new, old),
        None => {
            Some(("the frame".into(), "the function is no kernel and has no launch plan".into()))
        }
    };
    difference.map_or(Ok(()), |difference| Err(refuse(function, difference)))
}

pub(super) fn how_to_accept(name: &str) -> String {
    format!("if the change is meant, take @{name} out of the module's `native.frame_checkpoint`")
}

fn certificate(function: Op) -> Option<Certificate> {
    Frame::of(function).zip(FrameInputs::of(function))
}

fn refuse(function: Op, (part, how): Difference) -> Diagnostic {
    let name = function.symbol();
    function
        .invalid(format!("{part} of `{name}` does not match its certificate: {how}"))
        .help(how_to_accept(name))
}

/// Causes come before what follows from them: sites and sizes decide liveness, and that offsets.
fn first_difference(
    (frame, inputs): &Certificate,
    (old_frame, old): &Certificate,
) -> Option<Difference> {
    const LAYOUT: &str = "the frame layout";
    let sites = |verb, aspect: fn(&FrameSite) -> String| {
        inputs.sites.iter().zip(&old.sites).find_map(|(site, old)| {
            differ(format_args!("suspension site {}", site.id), verb, aspect(site), aspect(old))
        })
    };
    let fields = |verb, aspect: fn(&FrameField) -> String| {
        frame.fields.iter().zip(&old_frame.fields).enumerate().find_map(|(number, (field, old))| {
            differ(LAYOUT, format_args!("field {number} {verb}"), aspect(field), aspect(old))
        })
    };
    let whole = |frame: &Frame| {
        let Frame { size, alignment, checksum, continuations, .. } = frame;
        format!(
            "{size} bytes aligned to {alignment}, the sites {continuations:?} and the checksum {checksum}"
        )
    };
    let debug = |numbers: &[i64]| format!("{numbers:?}");
    let mask = |inputs: &FrameInputs| format!("{:#b}", inputs.abi[3]);
    differ("the identity", "its name and kind give", debug(&inputs.identity), debug(&old.identity))
        .or_else(|| {
            differ("the number of suspension sites", "it is", inputs.sites.len(), old.sites.len())
        })
        .or_else(|| sites("it is", |site| format!("site {} in block {}", site.id, site.block)))
        .or_else(|| {
            differ(LAYOUT, "the number of fields is", frame.fields.len(), old_frame.fields.len())
        })
        .or_else(|| fields("has", |field| format!("{} bytes", field.size)))
        .or_else(|| sites("it keeps", |site| format!("{:?}", site.types)))
        .or_else(|| fields("is", place))
        .or_else(|| sites("it keeps", |site| format!("{} bytes at {}", site.size, site.offset)))
        .or_else(|| differ(LAYOUT, "it has", whole(frame), whole(old_frame)))
        .or_else(|| {
            differ(LAYOUT, "its `abi` starts with", debug(&inputs.abi[..3]), debug(&old.abi[..3]))
        })
        .or_else(|| {
            differ("the signature", "the mask of its read-only buffers is", mask(inputs), mask(old))
        })
}

fn place(field: &FrameField) -> String {
    let kind = match field.kind {
        FieldKind::Threadgroup => "an array at",
        FieldKind::Temporary => "a temporary at",
        FieldKind::Slot => "a temporary in slot",
    };
    let shared = if field.is_shared { ", shared" } else { "" };
    let initialized = if field.is_initialized { ", initialized" } else { "" };
    format!("{kind} {} (aligned to {}{shared}{initialized})", field.offset, field.alignment)
}

fn differ<T: Display + PartialEq>(
    part: impl Display,
    verb: impl Display,
    now: T,
    certified: T,
) -> Option<Difference> {
    (now != certified)
        .then(|| (part.to_string(), format!("{verb} {now}, and the certificate says {certified}")))
}
