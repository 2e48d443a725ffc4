//! What the OpenCL platform must know of each kernel before it is launched.

use mtlc_format::{
    opencl_program::{self as listed, Kind, Parameter},
    target::MAX_CONSTANTS,
};
use mtlc_ir::{Diagnostic, DiagnosticKind, Op, Result};

use super::{
    Places, finish,
    flat::Storage,
    group_sizes::first_dependence,
    kernel::Kernel,
    llvm::{Function, Metadata, Space},
    parameters::{Declared, declared},
    parse,
    pointers::Origins,
    report,
};
use crate::Options;

/// Any `__local` argument may have this many bytes, which hold the largest vector.
const SOME_BYTES: u32 = 128;

/// Lists the kernels of `ir`. Each is raised into `module`, so that its errors show now.
pub fn outline(
    module: Op,
    ir: &str,
    options: &Options<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<listed::Kernel>> {
    let unit = parse(ir)?;
    let functions = unit.functions.iter().map(|function| (function.name, function)).collect();
    let places = Places::new(module, &unit.metadata, &str::to_owned);
    let (mut kernels, mut errors) = (Vec::new(), Vec::new());
    for function in unit.functions.iter().filter(|it| it.is_kernel) {
        let mut outline = describe(function, &unit.metadata);
        let locals = outline.parameters.iter().filter(|it| it.kind == Kind::Local);
        let local_memory =
            &Vec::from_iter(locals.map(|it| (outline.name.clone(), it.name.clone(), SOME_BYTES)));
        let values_in_buffer = outline.constant_words() > MAX_CONSTANTS;
        let options = &Options {
            local_memory,
            has_default_threadgroup_size: true,
            values_in_buffer,
            ..*options
        };
        let raised =
            Kernel::new(&unit, &functions, &places, function, options).and_then(|mut kernel| {
                measure(&mut kernel, &mut outline);
                finish(module, &mut kernel, options)
            });
        match raised {
            Err(error) if error.kind == DiagnosticKind::Limit => {
                outline.refusal = Some(error.message.clone());
                let warning = Diagnostic { kind: DiagnosticKind::Warning, ..error };
                warnings.push(warning.note(
                    None,
                    format!(
                        "`{}` cannot be launched, unless it only has too many buffers",
                        outline.name
                    ),
                ));
            }
            Err(error) => errors.push((outline.name.clone(), error)),
            Ok(_) => {}
        }
        kernels.push(outline);
    }
    report(errors, &[]).map_or(Ok(kernels), Err)
}

/// Adds what the body shows.
fn measure(kernel: &mut Kernel, outline: &mut listed::Kernel) {
    let origins = Origins::of(&kernel.body);
    outline.assumes = kernel.interface(&origins).launch.assumes;
    let body = &kernel.body;
    let mut is_accessed = vec![false; body.objects.len()];
    for step in body.steps().filter(|step| step.is_access()) {
        origins.get(body, step.operands[0]).objects.iter().for_each(|&it| is_accessed[it] = true);
    }
    let bytes = |space| {
        let objects = body.objects.iter().zip(&is_accessed).filter(|(_, used)| **used);
        let variables = objects.filter(|(it, _)| matches!(it.storage, Storage::Variable));
        variables.filter(|(it, _)| it.space == space).map(|(it, _)| it.size).sum()
    };
    (outline.local_memory, outline.private_memory) = (bytes(Space::Local), bytes(Space::Private));
    outline.depends_on_group = first_dependence(&mut kernel.body).is_some();
}

/// What the declaration shows.
fn describe(function: &Function<'_>, metadata: &Metadata<'_>) -> listed::Kernel {
    let node = |kind: &str| function.attachments.get(kind);
    let [bases, qualifiers, accesses] =
        ["kernel_arg_base_type", "kernel_arg_type_qual", "kernel_arg_access_qual"]
            .map(|kind| node(kind).map(|node| metadata.strings(node)).unwrap_or_default());
    let parameter = |(number, Declared { description, space, .. }): (usize, Declared)| {
        let [base_type, qualifiers, access] = [&bases, &qualifiers, &accesses]
            .map(|list| list.get(number).cloned().unwrap_or_default());
        let kind = match space {
            _ if access != "none" => Kind::Image,
            _ if base_type == "sampler_t" => Kind::Sampler,
            Some(Space::Local) => Kind::Local,
            Some(Space::Constant) => Kind::Constant,
            Some(_) => Kind::Global,
            None => Kind::Value(description.size.unwrap_or(0)),
        };
        let (name, type_name) = (description.name, description.type_name);
        Parameter { name, kind, type_name, base_type, qualifiers, access }
    };
    let size = |name| {
        let numbers = metadata.numbers(node(name)?);
        Some(format!("{name}({})", Vec::from_iter(numbers.iter().map(i64::to_string)).join(",")))
    };
    let sizes = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"];
    let hinted = node("vec_type_hint").and_then(|node| metadata.hinted_type(node));
    let hint = hinted.map(|name| format!("vec_type_hint({name})"));
    listed::Kernel {
        name: function.source_name(),
        parameters: declared(function, metadata).into_iter().enumerate().map(parameter).collect(),
        attributes: Vec::from_iter(sizes.into_iter().filter_map(size).chain(hint)).join(" "),
        required_size: node("reqd_work_group_size").and_then(|node| metadata.size(node)),
        // Until the body shows otherwise, which that of a kernel over a limit does not.
        depends_on_group: true,
        ..listed::Kernel::default()
    }
}
