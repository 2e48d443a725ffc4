//! Writes the function through which the runtime calls a kernel.
//!
//! It passes what MTL1's loader would: the argument buffer at index 0, the constants at index 3,
//! and Metal's built-ins. A parameter that asks for anything else is rejected.

use std::ops::Range;

use mtlc_format::executable::Pipeline;
use mtlc_msl_syntax::{Function, Outline, Rejection, Tokens, is_hand_written};

use super::{edits::on_one_line, forbidden::ADDRESS_SPACES};

const ARGUMENT_BUFFER: u32 = 0;
const CONSTANTS: u32 = 3;

pub fn kernel<'o, 'a>(
    outline: &'o Outline<'a>,
    pipeline: &Pipeline,
) -> Result<&'o Function<'a>, Rejection> {
    outline.kernel(&pipeline.entry_point).ok_or_else(|| Rejection {
        line: 1,
        column: 1,
        message: format!("the library has no kernel function `{}`", pipeline.entry_point),
    })
}

/// The entry runs one thread of a `cooperative` kernel, and a whole threadgroup of any other.
/// Also gives the bindings that are `coherent(device)`.
pub fn write(
    tokens: &Tokens,
    outline: &Outline,
    kernel: &Function,
    pipeline: &Pipeline,
    symbol: &str,
    cooperative: bool,
) -> Result<(String, Vec<u32>), Rejection> {
    let [x, y, z] = pipeline.threadgroup_size;
    let threads = x.checked_mul(y).and_then(|plane| plane.checked_mul(z)).ok_or_else(|| {
        let message = format!("the pipeline's threadgroups have {x} x {y} x {z} threads");
        tokens.code[kernel.body.end].reject(message)
    })?;
    for attribute in tokens.attributes(kernel.head.clone()) {
        if tokens.text(attribute) == "max_total_threads_per_threadgroup"
            && tokens.attribute_number(attribute)? < threads
        {
            let message = format!("the pipeline's threadgroups have {threads} threads");
            return Err(tokens.code[attribute].reject(message));
        }
    }

    let mut entry =
        Entry { tokens, outline, kernel, pipeline, setup: String::new(), coherent: Vec::new() };
    let mut arguments = Vec::new();
    for parameter in tokens.split_commas(kernel.parameters.clone()) {
        let argument = entry.argument(parameter.clone())?;
        arguments.push(at_line_of(tokens, parameter.start, &argument));
    }
    let threads_to_run = if cooperative {
        format!("uint __x = __index % {x}, __y = __index / {x} % {y}, __z = __index / {};", x * y)
    } else {
        let axis = |name, size| format!("for (uint {name} = 0; {name} < {size}; ++{name}) ");
        axis("__z", z) + &axis("__y", y) + &axis("__x", x)
    };
    // The entry follows the kernel, in its namespace. Reserved names hide none of the library's.
    let text = format!(
        " MTLC_EXPORT void {symbol}(const __mtlc::Launch *__launch, const uint *__at, uint __index) {{ \
         const ::uint3 __size({x}, {y}, {z}), __group(__at[0], __at[1], __at[2]); \
         const ::uint3 __groups(__launch->threadgroups[0], __launch->threadgroups[1], \
         __launch->threadgroups[2]); \
         const uint __threads = {threads}; {setup} {threads_to_run} {{ \
         const ::uint3 __thread_at(__x, __y, __z); \
         const uint __flat = (__z * {y} + __y) * {x} + __x; \
         {name}({arguments}); }} }}",
        name = on_one_line(tokens, kernel.callee.clone(), |_| None),
        setup = entry.setup,
        arguments = arguments.join(","),
    );
    Ok((text, entry.coherent))
}

/// `code`, placed so that an error in it points at the token that it was written for.
fn at_line_of(tokens: &Tokens, index: usize, code: &str) -> String {
    let token = tokens.code[index];
    format!("\n#line {}\n{:2$}{code}", token.line, "", token.column.min(1000) as usize - 1)
}

struct Entry<'a> {
    tokens: &'a Tokens<'a>,
    outline: &'a Outline<'a>,
    kernel: &'a Function<'a>,
    pipeline: &'a Pipeline,
    /// Statements that run before the first thread.
    setup: String,
    coherent: Vec<u32>,
}

