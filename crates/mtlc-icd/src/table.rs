//! What a loader needs: the dispatch table, and the functions that it finds by name.

use std::{ffi::c_char, mem::offset_of, sync::atomic::Ordering::Relaxed};

use opencl_sys::{cl_icd::cl_icd_dispatch, cl_int};

use crate::{
    api::{self, platform},
    device::Platform,
    ffi::{Address, In, Out},
    handle::{Handle, TABLE},
};

/// Puts each function in the slot of its name.
macro_rules! enter {
    ($($module:ident: $($name:ident)*;)*) => {$($(
        let slot = offset_of!(cl_icd_dispatch, $name) / size_of::<usize>();
        TABLE[slot].store($module::$name as *mut (), Relaxed);
    )*)*};
}

fn fill_table() {
    use api::*;

    use crate::table;
    enter! {
        absent: clCreateEventFromGLsyncKHR clCreateFromGLBuffer clCreateFromGLRenderbuffer
            clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D clCreatePipe
            clCreateProgramWithIL clCreateSubDevices clEnqueueAcquireGLObjects clEnqueueNativeKernel
            clEnqueueReleaseGLObjects clEnqueueSVMFree clEnqueueSVMMap clEnqueueSVMMemFill
            clEnqueueSVMMemcpy clEnqueueSVMMigrateMem clEnqueueSVMUnmap clGetDeviceAndHostTimer
            clGetGLContextInfoKHR clGetGLObjectInfo clGetGLTextureInfo clGetHostTimer
            clGetPipeInfo clSVMAlloc clSVMFree
            clSetCommandQueueProperty clSetDefaultDeviceCommandQueue clSetKernelArgSVMPointer
            clSetKernelExecInfo clSetProgramReleaseCallback clSetProgramSpecializationConstant;
        buffer: clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clGetMemObjectInfo
            clReleaseMemObject clRetainMemObject clSetMemObjectDestructorCallback;
        build: clBuildProgram clCompileProgram clLinkProgram;
        context: clCreateContext clCreateContextFromType clGetContextInfo clReleaseContext
            clRetainContext clSetContextDestructorCallback;
        device: clGetDeviceInfo clReleaseDevice clRetainDevice;
        event: clCreateUserEvent clGetEventInfo clGetEventProfilingInfo clReleaseEvent clRetainEvent
            clSetEventCallback clSetUserEventStatus clWaitForEvents;
        image: clCreateImage clCreateImage2D clCreateImage3D clCreateImageWithProperties
            clGetImageInfo clGetSupportedImageFormats;
        image_transfer: clEnqueueCopyBufferToImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
            clEnqueueFillImage clEnqueueMapImage clEnqueueReadImage clEnqueueWriteImage;
        kernel: clCloneKernel clCreateKernel clCreateKernelsInProgram clGetKernelArgInfo
            clGetKernelInfo clGetKernelWorkGroupInfo clReleaseKernel clRetainKernel clSetKernelArg;
        launch: clEnqueueNDRangeKernel clEnqueueTask;
        map: clEnqueueMapBuffer clEnqueueUnmapMemObject;
        platform: clGetDeviceIDs clGetPlatformIDs clGetPlatformInfo clUnloadCompiler
            clUnloadPlatformCompiler;
        program: clCreateProgramWithBinary clCreateProgramWithBuiltInKernels
            clCreateProgramWithSource clGetProgramBuildInfo clGetProgramInfo clReleaseProgram
            clRetainProgram;
        queue: clCreateCommandQueue clCreateCommandQueueWithProperties clEnqueueBarrier
            clEnqueueBarrierWithWaitList clEnqueueMarker clEnqueueMarkerWithWaitList
            clEnqueueWaitForEvents clFinish clFlush clGetCommandQueueInfo clReleaseCommandQueue
            clRetainCommandQueue;
        sampler: clCreateSampler clCreateSamplerWithProperties clGetSamplerInfo clReleaseSampler
            clRetainSampler;
        sub_group: clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR;
        transfer: clEnqueueCopyBuffer clEnqueueCopyBufferRect clEnqueueFillBuffer
            clEnqueueMigrateMemObjects clEnqueueReadBuffer clEnqueueReadBufferRect
            clEnqueueWriteBuffer clEnqueueWriteBufferRect;
        table: clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform;
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clIcdGetPlatformIDsKHR(
    room: u32,
    list: Out<Handle<Platform>>,
    count: Out<u32>,
) -> cl_int {
    fill_table();
    platform::clGetPlatformIDs(room, list, count)
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddress(name: In<c_char>) -> Address {
    match name.text() {
        Some(b"clIcdGetPlatformIDsKHR") => Address::of(clIcdGetPlatformIDsKHR as *mut u8),
        // The loader of ocl-icd asks for this one here.
        Some(b"clGetPlatformInfo") => Address::of(platform::clGetPlatformInfo as *mut u8),
        Some(b"clGetKernelSubGroupInfoKHR") => {
            Address::of(api::sub_group::clGetKernelSubGroupInfoKHR as *mut u8)
        }
        _ => Address::default(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle<Platform>,
    name: In<c_char>,
) -> Address {
    platform.get().map(|_| clGetExtensionFunctionAddress(name)).unwrap_or_default()
}
