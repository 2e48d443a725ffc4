//! Command queues and events, and what all enqueueing shares.

use std::sync::Arc;

use opencl_sys::*;

use crate::{
    context::Context,
    ffi::{In, Out, Result, ensure},
    handle::{Handle, Kind, Object, Ref},
    line::{Command, Line, Work},
    memory::Memory,
    progress::Progress,
};

pub struct Queue {
    pub context: Ref<Context>,
    pub flags: cl_command_queue_properties,
    pub properties: Vec<cl_queue_properties>,
    pub line: Arc<Line>,
}

pub struct Event {
    pub context: Ref<Context>,
    /// A user event has none.
    pub queue: Option<Ref<Queue>>,
    pub command: cl_command_type,
    pub progress: Arc<Progress>,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.line.close();
    }
}

impl Event {
    /// Waits for the end, and gives the last status.
    pub fn wait(&self) -> cl_int {
        let by_queue = |queue: &Ref<Queue>| queue.line.wait(&self.progress);
        self.tell(self.queue.as_ref().map_or_else(|| self.progress.wait(), by_queue))
    }

    /// Passes on a status that the application is about to see.
    pub fn tell(&self, status: cl_int) -> cl_int {
        if let Some(queue) = self.queue.as_ref().filter(|_| status < CL_COMPLETE) {
            queue.line.note_told();
        }
        status
    }
}

/// The place of a new command: its queue, the events that it waits for, and where its own goes.
pub struct Place {
    pub queue: Ref<Queue>,
    after: Vec<Arc<Progress>>,
    event: Out<Handle<Event>>,
}

impl Place {
    /// Checks the arguments that every `clEnqueue…` function has.
    pub fn new(
        queue: Handle<Queue>,
        count: u32,
        after: In<Handle<Event>>,
        event: Out<Handle<Event>>,
    ) -> Result<Self> {
        let queue = queue.get()?;
        let progress = |event: &Handle<Event>| {
            let event = event.get().or(Err(CL_INVALID_EVENT_WAIT_LIST))?;
            ensure(Arc::ptr_eq(&event.context, &queue.context), CL_INVALID_CONTEXT)?;
            Ok(Arc::clone(&event.progress))
        };
        let after = after.list(count).ok_or(CL_INVALID_EVENT_WAIT_LIST)?;
        Ok(Self { after: after.iter().map(progress).collect::<Result<_>>()?, queue, event })
    }

    /// A memory object of the queue's context.
    pub fn memory(&self, memory: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = memory.get()?;
        ensure(Arc::ptr_eq(&memory.context, &self.queue.context), CL_INVALID_CONTEXT)?;
        Ok(memory)
    }

    /// Likewise, one that is no image.
    pub fn buffer(&self, buffer: Handle<Memory>) -> Result<Ref<Memory>> {
        let buffer = self.memory(buffer)?;
        ensure(buffer.ty == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT).map(|()| buffer)
    }

    pub fn enqueue(self, ty: cl_command_type, blocks: bool, work: Work) -> Result {
        let Self { queue, after, event } = self;
        let progress = (!event.is_null()).then(|| Arc::new(Progress::new(CL_QUEUED)));
        let command = Command { work, after, progress: progress.clone() };
        if blocks { queue.line.complete(command) } else { queue.line.submit(command) }?;
        if let Some(progress) = progress {
            let (context, queue) = (Arc::clone(&queue.context), Some(queue));
            event.set(Object::new(Event { context, queue, command: ty, progress }).hand_over());
        }
        Ok(())
    }
}
