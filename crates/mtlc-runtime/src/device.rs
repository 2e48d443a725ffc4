//! Devices: a backend, and the pools around it.

use std::{
    env,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use mtlc_cpu::Cpu;

use crate::{
    CpuMode, CpuOptions, Error, MetalOptions, Properties, Statistics, VulkanOptions,
    backend::{Backend, Limits},
    log, metal,
    order::Started,
    pool::{BufferPool, Counters, PipelineCache, QueuePool, Workers},
    vulkan::Vulkan,
};

/// Something that runs kernels, for any number of threads. Its clones are the same device, which
/// closes when the last of them, its modules and its buffers is dropped.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

/// The settings of a device that is opened by its name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// The folder that `--cache-dir` would name, in which compiled kernels are kept. By default it
    /// is `mtlc` in the user's cache folder. With `None`, nothing is kept.
    pub cache_folder: Option<PathBuf>,
    /// As [`CpuOptions::check`]. `auto` is then the CPU device, and any other is refused.
    pub check: bool,
    /// As [`CpuOptions::mode`]. Likewise, only the CPU device is harsh.
    pub mode: CpuMode,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        let cache_folder = dirs::cache_dir().map(|folder| folder.join("mtlc"));
        Self { cache_folder, check: false, mode: CpuMode::default() }
    }
}

struct Shared {
    workers: Workers,
    started: Mutex<Started>,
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
        Self::open_with(name, &DeviceOptions::default())
    }

    /// Likewise, with these options.
    pub fn open_with(name: &str, options: &DeviceOptions) -> Result<Self, Error> {
        let folder = |part| options.cache_folder.as_ref().map(|folder| folder.join(part));
        let (mut cpu, metal) =
            (CpuOptions::default(), MetalOptions { cache_folder: folder("metal") });
        (cpu.cache_folder, cpu.check, cpu.mode) = (folder("cpu"), options.check, options.mode);
        let needs_cpu = options.check || options.mode != CpuMode::Exact;
        match name {
            "auto" if !needs_cpu => Self::open_with(Self::auto_name()?, options),
            "auto" | "cpu" => Ok(Self::cpu(cpu)),
            "metal" | "metal-double" | "vulkan" if needs_cpu => Err(Error::Unsupported(format!(
                "only the CPU device checks kernels and has a harsh mode, and not `{name}`"
            ))),
            "metal" => Self::metal(&metal),
            #[cfg(feature = "metal-double")]
            "metal-double" => {
                let role = metal::double::Role { cpu, ..metal::double::Role::from_environment()? };
                Self::metal_double(role, &metal)
            }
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

    /// Its kind and its limits.
    pub fn properties(&self) -> Properties {
        let Limits { simd_width, threads, threadgroup_memory, .. } = self.limits();
        self.backend().properties(Properties::of_host(simd_width, threads, threadgroup_memory))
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
            workers: Workers::default(),
            started: Mutex::default(),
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

    pub(crate) fn workers(&self) -> &Workers {
        &self.0.workers
    }

    pub(crate) fn started(&self) -> &Mutex<Started> {
        &self.0.started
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
