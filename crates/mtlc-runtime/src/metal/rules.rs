//! What the Metal device decides from plain facts.

use mtlc_format::{
    executable::{Library, MslSource, Pipeline},
    manifest::{Kernel, Requirements},
    target::{MIN_DECLARED_THREADS, MathMode},
};
use mtlc_msl_syntax::Lexer;

use super::api::{Built, Failure};
use crate::{Error, MetalFailure, log};

/// What a GPU and its system offer.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// The GPU families.
    pub apple7: bool,
    pub mac2: bool,
    /// The latest `MTLLanguageVersion`.
    pub language: u32,
}

impl Abilities {
    /// Why the GPU cannot run a kernel that is right only for SIMD groups of `simd_width`, and
    /// whose library has this source.
    pub fn refusal(self, simd_width: Option<u32>, source: Option<&MslSource>) -> Option<&str> {
        let has_matrices = |source: &MslSource| {
            let mut words = Lexer::new(&source.code).map(|token| token.text);
            words.any(|word| word == "simdgroup_load" || word.starts_with("simdgroup_multiply"))
        };
        if !self.apple7 && source.is_some_and(has_matrices) {
            Some(
                "needs the GPU family Apple7 (M1, A14) for `simdgroup_matrix`; compile with `--gpu-family mac2`",
            )
        } else if simd_width.is_some() && !self.apple7 && !self.mac2 {
            Some("needs the GPU family Apple7 or Mac2 for its SIMD-group functions")
        } else {
            None
        }
    }
}

/// Why a pipeline cannot run with this many threads in a group. Both of its figures depend on the
/// registers that it takes.
pub fn pipeline_refusal(built: Built, threads: u32, requires: &Requirements) -> Option<String> {
    let Built { simd_width: actual, most_threads } = built;
    if threads as usize > most_threads {
        return Some(format!(
            "has {threads} threads in a threadgroup, and this GPU can run it with {most_threads}"
        ));
    }
    requires.simd_refusal(actual as u32)
}

/// The most threads to build a pipeline for, or 0 to leave that to Metal. Whether the kernel has a
/// barrier is not known, if the executable has only a metallib.
pub fn declared_threads(pipeline: &Pipeline) -> u32 {
    match pipeline.max_threads_per_threadgroup {
        0 => 0,
        own => own.max(MIN_DECLARED_THREADS),
    }
}

/// Loads a library from its metallib or else, with a warning, from its source. The errors of
/// `load` and `compile` are Metal's descriptions.
pub fn load_library<T>(
    ordinal: u32,
    library: &Library,
    abilities: Abilities,
    load: impl FnOnce(&[u8]) -> Result<T, String>,
    compile: impl FnOnce(&MslSource) -> Result<T, String>,
) -> Result<T, Error> {
    let failed = |action: &str, message| Error::Metal {
        action: format!("{action} library {ordinal}"),
        failure: MetalFailure::Compile,
        message,
    };
    match (library.metallib.as_deref().filter(|bytes| !bytes.is_empty()).map(load), &library.source)
    {
        (Some(Ok(loaded)), _) => {
            log::trace(format_args!("loaded the metallib of library {ordinal}"));
            return Ok(loaded);
        }
        (Some(Err(message)), None) => return Err(failed("load the metallib of", message)),
        (Some(Err(message)), Some(_)) => log::say(format_args!(
            "warning: Metal refuses the metallib of library {ordinal}, so its source is compiled \
             instead: {message}"
        )),
        (None, _) => log::trace(format_args!("compiling the source of library {ordinal}")),
    }
    let source = library.source.as_ref().ok_or_else(|| failed("load", "it is empty".into()))?;
    if source.version > abilities.language {
        let [needed, latest] = [source.version, abilities.language].map(spell);
        return Err(Error::Unsupported(format!(
            "library {ordinal} is MSL {needed}, and this system has {latest}; \
             compile with `--msl-version {latest}`"
        )));
    }
    compile(source).map_err(|message| {
        locate(ordinal, source, &message).unwrap_or_else(|| failed("compile", message))
    })
}

/// An `MTLLanguageVersion` as people write it.
pub fn spell(version: u32) -> String {
    format!("{}.{}", version >> 16, version & 0xffff)
}

/// The first error among a compiler's messages that is in the library's own text.
fn locate(library: u32, source: &MslSource, messages: &str) -> Option<Error> {
    messages.lines().find_map(|line| {
        let (place, message) = line.split_once("program_source:")?.1.split_once(" error: ")?;
        let mut numbers = place.split(':').map(|number| number.parse::<u32>().ok());
        let (line, column) = (numbers.next()??, numbers.next()??);
        let text = source.code.lines().nth(line.checked_sub(1)? as usize)?.into();
        Some(Error::Msl { library, line, column, message: message.into(), text })
    })
}

/// Whether to compile a kernel's source with fast math. Only its manifest can ask for that.
pub fn has_fast_math(signature: Option<&Kernel>) -> bool {
    signature.is_some_and(|kernel| kernel.math == MathMode::Fast)
}

