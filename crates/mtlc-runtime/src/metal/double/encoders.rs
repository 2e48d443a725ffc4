//! The test double's encoders of arguments, dispatches and blits.

use std::{
    cell::{RefCell, RefMut},
    collections::HashMap,
    sync::Arc,
};

use super::{
    commands::{Commands, Encoder},
    libraries::Pipeline,
    memory::{Buffer, Span},
    validation::require,
};
use crate::{Error, backend::Region, metal::api::Failure};

/// A pointer in an argument buffer is a buffer's number, an offset and a length.
const POINTER_BYTES: usize = 3 * size_of::<usize>();
const ARGUMENT_ALIGNMENT: usize = 16;
const WORD: usize = 4;

/// What stands for an `MTLArgumentEncoder`.
pub struct ArgumentEncoder {
    ids: Vec<usize>,
    target: RefCell<Option<Span>>,
}

impl ArgumentEncoder {
    pub fn new(ids: Vec<usize>) -> Self {
        Self { ids, target: RefCell::default() }
    }

    pub fn length(&self) -> usize {
        self.ids.len() * POINTER_BYTES
    }

    pub fn aim(&self, buffer: &Buffer, at: usize) {
        require!(at.is_multiple_of(ARGUMENT_ALIGNMENT), "an argument buffer at {at} is misaligned");
        self.target.replace(Some(buffer.span(at, self.length(), true)));
    }

    pub fn set(&self, id: usize, Region { buffer, offset, len }: &Region<Buffer>) {
        require!(offset.is_multiple_of(WORD), "a binding at {offset} is misaligned");
        let (place, target) = (self.ids.iter().position(|&it| it == id), self.target.borrow());
        require!(place.is_some(), "the argument buffer has no id {id}");
        require!(target.is_some(), "an argument encoder is used without a buffer");
        if let Some((place, target)) = place.zip(target.clone()) {
            let start = target.range.start + place * POINTER_BYTES;
            let pointer = [buffer.memory().number, *offset, *len].map(usize::to_ne_bytes).concat();
            Span { range: start..start + POINTER_BYTES, ..target }.on_host().write(&pointer);
        }
    }
}

/// What stands for a concurrent `MTLComputeCommandEncoder`.
pub struct ComputeEncoder {
    pub encoder: Encoder,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    pipeline: Option<Arc<Pipeline>>,
    buffers: HashMap<usize, (Buffer, usize)>,
    words: HashMap<usize, Vec<u32>>,
    /// The buffers that are resident, and whether each may be written.
    declared: HashMap<usize, bool>,
    /// What the dispatches since the last barrier use, and whether only by an atomic minimum.
    concurrent: Vec<(Span, bool)>,
}

impl ComputeEncoder {
    pub fn new(commands: &Commands) -> Self {
        Self { encoder: commands.begin_encoder(), state: RefCell::default() }
    }

