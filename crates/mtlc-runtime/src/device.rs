//! Devices: a backend, and the pools around it.

use std::{env, sync::Arc};

use mtlc_cpu::Cpu;

use crate::{
    CpuOptions, Error, MetalOptions, Statistics, VulkanOptions,
    backend::{Backend, Limits},
    log, metal,
    pool::{BufferPool, Counters, PipelineCache, QueuePool},
    vulkan::Vulkan,
};

/// Something that runs kernels, for any number of threads. Its clones are the same device, which
/// closes when the last of them, its modules and its buffers is dropped.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    queues: QueuePool,
    pipelines: PipelineCache,
    buffers: Arc<BufferPool>,
    counters: Counters,
    limits: Limits,
    backend: Box<dyn Backend>,
}

impl Device {
    /// The device called `metal`, `cpu` or `vulkan`, with default options. `auto` is the one that
    /// [`auto_name`](Self::auto_name) gives.
    pub fn open(name: &str) -> Result<Self, Error> {
        match name {
            "auto" => Self::open(Self::auto_name()?),
            "cpu" => Ok(Self::cpu(CpuOptions::default())),
            "metal" => Self::metal(&MetalOptions::default()),
            #[cfg(feature = "metal-double")]
            "metal-double" => Self::metal_double(
                metal::double::Role::from_environment()?,
                &MetalOptions::default(),
            ),
            "vulkan" => Self::vulkan(&VulkanOptions::default()),
            _ => Err(Error::UnknownDevice(format!("`{name}`"))),
        }
    }

    /// The name in the environment variable `MTLC_DEVICE`; without it, `metal` on Apple's systems
    /// and `cpu` elsewhere.
    pub fn auto_name() -> Result<&'static str, Error> {
        let Some(chosen) =
            env::var_os("MTLC_DEVICE").filter(|name| !name.is_empty() && name != "auto")
        else {
            return Ok(if cfg!(target_vendor = "apple") { "metal" } else { "cpu" });
        };
        let double = cfg!(feature = "metal-double").then_some("metal-double");
        let known =
            ["cpu", "metal", "vulkan"].into_iter().chain(double).find(|name| *name == chosen);
        known.ok_or_else(|| Error::UnknownDevice(format!("`{}` (MTLC_DEVICE)", chosen.display())))
    }

    /// The system's default GPU, on Apple's systems. This device has never run on one.
    pub fn metal(options: &MetalOptions) -> Result<Self, Error> {
        metal::open(options).map(Self::new)
    }

    /// The host's processor. It runs the MSL text that an executable stores, and needs clang.
    pub fn cpu(options: CpuOptions) -> Self {
        Self::new(Box::new(Cpu::new(options)))
    }

    /// The best GPU that Vulkan finds. It runs the SPIR-V from which the MSL was made.
    pub fn vulkan(options: &VulkanOptions) -> Result<Self, Error> {
        Ok(Self::new(Box::new(Vulkan::open(options)?)))
    }

    /// What the device calls itself.
    pub fn name(&self) -> &str {
        self.0.backend.name()
    }

    /// How much work the device has been given, and how its pools have served its callers.
    pub fn statistics(&self) -> Statistics {
        let mut statistics = Statistics::default();
        self.0.buffers.report(&mut statistics);
        self.0.pipelines.report(&mut statistics);
        self.0.queues.report(&mut statistics);
        self.0.counters.report(&mut statistics);
        statistics
    }

    #[cfg(feature = "metal-double")]
    pub(crate) fn metal_double(
        role: metal::double::Role,
        options: &MetalOptions,
    ) -> Result<Self, Error> {
        metal::open_with(|| Some(metal::double::Double::new(role)), options).map(Self::new)
    }

    pub(crate) fn new(backend: Box<dyn Backend>) -> Self {
        log::trace(format_args!("opened {}", backend.name()));
        let mut limits = backend.limits();
        limits.has_matrices &= env::var_os("MTLC_MATRICES").is_none_or(|text| text != "0");
        Self(Arc::new(Shared {
            limits,
            queues: QueuePool::default(),
            pipelines: PipelineCache::default(),
            buffers: Arc::default(),
            counters: Counters::default(),
            backend,
        }))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn limits(&self) -> Limits {
        self.0.limits
    }

    pub(crate) fn queues(&self) -> &QueuePool {
        &self.0.queues
    }

    pub(crate) fn pipelines(&self) -> &PipelineCache {
        &self.0.pipelines
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(crate) fn buffers(&self) -> &Arc<BufferPool> {
        &self.0.buffers
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        log::trace(format_args!("closed {}", self.backend.name()));
    }
}
