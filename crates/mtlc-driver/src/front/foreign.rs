//! Advice for input that is MLIR, but not of the dialects or the version that mtlc reads.

use mtlc_ir::Diagnostic;
use mtlc_support::input::InputFile;

const CONVERSIONS: [(&str, &str); 4] = [
    (
        "torch",
        "`iree-opt --torch-onnx-to-torch-backend-pipeline --torch-backend-to-linalg-on-tensors-backend-pipeline`, or torch-mlir's linalg-on-tensors output",
    ),
    (
        "onnx",
        "`iree-import-onnx` on the model, and then `iree-opt --torch-onnx-to-torch-backend-pipeline --torch-backend-to-linalg-on-tensors-backend-pipeline`",
    ),
    ("stablehlo", "`stablehlo-opt --stablehlo-legalize-to-linalg`"),
    ("mhlo", "`mlir-hlo-opt --hlo-legalize-to-linalg`"),
];

/// Rewrites a parser's error about an unknown dialect, whose advice is for `mlir-opt`'s users.
pub fn explain(mut error: Diagnostic, source: &InputFile) -> Diagnostic {
    if let Some(dialect) = unknown_dialect(&error, source).map(str::to_owned) {
        error.notes.clear();
        if dialect == "tm_tensor" {
            error.message =
                "mtlc reads `tm_tensor` ops only as the text that torch-mlir prints".into();
            return error.help(match source.is_bytecode() {
                true => "have it write text instead of bytecode",
                false => "that is an op's attributes, `ins(...)`, `outs(...)`, its region, and `->` with its result types",
            });
        }
        error.message = format!("mtlc does not read the `{dialect}` dialect");
        return error.help(match CONVERSIONS.iter().find(|(name, _)| *name == dialect) {
            Some((_, command)) => format!("convert it to linalg with {command}"),
            None => "lower it to linalg on tensors, or to gpu kernels on memrefs".to_owned(),
        });
    }
    if error.message.contains("is unknown") || error.message.contains("bytecode version") {
        return error.help("mtlc reads MLIR 22; if another version wrote this, have it write text with generic linalg ops (`--linalg-generalize-named-ops`)");
    }
    error
}

fn unknown_dialect<'a>(error: &'a Diagnostic, source: &'a InputFile) -> Option<&'a str> {
    let message = &error.message;
    let name = if let Some(rest) = message.strip_prefix("Dialect `") {
        rest
    } else if message.starts_with("operation being parsed with an unregistered dialect") {
        // This message, about an op in generic form, names nothing but stands after the op's name.
        let position = error.position.as_ref()?;
        let before =
            source.line(position.line)?.get(..(position.column as usize).checked_sub(1)?)?;
        str::from_utf8(before).ok()?.rsplit('"').nth(1)?
    } else if message.contains("unregistered dialect") {
        message.split_once(['#', '!', '\''])?.1
    } else {
        message.strip_prefix("dialect '").filter(|rest| rest.contains("is unknown"))?
    };
    name.trim_start_matches('"').split(['\'', '"', '.', '<']).next()
}
