//! A test double for Metal's API, which runs kernels on the CPU device. It is not a GPU, and only
//! builds with the feature `metal-double`, which tests turn on, have it.
//!
//! It plays a [`Role`], and panics at a call that breaks one of Apple's documented rules. Commands
//! run as late as Metal may run them, when the host waits, and those between two barriers run
//! backwards. What it shows is that the Metal device keeps the rules as they are written down here.

mod commands;
mod encoders;
mod libraries;
mod memory;
mod products;
mod role;
mod validation;

use std::{ops::Range, path::Path, ptr::NonNull, sync::Arc};

use mtlc_cpu::{Cpu, MAX_THREADGROUP_MEMORY, MAX_THREADS};
use mtlc_format::target::MslVersion;

pub use self::role::Role;
use self::{
    commands::{Commands, Queue},
    encoders::{ArgumentEncoder, BlitEncoder, ComputeEncoder},
    libraries::{Archive, Descriptor, Function, Library, Pipeline},
    memory::{Buffer, Heap},
    products::Matrix,
    validation::{in_pool, require},
};
pub use super::api::{Api, Failure, MatrixLayout, Settings};
use super::api::{Built, Facts, FunctionFacts, Place};
pub use crate::backend::{Product, Region};

/// What stands for an `MTLDevice`.
pub struct Double {
    role: Arc<Role>,
    cpu: Cpu,
    heap: Arc<Heap>,
}

impl Double {
    pub fn new(role: Role) -> Self {
        let cpu = Cpu::new(role.cpu.clone());
        Self { role: Arc::new(role), cpu, heap: Arc::default() }
    }
}

impl Api for Double {
    type Buffer = Buffer;
    type Library = Arc<Library>;
    type Function = Function;
    type Descriptor = Descriptor;
    type Archive = Archive;
    type Pipeline = Arc<Pipeline>;
    type ArgumentEncoder = ArgumentEncoder;
    type Queue = Arc<Queue>;
    type Commands = Commands;
    type ComputeEncoder = ComputeEncoder;
    type BlitEncoder = BlitEncoder;
    type Matrix = Matrix;
    type Multiplication = Product;

    fn pooled<T>(work: impl FnOnce() -> T) -> T {
        validation::pooled(work)
    }

    fn facts(&self) -> Facts {
        let Role { apple7, is_unified, most_buffer_bytes, .. } = *self.role;
        let (most_threads, threadgroup_memory) = (MAX_THREADS, MAX_THREADGROUP_MEMORY);
        let name = self.role.name();
        Facts {
            name,
            apple7,
            mac2: true,
            is_unified,
            most_threads,
            threadgroup_memory,
            most_buffer_bytes,
        }
    }

    fn has_language(&self, version: MslVersion) -> bool {
        version.code() <= self.role.language.code()
    }

    fn new_buffer(&self, bytes: usize, is_shared: bool) -> Option<Buffer> {
        require!((1..=self.role.most_buffer_bytes).contains(&bytes), "a buffer of {bytes} bytes");
        self.heap.allocate(&self.cpu, bytes, is_shared)
    }

    fn identity(buffer: &Buffer) -> usize {
        buffer.memory().number
    }

    fn contents(buffer: &Buffer) -> NonNull<u8> {
        NonNull::new(buffer.span(0, 0, true).on_host().part().start()).expect("memory is mapped")
    }

    unsafe fn peek((buffer, at): Place<'_, Self>, bytes: &mut [u8]) {
        buffer.span(at, bytes.len(), false).on_host().read(bytes);
    }

    unsafe fn poke((buffer, at): Place<'_, Self>, bytes: &[u8]) {
        buffer.span(at, bytes.len(), true).on_host().write(bytes);
    }

    fn load_library(&self, metallib: &[u8]) -> Result<Self::Library, Failure> {
        Library::load(&self.role, metallib)
    }

    fn compile_library(&self, code: &str, version: u32, _: bool) -> Result<Self::Library, Failure> {
        Library::compile(&self.role, code, version)
    }

    fn function(library: &Self::Library, name: &str) -> Option<Function> {
        library.function(name)
    }

    fn function_facts(function: &Function) -> FunctionFacts {
        function.facts
    }

    unsafe fn new_descriptor(function: &Function, settings: Settings<'_>) -> Descriptor {
        Descriptor::new(function, settings)
    }

    fn new_pipeline(&self, descriptor: &Descriptor) -> Result<Self::Pipeline, Failure> {
        descriptor.build(&self.cpu)
    }

