//! Building, compiling and linking. Each has ended when it returns, and has called its callback.

use std::{ffi::c_char, sync::Arc};

use mtlc_format::opencl_program::Stage;
use opencl_sys::*;

use super::context::check_devices;
use crate::{
    build_options,
    compiler::{self, Failure, Header},
    context::Context,
    device::Device,
    ffi::{Address, In, Out, Result, ensure, lock, produce, status},
    handle::{Callback, Handle, Object},
    program::{Origin, Program},
};

type Notice = (Option<Callback<Program>>, Address);

fn check(count: u32, devices: In<Handle<Device>>, (callback, data): Notice) -> Result {
    ensure(callback.is_some() || data.is_null(), CL_INVALID_VALUE)?;
    check_devices(count, devices)
}

/// Tells the application of a build that has taken place.
fn notify(program: Handle<Program>, (callback, data): Notice, outcome: Result) -> Result {
    if let Some(callback) = callback.filter(|_| outcome != Err(CL_INVALID_OPERATION)) {
        callback(program, data);
    }
    outcome
}

fn compile(
    program: &Program,
    (input, headers): (&[u8], &[Header]),
    options: In<c_char>,
    stage: Stage,
    codes: [cl_int; 2],
) -> Result {
    let options = options.text().unwrap_or_default();
    program.build(options, codes, || {
        let wrong = |problem| Failure::Options(format!("error: {problem}\n"));
        let flags = build_options::for_compiling(options).map_err(wrong)?;
        compiler::build(program.context.device, &[input], headers, &flags, stage)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clBuildProgram(
    handle: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    callback: Option<Callback<Program>>,
    data: Address,
) -> cl_int {
    status(|| {
        let program = handle.get()?;
        check(count, devices, (callback, data))?;
        let input = match &program.origin {
            Origin::Source(source) => &source[..],
            Origin::Binary(binary) => binary,
            Origin::Linker => return Err(CL_INVALID_OPERATION),
        };
        let codes = [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE];
        let outcome = compile(&program, (input, &[]), options, Stage::Executable, codes);
        notify(handle, (callback, data), outcome)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCompileProgram(
    handle: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    header_count: u32,
    headers: In<Handle<Program>>,
    names: In<In<c_char>>,
    callback: Option<Callback<Program>>,
    data: Address,
) -> cl_int {
    status(|| {
        let program = handle.get()?;
        check(count, devices, (callback, data))?;
        let lists = headers.list(header_count).zip(names.list(header_count));
        let (headers, names) = lists.ok_or(CL_INVALID_VALUE)?;
        let header = |(header, name): (&Handle<Program>, &In<c_char>)| {
            let text = header.get()?.source().ok_or(CL_INVALID_OPERATION)?.to_vec();
            Ok((name.text().ok_or(CL_INVALID_VALUE)?.to_vec(), text))
        };
        let headers = headers.iter().zip(names).map(header).collect::<Result<Vec<_>>>()?;
        let source = program.source().ok_or(CL_INVALID_OPERATION)?;
        let codes = [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE];
        let outcome = compile(&program, (source, &headers), options, Stage::Object, codes);
        notify(handle, (callback, data), outcome)
    })
}

/// A link that fails gives a program too, which has the log.
#[unsafe(no_mangle)]
pub extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    input_count: u32,
    inputs: In<Handle<Program>>,
    callback: Option<Callback<Program>>,
    data: Address,
    code: Out<cl_int>,
) -> Handle<Program> {
    let mut linked = Handle::default();
    produce(code, || {
        let (context, options) = (context.get()?, options.text().unwrap_or_default());
        check(count, devices, (callback, data))?;
        let binary = |input: &Handle<Program>| {
            let input = input.get()?;
            let state = lock(&input.state);
            let binary = state.binary.as_ref().filter(|it| it.stage != Stage::Executable);
            let binary = binary.filter(|_| state.status != CL_BUILD_IN_PROGRESS);
            binary.map(|it| Arc::clone(&it.bytes)).ok_or(CL_INVALID_OPERATION)
        };
        let inputs =
            inputs.list(input_count).filter(|_| input_count > 0).ok_or(CL_INVALID_VALUE)?;
        let stage = build_options::for_linking(options).ok_or(CL_INVALID_LINKER_OPTIONS)?;
        let binaries = inputs.iter().map(binary).collect::<Result<Vec<_>>>()?;
        let inputs = Vec::from_iter(binaries.iter().map(|binary| &binary[..]));
        let program = Object::new(Program::new(context, Origin::Linker, None));
        let codes = [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE];
        let link = || compiler::build(program.context.device, &inputs, &[], &[], stage);
        let outcome = program.build(options, codes, link);
        ensure(outcome != Err(CL_COMPILER_NOT_AVAILABLE), CL_LINKER_NOT_AVAILABLE)?;
        linked = program.hand_over();
        notify(linked, (callback, data), outcome)
    });
    linked
}
