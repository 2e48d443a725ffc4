//! The GPU and its buffers.

use std::{
    io,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use mtlc_format::target::MslVersion;

use super::{
    api::{Api, Facts},
    rules::Abilities,
};
use crate::{Error, MetalFailure, log};

/// What the device, its compiler and its queues share.
pub struct Gpu<A> {
    pub api: A,
    pub facts: Facts,
    pub abilities: Abilities,
    has_mps: OnceLock<bool>,
    is_abandoned: AtomicBool,
}

impl<A: Api> Gpu<A> {
    pub fn new(api: A) -> Result<Self, Error> {
        use MslVersion::*;
        let language =
            [V4_0, V3_2, V3_1, V3_0, V2_4, V2_3].into_iter().find(|&it| api.has_language(it));
        let language =
            language.ok_or_else(|| Error::NoMetal("mtlc needs macOS 11 or iOS 14".into()))?;
        let facts = api.facts();
        let Facts { name, apple7, mac2, is_unified, .. } = &facts;
        // Its driver ends the process at the first argument encoder.
        if name.contains("Paravirtual") && !api.has_language(V3_2) {
            return Err(Error::NoMetal(format!(
                "{name} is a virtual machine's GPU, which has argument buffers only from macOS 15"
            )));
        }
        log::trace(format_args!(
            "{name}: Apple7: {apple7}, Mac2: {mac2}, unified memory: {is_unified}"
        ));
        let abilities = Abilities { apple7: *apple7, mac2: *mac2, language: language.code() };
        Ok(Self { api, facts, abilities, has_mps: OnceLock::new(), is_abandoned: false.into() })
    }

    /// Asking loads the framework, which most programs never need.
    pub fn has_mps(&self) -> bool {
        *self.has_mps.get_or_init(|| A::pooled(|| self.api.has_mps()))
    }

    pub fn new_buffer(&self, bytes: usize, is_shared: bool) -> Result<A::Buffer, Error> {
        let refused = |cause: String| Error::OutOfMemory { bytes, error: io::Error::other(cause) };
        let most = self.facts.most_buffer_bytes;
        if bytes > most {
            return Err(refused(format!("a buffer of this GPU holds at most {most}")));
        }
        let buffer = A::pooled(|| self.api.new_buffer(bytes, is_shared));
        buffer.ok_or_else(|| refused("Metal has no more memory".into()))
    }

    /// Gives up on work that has not ended. Metal cannot stop it, and it may write any buffer
    /// that it was given, so from now on no command is accepted.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::SeqCst);
    }

    pub fn check_alive(&self) -> Result<(), Error> {
        if self.is_abandoned.load(Ordering::SeqCst) {
            let (action, message) = ("go on".into(), "an earlier call timed out".into());
            return Err(Error::Metal { action, failure: MetalFailure::Lost, message });
        }
        Ok(())
    }
}
