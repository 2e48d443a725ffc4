//! A folder with an executable in it, in which commands run.

use std::{fs, path::PathBuf, process::Command};

use mtlc_format::{
    element::ElementType,
    executable::{Executable, Library, MslSource, Pipeline},
    manifest::{self, Argument, BufferType, Kernel, Manifest},
    plan::{Buffer, Expr, Extent, Function, Output, Parameter, Scalar, Step},
    target::{Container, MslVersion},
};
use safetensors::{Dtype, tensor::TensorView};
use tempfile::TempDir;

const SCALE: &str = "
    struct Set { const device float* in [[id(0)]]; device float* out [[id(1)]]; };
    kernel void scale(constant Set& set [[buffer(0)]], constant float& factor [[buffer(3)]],
                      uint i [[thread_position_in_grid]]) {
        while (factor == 0) {}
        set.out[i] = set.in[i] * factor;
    }";

/// Holds `a.mtl1`, whose kernel is `scale(4xf32, f32, 4xf32)` in threadgroups of two. A factor of 0
/// makes it spin.
pub struct Folder(TempDir);

impl Folder {
    pub fn new(container: Container) -> Self {
        let pipeline = Pipeline {
            name: "scale".into(),
            entry_point: "scale".into(),
            threadgroup_size: [2, 1, 1],
            constant_count: 1,
            immutable_bindings: vec![true, false],
            ..Pipeline::default()
        };
        let source = Some(MslSource { version: MslVersion::V3_0.code(), code: SCALE.into() });
        let libraries = vec![Library { source, ..Library::default() }];
        let executable =
            Executable { pipelines: vec![pipeline], libraries, source_files: Vec::new() };
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("a.mtl1", &executable.to_bytes(container).unwrap());
        folder
    }

    /// With a manifest that has these functions, and weights in which `w` is `2xi8=5,6`.
    pub fn with_functions(functions: Vec<Function>) -> Self {
        let folder = Self::new(Container::Bare);
        let weights = [("w", TensorView::new(Dtype::I8, vec![2], &[5, 6]).unwrap())];
        let weights = safetensors::serialize(weights, None).unwrap();
        let element = ElementType::F32;
        let buffer = Argument::Buffer(BufferType {
            element,
            shape: vec![Some(4)],
            vector: Vec::new(),
            layout: None,
        });
        let arguments = vec![buffer.clone(), Argument::Scalar { element }, buffer];
        let manifest = Manifest {
            version: manifest::VERSION,
            executable_hash: manifest::hash(&folder.read("a.mtl1")),
            weights_hash: Some(manifest::hash(&weights)),
            kernels: vec![Kernel { name: "scale".into(), arguments, ..Kernel::default() }],
            functions,
            initializers: Vec::new(),
            designs: Vec::new(),
        };
        folder.write("a.mtl1.json", manifest.to_json().as_bytes());
        folder.write("a.mtl1.safetensors", &weights);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, flags: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mtlc-run"));
        command.arg("a.mtl1").args(flags.split_whitespace()).current_dir(self.0.path());
        command.env("HOME", self.0.path()).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// Checks the status, and all that is printed: to standard output on success, else to standard
    /// error after `error: `.
    #[track_caller]
    pub fn check(&self, flags: &str, status: i32, text: &str) {
        let output = self.command(flags).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let expected = match status {
            0 => (text.to_owned(), String::new()),
            _ => (String::new(), format!("error: {text}\n")),
        };
        assert_eq!((out, err), expected);
        assert_eq!(output.status.code(), Some(status));
    }
}

/// A function that returns its argument, of any shape of this rank.
pub fn identity(element: ElementType, rank: u32) -> Function {
    let buffer = Buffer(0);
    let shape = (0..rank).map(|axis| Extent::Into(Scalar(axis))).collect();
    let parameters = vec![Parameter::Array { buffer, element, shape, mutable: false }];
    let shape = (0..rank).map(|axis| Expr::Scalar(Scalar(axis))).collect();
    let results = vec![Output::Array { buffer, element, shape }];
    Function {
        globals: Vec::new(),
        operations: None,
        name: element.to_string(),
        parameters,
        source_types: Default::default(),
        parameter_names: Vec::new(),
        result_names: Vec::new(),
        frame: Default::default(),
        steps: Vec::new(),
        results,
    }
}

/// A function that returns the weight `w` and the scalar 7.
pub fn constants() -> Function {
    let (buffer, element) = (Buffer(0), ElementType::I8);
    Function {
        globals: Vec::new(),
        operations: None,
        frame: Default::default(),
        name: "constants".into(),
        parameters: Vec::new(),
        source_types: Default::default(),
        parameter_names: Vec::new(),
        result_names: Vec::new(),
        steps: vec![Step::Weight { buffer, name: "w".into() }],
        results: vec![
            Output::Array { buffer, element, shape: vec![Expr::Int(2)] },
            Output::Scalar { value: Expr::Int(7), element },
        ],
    }
}