    fn unarchive_pipeline(
        &self,
        descriptor: &Descriptor,
        archive: Archive,
    ) -> Result<Self::Pipeline, Failure> {
        archive.find(descriptor).and_then(|()| descriptor.build(&self.cpu))
    }

    fn pipeline_facts(pipeline: &Self::Pipeline) -> Built {
        pipeline.built
    }

    fn open_archive(&self, path: Option<&Path>) -> Result<Archive, Failure> {
        Archive::open(&self.role, path)
    }

    fn add_to_archive(archive: &Archive, descriptor: &Descriptor) -> Result<(), Failure> {
        archive.add(descriptor);
        Ok(())
    }

    fn save_archive(archive: &Archive, path: &Path) -> Result<(), Failure> {
        archive.save(path)
    }

    unsafe fn new_argument_encoder(function: &Function, index: usize) -> ArgumentEncoder {
        ArgumentEncoder::new(function.argument_ids(index))
    }

    fn encoded_length(encoder: &ArgumentEncoder) -> usize {
        encoder.length()
    }

    unsafe fn aim_arguments(encoder: &ArgumentEncoder, (buffer, at): Place<'_, Self>) {
        encoder.aim(buffer, at);
    }

    unsafe fn set_argument(encoder: &ArgumentEncoder, id: usize, region: &Region<Buffer>) {
        encoder.set(id, region);
    }

    fn new_queue(&self) -> Option<Self::Queue> {
        Some(Queue::new(&self.role, &self.heap))
    }

    fn new_commands(queue: &Self::Queue) -> Option<Commands> {
        in_pool("a command buffer");
        Some(Commands::new(queue))
    }

    fn commit(commands: &Commands) {
        commands.commit();
    }

    fn has_ended(commands: &Commands) -> bool {
        commands.poll()
    }

    fn wait(commands: &Commands) {
        commands.wait();
    }

    fn has_failed(commands: &Commands) -> bool {
        Self::failure(commands).is_some()
    }

    fn failure(commands: &Commands) -> Option<Failure> {
        commands.outcome().failure
    }

    fn gpu_time(commands: &Commands) -> Range<f64> {
        commands.outcome().time
    }

    fn begin_compute(commands: &Commands) -> Option<ComputeEncoder> {
        Some(ComputeEncoder::new(commands))
    }

    fn set_pipeline(encoder: &ComputeEncoder, pipeline: &Self::Pipeline) {
        encoder.set_pipeline(pipeline);
    }

    unsafe fn set_buffer(encoder: &ComputeEncoder, index: usize, (buffer, at): Place<'_, Self>) {
        encoder.set_buffer(index, buffer, at);
    }

    unsafe fn set_words(encoder: &ComputeEncoder, index: usize, words: &[u32]) {
        encoder.set_words(index, words);
    }

    fn use_buffer(encoder: &ComputeEncoder, buffer: &Buffer, is_written: bool) {
        encoder.declare(buffer, is_written);
    }

    fn dispatch(encoder: &ComputeEncoder, threadgroups: [u32; 3], threads: [u32; 3]) {
        encoder.dispatch(threadgroups, threads);
    }

    fn barrier(encoder: &ComputeEncoder) {
        encoder.barrier();
    }

    fn end_compute(encoder: &ComputeEncoder) {
        encoder.encoder.end();
    }

    fn begin_blit(commands: &Commands) -> Option<BlitEncoder> {
        Some(BlitEncoder::new(commands))
    }

    unsafe fn copy(encoder: &BlitEncoder, from: Place<'_, Self>, to: Place<'_, Self>, len: usize) {
        encoder.copy(from.0.span(from.1, len, false), to.0.span(to.1, len, true));
    }

    fn zero(encoder: &BlitEncoder, (buffer, at): Place<'_, Self>, len: usize) {
        encoder.zero(buffer.span(at, len, true));
    }

    fn end_blit(encoder: &BlitEncoder) {
        encoder.0.end();
    }

    fn has_mps(&self) -> bool {
        self.role.has_mps
    }

    unsafe fn new_matrix((buffer, at): Place<'_, Self>, layout: MatrixLayout) -> Matrix {
        Matrix::new(buffer, at, layout)
    }

    fn new_multiplication(&self, product: Product) -> Product {
        require!(self.role.has_mps, "MPS is used on a GPU that it does not support");
        product
    }

    unsafe fn multiply(kernel: &Product, commands: &Commands, matrices: &[Matrix; 3]) {
        products::encode(*kernel, commands, matrices);
    }
}
