//! Descriptor sets, kept from call to call. A repeated call binds the same memory to the same
//! kernels even if its sizes differ, and then writes no descriptor.

use std::{mem, slice, sync::Arc};

use ash::vk;
use mtlc_format::target::MAX_BINDINGS;
use rustc_hash::FxHashMap;

use super::{VulkanMemory, context::Context, failed, pipeline::ComputePipeline, words};
use crate::{
    Error,
    backend::{Memory, own},
};

/// How many new sets there is room for after [`Descriptors::make_room`].
pub const NEW_SETS: usize = 1024;
const MOST_SETS: usize = 2 * NEW_SETS;
/// Sets are kept for this many calls of the longest kind. More would mostly name buffers that are gone.
const KEPT_CALLS: usize = 8;

pub struct Descriptors {
    pool: vk::DescriptorPool,
    /// By the serial number of a pipeline, and that of each buffer with its offset and length. A
    /// set is never changed, and none is found once an object that it refers to is gone.
    sets: FxHashMap<Box<[u64]>, vk::DescriptorSet>,
    /// The latest key, for the sake of its memory.
    key: Vec<u64>,
    /// How many sets were asked for since room was last made, and the most that that has been.
    uses: usize,
    most_uses: usize,
    /// What follows the bindings of a pipeline that takes a report.
    report: Option<vk::DescriptorBufferInfo>,
    context: Arc<Context>,
}

impl Descriptors {
    pub fn new(
        context: &Arc<Context>,
        report: Option<vk::DescriptorBufferInfo>,
    ) -> Result<Self, vk::Result> {
        let descriptor_count = (MOST_SETS * (MAX_BINDINGS + report.iter().len())) as u32;
        let sizes = [vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::UNIFORM_BUFFER]
            .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count });
        let info =
            vk::DescriptorPoolCreateInfo::default().max_sets(MOST_SETS as u32).pool_sizes(&sizes);
        // SAFETY: The description borrows what it points to, and needs no optional feature.
        let pool = unsafe { context.device.create_descriptor_pool(&info, None) }?;
        Ok(Self {
            pool,
            sets: FxHashMap::default(),
            key: Vec::new(),
            uses: 0,
            most_uses: 0,
            report,
            context: Arc::clone(context),
        })
    }

    /// The set that gives `pipeline` these bindings. The pool must have room for a new one.
    pub fn set(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &[&dyn Memory],
    ) -> Result<vk::DescriptorSet, Error> {
        self.uses += 1;
        self.key.clear();
        self.key.push(pipeline.serial);
        for &memory in bindings {
            let VulkanMemory { buffer, offset, len } = own(memory);
            self.key.extend([buffer.serial, *offset as u64, *len as u64]);
        }
        if let Some(&set) = self.sets.get(&self.key[..]) {
            return Ok(set);
        }
        let set = self.write(pipeline, bindings)?;
        self.sets.insert(self.key[..].into(), set);
        Ok(set)
    }

    fn write(
        &self,
        pipeline: &ComputePipeline,
        bindings: &[&dyn Memory],
    ) -> Result<vk::DescriptorSet, Error> {
        let report = self.report.filter(|_| pipeline.takes_report);
        let ranges = Vec::from_iter(bindings.iter().map(|&memory| words(memory)).chain(report));
        pipeline.check_ranges(&ranges)?;
        let device = self.context.usable_device()?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pool)
            .set_layouts(slice::from_ref(&pipeline.set_layout));
        // SAFETY: The pool has room for a set of any layout.
        let set = unsafe { device.allocate_descriptor_sets(&info) }
            .map_err(failed("bind a kernel's buffers"))?[0];
        let write = |(binding, (range, &ty))| {
            vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(ty)
                .buffer_info(slice::from_ref(range))
        };
        let writes = (0..).zip(ranges.iter().zip(&pipeline.descriptor_types)).map(write);
        // SAFETY: The set is new, and the ranges match its layout and are within the limits.
        unsafe { device.update_descriptor_sets(&Vec::from_iter(writes), &[]) };
        Ok(set)
    }

    /// Forgets all sets, if there are too many.
    ///
    /// # Safety
    ///
    /// No command that uses a set may be unfinished.
    pub unsafe fn make_room(&mut self) -> Result<(), Error> {
        self.most_uses = self.most_uses.max(mem::take(&mut self.uses));
        if self.sets.len() <= (KEPT_CALLS * self.most_uses).min(MOST_SETS - NEW_SETS) {
            return Ok(());
        }
        // SAFETY: The caller's promise.
        unsafe {
            self.context.usable_device()?.reset_descriptor_pool(self.pool, Default::default())
        }
        .map_err(failed("record commands"))?;
        self.sets.clear();
        Ok(())
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: The stream's recorder is gone, so no command uses a set.
        unsafe { device.destroy_descriptor_pool(self.pool, None) };
    }
}
