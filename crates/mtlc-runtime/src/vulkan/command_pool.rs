//! The command buffers and the fence for the work between two waits.

use std::sync::Arc;

use ash::vk;

use super::context::Context;

pub struct CommandPool {
    handle: vk::CommandPool,
    pub fence: vk::Fence,
    /// All that were allocated. They are used in order.
    buffers: Vec<vk::CommandBuffer>,
    /// How many of them were begun since the last reset, and how many of those were handed out.
    begun: usize,
    taken: usize,
    context: Arc<Context>,
}

impl CommandPool {
    pub fn new(context: &Arc<Context>) -> Result<Self, vk::Result> {
        // Handles that are still null after a failure are ignored when this is dropped.
        let (handle, fence, buffers, begun, taken) = Default::default();
        let mut pool = Self { handle, fence, buffers, begun, taken, context: Arc::clone(context) };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.queue_family);
        // SAFETY: Neither description points to anything, or needs an optional feature.
        unsafe {
            pool.handle = context.device.create_command_pool(&info, None)?;
            pool.fence = context.device.create_fence(&vk::FenceCreateInfo::default(), None)?;
        }
        Ok(pool)
    }

    /// An empty command buffer that is recording.
    pub fn take(&mut self) -> Result<vk::CommandBuffer, vk::Result> {
        self.begin(self.taken + 1)?;
        self.taken += 1;
        Ok(self.buffers[self.taken - 1])
    }

    /// Takes back all command buffers, unsignals the fence, and begins `count` ahead of their use.
    ///
    /// # Safety
    ///
    /// No submission with one of them may be unfinished.
    pub unsafe fn reset(&mut self, count: usize) -> Result<(), vk::Result> {
        if self.taken > 0 {
            // SAFETY: The caller's promise.
            unsafe {
                self.context.device.reset_command_pool(self.handle, Default::default())?;
                self.context.device.reset_fences(&[self.fence])?;
            }
            (self.begun, self.taken) = (0, 0);
        }
        self.begin(count)
    }

    fn begin(&mut self, count: usize) -> Result<(), vk::Result> {
        let device = &self.context.device;
        let one = vk::CommandBufferAllocateInfo::default().command_pool(self.handle);
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        while self.begun < count {
            // SAFETY: This buffer has not been used since the pool was reset.
            unsafe {
                if self.begun == self.buffers.len() {
                    let new = device.allocate_command_buffers(&one.command_buffer_count(1))?;
                    self.buffers.extend(new);
                }
                let info = vk::CommandBufferBeginInfo::default().flags(once);
                device.begin_command_buffer(self.buffers[self.begun], &info)?;
            }
            self.begun += 1;
        }
        Ok(())
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: The recorder has waited. Commands that were never submitted go with their pool.
        unsafe {
            device.destroy_command_pool(self.handle, None);
            device.destroy_fence(self.fence, None);
        }
    }
}
