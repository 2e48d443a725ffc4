//! The part of Metal and of Metal Performance Shaders that the device uses.
//!
//! Each method stands for one of Apple's, with Apple's rules, and decides nothing. Metal answers a
//! broken rule by ending the process, or by undefined behaviour where the method is `unsafe`.

use std::{ops::Range, path::Path, ptr::NonNull};

use mtlc_format::{executable::Executable, target::MslVersion};

use crate::{
    ElementType,
    backend::{Product, Region},
};

/// What an `MTLDevice` says of itself.
#[derive(Clone)]
pub struct Facts {
    pub name: String,
    /// The GPU families.
    pub apple7: bool,
    pub mac2: bool,
    /// Whether the GPU uses the host's memory.
    pub is_unified: bool,
    /// In one threadgroup.
    pub most_threads: usize,
    pub threadgroup_memory: usize,
    pub most_buffer_bytes: usize,
}

/// An `NSError`.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub code: isize,
    pub message: String,
}

/// What Metal says of a function.
#[derive(Clone, Copy)]
pub struct FunctionFacts {
    pub is_kernel: bool,
    pub has_constants: bool,
}

/// What Metal says of a pipeline that it has built.
#[derive(Clone, Copy)]
pub struct Built {
    pub simd_width: usize,
    pub most_threads: usize,
}

/// The settings of an `MTLComputePipelineDescriptor`.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub label: &'a str,
    /// In one threadgroup, or 0 to leave that to Metal.
    pub most_threads: usize,
    /// Promises that every threadgroup is a whole number of SIMD groups.
    pub has_whole_simd_groups: bool,
    /// The pipeline that this is, and its index. Only the test double looks at them, for what
    /// Metal's compiler reads off the function.
    pub origin: (&'a Executable, usize),
}

/// An `MPSMatrixDescriptor`.
#[derive(Clone, Copy)]
pub struct MatrixLayout {
    pub element: ElementType,
    pub rows: usize,
    pub columns: usize,
    pub matrices: usize,
    pub row_bytes: usize,
    pub matrix_bytes: usize,
}

/// A place in a buffer.
pub type Place<'a, A> = (&'a <A as Api>::Buffer, usize);

