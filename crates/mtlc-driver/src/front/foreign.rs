//! Advice for input that is MLIR, but not of the dialects or the version that mtlc reads.

use mtlc_ir::Diagnostic;
use mtlc_support::input::InputFile;

const FROM_STABLEHLO: &str = "convert it to linalg with `iree-opt --iree-stablehlo-input-transformation-pipeline`, from `pip install iree-base-compiler`";

const ROUTES: [(&str, &str); 6] = [
    (
        "torch",
        "compile the model's .onnx file instead, or convert this to linalg with `iree-opt --torch-onnx-to-torch-backend-pipeline --torch-backend-to-linalg-on-tensors-backend-pipeline`",
    ),
    ("onnx", "compile the model's .onnx file instead"),
    ("stablehlo", FROM_STABLEHLO),
    ("chlo", FROM_STABLEHLO),
    ("mhlo", "export StableHLO or ONNX instead"),
    (
        "iree_linalg_ext",
        "IREE writes sorts, scans and scatters in it; export the model as ONNX instead, with `jax2onnx.to_onnx` or `torch.onnx.export`, and compile that",
    ),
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
        return error.help(match ROUTES.iter().find(|(name, _)| *name == dialect) {
            Some((_, route)) => route,
            None => "lower it to linalg on tensors, or to gpu kernels on memrefs",
        });
    }
    if error.message.contains("does not support versioning") {
        error.message = "this bytecode has another tool's versions of MLIR's dialects".into();
        return error.help("turn it into text with that tool, as in `iree-opt IN.mlirbc -o OUT.mlir`, and compile the text");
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
