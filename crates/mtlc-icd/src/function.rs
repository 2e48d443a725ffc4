//! One kernel of a built program, with what it has been compiled to.

use std::sync::{Arc, Mutex};

use mtlc_format::opencl_program as listed;
use mtlc_runtime::Module;
use opencl_sys::CL_OUT_OF_RESOURCES;
use rustc_hash::FxHashMap;

use crate::{
    compiler,
    context::Context,
    ffi::{Result, lock},
};

/// All of a launch that the compiler must know.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// If the source does not fix it, and it matters or the application has chosen it.
    pub group: Option<[u32; 3]>,
    /// For `mtlc compile`.
    pub flags: Vec<String>,
}

/// What the options of a program allow.
#[derive(Clone, Copy)]
pub struct Math {
    pub is_fast: bool,
    pub flushes_denormals: bool,
}

pub struct Function {
    pub outline: listed::Kernel,
    /// That of the whole program.
    binary: Arc<[u8]>,
    math: Math,
    /// Threads that want one variant compile it once, and hold up no others.
    variants: Mutex<FxHashMap<Variant, Arc<Mutex<Option<Module>>>>>,
}

impl Function {
    pub fn new(outline: listed::Kernel, binary: Arc<[u8]>, math: Math) -> Self {
        Self { outline, binary, math, variants: Mutex::default() }
    }

    /// The module that has `variant`, which is compiled the first time.
    pub fn module(&self, context: &Context, variant: Variant) -> Result<Module> {
        let mut variants = lock(&self.variants);
        let known = variants.get(&variant).cloned();
        let slot =
            known.unwrap_or_else(|| Arc::clone(variants.entry(variant.clone()).or_default()));
        drop(variants);
        let mut slot = lock(&slot);
        if let Some(module) = &*slot {
            return Ok(module.clone());
        }
        let (name, Variant { group, mut flags }) = (&self.outline.name, variant);
        let Math { is_fast, flushes_denormals } = self.math;
        flags.extend(group.map(|[x, y, z]| format!("--threadgroup-size={name}={x},{y},{z}")));
        flags.extend(is_fast.then(|| "-cl-fast-relaxed-math".into()));
        let compiled =
            compiler::specialize(context.device, &self.binary, name, &flags, flushes_denormals);
        *slot = compiled.as_ref().ok().cloned();
        drop(slot);
        compiled.map_err(|failure| {
            context.fail(CL_OUT_OF_RESOURCES, &format!("cannot launch `{name}`: {}", failure.log()))
        })
    }
}