/// The kind of an `MTLCommandBufferError`. Code 1 is for internal errors, but is also what the
/// system gives when it stops a command buffer that keeps the display waiting, or that hangs.
pub fn command_failure(Failure { code, message }: &Failure) -> MetalFailure {
    match code {
        1 if message.contains("Interactivity") || message.contains("GPU Hang") => {
            MetalFailure::Watchdog
        }
        2 => MetalFailure::Watchdog,
        3 | 9 | 12 => MetalFailure::Fault,
        4 | 7 => MetalFailure::Denied,
        8 => MetalFailure::OutOfMemory,
        11 => MetalFailure::Lost,
        _ => MetalFailure::Internal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const M1: Abilities = Abilities { apple7: true, mac2: true, language: 3 << 16 };

    fn source(code: &str) -> MslSource {
        MslSource { version: 3 << 16, code: code.into() }
    }

    /// Metal accepts only the metallib `good` and the source `fine`, and rejects others with
    /// `messages`.
    fn load(metallib: Option<&str>, source: Option<MslSource>, messages: &str) -> String {
        let library = Library { source, metallib: metallib.map(Into::into), metallibsym: None };
        let load = |bytes: &[u8]| (bytes == b"good").then_some("metallib").ok_or("old".into());
        let compile =
            |msl: &MslSource| (msl.code == "fine").then_some("source").ok_or(messages.into());
        load_library(2, &library, M1, load, compile)
            .map_or_else(|error| error.to_string(), Into::into)
    }

    #[test]
    fn the_metallib_comes_first_and_source_second() {
        let later = MslSource { version: 3 << 16 | 1, ..source("fine") };
        assert_eq!(load(Some("good"), Some(later.clone()), ""), "metallib");
        assert_eq!(load(Some("bad"), Some(source("fine")), ""), "source");
        assert_eq!(load(None, Some(source("fine")), ""), "source");
        assert_eq!(
            load(Some("bad"), None, ""),
            "the Metal device cannot load the metallib of library 2: compilation failed: old"
        );
        assert_eq!(
            load(None, Some(later), ""),
            "library 2 is MSL 3.1, and this system has 3.0; compile with `--msl-version 3.0`"
        );
    }

    #[test]
    fn errors_in_source_are_located() {
        let messages = "Compilation failed:\nprogram_source:1:1: warning: unused\n\
                        program_source:2:3: error: no `x`: sorry\n";
        assert_eq!(
            load(None, Some(source("a\nb x")), messages),
            "MSL of library 2:2:3: no `x`: sorry\n  b x\n    ^"
        );
        assert!(load(None, Some(source("a")), "crashed").ends_with("compilation failed: crashed"));
    }

    #[test]
    fn a_gpu_refuses_what_its_family_or_width_cannot_run() {
        let intel = Abilities { apple7: false, ..M1 };
        let old = Abilities { mac2: false, ..intel };
        let matrices = source("simdgroup_multiply_accumulate(d, a, b, c);");
        assert_eq!(M1.refusal(Some(32), Some(&matrices)), None);
        assert!(intel.refusal(None, Some(&matrices)).unwrap().contains("Apple7 (M1"));
        assert_eq!(intel.refusal(Some(32), None), None);
        assert!(old.refusal(Some(32), None).unwrap().contains("Apple7 or Mac2"));
        assert_eq!(old.refusal(None, Some(&source("// simdgroup_load(a)"))), None);

        let built = Built { simd_width: 16, most_threads: 448 };
        let needs = |simd_width, least_simd_width| Requirements {
            simd_width,
            least_simd_width,
            ..Requirements::default()
        };
        assert_eq!(pipeline_refusal(built, 448, &needs(None, Some(16))), None);
        assert_eq!(pipeline_refusal(built, 64, &needs(Some(16), None)), None);
        assert!(
            pipeline_refusal(built, 449, &needs(None, None))
                .unwrap()
                .ends_with("can run it with 448")
        );
        assert!(pipeline_refusal(built, 64, &needs(Some(32), None)).unwrap().contains("are of 16"));
        assert!(
            pipeline_refusal(built, 64, &needs(None, Some(32))).unwrap().contains("at least 32")
        );
    }

    #[test]
    fn math_is_strict_unless_the_manifest_says_otherwise() {
        let is_fast = |math: &str| {
            let json = r#"{"name": "k", "arguments": [], "requires": {"threadgroup_memory": 0}"#;
            has_fast_math(Some(&serde_json::from_str(&format!("{json}{math}}}")).unwrap()))
        };
        assert!(is_fast(r#", "math": "fast""#));
        assert!(!is_fast("") && !has_fast_math(None));
    }

    #[test]
    fn no_pipeline_is_built_for_one_simd_group() {
        let declared = |max_threads_per_threadgroup| {
            declared_threads(&Pipeline { max_threads_per_threadgroup, ..Pipeline::default() })
        };
        assert_eq!([0, 1, 32, 96].map(declared), [0, 64, 64, 96]);
    }

    #[test]
    fn codes_have_kinds() {
        use MetalFailure::*;
        let kind =
            |code, message: &str| command_failure(&Failure { code, message: message.into() });
        let kinds = [1, 2, 3, 4, 8, 11, 99].map(|code| kind(code, "Error"));
        assert_eq!(kinds, [Internal, Watchdog, Fault, Denied, OutOfMemory, Lost, Internal]);
        assert_eq!(kind(1, "Impacting Interactivity (0000000e)"), Watchdog);
    }
}
