//! `NAME.hat`, which is both TOML and a C header. docs/reference/hat.md gives the reason for each choice.

use std::env::consts;

use mtlc_format::manifest::StridedLayout;

use crate::{
    Contents,
    array::{Array, Size, Usage},
    device::{self, Place},
    library::SYSTEM_LIBRARIES,
    signature::{Action, DeviceFunction, HostFunction, Interface},
    text::{join, toml_string as quoted},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The TOML is skipped by C, except for the string `declaration.code`, where C is switched on again.
/// The comments at its two ends keep the preprocessor from seeing a quote that has no partner.
pub fn hat_file(
    interface: &Interface<'_>,
    contents: Contents<'_>,
    library_file: &str,
    source_file: &str,
) -> String {
    let guard = format!("MTLC_HAT_{}", interface.name);
    let hash = &contents.manifest.executable_hash;
    let hosts = interface.functions.iter().map(|function| host_function(function, interface));
    let devices = interface.kernels.iter().map(|kernel| device_function(kernel, library_file));
    let system = SYSTEM_LIBRARIES.iter().map(|(name, flag)| library(name, "", flag));
    let target = contents.target;
    format!(
        r#"#ifndef {guard}
#define {guard}

#ifdef TOML

[description]
author = ""
version = "{version}"
license_url = ""

[description.auxiliary]
executable_hash = "{hash}"
last_error = "{last_error}"

[functions]
{hosts}
[device_functions]
{devices}
[target.required]
os = "{os}"

[target.required.CPU]
architecture = "{architecture}"
extensions = []

[target.required.CPU.auxiliary.GPU]
runtime = "metal"
platform = "{platform}"
min_os = "{min_os}"
msl_version = "{msl_version}"
gpu_family = "{gpu_family}"
min_threads = {threads}
min_shared_memory_KB = {memory}

[dependencies]
link_target = {library_file}
deploy_files = [{library_file}]
dynamic = {system}

[dependencies.auxiliary]
source = {source_file}

[compiled_with]
compiler = "mtlc {VERSION}"
flags = "--platform {platform} --min-os {min_os} --msl-version {msl_version} --gpu-family {gpu_family} --math {math}"
crt = "{crt}"
libraries = [{runtime}]

[declaration]
code = '''// '
#endif // TOML

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{declarations}
#ifdef __cplusplus
}}
#endif

#ifdef TOML
// '''

#endif // TOML

#endif // {guard}
"#,
        version = &hash[hash.len().saturating_sub(64)..][..16],
        last_error = interface.last_error,
        hosts = join(hosts, ""),
        devices = join(devices, ""),
        os = consts::OS,
        architecture = consts::ARCH,
        platform = target.platform,
        min_os = contents.min_os,
        msl_version = target.msl_version,
        gpu_family = target.gpu_family,
        math = target.math,
        threads = most(interface, |each| each.pipeline.threadgroup_size.iter().product()),
        memory = most(interface, |each| each.manifest.requires.threadgroup_memory.div_ceil(1024)),
        library_file = quoted(library_file),
        source_file = quoted(source_file),
        system = list(system),
        crt = if cfg!(target_os = "macos") { "libSystem" } else { "libc" },
        runtime = library("mtlc runtime", VERSION, "libmtlc.a"),
        declarations = interface.declarations(),
    )
}

fn most(interface: &Interface<'_>, of: impl Fn(&device::Kernel<'_>) -> u32) -> u32 {
    interface.kernels.iter().map(|each| of(&each.kernel)).max().unwrap_or(0)
}

