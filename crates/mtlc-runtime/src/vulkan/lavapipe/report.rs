//! A buffer of one word, in which a kernel tells the host that its results are wrong.

use std::{mem, sync::Arc};

use ash::vk;
use mtlc_spirv::{
    program::{Numeric, Program},
    rewriter::Rewriter,
};
use rspirv::{
    dr::Operand,
    spirv::{Decoration, Op, StorageClass, Word},
};

use crate::{
    Error,
    vulkan::{buffer::Staging, context::Context},
};

const BYTES: usize = 4;

/// It holds zero, or the [`signature`] of a kernel.
pub struct Report(Staging);

impl Report {
    pub fn new(context: &Arc<Context>) -> Result<Self, Error> {
        let mut report = Self(Staging::new(context, BYTES)?);
        // SAFETY: No command knows the new buffer.
        unsafe { report.take() };
        Ok(report)
    }

    pub fn range(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo::default().buffer(self.0.buffer.handle).range(BYTES as u64)
    }

    /// Reads the word, and clears it.
    ///
    /// # Safety
    ///
    /// No submitted command that binds the report may be unfinished.
    pub unsafe fn take(&mut self) -> u32 {
        // SAFETY: The caller's promise.
        let bytes = unsafe { self.0.bytes(0, BYTES) };
        u32::from_ne_bytes(std::array::from_fn(|index| mem::take(&mut bytes[index])))
    }
}

/// A word other than zero. It is the same in each run, so that the driver's cache finds the kernel.
pub fn signature(kernel: &str) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(kernel.as_bytes()).as_bytes();
    u32::from_ne_bytes([a, b, c, d]).max(1)
}

/// Adds the report's variable. Its word is in a runtime array, whose length the driver cannot fold.
pub fn declare(program: &mut Program, binding: u32) -> Word {
    let word = program.type_id(Numeric::U32);
    let words = program.add_global(Op::TypeRuntimeArray, None, vec![Operand::IdRef(word)]);
    program.decorate(words, Decoration::ArrayStride, Some(BYTES as u32));
    let block = program.add_global(Op::TypeStruct, None, vec![Operand::IdRef(words)]);
    program.decorate(block, Decoration::Block, None);
    program.describe_member(block, 0, 0, "report");
    let variable = program.add_variable(StorageClass::StorageBuffer, block);
    program.decorate(variable, Decoration::DescriptorSet, Some(0));
    program.decorate(variable, Decoration::Binding, Some(binding));
    program.list_if_needed(variable);
    variable
}

/// A pointer to the word.
pub fn word(code: &mut Rewriter, report: Word) -> Word {
    let (word, zero) = (code.program.type_id(Numeric::U32), code.number(0));
    let pointer = code.program.pointer_type(StorageClass::StorageBuffer, word);
    code.emit(Op::AccessChain, pointer, &[report, zero, zero])
}
