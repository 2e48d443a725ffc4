//! The C source of the host functions. Each puts its parameters into tables for prelude.c.
//!
//! Every name that is not the user's starts with `mtlc_`, which none of theirs does.

use crate::{
    Contents,
    array::{Array, Size, Usage},
    signature::{Action, HostFunction, Interface},
    text::{self, c_string, join},
};

const OPENING: &str = "\
/* The host functions of a HAT package, written by mtlc. To build its library, compile this file
 * with mtlc.h and link it with libmtlc. */

";

pub fn source(interface: &Interface<'_>, contents: Contents<'_>) -> String {
    let mut text = format!("{OPENING}{}\n", include_str!("prelude.c"));
    text::push_array(&mut text, "mtlc_hat_guard", include_bytes!("hatlib_guard.py"));
    text += &format!("\n{}\n", include_str!("python.c"));
    text += "#pragma GCC visibility push(default)\n\n";
    text += &interface.declarations();
    text += "\n#pragma GCC visibility pop\n\n";
    text += &format!("const char *{}(void) {{ return mtlc_hat_error; }}\n\n", interface.last_error);
    if let Some(reset) = &interface.reset {
        text += &format!("int {reset}(void) {{ return mtlc_hat_reset(\"{reset}\"); }}\n\n");
    }
    for function in &interface.functions {
        text += &format!("{} {{\n{}}}\n\n", function.prototype(), body(function));
    }
    text::push_array(&mut text, "mtlc_hat_executable", contents.bytes);
    text::push_array(&mut text, "mtlc_hat_manifest", contents.manifest.to_json().as_bytes());
    let mut weights = "NULL, 0".to_owned();
    if let Some(size) = contents.weights_size {
        // One program may hold several packages.
        text += &format!("\n#define MTLC_HAT_SYMBOL \"mtlc_hat_weights_{}\"\n", interface.name);
        text += include_str!("weights.c");
        weights = format!("mtlc_hat_weights, {size}");
    }
    text + &format!(
        "
static mtlc_status mtlc_hat_load(const mtlc_device *device, mtlc_module **module) {{
  static const mtlc_files files = {{{{mtlc_hat_executable, sizeof mtlc_hat_executable - 1}},
                                   {{mtlc_hat_manifest, sizeof mtlc_hat_manifest - 1}},
                                   {{{weights}}}, NULL, 0, 1}};
  return mtlc_module_load(device, &files, module);
}}
"
    )
}

fn body(function: &HostFunction<'_>) -> String {
    let mut text = String::new();
    let names = format!("\"{}\", {}", function.name, c_string(function.export));
    let values = function.arguments.iter().map(value).collect();
    let arguments = table(&mut text, "const mtlc_value", "mtlc_hat_arguments", values);
    let call = match &function.action {
        Action::Dispatch { grid, counts_threads } => {
            format!("mtlc_hat_dispatch({names}, {arguments}, {}, {counts_threads})", grid.name)
        }
        Action::Call { results } => {
            text += &prepare(&function.name, results);
            let places = results.iter().map(place).collect();
            let results = table(&mut text, "mtlc_hat_result", "mtlc_hat_results", places);
            format!("mtlc_hat_call({names}, {arguments}, {results})")
        }
    };
    text + &format!("  return {call};\n")
}

/// Adds the definition of an array, which C does not allow to be empty, and gives the pointer and
/// the count that pass it.
fn table(text: &mut String, ty: &str, name: &str, rows: Vec<String>) -> String {
    if rows.is_empty() {
        return "NULL, 0".into();
    }
    *text += &format!("  {ty} {name}[] = {{\n      {}}};\n", rows.join(",\n      "));
    format!("{name}, {}", rows.len())
}

fn value(array: &Array) -> String {
    let ty = array.element.name().to_uppercase();
    let sizes = array.sizes.iter().map(|size| match size {
        Size::Fixed(size) => size.to_string(),
        Size::Named(name) => format!("(uint64_t){name}"),
    });
    let shape = match array.sizes.len() {
        0 => "0, NULL".to_owned(),
        rank => format!("{rank}, (const uint64_t[]){{{}}}", join(sizes, ", ")),
    };
    let (name, size) = (&array.name, array.element.ty().size());
    match array.usage {
        Usage::Input => format!("mtlc_input(MTLC_{ty}, {shape}, {name})"),
        _ => format!("mtlc_hat_written(MTLC_{ty}, {shape}, {name}, {size})"),
    }
}

/// The bytes of an array of static shape.
fn bytes(array: &Array) -> Option<u64> {
    Some(array.shape()?.into_iter().fold(array.element.ty().size() as u64, u64::saturating_mul))
}

/// Statements that refuse null pointers for results, and clear what a failure leaves unset.
fn prepare(function: &str, results: &[Array]) -> String {
    let (mut pointers, mut clear) = (Vec::new(), String::new());
    for result in results.iter().filter(|result| bytes(result) != Some(0)) {
        let first = pointers.len();
        pointers.push(result.name.as_str());
        pointers.extend(result.named_sizes().map(|(_, name)| name));
        if result.is_allocated() {
            clear.extend(
                pointers[first..].iter().map(|name| format!("  if ({name}) *{name} = 0;\n")),
            );
        }
    }
    if pointers.is_empty() {
        return clear;
    }
    format!(
        "{clear}  if (!{})\n    \
         return mtlc_hat_fail(\"{function}\", MTLC_ERROR_USAGE, \"a result is a null pointer\");\n",
        pointers.join(" || !")
    )
}

fn place(result: &Array) -> String {
    if let Some(bytes) = bytes(result) {
        return format!("{{{}, {bytes}, NULL, NULL, NULL}}", result.name);
    }
    let sizes = result.sizes.iter().map(|size| match size {
        Size::Fixed(_) => "NULL",
        Size::Named(name) => name,
    });
    format!("{{NULL, 0, {}, (int64_t *[]){{{}}}, NULL}}", result.name, join(sizes, ", "))
}