fn library(name: &str, version: &str, file: &str) -> String {
    format!(r#"{{name = "{name}", version = "{version}", target_file = "{file}"}}"#)
}

/// An array with one item on each line.
fn list(items: impl Iterator<Item = String>) -> String {
    format!("[\n{}]", join(items.map(|item| format!("    {item},\n")), ""))
}

fn host_function(function: &HostFunction<'_>, interface: &Interface<'_>) -> String {
    let arguments = function.arrays().flat_map(|array| {
        let sizes = array.named_sizes().map(|(axis, name)| {
            let usage = if array.is_allocated() { Usage::Output } else { Usage::Input };
            let description = format!("size {axis} of {}", array.name);
            element(name, &description, "int64_t", usage)
        });
        [array_parameter(array, None)].into_iter().chain(sizes)
    });
    let launched = || function.launches.iter().map(|&index| &interface.kernels[index]);
    let (kind, launch) = match function.action {
        Action::Call { .. } => ("function", String::new()),
        Action::Dispatch { .. } => ("kernel", join(launched().map(launch_parameters), "")),
    };
    format!(
        r#"
[functions.{name}]
name = "{name}"
description = {description}
calling_convention = "cdecl"
arguments = {arguments}
return = {{name = "status", description = "0, or the mtlc_status of a failure", logical_type = "element", declared_type = "int32_t", element_type = "int32_t", usage = "output"}}
{launch}runtime = "metal"
auxiliary = {{export = {export}, kind = "{kind}", launches = [{launches}]}}
"#,
        name = function.name,
        description = quoted(&format!("The {kind} {}", function.export)),
        arguments = list(arguments),
        export = quoted(function.export),
        launches = join(launched().map(|kernel| quoted(&kernel.name)), ", "),
    )
}

fn device_function(function: &DeviceFunction<'_>, library_file: &str) -> String {
    let device::Kernel { pipeline, manifest, hidden, .. } = &function.kernel;
    let (mut parameters, mut bindings, mut constants) = (Vec::new(), Vec::new(), Vec::new());
    for (array, place) in function.kernel.places() {
        let Array { name, description, .. } = array;
        match place {
            Place::Binding(binding, layout) => {
                bindings.push(format!("{name} = {binding}"));
                parameters.push(array_parameter(array, layout.as_ref()));
            }
            Place::Constant(word) => {
                constants.push(format!("{name} = {word}"));
                parameters.push(if array.sizes.is_empty() {
                    element(name, description, &array.element.in_hat(), Usage::Input)
                } else {
                    array_parameter(array, None)
                });
            }
        }
    }
    for (name, word) in hidden {
        constants.push(format!("{name} = {word}"));
        parameters.push(element(name, "a hidden constant", "int32_t", Usage::Input));
    }
    let width = manifest.requires.simd_width.map(|width| format!("simd_width = {width}\n"));
    format!(
        r#"
[device_functions.{name}]
name = "{name}"
description = {description}
calling_convention = "cdecl"
arguments = {parameters}
return = {{name = "", description = "", logical_type = "void", declared_type = "void", element_type = "void", usage = "output"}}
{launch}dynamic_shared_mem_bytes = 0
provider = {provider}
runtime = "metal"

[device_functions.{name}.auxiliary]
calling_convention = "device"
export = {export}
entry_point = {entry_point}
library_ordinal = {library}
bindings = {{{bindings}}}
constants = {{{constants}}}
threadgroup_memory = {memory}
{width}"#,
        name = function.name,
        description = quoted(&format!("The kernel {} on the GPU", pipeline.name)),
        parameters = list(parameters.into_iter()),
        launch = launch_parameters(function),
        provider = quoted(library_file),
        export = quoted(&pipeline.name),
        entry_point = quoted(&pipeline.entry_point),
        library = pipeline.library_ordinal,
        bindings = bindings.join(", "),
        constants = constants.join(", "),
        memory = manifest.requires.threadgroup_memory,
        width = width.unwrap_or_default(),
    )
}

fn launch_parameters(function: &DeviceFunction<'_>) -> String {
    let grid = function.grid.map(|count| count.unwrap_or(0));
    let group = function.kernel.pipeline.threadgroup_size.map(i64::from);
    format!("launch_parameters = [{}]\n", join(grid.into_iter().chain(group), ", "))
}

fn array_parameter(array: &Array, layout: Option<&StridedLayout>) -> String {
    let affine = array.shape().and_then(|shape| {
        let (map, offset) = match layout {
            Some(layout) => {
                (layout.strides.iter().copied().collect::<Option<_>>()?, layout.offset?)
            }
            None => (device::dense_strides(&shape), 0),
        };
        Some(format!(", shape = {shape:?}, affine_map = {map:?}, affine_offset = {offset}"))
    });
    let logical = if affine.is_some() { "affine_array" } else { "runtime_array" };
    let extent = affine.unwrap_or_else(|| {
        let sizes = array.sizes.iter().map(|size| match size {
            Size::Fixed(size) => size.to_string(),
            Size::Named(name) => name.clone(),
        });
        format!(", size = \"{}\"", join(sizes, " * "))
    });
    let stars = if array.is_allocated() { "**" } else { "*" };
    let ty = array.element.in_hat();
    let common = parameter(&array.name, &array.description, logical, &ty, stars, array.usage);
    format!("{{{common}{extent}}}")
}

fn element(name: &str, description: &str, ty: &str, usage: Usage) -> String {
    let stars = if usage == Usage::Input { "" } else { "*" };
    format!("{{{}}}", parameter(name, description, "element", ty, stars, usage))
}

/// The keys that every parameter has. hatlib takes no `const` in a declared type.
fn parameter(
    name: &str,
    description: &str,
    logical: &str,
    ty: &str,
    stars: &str,
    usage: Usage,
) -> String {
    let usage = match usage {
        Usage::Input => "input",
        Usage::InputOutput => "input_output",
        Usage::Output => "output",
    };
    format!(
        r#"name = "{name}", description = {}, logical_type = "{logical}", declared_type = "{ty}{stars}", element_type = "{ty}", usage = "{usage}""#,
        quoted(description)
    )
}