/// An `MTLDevice`, and the objects that come from it. Those that are not `Sync` may be used by one
/// thread at a time.
pub trait Api: Send + Sync + Sized + 'static {
    type Buffer: Clone + Send + Sync;
    type Library: Clone + Send + Sync;
    type Function;
    type Descriptor;
    type Archive;
    type Pipeline: Send + Sync;
    type ArgumentEncoder: Send;
    type Queue: Clone + Send;
    type Commands: Send;
    type ComputeEncoder: Send;
    type BlitEncoder;
    type Matrix;
    type Multiplication: Send;

    /// Runs `work` in an autorelease pool, outside of which the objects that Metal makes leak.
    fn pooled<T>(work: impl FnOnce() -> T) -> T;

    fn facts(&self) -> Facts;
    /// Whether the system is as recent as this version of MSL.
    fn has_language(&self, version: MslVersion) -> bool;

    /// A buffer whose uses Metal orders, across encoders and command buffers.
    fn new_buffer(&self, bytes: usize, is_shared: bool) -> Option<Self::Buffer>;
    /// Tells buffers apart.
    fn identity(buffer: &Self::Buffer) -> usize;
    /// Where the host reaches a buffer that is shared.
    fn contents(buffer: &Self::Buffer) -> NonNull<u8>;
    /// # Safety
    ///
    /// The buffer is shared, the bytes are in bounds, and no unfinished command writes them.
    unsafe fn peek(source: Place<'_, Self>, bytes: &mut [u8]);
    /// # Safety
    ///
    /// The buffer is shared, the bytes are in bounds, and no unfinished command uses them.
    unsafe fn poke(target: Place<'_, Self>, bytes: &[u8]);

    fn load_library(&self, metallib: &[u8]) -> Result<Self::Library, Failure>;
    /// `version` is an `MTLLanguageVersion` that the system has.
    fn compile_library(
        &self,
        code: &str,
        version: u32,
        fast_math: bool,
    ) -> Result<Self::Library, Failure>;
    fn function(library: &Self::Library, name: &str) -> Option<Self::Function>;
    fn function_facts(function: &Self::Function) -> FunctionFacts;

    /// The function is a kernel without constants.
    ///
    /// # Safety
    ///
    /// Every dispatch keeps the promise of `has_whole_simd_groups`.
    unsafe fn new_descriptor(function: &Self::Function, settings: Settings<'_>)
    -> Self::Descriptor;
    fn new_pipeline(&self, descriptor: &Self::Descriptor) -> Result<Self::Pipeline, Failure>;
    /// Fails unless `archive` has the machine code. The descriptor keeps the archive.
    fn unarchive_pipeline(
        &self,
        descriptor: &Self::Descriptor,
        archive: Self::Archive,
    ) -> Result<Self::Pipeline, Failure>;
    fn pipeline_facts(pipeline: &Self::Pipeline) -> Built;

    /// The archive in this file, or an empty one.
    fn open_archive(&self, path: Option<&Path>) -> Result<Self::Archive, Failure>;
    fn add_to_archive(
        archive: &Self::Archive,
        descriptor: &Self::Descriptor,
    ) -> Result<(), Failure>;
    fn save_archive(archive: &Self::Archive, path: &Path) -> Result<(), Failure>;

    /// # Safety
    ///
    /// The function has an argument buffer at `index`.
    unsafe fn new_argument_encoder(
        function: &Self::Function,
        index: usize,
    ) -> Self::ArgumentEncoder;
    fn encoded_length(encoder: &Self::ArgumentEncoder) -> usize;
    /// # Safety
    ///
    /// The place is aligned, and the host may write the encoded length there.
    unsafe fn aim_arguments(encoder: &Self::ArgumentEncoder, target: Place<'_, Self>);
    /// Metal is not told the region's length, which lets the test double find hazards.
    ///
    /// # Safety
    ///
    /// The argument buffer has a pointer with this `id`, and the region is inside its buffer.
    unsafe fn set_argument(
        encoder: &Self::ArgumentEncoder,
        id: usize,
        region: &Region<Self::Buffer>,
    );

    fn new_queue(&self) -> Option<Self::Queue>;
    /// Blocks while the queue has 64 that are unfinished.
    fn new_commands(queue: &Self::Queue) -> Option<Self::Commands>;
    fn commit(commands: &Self::Commands);
    fn has_ended(commands: &Self::Commands) -> bool;
    fn wait(commands: &Self::Commands);
    /// Whether a command buffer that has ended failed, and why.
    fn has_failed(commands: &Self::Commands) -> bool;
    fn failure(commands: &Self::Commands) -> Option<Failure>;
    /// When the GPU began and ended it, in seconds.
    fn gpu_time(commands: &Self::Commands) -> Range<f64>;

    /// An encoder whose dispatches run concurrently. A command buffer has one encoder at a time,
    /// which must be ended.
    fn begin_compute(commands: &Self::Commands) -> Option<Self::ComputeEncoder>;
    fn set_pipeline(encoder: &Self::ComputeEncoder, pipeline: &Self::Pipeline);
    /// # Safety
    ///
    /// The place is aligned, and holds what the kernel expects at `index` until it has run.
    unsafe fn set_buffer(encoder: &Self::ComputeEncoder, index: usize, place: Place<'_, Self>);
    /// # Safety
    ///
    /// The words are all that the kernel reads at `index`, and at most 4 KiB.
    unsafe fn set_words(encoder: &Self::ComputeEncoder, index: usize, words: &[u32]);
    /// Makes a buffer behind an argument buffer resident, and has Metal track it.
    fn use_buffer(encoder: &Self::ComputeEncoder, buffer: &Self::Buffer, is_written: bool);
    fn dispatch(encoder: &Self::ComputeEncoder, threadgroups: [u32; 3], threads: [u32; 3]);
    fn barrier(encoder: &Self::ComputeEncoder);
    fn end_compute(encoder: &Self::ComputeEncoder);

    fn begin_blit(commands: &Self::Commands) -> Option<Self::BlitEncoder>;
    /// # Safety
    ///
    /// Both ranges are whole words inside their buffers, and do not overlap.
    unsafe fn copy(
        encoder: &Self::BlitEncoder,
        from: Place<'_, Self>,
        to: Place<'_, Self>,
        len: usize,
    );
    /// The range is whole words inside the buffer.
    fn zero(encoder: &Self::BlitEncoder, place: Place<'_, Self>, len: usize);
    fn end_blit(encoder: &Self::BlitEncoder);

    /// Whether Metal Performance Shaders support the GPU, as the methods below need.
    fn has_mps(&self) -> bool;
    /// # Safety
    ///
    /// The layout is not empty, and fits the buffer. Its strides are whole elements and whole rows.
    unsafe fn new_matrix(place: Place<'_, Self>, layout: MatrixLayout) -> Self::Matrix;
    /// An `MPSMatrixMultiplication` that does not scale, and adds nothing of the old result.
    fn new_multiplication(&self, product: Product) -> Self::Multiplication;
    /// The command buffer has no open encoder.
    ///
    /// # Safety
    ///
    /// The left, right and result matrices have the sizes that the kernel was made for.
    unsafe fn multiply(
        kernel: &Self::Multiplication,
        commands: &Self::Commands,
        matrices: &[Self::Matrix; 3],
    );
}
