//! The arguments and the NDRange of a kernel that was written in OpenCL C or in MSL.

use mtlc_format::{
    opencl::{Assumptions, Launch, NdRange, Parameter},
    target::MAX_CONSTANTS,
};

use crate::{ElementType, Grid, RunOptions, Value};

/// The threadgroups of a launch, and its hidden constants.
pub fn plan(
    launch: &Launch,
    grid: Grid,
    threadgroup_size: [u32; 3],
    options: &RunOptions,
) -> Result<([u32; 3], Vec<u32>), String> {
    let size = match grid {
        Grid::Threads(threads) => threads,
        Grid::Threadgroups(counts) => {
            let mut size = threadgroup_size;
            for (size, count) in size.iter_mut().zip(counts) {
                *size = size.checked_mul(count).ok_or_else(|| {
                    format!("{counts:?} threadgroups have more threads than 32 bits count")
                })?;
            }
            size
        }
    };
    let range =
        NdRange { size, offset: options.global_offset, dimensions: options.work_dimensions };
    launch.plan(range, threadgroup_size)
}

/// Checks an array for a pointer parameter. Its shape is the caller's business. Bytes stand for
/// anything and take anything, and 16-bit integers may hold the bits of 16-bit floats.
pub fn check_buffer(parameter: &Parameter, value: &Value) -> Result<(), String> {
    use ElementType::{BF16, F16, I8, I16};
    let fits = match (parameter.element, value.element()) {
        (None | Some(I8), _) | (_, I8) | (Some(F16 | BF16), I16) => true,
        (Some(declared), given) => declared == given,
    };
    if fits && !value.shape().is_empty() {
        return Ok(());
    }
    Err(format!("expected {}, got {}", describe_pointer(parameter), value.type_name()))
}

/// Checks what the kernel assumes of its buffers. An error names the argument at fault.
pub fn check_assumptions(
    assumes: &Assumptions,
    arguments: &[Value],
) -> Result<(), (usize, String)> {
    let argument = |index: u32| arguments.get(index as usize);
    let size = |index| argument(index).map(|value| value.size() as u64);
    let is_shared = |&&[a, b]: &&[u32; 2]| {
        let is_one_buffer = |a: &Value, b: &Value| a.buffer().is_some() && a.buffer() == b.buffer();
        argument(a).zip(argument(b)).is_some_and(|(a, b)| is_one_buffer(a, b) || a.overlaps(b))
    };
    let (index, problem) = if let Some(&[first, second]) = assumes.distinct.iter().find(is_shared) {
        let problem = format!(
            "it shares its memory with argument {first}, and the kernel compares their addresses, \
             which it cannot see; pass a copy"
        );
        (second, problem)
    } else if let Some(&index) = assumes.not_null.iter().find(|&&index| size(index) == Some(0)) {
        let problem = "it is empty, and the kernel tests it for null, which no argument is; say in \
                       another argument whether there is an array";
        (index, problem.to_owned())
    } else if let Some(reach) = assumes.reach.iter().find(|it| size(it.argument) > Some(it.bytes)) {
        let problem = format!(
            "the kernel's 32-bit offsets reach only the first {} bytes of it; pass it in parts",
            reach.bytes
        );
        (reach.argument, problem)
    } else {
        return Ok(());
    };
    Err((index as usize, problem))
}

/// The constants of a parameter that is passed by value. Its bytes may come as an array of `i8`,
/// and those of a struct as any array.
pub fn words(parameter: &Parameter, value: &Value) -> Result<Vec<u32>, String> {
    let size = parameter.size.unwrap_or(0) as usize;
    if parameter.words() as usize > MAX_CONSTANTS {
        return Err(format!("the manifest gives it {size} bytes, more than all constants hold"));
    }
    let (given, bytes) = (value.element(), value.bytes());
    let is_array = !value.shape().is_empty();
    let fits = match parameter.element {
        Some(element) if element == given => {
            let lanes = parameter.lanes.unwrap_or(1) as usize;
            bytes.len() == size || bytes.len() == lanes * element.size()
        }
        Some(_) => given == ElementType::I8 && is_array && bytes.len() == size,
        None => bytes.len() == size,
    };
    if !fits {
        return Err(format!("expected {}, got {}", describe_value(parameter), value.type_name()));
    }
    let mut words: Vec<u32> = value.words().collect();
    words.resize(parameter.words() as usize, 0);
    Ok(words)
}

/// What a pointer parameter takes, for messages.
pub fn describe_pointer(parameter: &Parameter) -> String {
    let array = element_name(parameter).map_or("any array".into(), |name| format!("?x{name}"));
    format!("{array} for `{} {}`", parameter.type_name, parameter.name)
}

/// What a parameter that is passed by value takes, for messages.
pub fn describe_value(parameter: &Parameter) -> String {
    let value = match (element_name(parameter), parameter.lanes) {
        (Some(name), Some(lanes)) => format!("{lanes}x{name}"),
        (Some(name), None) => name,
        (None, _) => format!("{} bytes", parameter.size.unwrap_or(0)),
    };
    format!("{value} for `{} {}`", parameter.type_name, parameter.name)
}

fn element_name(parameter: &Parameter) -> Option<String> {
    let name = parameter.element?.name();
    Some(if parameter.unsigned { name.replace('i', "u") } else { name.to_owned() })
}
