//! Programs, and the steps of their builds.

use std::sync::{Arc, Mutex};

use mtlc_format::opencl_program::{self as listed, Stage};
use opencl_sys::*;

use crate::{
    build_options,
    compiler::Failure,
    context::Context,
    ffi::{Result, ensure, lock},
    function::{Function, Math},
    handle::{Kind, Ref},
};

pub struct Program {
    pub context: Ref<Context>,
    pub origin: Origin,
    pub state: Mutex<State>,
}

pub enum Origin {
    Source(Vec<u8>),
    Binary(Arc<[u8]>),
    Linker,
}

pub struct State {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary: Option<Binary>,
}

pub struct Binary {
    pub bytes: Arc<[u8]>,
    pub stage: Stage,
    /// Each kernel object shares one.
    functions: Vec<Arc<Function>>,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Binary {
    /// `options` are those with which it has been built or linked.
    pub fn read(bytes: &[u8], options: &[u8]) -> std::result::Result<Self, String> {
        let listed::Program { stage, kernels, has_fast_math, .. } =
            listed::Program::from_bytes(bytes)?;
        let bytes = Arc::from(bytes);
        let flushes_denormals = build_options::flushes_denormals(options);
        let math = Math { is_fast: has_fast_math, flushes_denormals };
        let function = |kernel| Arc::new(Function::new(kernel, Arc::clone(&bytes), math));
        Ok(Self { functions: kernels.into_iter().map(function).collect(), bytes, stage })
    }
}

impl Program {
    pub fn new(context: Ref<Context>, origin: Origin, binary: Option<Binary>) -> Self {
        let state =
            State { status: CL_BUILD_NONE, options: String::new(), log: String::new(), binary };
        Self { context, origin, state: state.into() }
    }

    /// Whether its kernels may tell of their arguments. How a binary was compiled is not known.
    pub fn has_argument_info(&self) -> bool {
        self.source().is_none() || lock(&self.state).options.contains("-cl-kernel-arg-info")
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    /// The kernels of a program that has been built, or is the binary of one.
    pub fn functions(&self) -> Result<Vec<Arc<Function>>> {
        let state = lock(&self.state);
        let is_settled = [CL_BUILD_SUCCESS, CL_BUILD_NONE].contains(&state.status);
        let binary = state.binary.as_ref().filter(|it| it.stage == Stage::Executable && is_settled);
        Ok(binary.ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?.functions.clone())
    }

    /// Replaces the binary with what `make` gives. `codes` are for wrong options, and for a failure.
    pub fn build(
        &self,
        options: &[u8],
        codes: [cl_int; 2],
        make: impl FnOnce() -> std::result::Result<(Vec<u8>, String), Failure>,
    ) -> Result {
        let mut state = lock(&self.state);
        let mut functions = state.binary.iter().flat_map(|binary| &binary.functions);
        let has_kernels = functions.any(|function| Arc::strong_count(function) > 1);
        ensure(state.status != CL_BUILD_IN_PROGRESS && !has_kernels, CL_INVALID_OPERATION)?;
        (state.status, state.options) =
            (CL_BUILD_IN_PROGRESS, String::from_utf8_lossy(options).into());
        drop(state);

        let built = make().and_then(|(bytes, log)| {
            let binary = Binary::read(&bytes, options);
            Ok((binary.map_err(|problem| Failure::Rejected(format!("error: {problem}\n")))?, log))
        });
        let mut state = lock(&self.state);
        let failure = match built {
            Ok((binary, log)) => {
                (state.status, state.binary, state.log) = (CL_BUILD_SUCCESS, Some(binary), log);
                return Ok(());
            }
            Err(failure) => failure,
        };
        (state.status, state.log) = (CL_BUILD_ERROR, failure.log().into());
        state.binary.take_if(|_| matches!(self.origin, Origin::Source(_)));
        drop(state);
        Err(match failure {
            Failure::NoCompiler(log) => self.context.fail(CL_COMPILER_NOT_AVAILABLE, &log),
            Failure::Options(_) => codes[0],
            Failure::Rejected(_) => codes[1],
        })
    }
}
