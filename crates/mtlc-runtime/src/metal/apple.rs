//! [`Api`] on Apple's systems. This file is type-checked and linted, and has never been run. So it
//! only passes calls on: anything that decides belongs where the test double runs it.

use std::{
    ops::{Deref, Range},
    path::Path,
    ptr::NonNull,
};

use dispatch2::DispatchData;
use mtlc_format::target::MslVersion;
use objc2::{
    AnyThread, Message, available,
    rc::{Retained, autoreleasepool},
    runtime::{Bool, ProtocolObject},
};
use objc2_foundation::{NSArray, NSError, NSRange, NSString, NSURL};
use objc2_metal::*;
use objc2_metal_performance_shaders::{
    MPSDataType, MPSMatrix, MPSMatrixDescriptor, MPSMatrixMultiplication,
};

use super::api::{Api, Built, Facts, Failure, FunctionFacts, MatrixLayout, Place, Settings};
use crate::backend::{Product, Region};

// On macOS, there is a default device only in a process that links this.
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {}

const MPS: &str =
    "/System/Library/Frameworks/MetalPerformanceShaders.framework/MetalPerformanceShaders";

/// A counted reference to an object that has the protocol `P`.
type Object<P> = Retained<ProtocolObject<P>>;

/// An object that objc2 keeps on one thread, and Metal does not.
pub struct Movable<T>(T);

// SAFETY: Metal's objects belong to no thread; they must only be used by one at a time.
unsafe impl<T: Message + ?Sized> Send for Movable<Retained<T>> {}
// SAFETY: A buffer's properties never change, and the methods that reach its contents are unsafe.
unsafe impl Sync for Movable<Object<dyn MTLBuffer>> {}

impl<T: Message> Clone for Movable<Retained<T>> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Message> Deref for Movable<Retained<T>> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub struct Apple(Object<dyn MTLDevice>);

impl Apple {
    pub fn find() -> Option<Self> {
        MTLCreateSystemDefaultDevice().map(Self)
    }

    fn build(
        &self,
        descriptor: &MTLComputePipelineDescriptor,
        option: MTLPipelineOption,
    ) -> Result<Object<dyn MTLComputePipelineState>, Failure> {
        Ok(self.0.newComputePipelineStateWithDescriptor_options_reflection_error(
            descriptor, option, None,
        )?)
    }
}

impl From<Retained<NSError>> for Failure {
    fn from(error: Retained<NSError>) -> Self {
        Self { code: error.code(), message: error.localizedDescription().to_string() }
    }
}

fn url(path: &Path) -> Result<Retained<NSURL>, Failure> {
    NSURL::from_file_path(path).ok_or_else(|| Failure { code: 0, message: "it has no URL".into() })
}

fn size([x, y, z]: [u32; 3]) -> MTLSize {
    MTLSize { width: x as usize, height: y as usize, depth: z as usize }
}

#[allow(
    unsafe_op_in_unsafe_fn,
    reason = "each passes on the promise that `Api` asks of its caller"
)]
impl Api for Apple {
    type Buffer = Movable<Object<dyn MTLBuffer>>;
    type Library = Object<dyn MTLLibrary>;
    type Function = Object<dyn MTLFunction>;
    type Descriptor = Retained<MTLComputePipelineDescriptor>;
    type Archive = Object<dyn MTLBinaryArchive>;
    type Pipeline = Object<dyn MTLComputePipelineState>;
    type ArgumentEncoder = Movable<Object<dyn MTLArgumentEncoder>>;
    type Queue = Object<dyn MTLCommandQueue>;
    type Commands = Movable<Object<dyn MTLCommandBuffer>>;
    type ComputeEncoder = Movable<Object<dyn MTLComputeCommandEncoder>>;
    type BlitEncoder = Object<dyn MTLBlitCommandEncoder>;
    type Matrix = Retained<MPSMatrix>;
    type Multiplication = Movable<Retained<MPSMatrixMultiplication>>;

    fn pooled<T>(work: impl FnOnce() -> T) -> T {
        autoreleasepool(|_| work())
    }

