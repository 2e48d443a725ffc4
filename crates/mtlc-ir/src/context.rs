//! The context, which owns types and attributes, and the modules that live in it.

use std::{marker::PhantomData, ptr};

use crate::{Diagnostic, Location, Op, diagnostic, ffi::string_ref, text};

/// The dialects whose ops the passes create. They are loaded up front, because loading is not safe
/// once several threads share the context; all others load when the parser meets them.
const CREATED_DIALECTS: [&str; 9] =
    ["arith", "cf", "func", "gpu", "math", "memref", "native", "scf", "vector"];

/// An MLIR context that knows the dialects which mtlc reads.
pub struct Context(ContextRef);

// SAFETY: MLIR locks what threads share once `share_between_threads` has been called, which the
// driver does before it starts workers.
unsafe impl Sync for Context {}

handle! {
    /// A borrowed [`Context`]: the maker of types, attributes and locations.
    ContextRef(MlirContext)
}

impl Context {
    /// A context for one thread.
    pub fn new() -> Self {
        let registry = call!(mlirDialectRegistryCreate());
        call!(mtlcRegisterDialects(registry));
        let raw = call!(mlirContextCreateWithRegistry(registry, false));
        call!(mlirDialectRegistryDestroy(registry));
        call!(mtlcContextOmitOpsFromDiagnostics(raw));
        let capture = Some(diagnostic::capture as _);
        call!(mlirContextAttachDiagnosticHandler(raw, capture, ptr::null_mut(), None));
        let context = Self(ContextRef(raw));
        for dialect in CREATED_DIALECTS {
            context.handle().load_dialect(dialect);
        }
        context
    }

    /// The `Copy` form of this context.
    pub fn handle(&self) -> ContextRef {
        self.0
    }

    /// Parses MLIR text or bytecode, and verifies text; the caller verifies bytecode, once it has
    /// checked its limits. `source` gets a NUL appended while it is read.
    pub fn parse(&self, name: &str, source: &mut Vec<u8>) -> Result<Module<'_>, Diagnostic> {
        let has_tm_tensor = text::may_have_tm_tensor(source);
        call!(mlirContextSetAllowUnregisteredDialects(self.0.0, has_tm_tensor));
        let mut prepared = text::prepare(source);
        let source = prepared.as_mut().unwrap_or(source);
        source.push(0);
        let text = string_ref(&source[..source.len() - 1]);
        let parsed =
            diagnostic::catch(|| Op::nullable(call!(mtlcParse(self.0.0, string_ref(name), text))));
        source.pop();
        let module = Module { op: parsed?, context: PhantomData };
        let ops = if has_tm_tensor { module.op.descendants() } else { Vec::new() };
        let is_known = |op: &Op| {
            op.dialect() == "tm_tensor"
                || call!(mlirContextIsRegisteredOperation(self.0.0, string_ref(op.name())))
        };
        match ops.into_iter().find(|op| !is_known(op)) {
            Some(op) => Err(op.invalid(format!("dialect '{}' is unknown", op.dialect()))),
            None => Ok(module),
        }
    }

    /// An empty module, for a front end that builds functions on tensors. It may hold the ops of
    /// `tm_tensor`, which MLIR does not know.
    pub fn module_for_tensors(&self, location: Location) -> Module<'_> {
        call!(mlirContextSetAllowUnregisteredDialects(self.0.0, true));
        ["linalg", "ml_program", "tensor"].into_iter().for_each(|name| self.0.load_dialect(name));
        Module::empty(location)
    }

    /// Makes MLIR lock its tables, which must happen before a second thread uses the context.
    pub fn share_between_threads(&self) {
        call!(mlirContextEnableMultithreading(self.0.0, true));
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        call!(mlirContextDestroy(self.0.0));
    }
}

impl ContextRef {
    /// Loads a registered dialect. Only for a context that one thread uses.
    pub fn load_dialect(self, name: &str) {
        call!(mlirContextGetOrLoadDialect(self.0, string_ref(name)));
    }
}

/// A `builtin.module`, destroyed on drop.
pub struct Module<'context> {
    op: Op,
    context: PhantomData<&'context Context>,
}

// SAFETY: a module is isolated from above, so it shares only its context with other modules.
unsafe impl Send for Module<'_> {}

impl<'context> Module<'context> {
    /// An empty module in the same context.
    pub fn sibling(&self) -> Module<'context> {
        Self::empty(self.op.location())
    }

    fn empty(location: Location) -> Self {
        let module = call!(mlirModuleCreateEmpty(location.0));
        Self { op: Op(call!(mlirModuleGetOperation(module))), context: PhantomData }
    }

    /// The module's op.
    pub fn op(&self) -> Op {
        self.op
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        call!(mlirOperationDestroy(self.op.0));
    }
}
