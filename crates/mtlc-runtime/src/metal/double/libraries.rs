//! The test double's libraries, functions, pipelines and archives.

use std::{
    cell::RefCell,
    collections::HashMap,
    env, fs,
    path::Path,
    sync::{Arc, Mutex},
};

use mtlc_cpu::{Cpu, Kernel};
use mtlc_format::{
    executable::{self, Executable, MslSource, Pipeline as PipelineInfo},
    target::MslVersion,
};
use mtlc_msl_syntax::{Outline, Rejection, Tokens};

use super::{role::Role, validation::require};
use crate::{
    Error,
    metal::api::{Built, Failure, FunctionFacts, Settings},
    sync::lock,
};

/// The double's own metallibs are these bytes and then MSL. It refuses any other.
const METALLIB: &str = "MTLB test double\n";
const ARCHIVE: &str = "archive of the test double\n";

/// What stands for an `MTLLibrary`.
pub struct Library {
    role: Arc<Role>,
    source: MslSource,
    functions: HashMap<String, Reflection>,
    /// The CPU device compiles all kernels of a library at once, each for its pipeline.
    kernels: Mutex<Vec<(PipelineInfo, Arc<Kernel>)>>,
}

#[derive(Clone)]
struct Reflection {
    facts: FunctionFacts,
    /// The ids in the argument buffer at index 0, if there is one.
    ids: Option<Vec<usize>>,
    has_atomic_minimum: bool,
}

/// What stands for an `MTLFunction`.
#[derive(Clone)]
pub struct Function {
    pub facts: FunctionFacts,
    name: String,
    library: Arc<Library>,
}

/// What stands for an `MTLComputePipelineDescriptor`.
pub struct Descriptor {
    function: Function,
    most_threads: usize,
    has_whole_simd_groups: bool,
    info: PipelineInfo,
    /// All the pipelines of the library.
    siblings: Vec<PipelineInfo>,
}

/// What stands for an `MTLComputePipelineState`.
pub struct Pipeline {
    pub built: Built,
    pub info: PipelineInfo,
    pub kernel: Arc<Kernel>,
    pub has_atomic_minimum: bool,
    has_whole_simd_groups: bool,
}

fn failure(message: impl ToString) -> Failure {
    Failure { code: 3, message: message.to_string() }
}

impl Library {
    pub fn load(role: &Arc<Role>, metallib: &[u8]) -> Result<Arc<Self>, Failure> {
        let code = str::from_utf8(metallib).ok().and_then(|text| text.strip_prefix(METALLIB));
        Self::compile(
            role,
            code.ok_or_else(|| failure("Invalid library file"))?,
            role.language.code(),
        )
    }

    /// Only errors that show in tokens are found here. The others wait for a pipeline.
    pub fn compile(role: &Arc<Role>, code: &str, version: u32) -> Result<Arc<Self>, Failure> {
        require!(
            (1..=role.language.code()).contains(&version),
            "the system has no MSL version {version:#x}"
        );
        let located = |Rejection { line, column, message }| {
            failure(format!("program_source:{line}:{column}: error: {message}"))
        };
        let tokens = Tokens::new(code).map_err(located)?;
        let is_matrix = |word: &str| {
            word == "simdgroup_matrix" || (word.starts_with("simdgroup_") && word.ends_with("8x8"))
        };
        if let Some(token) =
            tokens.code.iter().find(|it| is_matrix(it.text)).filter(|_| !role.apple7)
        {
            return Err(located(token.reject("this GPU has no `simdgroup_matrix`")));
        }
        let source = MslSource { version, code: code.into() };
        let (role, functions) = (Arc::clone(role), reflect(&tokens));
        Ok(Arc::new(Self { role, source, functions, kernels: Mutex::default() }))
    }

    pub fn function(self: &Arc<Self>, name: &str) -> Option<Function> {
        let facts = self.functions.get(name)?.facts;
        Some(Function { facts, name: name.into(), library: Arc::clone(self) })
    }
}

fn reflect(tokens: &Tokens<'_>) -> HashMap<String, Reflection> {
    let outline = Outline::new(tokens);
    let has = |word: &str| tokens.code.iter().any(|token| token.text == word);
    let (has_constants, has_atomic_minimum) =
        (has("function_constant"), has("atomic_fetch_min_explicit"));
    let number = |range, name: &str| {
        let attribute = tokens.attributes(range).find(|&at| tokens.text(at) == name);
        Some(tokens.attribute_number(attribute?).ok()? as usize)
    };
    let reflect = |function: &mtlc_msl_syntax::Function<'_>| {
        let mut parameters = tokens.split_commas(function.parameters.clone()).into_iter();
        let arguments =
            parameters.find(|it| number(it.clone(), "buffer") == Some(0)).and_then(|it| {
                it.into_iter()
                    .find_map(|at| outline.find_struct(&function.namespaces, &[tokens.text(at)]))
            });
        let ids = arguments.map(|arguments| {
            let (mut ids, mut start) = (Vec::<usize>::new(), arguments.body.start);
            while let Some(end) = tokens.find(start..arguments.body.end, &[";"]) {
                ids.push(number(start..end, "id").unwrap_or(ids.last().map_or(0, |id| id + 1)));
                start = end + 1;
            }
            ids
        });
        let facts = FunctionFacts { is_kernel: function.kernel_name.is_some(), has_constants };
        let name = function.kernel_name.clone().unwrap_or_else(|| function.name.into());
        (name, Reflection { facts, ids, has_atomic_minimum })
    };
    // A kernel comes last, and so hides a helper of its name.
    let (kernels, others): (Vec<_>, Vec<_>) =
        outline.functions.iter().partition(|it| it.kernel_name.is_some());
    others.into_iter().chain(kernels).map(reflect).collect()
}