    fn facts(&self) -> Facts {
        Facts {
            name: self.0.name().to_string(),
            apple7: self.0.supportsFamily(MTLGPUFamily::Apple7),
            mac2: self.0.supportsFamily(MTLGPUFamily::Mac2),
            is_unified: self.0.hasUnifiedMemory(),
            most_threads: self.0.maxThreadsPerThreadgroup().width,
            threadgroup_memory: self.0.maxThreadgroupMemoryLength(),
            most_buffer_bytes: self.0.maxBufferLength(),
        }
    }

    fn has_language(&self, version: MslVersion) -> bool {
        match version {
            MslVersion::V2_3 => available!(macos = 11.0, ios = 14.0, tvos = 14.0, ..),
            MslVersion::V2_4 => available!(macos = 12.0, ios = 15.0, tvos = 15.0, ..),
            MslVersion::V3_0 => available!(macos = 13.0, ios = 16.0, tvos = 16.0, ..),
            MslVersion::V3_1 => available!(macos = 14.0, ios = 17.0, tvos = 17.0, visionos = 1.0),
            MslVersion::V3_2 => available!(macos = 15.0, ios = 18.0, tvos = 18.0, visionos = 2.0),
            MslVersion::V4_0 => available!(macos = 26.0, ios = 26.0, tvos = 26.0, visionos = 26.0),
            _ => false,
        }
    }

    fn new_buffer(&self, bytes: usize, is_shared: bool) -> Option<Self::Buffer> {
        let modes = [MTLResourceOptions::StorageModePrivate, MTLResourceOptions::StorageModeShared];
        let options = modes[usize::from(is_shared)] | MTLResourceOptions::HazardTrackingModeTracked;
        self.0.newBufferWithLength_options(bytes, options).map(Movable)
    }

    fn identity(buffer: &Self::Buffer) -> usize {
        Retained::as_ptr(&buffer.0).addr()
    }

    fn contents(buffer: &Self::Buffer) -> NonNull<u8> {
        buffer.contents().cast()
    }

    unsafe fn peek((buffer, at): Place<'_, Self>, bytes: &mut [u8]) {
        buffer.contents().cast::<u8>().as_ptr().add(at).copy_to(bytes.as_mut_ptr(), bytes.len());
    }

    unsafe fn poke((buffer, at): Place<'_, Self>, bytes: &[u8]) {
        buffer.contents().cast::<u8>().as_ptr().add(at).copy_from(bytes.as_ptr(), bytes.len());
    }

    fn load_library(&self, metallib: &[u8]) -> Result<Self::Library, Failure> {
        Ok(self.0.newLibraryWithData_error(&DispatchData::from_bytes(metallib))?)
    }

    fn compile_library(
        &self,
        code: &str,
        version: u32,
        fast_math: bool,
    ) -> Result<Self::Library, Failure> {
        let options = MTLCompileOptions::new();
        options.setLanguageVersion(MTLLanguageVersion(version as usize));
        #[allow(deprecated, reason = "`setMathMode` needs macOS 15")]
        options.setFastMathEnabled(fast_math);
        Ok(self.0.newLibraryWithSource_options_error(&NSString::from_str(code), Some(&options))?)
    }

    fn function(library: &Self::Library, name: &str) -> Option<Self::Function> {
        library.newFunctionWithName(&NSString::from_str(name))
    }

    fn function_facts(function: &Self::Function) -> FunctionFacts {
        FunctionFacts {
            is_kernel: function.functionType() == MTLFunctionType::Kernel,
            has_constants: function.functionConstantsDictionary().count() > 0,
        }
    }

    unsafe fn new_descriptor(
        function: &Self::Function,
        settings: Settings<'_>,
    ) -> Self::Descriptor {
        let Settings { label, most_threads, has_whole_simd_groups, origin: _origin } = settings;
        let descriptor = MTLComputePipelineDescriptor::new();
        descriptor.setLabel(Some(&NSString::from_str(label)));
        descriptor.setComputeFunction(Some(function));
        descriptor.setMaxTotalThreadsPerThreadgroup(most_threads);
        descriptor.setThreadGroupSizeIsMultipleOfThreadExecutionWidth(has_whole_simd_groups);
        descriptor
    }