impl Entry<'_> {
    /// The expression to pass for one parameter.
    fn argument(&mut self, parameter: Range<usize>) -> Result<String, Rejection> {
        let tokens = self.tokens;
        let mut attributes = tokens.attributes(parameter.clone());
        let (Some(attribute), Some(name)) = (
            attributes.find(|&index| tokens.text(index) != "maybe_unused"),
            tokens.declared_name(parameter.clone()),
        ) else {
            let message = "this parameter has no attribute that says what to pass";
            return Err(tokens.code[parameter.start].reject(message));
        };
        let end = tokens.find(parameter.start..name, &["__restrict"]).unwrap_or(name);
        let ty = parameter.start..end;
        let spelled = tokens.spell(ty.clone());

        let word = tokens.text(attribute);
        if let Some(value) = built_in(word) {
            let plain = spelled.trim_start_matches("const ");
            return Ok(format!("__mtlc::coordinates<{plain}>({value})"));
        }
        let index = (word == "buffer").then(|| tokens.attribute_number(attribute)).transpose()?;
        match index {
            Some(ARGUMENT_BUFFER) => {
                self.fill_argument_buffer(ty)?;
                Ok(format!("__mtlc::buffer<{spelled}, sizeof(__arguments)>::at(&__arguments)"))
            }
            Some(CONSTANTS) if self.pipeline.constant_count == 0 => {
                Err(tokens.code[attribute].reject("the pipeline has no constants to pass here"))
            }
            // On the stack, they would pass for `thread` memory.
            Some(CONSTANTS) if is_hand_written(tokens.source) => {
                let bytes = 4 * self.pipeline.constant_count;
                Ok(format!("__mtlc::buffer<{spelled}, {bytes}>::at(__launch->constants)"))
            }
            Some(CONSTANTS) => {
                // A copy that nothing else points to lets clang keep the values in registers.
                let words = self.pipeline.constant_count;
                self.setup += &format!(
                    "alignas(32) uint __constants[{words}]; \
                     __builtin_memcpy(__constants, __launch->constants, sizeof(__constants));"
                );
                Ok(format!("__mtlc::buffer<{spelled}, sizeof(__constants)>::at(__constants)"))
            }
            _ => Err(tokens.code[attribute].reject(
                "MTL1's loader passes nothing here: it binds an argument buffer at [[buffer(0)]] \
                 and constants at [[buffer(3)]]",
            )),
        }
    }

    fn fill_argument_buffer(&mut self, ty: Range<usize>) -> Result<(), Rejection> {
        let tokens = self.tokens;
        let path: Vec<&str> = ty
            .clone()
            .filter(|&index| tokens.is_word(index))
            .map(|index| tokens.text(index))
            .filter(|word| *word != "const" && !ADDRESS_SPACES.contains(word))
            .collect();
        let definition =
            self.outline.find_struct(&self.kernel.namespaces, &path).ok_or_else(|| {
                tokens.code[ty.start]
                    .reject("[[buffer(0)]] must be an argument buffer: a struct of pointers")
            })?;
        self.setup += &format!("{} __arguments;", path.join("::"));

        let bindings = self.pipeline.immutable_bindings.len();
        let (mut start, mut id) = (definition.body.start, 0);
        while let Some(end) = tokens.find(start..definition.body.end, &[";"]) {
            let is_pointer = (start..end).any(|index| tokens.text(index) == "*");
            let Some(name) = tokens.declared_name(start..end).filter(|_| is_pointer) else {
                let message = "MTL1's loader puts only buffers in the argument buffer";
                return Err(tokens.code[start].reject(message));
            };
            if let Some(given) = tokens.attributes(start..end).find(|&at| tokens.text(at) == "id") {
                let given_id = tokens.attribute_number(given)?;
                if given_id < id {
                    return Err(
                        tokens.code[given].reject("the ids of an argument buffer must increase")
                    );
                }
                id = given_id;
            }
            let member = tokens.text(name);
            if self.is_coherent(start..end, member) {
                self.coherent.push(id);
            }
            let bind = format!("__mtlc::bind<{id}, {bindings}>(__arguments.{member}, __launch);");
            self.setup += &at_line_of(tokens, start, &bind);
            (start, id) = (end + 1, id.saturating_add(1));
        }
        Ok(())
    }

    /// Whether the `declaration` of a member of the argument buffer is `coherent(device)`, or a
    /// statement of the kernel that takes the member from there.
    fn is_coherent(&self, declaration: Range<usize>, member: &str) -> bool {
        let tokens = self.tokens;
        let qualifies = |at: usize| {
            tokens.text(at) == "coherent"
                && (tokens.text(at + 1) != "(" || tokens.text(at + 2) != "threadgroup")
        };
        let is_use =
            |&at: &usize| tokens.text(at) == member && matches!(tokens.before(at), "." | "->");
        let statement =
            |at| (0..at).rev().take_while(|&at| !matches!(tokens.text(at), ";" | "{" | "}"));
        declaration
            .chain(self.kernel.body.clone().filter(is_use).flat_map(statement))
            .any(qualifies)
    }
}

/// The value of the built-in with this attribute.
fn built_in(attribute: &str) -> Option<&'static str> {
    Some(match attribute {
        "thread_position_in_grid" => "__group * __size + __thread_at",
        "thread_position_in_threadgroup" => "__thread_at",
        "thread_index_in_threadgroup" => "__flat",
        "threadgroup_position_in_grid" => "__group",
        "threadgroups_per_grid" => "__groups",
        "threads_per_grid" => "__groups * __size",
        "threads_per_threadgroup" | "dispatch_threads_per_threadgroup" => "__size",
        "thread_execution_width" | "threads_per_simdgroup" => "__mtlc::simd_width",
        "thread_index_in_simdgroup" => "__flat % __mtlc::simd_width",
        "simdgroup_index_in_threadgroup" => "__flat / __mtlc::simd_width",
        "simdgroups_per_threadgroup" | "dispatch_simdgroups_per_threadgroup" => {
            "(__threads - 1) / __mtlc::simd_width + 1"
        }
        "thread_index_in_quadgroup" => "__flat % 4",
        "quadgroup_index_in_threadgroup" => "__flat / 4",
        "quadgroups_per_threadgroup" | "dispatch_quadgroups_per_threadgroup" => {
            "(__threads + 3) / 4"
        }
        _ => return None,
    })
}
