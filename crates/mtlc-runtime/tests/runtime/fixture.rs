//! Builds small executables around fragments of MSL.

use mtlc_format::{
    executable::{Executable, Library, MslSource, Pipeline},
    manifest::{self, Argument, Kernel, Manifest},
    plan::Function,
    target::MslVersion,
};
use mtlc_runtime::{
    CpuMode, CpuOptions, Device, ElementType, Error, Grid, Module, Program, RunOptions, Value,
};

/// A kernel `k` with two buffers, `int *out` and `float *real`, and `words` as its constants.
#[derive(Clone)]
pub struct Fixture {
    /// Program-scope text, which starts on line 2.
    pub helpers: &'static str,
    /// Starts on line 5. It sees the thread's `id` in the grid, `tid` in its threadgroup and `lane`.
    pub body: String,
    pub threads: u32,
    pub threadgroups: u32,
    pub constants: u32,
    pub version: MslVersion,
    pub mode: CpuMode,
}

pub fn kernel(body: impl Into<String>) -> Fixture {
    Fixture {
        helpers: "",
        body: body.into(),
        threads: 1,
        threadgroups: 1,
        constants: 0,
        version: MslVersion::V3_0,
        mode: CpuMode::Exact,
    }
}

impl Fixture {
    pub fn helpers(self, helpers: &'static str) -> Self {
        Self { helpers, ..self }
    }

    pub fn grid(self, threadgroups: u32, threads: u32) -> Self {
        Self { threadgroups, threads, ..self }
    }

    pub fn constants(self, constants: u32) -> Self {
        Self { constants, ..self }
    }

    pub fn version(self, version: MslVersion) -> Self {
        Self { version, ..self }
    }

    pub fn harsh(self) -> Self {
        Self { mode: CpuMode::Harsh, ..self }
    }

    pub fn executable(&self) -> Executable {
        let words = if self.constants > 0 { "constant int* words [[buffer(3)]], " } else { "" };
        let code = format!(
            "#include <metal_stdlib>\nusing namespace metal; {}\n\
             struct Arguments {{ device int* out [[id(0)]]; device float* real [[id(1)]]; }};\n\
             kernel void k(constant Arguments& arguments [[buffer(0)]], {words}\
             uint id [[thread_position_in_grid]], uint tid [[thread_index_in_threadgroup]], \
             uint lane [[thread_index_in_simdgroup]]) {{ \
             device int* out = arguments.out; device float* real = arguments.real;\n{}\n}}",
            self.helpers, self.body
        );
        let mut executable = executable(&code, &["k"], [self.threads, 1, 1]);
        executable.pipelines[0].constant_count = self.constants;
        executable.libraries[0].source.as_mut().unwrap().version = self.version.code();
        executable
    }

    /// Runs with these contents in the two buffers, and returns what they hold afterwards.
    pub fn run(&self, out: &[i32], real: &[f32]) -> Result<(Vec<i32>, Vec<f32>), Error> {
        let module = device(self.mode).load(Program::from_parts(self.executable(), None, None)?);
        let mut arguments = [ints(out), floats(real)];
        let grid = Grid::Threadgroups([self.threadgroups, 1, 1]);
        module.dispatch("k", &mut arguments, grid, &RunOptions::default())?;
        let real =
            to_ints(&arguments[1]).into_iter().map(|bits| f32::from_bits(bits.cast_unsigned()));
        Ok((to_ints(&arguments[0]), real.collect()))
    }

    #[track_caller]
    pub fn gives(&self, expected: impl IntoIterator<Item = i32>) {
        let expected: Vec<i32> = expected.into_iter().collect();
        let result = self.run(&vec![0; expected.len()], &[]);
        assert_eq!(result.unwrap_or_else(|error| panic!("{error}")).0, expected);
    }

    pub fn error(&self) -> String {
        self.run(&[0; 8], &[0.0; 8]).unwrap_err().to_string()
    }

    /// Loads the kernel with a manifest that gives it these arguments.
    pub fn load(
        &self,
        arguments: Vec<Argument>,
        functions: Vec<Function>,
        weights: Option<Vec<u8>>,
    ) -> Module {
        let manifest =
            manifest(Kernel { name: "k".into(), arguments, ..Kernel::default() }, functions);
        device(self.mode)
            .load(Program::from_parts(self.executable(), Some(manifest), weights).unwrap())
    }
}

/// A kernel that sets `out[i]` to whether `conditions[i]` holds, after `setup`.
#[track_caller]
pub fn all_hold(setup: Fixture, real: &[f32], conditions: &[&str]) {
    let stores =
        conditions.iter().enumerate().map(|(index, text)| format!("\nout[{index}] = {text};"));
    let fixture = Fixture { body: setup.body.clone() + &stores.collect::<String>(), ..setup };
    let (out, _) =
        fixture.run(&vec![0; conditions.len()], real).unwrap_or_else(|error| panic!("{error}"));
    let failed: Vec<_> = conditions.iter().zip(out).filter(|(_, holds)| *holds != 1).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

/// One library whose kernels have two bindings each.
pub fn executable(code: &str, names: &[&str], threadgroup_size: [u32; 3]) -> Executable {
    let pipeline = |name: &&str| Pipeline {
        entry_point: (*name).into(),
        threadgroup_size,
        immutable_bindings: vec![false; 2],
        ..Pipeline::default()
    };
    let source = Some(MslSource { version: MslVersion::V3_0.code(), code: code.into() });
    Executable {
        pipelines: names.iter().map(pipeline).collect(),
        libraries: vec![Library { source, ..Library::default() }],
        source_files: Vec::new(),
    }
}

pub fn manifest(kernel: Kernel, functions: Vec<Function>) -> Manifest {
    Manifest {
        version: manifest::VERSION,
        executable_hash: String::new(),
        weights_hash: None,
        kernels: vec![kernel],
        functions,
        initializers: Vec::new(),
        designs: Vec::new(),
    }
}

pub fn device(mode: CpuMode) -> Device {
    Device::cpu(cpu_options(mode))
}

pub fn cpu_options(mode: CpuMode) -> CpuOptions {
    let mut options = CpuOptions::default();
    options.mode = mode;
    options.cache_folder = Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/cpu-cache").into());
    options
}

pub fn array(shape: &[u64], elements: &[i32]) -> Value {
    let bytes = elements.iter().flat_map(|element| element.to_le_bytes()).collect();
    Value::new(ElementType::I32, shape.into(), bytes).unwrap()
}

pub fn ints(elements: &[i32]) -> Value {
    array(&[elements.len() as u64], elements)
}

pub fn floats(elements: &[f32]) -> Value {
    let bytes = elements.iter().flat_map(|element| element.to_le_bytes()).collect();
    Value::new(ElementType::F32, vec![elements.len() as u64], bytes).unwrap()
}

pub fn scalar(element: ElementType, value: i64) -> Value {
    Value::new(element, Vec::new(), value.to_le_bytes()[..element.size()].into()).unwrap()
}

pub fn to_ints(value: &Value) -> Vec<i32> {
    value.bytes().as_chunks().0.iter().copied().map(i32::from_le_bytes).collect()
}
