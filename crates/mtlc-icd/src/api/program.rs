//! Creating programs, and asking about them.

use std::{ffi::c_char, sync::Arc};

use mtlc_format::opencl_program::Stage;
use opencl_sys::*;

use super::context::check_devices;
use crate::{
    context::Context,
    device::Device,
    ffi::{In, Out, Result, ensure, lock, produce, status},
    handle::{Handle, Object},
    info::{answer, reply},
    program::{Binary, Origin, Program},
};

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: u32,
    strings: In<In<c_char>>,
    lengths: In<usize>,
    code: Out<cl_int>,
) -> Handle<Program> {
    produce(code, || {
        let (context, mut source) = (context.get()?, Vec::new());
        let strings = strings.list(count).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)?;
        for (index, string) in strings.iter().enumerate() {
            let bytes = string.cast::<u8>();
            let text = match lengths.slice(strings.len()).map_or(0, |lengths| lengths[index]) {
                0 => string.text(),
                length => bytes.slice(length),
            };
            // Some applications count the zero at the end, or all of a larger array.
            source.extend(text.ok_or(CL_INVALID_VALUE)?.iter().take_while(|&&byte| byte != 0));
        }
        Ok(Object::new(Program::new(context, Origin::Source(source), None)).hand_over())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    codes: Out<cl_int>,
    code: Out<cl_int>,
) -> Handle<Program> {
    produce(code, || {
        let context = context.get()?;
        ensure(count > 0, CL_INVALID_VALUE)?;
        check_devices(count, devices)?;
        let (lengths, binaries) =
            lengths.list(count).zip(binaries.list(count)).ok_or(CL_INVALID_VALUE)?;
        let read = |(binary, &length): (&In<u8>, &usize)| {
            let bytes = binary.slice(length).filter(|_| length > 0).ok_or(CL_INVALID_VALUE)?;
            Binary::read(bytes, b"").or(Err(CL_INVALID_BINARY))
        };
        let all = Vec::from_iter(binaries.iter().zip(lengths).map(read));
        codes.fill(&Vec::from_iter(all.iter().map(|it| *it.as_ref().err().unwrap_or(&CL_SUCCESS))));
        let binary = all.into_iter().collect::<Result<Vec<_>>>()?.swap_remove(0);
        let origin = Origin::Binary(Arc::clone(&binary.bytes));
        Ok(Object::new(Program::new(context, origin, Some(binary))).hand_over())
    })
}

/// The device has none.
#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    _names: In<c_char>,
    code: Out<cl_int>,
) -> Handle<Program> {
    produce(code, || context.get().and(check_devices(count, devices)).and(Err(CL_INVALID_VALUE)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    status(|| program.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    status(|| program.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let program = program.get()?;
        let binary = lock(&program.state).binary.as_ref().map(|it| Arc::clone(&it.bytes));
        let binary = binary.unwrap_or_default();
        match name {
            CL_PROGRAM_REFERENCE_COUNT => answer(program.references()),
            CL_PROGRAM_CONTEXT => answer(program.context.handle()),
            CL_PROGRAM_NUM_DEVICES => answer(1u32),
            CL_PROGRAM_DEVICES => answer(program.context.device.handle()),
            CL_PROGRAM_SOURCE => Ok([program.source().unwrap_or_default(), &[0]].concat()),
            CL_PROGRAM_IL => Ok(Vec::new()),
            CL_PROGRAM_BINARY_SIZES => answer(binary.len()),
            // The value is a pointer that the application has put there, and stays.
            CL_PROGRAM_BINARIES => {
                ensure(value.is_null() || room >= size_of::<usize>(), CL_INVALID_VALUE)?;
                value.given::<Out<u8>>().get().unwrap_or(Out::NOWHERE).fill(&binary);
                answer(value.given::<usize>().get().unwrap_or(0))
            }
            CL_PROGRAM_NUM_KERNELS => answer(program.functions()?.len()),
            CL_PROGRAM_KERNEL_NAMES => {
                let functions = program.functions()?;
                answer(&*Vec::from_iter(functions.iter().map(|it| &*it.outline.name)).join(";"))
            }
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                answer(false)
            }
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let (program, _) = (program.get()?, device.get()?);
        let state = lock(&program.state);
        match name {
            CL_PROGRAM_BUILD_STATUS => answer(state.status),
            CL_PROGRAM_BUILD_OPTIONS => answer(&*state.options),
            CL_PROGRAM_BUILD_LOG => answer(&*state.log),
            CL_PROGRAM_BINARY_TYPE => answer(match state.binary.as_ref().map(|it| it.stage) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(Stage::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(Stage::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(Stage::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => answer(0usize),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