    fn new_pipeline(&self, descriptor: &Self::Descriptor) -> Result<Self::Pipeline, Failure> {
        self.build(descriptor, MTLPipelineOption::empty())
    }

    fn unarchive_pipeline(
        &self,
        descriptor: &Self::Descriptor,
        archive: Self::Archive,
    ) -> Result<Self::Pipeline, Failure> {
        descriptor.setBinaryArchives(Some(&NSArray::from_retained_slice(&[archive])));
        self.build(descriptor, MTLPipelineOption::FailOnBinaryArchiveMiss)
    }

    fn pipeline_facts(pipeline: &Self::Pipeline) -> Built {
        Built {
            simd_width: pipeline.threadExecutionWidth(),
            most_threads: pipeline.maxTotalThreadsPerThreadgroup(),
        }
    }

    fn open_archive(&self, path: Option<&Path>) -> Result<Self::Archive, Failure> {
        let descriptor = MTLBinaryArchiveDescriptor::new();
        descriptor.setUrl(path.map(url).transpose()?.as_deref());
        Ok(self.0.newBinaryArchiveWithDescriptor_error(&descriptor)?)
    }

    fn add_to_archive(
        archive: &Self::Archive,
        descriptor: &Self::Descriptor,
    ) -> Result<(), Failure> {
        Ok(archive.addComputePipelineFunctionsWithDescriptor_error(descriptor)?)
    }

    fn save_archive(archive: &Self::Archive, path: &Path) -> Result<(), Failure> {
        Ok(archive.serializeToURL_error(&*url(path)?)?)
    }

    unsafe fn new_argument_encoder(
        function: &Self::Function,
        index: usize,
    ) -> Self::ArgumentEncoder {
        Movable(function.newArgumentEncoderWithBufferIndex(index))
    }

    fn encoded_length(encoder: &Self::ArgumentEncoder) -> usize {
        encoder.encodedLength()
    }

    unsafe fn aim_arguments(encoder: &Self::ArgumentEncoder, (buffer, at): Place<'_, Self>) {
        encoder.setArgumentBuffer_offset(Some(buffer), at);
    }

    unsafe fn set_argument(
        encoder: &Self::ArgumentEncoder,
        id: usize,
        region: &Region<Self::Buffer>,
    ) {
        encoder.setBuffer_offset_atIndex(Some(&region.buffer), region.offset, id);
    }

    fn new_queue(&self) -> Option<Self::Queue> {
        self.0.newCommandQueue()
    }

    fn new_commands(queue: &Self::Queue) -> Option<Self::Commands> {
        queue.commandBuffer().map(Movable)
    }

    fn commit(commands: &Self::Commands) {
        commands.commit();
    }

    fn has_ended(commands: &Self::Commands) -> bool {
        matches!(
            commands.status(),
            MTLCommandBufferStatus::Completed | MTLCommandBufferStatus::Error
        )
    }

    fn wait(commands: &Self::Commands) {
        commands.waitUntilCompleted();
    }

    fn has_failed(commands: &Self::Commands) -> bool {
        commands.status() == MTLCommandBufferStatus::Error
    }

    fn failure(commands: &Self::Commands) -> Option<Failure> {
        commands.error().map(Failure::from)
    }

    fn gpu_time(commands: &Self::Commands) -> Range<f64> {
        commands.GPUStartTime()..commands.GPUEndTime()
    }

    fn begin_compute(commands: &Self::Commands) -> Option<Self::ComputeEncoder> {
        commands.computeCommandEncoderWithDispatchType(MTLDispatchType::Concurrent).map(Movable)
    }

    fn set_pipeline(encoder: &Self::ComputeEncoder, pipeline: &Self::Pipeline) {
        encoder.setComputePipelineState(pipeline);
    }

    unsafe fn set_buffer(
        encoder: &Self::ComputeEncoder,
        index: usize,
        (buffer, at): Place<'_, Self>,
    ) {
        encoder.setBuffer_offset_atIndex(Some(buffer), at, index);
    }

