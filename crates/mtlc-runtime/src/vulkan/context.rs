//! Finds the best GPU, and opens it.

use std::{
    mem,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use ash::vk;

use super::features::Features;
use crate::Error;

/// An open device. Everything made on it holds a reference, so it is destroyed last.
pub struct Context {
    pub device: ash::Device,
    pub name: String,
    /// False if the host's own processor imitates it.
    pub is_gpu: bool,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub features: Features,
    pub queue: Mutex<vk::Queue>,
    pub queue_family: u32,
    /// Zero if the queue has no timestamps.
    pub timestamp_bits: u32,
    instance: Instance,
}

impl Context {
    pub fn open() -> Result<Self, Error> {
        let instance = Instance::new()?;
        // SAFETY: The instance is alive, as it is for every query in this file.
        let found = unsafe { instance.handle.enumerate_physical_devices() };
        let found = found.map_err(|error| Error::NoVulkan(format!("no GPU answers ({error})")))?;
        let (mut usable, mut refusals) = (Vec::new(), Vec::new());
        for physical in found {
            match Candidate::examine(&instance, physical) {
                Ok(candidate) => usable.push(candidate),
                Err(refusal) => refusals.push(refusal),
            }
        }
        let Some(best) = usable.into_iter().min_by_key(Candidate::rank) else {
            refusals.insert(0, "no GPU is suitable".into());
            return Err(Error::NoVulkan(refusals.join(": ")));
        };
        let device = best.features.create_device(&instance.handle, best.physical, best.family)?;
        Ok(Self {
            // SAFETY: The device was opened with this queue.
            queue: Mutex::new(unsafe { device.get_device_queue(best.family, 0) }),
            device,
            // SAFETY: The instance listed this device.
            memory: unsafe { instance.handle.get_physical_device_memory_properties(best.physical) },
            name: best.name,
            is_gpu: best.properties.device_type != vk::PhysicalDeviceType::CPU,
            limits: best.properties.limits,
            features: best.features,
            queue_family: best.family,
            timestamp_bits: best.timestamp_bits,
            instance,
        })
    }

    /// Gives up on work that has not ended. Vulkan cannot stop it, and it may use any object, so
    /// from now on none is destroyed.
    pub fn abandon(&self) {
        self.instance.is_abandoned.store(true, Ordering::SeqCst);
    }

    /// The device, or the error for a caller who needs it.
    pub fn usable_device(&self) -> Result<&ash::Device, Error> {
        self.live_device().ok_or_else(|| Error::Vulkan {
            action: "go on",
            cause: "an earlier call timed out or lost the device".into(),
        })
    }

    /// The device, unless it was abandoned.
    pub fn live_device(&self) -> Option<&ash::Device> {
        (!self.instance.is_abandoned.load(Ordering::SeqCst)).then_some(&self.device)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(device) = self.live_device() {
            // SAFETY: Its objects are gone, and every submission was waited for.
            unsafe { device.destroy_device(None) };
        }
    }
}

struct Instance {
    entry: ash::Entry,
    handle: ash::Instance,
    is_abandoned: AtomicBool,
}

impl Instance {
    fn new() -> Result<Self, Error> {
        // SAFETY: The system's Vulkan loader is trusted, like any library that the process links.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| Error::NoVulkan(format!("its loader is missing ({error})")))?;
        let application =
            vk::ApplicationInfo::default().engine_name(c"mtlc").api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` borrows all that it points to, and `entry` outlives the instance.
        let handle = unsafe { entry.create_instance(&info, None) }
            .map_err(|error| Error::NoVulkan(format!("no driver starts ({error:?})")))?;
        Ok(Self { entry, handle, is_abandoned: AtomicBool::new(false) })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if *self.is_abandoned.get_mut() {
            // The driver's threads still run, so its code must stay loaded.
            mem::forget(self.entry.clone());
        } else {
            // SAFETY: Its device is gone.
            unsafe { self.handle.destroy_instance(None) };
        }
    }
}

/// A GPU that could be opened.
struct Candidate {
    physical: vk::PhysicalDevice,
    name: String,
    properties: vk::PhysicalDeviceProperties,
    features: Features,
    family: u32,
    timestamp_bits: u32,
}

impl Candidate {
    /// The error says what the GPU lacks.
    fn examine(instance: &Instance, physical: vk::PhysicalDevice) -> Result<Self, String> {
        let handle = &instance.handle;
        // SAFETY: The instance listed this device.
        let (properties, families) = unsafe {
            (
                handle.get_physical_device_properties(physical),
                handle.get_physical_device_queue_family_properties(physical),
            )
        };
        let name = properties.device_name_as_c_str().unwrap_or(c"a GPU").to_string_lossy();
        if properties.api_version < vk::API_VERSION_1_2 {
            return Err(format!("{name} lacks Vulkan 1.2"));
        }
        let (family, queues) = (0..)
            .zip(families)
            .find(|(_, queues)| queues.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .ok_or_else(|| format!("{name} has no compute queue"))?;
        let features = Features::query(&instance.entry, handle, physical, properties.api_version)
            .map_err(|error| format!("{name} cannot list its features ({error:?})"))?;
        if !features.has_scalar_layout() {
            return Err(format!("{name} lacks scalarBlockLayout"));
        }
        let (name, timestamp_bits) = (name.into_owned(), queues.timestamp_valid_bits);
        Ok(Self { physical, name, properties, features, family, timestamp_bits })
    }

    /// The lowest is the best: any real GPU comes before one that a processor imitates.
    fn rank(&self) -> u8 {
        match self.properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::INTEGRATED_GPU => 1,
            vk::PhysicalDeviceType::CPU => 3,
            _ => 2,
        }
    }
}
