//! One library of an executable, compiled for the host and loaded.

use std::{
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use mtlc_format::{
    executable::{Executable, MslSource, Pipeline},
    manifest,
};
use mtlc_msl_syntax::{Origins, Rejection, is_hand_written};
use mtlc_support::{cache::libraries as cache, cleanup::TempFolder};

use crate::{
    CpuOptions, Error,
    check::Subject,
    clang::{Failure, Job},
    fiber::{Entry, host},
    source,
};

/// The `__METAL_VERSION__` of source that asks for the latest.
const LATEST_VERSION: u32 = 400;

/// A kernel as machine code.
pub struct Code {
    pub entry: Entry,
    /// Gives the thread the floating-point mode of kernels, for good.
    pub set_float_mode: extern "C" fn(flushes_denormals: bool),
    /// Whether `entry` runs one thread and not a whole threadgroup.
    pub cooperative: bool,
    pub threadgroup_variables: usize,
    pub is_hand_written: bool,
    /// Present if the code is checked.
    pub subject: Option<Arc<Subject>>,
    _library: Arc<libloading::Library>,
}

/// Compiles the library at `ordinal`, and returns the index and code of each of its pipelines. A
/// hand-written one may have thousands, so it gives only those that are `wanted`.
pub fn load(
    executable: &Executable,
    signatures: &[manifest::Kernel],
    ordinal: u32,
    wanted: &[usize],
    clang: &Path,
    options: &CpuOptions,
) -> Result<Vec<(usize, Code)>, Error> {
    let Some(msl) = &executable.libraries[ordinal as usize].source else {
        return Err(Error::Unsupported(format!(
            "library {ordinal} holds only a metallib, and the CPU device runs MSL source"
        )));
    };
    let (version, is_hand_written) = (metal_version(msl), is_hand_written(&msl.code));
    let (indices, pipelines): (Vec<usize>, Vec<&Pipeline>) =
        (executable.pipelines.iter().enumerate())
            .filter(|(_, pipeline)| pipeline.library_ordinal == ordinal)
            .filter(|(index, _)| !is_hand_written || wanted.contains(index))
            .unzip();
    let rejected = |mut rejection: Rejection| {
        if is_hand_written && let Some((file, line)) = Origins::new(&msl.code).of(rejection.line) {
            rejection.message = format!("{file}:{line}: {}", rejection.message);
        }
        rejected(&msl.code, ordinal, rejection)
    };

    let is_generated =
        |&index: &usize| signatures.get(index).is_some_and(|it| it.requires.matrices);
    let has_plain_matrices = !options.check && indices.iter().all(is_generated);
    let translation =
        source::translate(&msl.code, version, &pipelines, options.check, has_plain_matrices)
            .map_err(rejected)?;
    let job = Job::new(clang, &translation, version, options);
    let library = Arc::new(open_or_compile(&job, options).map_err(|failure| match failure {
        Failure::Rejected(rejection) => rejected(rejection),
        Failure::Other(error) => error,
    })?);

    let checked_text = options.check.then(|| Arc::<str>::from(msl.code.as_str()));
    let codes = translation.cooperative.iter().enumerate().map(|(index, &cooperative)| {
        // SAFETY: launch.h and source/entry.rs define the symbols with these types, and `Code`
        // keeps the library loaded.
        let (entry, set_float_mode) = unsafe {
            let entry = library.get(source::entry_symbol(index).as_bytes()).map_err(unloadable)?;
            (*entry, *library.get(b"mtlc_set_float_mode").map_err(unloadable)?)
        };
        let variables = &translation.threadgroup_variables;
        let threadgroup_variables = variables.len();
        let subject = checked_text.clone().map(|text| {
            let coherent = translation.coherent_bindings[index].clone();
            let (pipeline, signature) = (pipelines[index], signatures.get(indices[index]));
            Subject::new(executable, pipeline, signature, text, variables.clone(), coherent).into()
        });
        let _library = Arc::clone(&library);
        Ok((
            indices[index],
            Code {
                entry,
                set_float_mode,
                cooperative,
                threadgroup_variables,
                is_hand_written,
                subject,
                _library,
            },
        ))
    });
    codes.collect()
}

/// The value of `__METAL_VERSION__`.
pub fn metal_version(msl: &MslSource) -> u32 {
    match msl.version {
        0 => LATEST_VERSION,
        code => (code >> 16) * 100 + (code & 0xffff) * 10,
    }
}

pub fn rejected(code: &str, library: u32, rejection: Rejection) -> Error {
    let Rejection { line, column, message } = rejection;
    let text = code.lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default();
    Error::Msl { library, line, column, message, text: text.to_owned() }
}

fn open_or_compile(job: &Job, options: &CpuOptions) -> Result<libloading::Library, Failure> {
    let key = job.key() + ".so";
    let cache = options.cache_folder.as_deref();
    if let Some(library) = cache.and_then(|cache| open(&cache::find(cache, &key)?).ok()) {
        return Ok(library);
    }
    let folder = TempFolder::new("mtlc-cpu-");
    let folder = folder.map_err(|source| Error::io("write in", &std::env::temp_dir(), source))?;
    let object = job.compile(folder.path())?;
    let library = open(&object)?;
    if let Some(cache) = cache {
        // A cache that cannot be written costs only the time to compile again.
        let _ = cache::store(cache, &key, &object);
    }
    Ok(library)
}

fn open(path: &Path) -> Result<libloading::Library, Error> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
    static ATTACHING: Mutex<()> = Mutex::new(());

    let _one_at_a_time = ATTACHING.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: The file is what `Job` compiled, and running its code is what the caller asked for.
    // launch.h defines `mtlc_attach` with this type.
    unsafe {
        let library = Library::open(Some(path), RTLD_NOW | RTLD_LOCAL).map_err(unloadable)?;
        let attach = library.get::<unsafe extern "C" fn(&host::Host)>(b"mtlc_attach");
        attach.map_err(unloadable)?(&host::HOST);
        Ok(library.into())
    }
}

fn unloadable(error: libloading::Error) -> Error {
    Error::Unsupported(format!("the CPU device cannot load the compiled library: {error}"))
}