    fn state(&self) -> RefMut<'_, State> {
        self.encoder.check_open();
        self.state.borrow_mut()
    }

    pub fn set_pipeline(&self, pipeline: &Arc<Pipeline>) {
        self.state().pipeline = Some(Arc::clone(pipeline));
    }

    /// The ABI binds only buffers of the `constant` address space so.
    pub fn set_buffer(&self, index: usize, buffer: &Buffer, at: usize) {
        let alignment = if self.encoder.queue().role.apple7 { WORD } else { 256 };
        require!(at.is_multiple_of(alignment), "a constant buffer at {at} is misaligned");
        self.state().buffers.insert(index, (buffer.clone(), at));
    }

    pub fn set_words(&self, index: usize, words: &[u32]) {
        require!((1..=1024).contains(&words.len()), "`setBytes` is given {} words", words.len());
        self.state().words.insert(index, words.into());
    }

    pub fn declare(&self, buffer: &Buffer, is_written: bool) {
        *self.state().declared.entry(buffer.memory().number).or_default() |= is_written;
    }

    pub fn barrier(&self) {
        self.state().concurrent.clear();
        self.encoder.barrier();
    }

    pub fn dispatch(&self, threadgroups: [u32; 3], threads: [u32; 3]) {
        let mut state = self.state();
        require!(state.pipeline.is_some(), "a dispatch has no pipeline");
        let Some(pipeline) = state.pipeline.clone() else { return };
        require!(!threadgroups.contains(&0), "a dispatch has no threadgroups");
        pipeline.check_threads(threads);
        let (name, count) = (&pipeline.info.name, pipeline.info.constant_count as usize);
        let mut constants = state.words.get(&3).cloned().unwrap_or_default();
        require!(constants.len() >= count, "`{name}` is given too few constants");
        constants.resize(count, 0);

        let spans = self.arguments(&state, &pipeline);
        let bindings = Vec::from_iter(spans.iter().skip(1).map(Span::part));
        // The runtime's word for failed checks is such a first binding.
        let is_minimum = |at: usize, span: &Span| {
            at == 1 && span.range.len() == WORD && pipeline.has_atomic_minimum
        };
        let uses = Vec::from_iter(
            spans.iter().enumerate().map(|(at, it)| (it.clone(), is_minimum(at, it))),
        );
        for (span, is_atomic) in &uses {
            let races =
                |(other, too): &(Span, bool)| span.conflicts(other) && !(*is_atomic && *too);
            require!(!state.concurrent.iter().any(races), "`{name}` needs a barrier before it");
        }
        state.concurrent.extend(uses);
        self.encoder.add(
            &spans,
            Box::new(move |deadline| {
                let (kernel, bindings) = (&pipeline.kernel, Vec::from_iter(&bindings));
                let patience = mtlc_cpu::Patience { deadline: Some(deadline), should_stop: None };
                kernel.dispatch(&bindings, &constants, threadgroups, patience).map_err(failure)
            }),
        );
    }

    /// The argument buffer and then what it points to, if the kernel has bindings.
    fn arguments(&self, state: &State, pipeline: &Pipeline) -> Vec<Span> {
        let (name, immutable) = (&pipeline.info.name, &pipeline.info.immutable_bindings);
        if immutable.is_empty() {
            return Vec::new();
        }
        require!(state.buffers.contains_key(&0), "`{name}` is given no argument buffer");
        let Some((buffer, at)) = state.buffers.get(&0) else { return Vec::new() };
        let mut spans = vec![buffer.span(*at, immutable.len() * POINTER_BYTES, false)];
        let bytes = spans[0].to_vec();
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes));
        for (id, &[number, offset, len]) in words.as_chunks().0.iter().enumerate() {
            let (buffer, usage) =
                (self.encoder.queue().heap.find(number), state.declared.get(&number));
            require!(buffer.is_some(), "binding {id} of `{name}` points to no buffer");
            require!(usage.is_some(), "binding {id} of `{name}` is not resident");
            require!(
                immutable[id] || usage == Some(&true),
                "binding {id} of `{name}` is written, and declared as read"
            );
            spans.extend(buffer.map(|buffer| buffer.span(offset, len, !immutable[id])));
        }
        spans
    }
}

/// The `MTLCommandBufferError` for a kernel that did not end.
fn failure(error: mtlc_cpu::Error) -> Failure {
    let (code, kind) = match error {
        mtlc_cpu::Error::Timeout { .. } => (2, "Caused GPU Timeout Error"),
        _ => (3, "Caused GPU Address Fault Error"),
    };
    Failure { code, message: format!("{kind} ({})", Error::from(error)) }
}

/// What stands for an `MTLBlitCommandEncoder`.
pub struct BlitEncoder(pub Encoder);

impl BlitEncoder {
    pub fn new(commands: &Commands) -> Self {
        Self(commands.begin_encoder())
    }

    fn add(&self, spans: &[Span], command: impl FnOnce() + Send + 'static) {
        for Span { range, .. } in spans {
            let is_whole = !range.is_empty() && (range.start | range.end).is_multiple_of(WORD);
            require!(is_whole, "a blit of the bytes {range:?} is not of whole words");
        }
        self.0.add(
            spans,
            Box::new(|_| {
                command();
                Ok(())
            }),
        );
    }

    pub fn copy(&self, source: Span, target: Span) {
        require!(!source.conflicts(&target), "a copy's source and target overlap");
        self.add(&[source.clone(), target.clone()], move || target.write(&source.to_vec()));
    }

    pub fn zero(&self, target: Span) {
        let zeroed = target.clone();
        self.add(&[target], move || zeroed.fill(0));
    }
}