    unsafe fn set_words(encoder: &Self::ComputeEncoder, index: usize, words: &[u32]) {
        encoder.setBytes_length_atIndex(NonNull::from(words).cast(), size_of_val(words), index);
    }

    fn use_buffer(encoder: &Self::ComputeEncoder, buffer: &Self::Buffer, is_written: bool) {
        let usages = [MTLResourceUsage::Read, MTLResourceUsage::Read | MTLResourceUsage::Write];
        encoder.useResource_usage(
            ProtocolObject::from_ref(&**buffer),
            usages[usize::from(is_written)],
        );
    }

    fn dispatch(encoder: &Self::ComputeEncoder, threadgroups: [u32; 3], threads: [u32; 3]) {
        encoder.dispatchThreadgroups_threadsPerThreadgroup(size(threadgroups), size(threads));
    }

    fn barrier(encoder: &Self::ComputeEncoder) {
        encoder.memoryBarrierWithScope(MTLBarrierScope::Buffers);
    }

    fn end_compute(encoder: &Self::ComputeEncoder) {
        encoder.endEncoding();
    }

    fn begin_blit(commands: &Self::Commands) -> Option<Self::BlitEncoder> {
        commands.blitCommandEncoder()
    }

    unsafe fn copy(
        encoder: &Self::BlitEncoder,
        from: Place<'_, Self>,
        to: Place<'_, Self>,
        len: usize,
    ) {
        encoder.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size(
            from.0, from.1, to.0, to.1, len,
        );
    }

    fn zero(encoder: &Self::BlitEncoder, (buffer, at): Place<'_, Self>, len: usize) {
        encoder.fillBuffer_range_value(buffer, NSRange::new(at, len), 0);
    }

    fn end_blit(encoder: &Self::BlitEncoder) {
        encoder.endEncoding();
    }

    /// The framework is opened here, and its classes are found by name, so that a program which
    /// links libmtlc.a need not link it. It is never closed.
    fn has_mps(&self) -> bool {
        type Supports = unsafe extern "C" fn(&ProtocolObject<dyn MTLDevice>) -> Bool;
        // SAFETY: The framework is the system's, and its header declares the function so.
        unsafe {
            let framework = libloading::Library::new(MPS).map(|it| &*Box::leak(Box::new(it)));
            let supports = framework.and_then(|it| it.get::<Supports>(b"MPSSupportsMTLDevice"));
            supports.is_ok_and(|supports| supports(&self.0).as_bool())
        }
    }

    unsafe fn new_matrix((buffer, at): Place<'_, Self>, layout: MatrixLayout) -> Self::Matrix {
        let MatrixLayout { element, rows, columns, matrices, row_bytes, matrix_bytes } = layout;
        let ty = MPSDataType(MPSDataType::FloatBit.0 | (8 * element.size() as u32));
        let descriptor = MPSMatrixDescriptor::matrixDescriptorWithRows_columns_matrices_rowBytes_matrixBytes_dataType(
            rows, columns, matrices, row_bytes, matrix_bytes, ty,
        );
        MPSMatrix::initWithBuffer_offset_descriptor(MPSMatrix::alloc(), buffer, at, &descriptor)
    }

    fn new_multiplication(&self, product: Product) -> Self::Multiplication {
        let Product { rows, columns, depth, transposed: [left, right], .. } = product;
        // SAFETY: It takes any sizes, and only records them.
        Movable(unsafe {
            MPSMatrixMultiplication::initWithDevice_transposeLeft_transposeRight_resultRows_resultColumns_interiorColumns_alpha_beta(
                MPSMatrixMultiplication::alloc(), &self.0, left, right, rows, columns, depth, 1.0, 0.0,
            )
        })
    }

    unsafe fn multiply(
        kernel: &Self::Multiplication,
        commands: &Self::Commands,
        [left, right, result]: &[Self::Matrix; 3],
    ) {
        kernel.encodeToCommandBuffer_leftMatrix_rightMatrix_resultMatrix(
            commands, left, right, result,
        );
    }
}
