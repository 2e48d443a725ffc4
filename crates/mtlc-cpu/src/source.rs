//! Turns the MSL of one library into text that clang compiles for the host.
//!
//! clang does the parsing and the type checking. This module works on tokens: it rewrites the few
//! constructs that C++ lacks, keeping every line and column, and adds an entry for each kernel.

mod calls;
mod edits;
mod entry;
mod forbidden;
pub mod hand_written;
mod rewrite;
mod variables;

use mtlc_format::executable::Pipeline;
use mtlc_msl_syntax::{Outline, Rejection, Tokens, is_hand_written};

use self::{calls::Calls, edits::Edits};

/// The name by which clang's messages refer to the MSL.
pub const FILE_NAME: &str = "library.metal";

/// A library that is ready for clang.
pub struct Translation {
    pub text: String,
    /// For each pipeline, whether its threads wait for each other.
    pub cooperative: Vec<bool>,
    /// For each pipeline, the bindings that are `coherent(device)`.
    pub coherent_bindings: Vec<Vec<u32>>,
    /// The variables that the kernels declare in threadgroup memory.
    pub threadgroup_variables: Vec<String>,
    /// Whether some function may call itself. Overloads make names alone inconclusive.
    pub may_recurse: bool,
    pub is_hand_written: bool,
}

/// The symbol of the entry for `pipelines[index]`.
pub fn entry_symbol(index: usize) -> String {
    format!("mtlc_entry_{index}")
}

/// Translates `code`, whose `__METAL_VERSION__` is `version`, with an entry for each pipeline.
/// In a library that `is_checked`, each thread runs by itself and knows its way to each barrier.
/// One that `has_plain_matrices` multiplies only what it has loaded, in all lanes alike.
pub fn translate(
    code: &str,
    version: u32,
    pipelines: &[&Pipeline],
    is_checked: bool,
    has_plain_matrices: bool,
) -> Result<Translation, Rejection> {
    if is_hand_written(code) {
        return hand_written::translate(code, pipelines, is_checked);
    }
    let tokens = Tokens::new(code)?;
    forbidden::check(&tokens)?;
    let outline = Outline::new(&tokens);
    let calls = Calls::new(&tokens, &outline, is_checked, has_plain_matrices);

    let mut edits = Edits::new(&tokens);
    let threadgroup_variables = rewrite::rewrite(&tokens, &outline, version, &mut edits);
    calls.track_positions(&mut edits);

    let (mut cooperative, mut coherent_bindings) = (Vec::new(), Vec::new());
    for (index, pipeline) in pipelines.iter().enumerate() {
        let kernel = entry::kernel(&outline, pipeline)?;
        let waits = is_checked || calls.waits(kernel);
        let (entry, coherent) =
            entry::write(&tokens, &outline, kernel, pipeline, &entry_symbol(index), waits)?;
        edits.insert_after(kernel.body.end, entry);
        cooperative.push(waits);
        coherent_bindings.push(coherent);
    }

    let text = format!(
        "#define MTLC_SWIZZLES {}\n#define MTLC_PLAIN_MATRICES {}\n#include \"launch.h\"\n{}#line 1 \"{FILE_NAME}\"\n{}\n",
        rewrite::swizzles(&tokens, &[]),
        u8::from(has_plain_matrices),
        rewrite::contraction(&tokens),
        edits.apply()
    );
    Ok(Translation {
        text,
        cooperative,
        coherent_bindings,
        threadgroup_variables,
        may_recurse: calls.has_cycle(),
        is_hand_written: false,
    })
}