impl Function {
    pub fn argument_ids(&self, index: usize) -> Vec<usize> {
        let (Role { is_virtual, language, .. }, name) = (&*self.library.role, &self.name);
        let aborts = *is_virtual && language.code() < MslVersion::V3_2.code();
        require!(!aborts, "this virtual machine has no argument encoders");
        let ids = self.library.functions[name].ids.clone().filter(|_| index == 0);
        require!(ids.is_some(), "`{name}` has no argument buffer at index {index}");
        ids.unwrap_or_default()
    }
}

impl Descriptor {
    pub fn new(function: &Function, settings: Settings<'_>) -> Self {
        let Settings { label, most_threads, has_whole_simd_groups, origin: (executable, index) } =
            settings;
        require!(function.facts.is_kernel, "`{label}` is not a kernel");
        require!(!function.facts.has_constants, "`{label}` has function constants without values");
        let info = executable.pipelines[index].clone();
        let siblings =
            executable.pipelines.iter().filter(|it| it.library_ordinal == info.library_ordinal);
        let siblings = siblings.cloned().collect();
        Self { function: function.clone(), most_threads, has_whole_simd_groups, info, siblings }
    }

    pub fn build(&self, cpu: &Cpu) -> Result<Arc<Pipeline>, Failure> {
        let Library { role, functions, .. } = &*self.function.library;
        let most_threads = match self.most_threads {
            0 => role.most_pipeline_threads,
            own => own.min(role.most_pipeline_threads),
        };
        Ok(Arc::new(Pipeline {
            built: Built { simd_width: role.simd_width, most_threads },
            info: self.info.clone(),
            kernel: self.kernel(cpu).map_err(|error| failure(Error::from(error)))?,
            has_atomic_minimum: functions[&self.function.name].has_atomic_minimum,
            has_whole_simd_groups: self.has_whole_simd_groups,
        }))
    }

    fn kernel(&self, cpu: &Cpu) -> Result<Arc<Kernel>, mtlc_cpu::Error> {
        let library = &self.function.library;
        let mut kernels = lock(&library.kernels);
        if kernels.iter().all(|(info, _)| *info != self.info) {
            let source = Some(library.source.clone());
            let alone = |info: &PipelineInfo| PipelineInfo { library_ordinal: 0, ..info.clone() };
            let executable = Executable {
                pipelines: self.siblings.iter().map(alone).collect(),
                libraries: vec![executable::Library { source, ..Default::default() }],
                source_files: Vec::new(),
            };
            let compiled = cpu.compile(&executable, &[], &[0], false)?.into_iter();
            kernels.extend(compiled.map(|(at, kernel)| (self.siblings[at].clone(), kernel.into())));
        }
        let found = kernels.iter().find(|(info, _)| *info == self.info);
        Ok(Arc::clone(&found.expect("a pipeline is among its siblings").1))
    }

    /// What an archive knows its machine code by.
    fn key(&self) -> String {
        let Function { name, library, .. } = &self.function;
        let code = blake3::hash(library.source.code.as_bytes());
        format!("{code} {name} {} {}", self.most_threads, self.has_whole_simd_groups)
    }
}

impl Pipeline {
    pub fn check_threads(&self, threads: [u32; 3]) {
        let (name, count) = (&self.info.name, threads.iter().product::<u32>() as usize);
        let Built { simd_width, most_threads } = self.built;
        require!(
            count <= most_threads,
            "`{name}` gets {count} threads, and its limit is {most_threads}"
        );
        let is_whole = count.is_multiple_of(simd_width);
        require!(
            is_whole || !self.has_whole_simd_groups,
            "`{name}` was promised whole SIMD groups"
        );
        require!(
            threads == self.info.threadgroup_size,
            "`{name}` was not written for {threads:?} threads"
        );
    }
}

/// What stands for an `MTLBinaryArchive`: the keys of its pipelines.
pub struct Archive(RefCell<Vec<String>>);

impl Archive {
    pub fn open(role: &Role, path: Option<&Path>) -> Result<Self, Failure> {
        let validates = env::var("MTL_SHADER_VALIDATION").is_ok_and(|text| text == "1");
        require!(!validates, "an archive is used under shader validation");
        let text = path.map_or(Ok(ARCHIVE.into()), fs::read_to_string).map_err(failure)?;
        let keys =
            text.strip_prefix(ARCHIVE).ok_or_else(|| failure("The file is not an archive"))?;
        let keys = keys.lines().filter(|_| !role.refuses_archives);
        Ok(Self(RefCell::new(keys.map(String::from).collect())))
    }

    pub fn find(&self, descriptor: &Descriptor) -> Result<(), Failure> {
        let is_there = self.0.borrow().contains(&descriptor.key());
        is_there.then_some(()).ok_or_else(|| failure("The archive has no code for this system"))
    }

    pub fn add(&self, descriptor: &Descriptor) {
        self.0.borrow_mut().push(descriptor.key());
    }

    pub fn save(&self, path: &Path) -> Result<(), Failure> {
        fs::write(path, format!("{ARCHIVE}{}\n", self.0.borrow().join("\n"))).map_err(failure)
    }
}
