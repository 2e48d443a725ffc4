//! Recognises the uses of Metal's library that matter to mtlc, by their spelling.
//!
//! Words such as `tensor` and `sampler` are also ordinary names, so each counts only where it
//! stands as a type or a namespace.

use mtlc_interface::Feature;
use mtlc_msl_syntax::{Function, Kind, Tokens};

use crate::text::source::is_qualifier;

const TEXTURES: &str = "textures";
const RAY_TRACING: &str = "ray tracing";
const GRAPHICS: &str = "graphics stages";
const TENSORS: &str = "Metal 4's tensors";

/// A use of something that mtlc does not take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Refusal {
    pub index: usize,
    pub feature: &'static str,
}

impl Refusal {
    pub fn way_out(self) -> &'static str {
        match self.feature {
            TEXTURES => "pass the pixels in a buffer",
            TENSORS => "pass buffers, and multiply with `simdgroup_matrix`",
            _ => "mtlc takes compute kernels whose arguments are buffers",
        }
    }
}

/// What is refused about the word at `index`, which the source does not declare.
pub fn refusal(tokens: &Tokens, index: usize) -> Option<Refusal> {
    let [word, next, after] = [0, 1, 2].map(|ahead| tokens.text(index + ahead));
    let declares = || {
        let starts = matches!(tokens.before(index), "(" | "," | ";" | "{" | "}" | "::" | "");
        (starts || is_qualifier(tokens.before(index))) && tokens.is_word(index + 1)
    };
    let has_arguments = next == "<" && tokens.skip_angles(index + 1) > index + 1;
    let is_namespace =
        next == "::" || (next == ";" && matches!(tokens.before(index), "namespace" | "::"));
    let feature = match word {
        "texture1d" | "texture1d_array" | "texture2d" | "texture2d_array" | "texture2d_ms"
        | "texture2d_ms_array" | "texture3d" | "texturecube" | "texturecube_array"
        | "texture_buffer" | "depth2d" | "depth2d_array" | "depth2d_ms" | "depth2d_ms_array"
        | "depthcube" | "depthcube_array"
            if has_arguments =>
        {
            TEXTURES
        }
        "sampler" if declares() => TEXTURES,
        "raytracing" if is_namespace => RAY_TRACING,
        "primitive_acceleration_structure" | "instance_acceleration_structure" => RAY_TRACING,
        "acceleration_structure"
        | "intersector"
        | "intersection_query"
        | "intersection_result"
        | "intersection_function_table"
            if has_arguments =>
        {
            RAY_TRACING
        }
        "ray" if declares() => RAY_TRACING,
        "imageblock" | "imageblock_slice" if has_arguments => GRAPHICS,
        "stage_in" if matches!(next, "]" | ",") && tokens.before(index - 1) == "[" => GRAPHICS,
        "mesh_grid_properties" | "rasterization_rate_map_data" => GRAPHICS,
        "visible_function_table" if has_arguments => "function tables",
        "command_buffer" | "compute_command" | "render_command" if declares() => "command buffers",
        "mpp" | "tensor_ops" if is_namespace => TENSORS,
        "tensor" if has_arguments && is_qualifier(after) => TENSORS,
        "cooperative_tensor" | "dextents" if has_arguments => TENSORS,
        "tensor_handle" | "tensor_inline" if matches!(next, ">" | ",") => TENSORS,
        _ => return None,
    };
    Some(Refusal { index, feature })
}

/// The word that makes a function a stage of graphics or of ray tracing.
pub fn stage(tokens: &Tokens, function: &Function) -> Option<Refusal> {
    let keyword = tokens.find(function.head.start..function.callee.start, &["vertex", "fragment"]);
    // A struct may have either name, but then only the function's name follows it.
    let keyword = keyword.filter(|&at| tokens.is_word(at + 1) && at + 1 < function.callee.start);
    let attribute = |names: &[&str]| names.iter().find_map(|it| function.attribute(tokens, it));
    let graphics = keyword.or_else(|| attribute(&["vertex", "fragment", "mesh", "object"]));
    let tracing = attribute(&["intersection"]).map(|index| Refusal { index, feature: RAY_TRACING });
    graphics.map(|index| Refusal { index, feature: GRAPHICS }).or(tracing)
}

/// What the token at `index` needs of MSL, if the source does not declare it.
pub fn need(tokens: &Tokens, index: usize) -> Option<Feature> {
    let (word, next) = (tokens.text(index), tokens.text(index + 1));
    Some(match word {
        "bfloat"
        | "bfloat2"
        | "bfloat3"
        | "bfloat4"
        | "packed_bfloat2"
        | "packed_bfloat3"
        | "packed_bfloat4"
        | "simdgroup_bfloat8x8" => Feature::Bfloat,
        "coherent" if next == "(" || is_qualifier(next) => Feature::Coherence,
        "atomic_thread_fence" => Feature::Fence,
        "os_log" | "os_log_default" => Feature::Logging,
        "[" if starts_lambda(tokens, index) => Feature::Lambda,
        _ => return None,
    })
}

fn starts_lambda(tokens: &Tokens, open: usize) -> bool {
    let before = tokens.code.get(open.wrapping_sub(1));
    let is_operand = before.is_some_and(|it| it.kind == Kind::Symbol || it.text == "return");
    is_operand
        && !matches!(tokens.before(open), ")" | "]" | "[" | ">")
        && !tokens.is_attribute(open)
        && matches!(tokens.text(tokens.partner(open) + 1), "(" | "{")
}

/// Whether the word at `index` calls a function at which threads meet.
pub fn synchronizes(tokens: &Tokens, index: usize) -> bool {
    let word = tokens.text(index).trim_start_matches("__metal_");
    let is_group = ["simd_", "quad_", "simdgroup_"].iter().any(|start| word.starts_with(start));
    (is_group || word == "threadgroup_barrier") && tokens.text(tokens.skip_angles(index + 1)) == "("
}
