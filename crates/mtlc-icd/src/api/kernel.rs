//! Creating kernels, setting their arguments, and asking about them.

use std::{ffi::c_char, sync::Arc};

use mtlc_format::opencl_program::{Kind, Parameter};
use opencl_sys::*;

use crate::{
    device::Device,
    ffi::{In, Out, ensure, lock, produce, status},
    handle::{Handle, Object},
    info::{answer, reply},
    kernel::Kernel,
    program::Program,
};

#[unsafe(no_mangle)]
pub extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: In<c_char>,
    code: Out<cl_int>,
) -> Handle<Kernel> {
    produce(code, || {
        let program = program.get()?;
        let (functions, name) = (program.functions()?, name.text().ok_or(CL_INVALID_VALUE)?);
        let function = functions.into_iter().find(|it| it.outline.name.as_bytes() == name);
        Ok(Object::new(Kernel::new(program, function.ok_or(CL_INVALID_KERNEL_NAME)?)).hand_over())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: u32,
    kernels: Out<Handle<Kernel>>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let functions = program.functions()?;
        ensure(kernels.is_null() || room as usize >= functions.len(), CL_INVALID_VALUE)?;
        count.set(functions.len() as u32);
        if !kernels.is_null() {
            let create = |it| Object::new(Kernel::new(Arc::clone(&program), it)).hand_over();
            kernels.fill(&Vec::from_iter(functions.into_iter().map(create)));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCloneKernel(kernel: Handle<Kernel>, code: Out<cl_int>) -> Handle<Kernel> {
    produce(code, || {
        let kernel = kernel.get()?;
        let (program, function) = (Arc::clone(&kernel.program), Arc::clone(&kernel.function));
        let arguments = lock(&kernel.arguments).clone().into();
        Ok(Object::new(Kernel { program, function, arguments }).hand_over())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    status(|| kernel.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    status(|| kernel.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: u32,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| kernel.get()?.set_argument(index as usize, size, value))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let outline = &kernel.function.outline;
        match name {
            CL_KERNEL_FUNCTION_NAME => answer(&*outline.name),
            CL_KERNEL_NUM_ARGS => answer(outline.parameters.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => answer(kernel.references()),
            CL_KERNEL_CONTEXT => answer(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => answer(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES => answer(&*outline.attributes),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        ensure(device.is_null() || device.get().is_ok(), CL_INVALID_DEVICE)?;
        let (outline, device) = (&kernel.function.outline, kernel.program.context.device);
        let required = outline.required_size.map(|size| size.map(|size| size as usize));
        let threads = required.map(|size| size.into_iter().fold(1, usize::saturating_mul));
        let most = device.properties.threads as usize;
        match name {
            CL_KERNEL_WORK_GROUP_SIZE => answer(threads.unwrap_or(most).min(most)),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => answer(&required.unwrap_or_default()[..]),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer(device.preferred_multiple()),
            CL_KERNEL_LOCAL_MEM_SIZE => answer(kernel.local_memory()),
            CL_KERNEL_PRIVATE_MEM_SIZE => answer(outline.private_memory),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: u32,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let parameter = kernel.function.outline.parameters.get(index as usize);
        let parameter = parameter.ok_or(CL_INVALID_ARG_INDEX)?;
        ensure(kernel.program.has_argument_info(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        match name {
            CL_KERNEL_ARG_NAME => answer(&*parameter.name),
            CL_KERNEL_ARG_TYPE_NAME => answer(&*parameter.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => answer(qualifiers(parameter)),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer(match parameter.kind {
                Kind::Global | Kind::Image => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                Kind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                Kind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                Kind::Value(_) | Kind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => answer(match &*parameter.access {
                "read_only" => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                "write_only" => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                "read_write" => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}

/// opencl-sys has too narrow a type for these.
fn qualifiers(parameter: &Parameter) -> cl_bitfield {
    let flag = |word| match word {
        "const" => CL_KERNEL_ARG_TYPE_CONST,
        "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
        "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
        _ => CL_KERNEL_ARG_TYPE_NONE,
    };
    parameter.qualifiers.split(' ').map(flag).map(cl_bitfield::from).sum()
}
