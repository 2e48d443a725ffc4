//! The functions of features that the device lacks. Each checks its first argument, and then fails as
//! the specification says.

use opencl_sys::*;

use crate::{
    context::Context,
    device::Device,
    ffi::{Address, Out, produce, status},
    handle::Handle,
    kernel::Kernel,
    memory::Memory,
    program::Program,
    queue::Queue,
};

/// Functions that return `$code`. In C's calling convention, a function can ignore its last arguments.
macro_rules! failing {
    ($code:ident: $($name:ident($kind:ty))*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(first: Handle<$kind>) -> cl_int {
            status(|| first.get().and(Err($code)))
        }
    )*};
}

/// Functions that create nothing in a context, and put `$code` after the arguments of these types.
macro_rules! creating_nothing {
    ($code:ident: $($name:ident($($ty:ty),*))*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(context: Handle<Context>, $(_: $ty,)* code: Out<cl_int>) -> Address {
            produce(code, || context.get().and(Err($code)))
        }
    )*};
}

failing! { CL_INVALID_OPERATION:
    clEnqueueNativeKernel(Queue) clEnqueueSVMFree(Queue) clEnqueueSVMMap(Queue)
    clEnqueueSVMMemFill(Queue) clEnqueueSVMMemcpy(Queue) clEnqueueSVMMigrateMem(Queue)
    clEnqueueSVMUnmap(Queue) clGetDeviceAndHostTimer(Device) clGetHostTimer(Device)
    clSetCommandQueueProperty(Queue) clSetDefaultDeviceCommandQueue(Context)
    clSetKernelArgSVMPointer(Kernel) clSetKernelExecInfo(Kernel)
    clSetProgramReleaseCallback(Program) clSetProgramSpecializationConstant(Program)
}
failing! { CL_INVALID_VALUE: clCreateSubDevices(Device) }
failing! { CL_INVALID_MEM_OBJECT: clGetPipeInfo(Memory) }
failing! { CL_INVALID_GL_OBJECT: clGetGLObjectInfo(Memory) clGetGLTextureInfo(Memory) }
failing! { CL_INVALID_CONTEXT: clEnqueueAcquireGLObjects(Queue) clEnqueueReleaseGLObjects(Queue) }

creating_nothing! { CL_INVALID_OPERATION:
    clCreatePipe(cl_mem_flags, u32, u32, Address) clCreateProgramWithIL(Address, usize)
}
creating_nothing! { CL_INVALID_CONTEXT:
    clCreateEventFromGLsyncKHR(Address) clCreateFromGLBuffer(cl_mem_flags, u32)
    clCreateFromGLRenderbuffer(cl_mem_flags, u32) clCreateFromGLTexture(cl_mem_flags, u32, i32, u32)
    clCreateFromGLTexture2D(cl_mem_flags, u32, i32, u32)
    clCreateFromGLTexture3D(cl_mem_flags, u32, i32, u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetGLContextInfoKHR() -> cl_int {
    CL_INVALID_OPERATION
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMAlloc() -> Address {
    Address::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMFree() {}
