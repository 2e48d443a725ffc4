//! Finds clang and compiles translated MSL with it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use mtlc_msl_syntax::Rejection;
use mtlc_support::{cleanup, process};

use crate::{
    CpuMode, CpuOptions, Error, check, diagnostics,
    headers::{HEADERS, PARTS},
    lockstep, recursion,
    source::Translation,
    undefined,
};

/// include/language.h says why there are two languages.
const GENERATED_FLAGS: &[&str] = &[
    "-xclcpp",
    "-cl-std=clc++2021",
    // Only x86 has the generic address space and the other optional features by default.
    "-Xclang",
    "-cl-ext=+all",
    "-cl-no-stdinc",
    "-Werror=return-type",
];

const HAND_WRITTEN_FLAGS: &[&str] = &[
    "-xc++",
    "-std=c++17",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    // Real kernels hold values that they never set, and never use.
    "-fno-strict-return",
    "-fno-delete-null-pointer-checks",
    "-Xclang",
    "-no-enable-noundef-analysis",
    // Without these, lockstep.rs finds each function's blocks in the order of its text.
    "-Xclang",
    "-disable-lifetime-markers",
];
const EXACT_HAND_WRITTEN_FLAGS: &[&str] = &["-fwrapv", "-ftrivial-auto-var-init=zero"];

const FLAGS: &[&str] = &[
    "-nostdinc",
    "-I.",
    "-fdeclspec",
    "-fsigned-char",
    // MSL's arithmetic.
    "-Xclang",
    "-cl-single-precision-constant",
    "-ffp-contract=off",
    // `half` rounds after every operation. The driver's own flag for this exists on x86 only.
    "-Xclang",
    "-ffloat16-excess-precision=none",
    "-Xclang",
    "-fbfloat16-excess-precision=none",
    "-fno-math-errno",
    "-fno-strict-float-cast-overflow",
    // Bindings alias, and an endless loop must stay one.
    "-fno-strict-aliasing",
    "-fno-finite-loops",
    // A large frame must touch the guard page below a fiber's stack, not jump over it. The driver
    // drops this flag for Apple's systems, though the compiler behind it implements it there too.
    "-Xclang",
    "-fstack-clash-protection",
    "-O2",
    // With AVX2, clang 22 gets sums of products of narrow integers wrong once it has packed them.
    "-fno-slp-vectorize",
    "-fPIC",
    "-fvisibility=hidden",
    // The first error, on one line.
    "-Wno-everything",
    "-ferror-limit=1",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
];

const HARSH_FLAGS: &[&str] = &[
    "-ftrivial-auto-var-init=pattern",
    "-fsanitize=signed-integer-overflow",
    "-fsanitize-trap=signed-integer-overflow",
];

const INPUT: &str = "library.clcpp";
const IR_INPUT: &str = "library.ll";
const IR_FLAGS: &[&str] = &["-fno-slp-vectorize", "-fPIC", "-ffp-contract=off", "-Wno-everything"];
const LINK_FLAGS: &[&str] = &["-shared", "-nostdlib++", "-lm", "-olibrary.so"];
/// The code that changes IR, on which a library depends as on a header.
const INSTRUMENTATION: &str = concat!(
    include_str!("check.rs"),
    include_str!("check/instrument.rs"),
    include_str!("check/miscompiled.rs"),
    include_str!("ir.rs"),
    include_str!("lockstep.rs"),
    include_str!("undefined.rs"),
);

/// Why a library did not compile.
pub enum Failure {
    /// The MSL is at fault.
    Rejected(Rejection),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// One library to compile.
pub struct Job<'a> {
    clang: &'a Path,
    flags: Vec<String>,
    translation: &'a Translation,
    is_checked: bool,
}

impl<'a> Job<'a> {
    /// `version` is the value of `__METAL_VERSION__`.
    pub fn new(
        clang: &'a Path,
        translation: &'a Translation,
        version: u32,
        options: &CpuOptions,
    ) -> Self {
        let harsh = options.mode == CpuMode::Harsh;
        let is_hand_written = translation.is_hand_written;
        let language = if is_hand_written { HAND_WRITTEN_FLAGS } else { GENERATED_FLAGS };
        let exact = if is_hand_written { EXACT_HAND_WRITTEN_FLAGS } else { &[] };
        let fixed =
            [FLAGS, language, host_flags(), if harsh { HARSH_FLAGS } else { exact }].concat();
        let mut flags: Vec<String> = fixed.into_iter().map(String::from).collect();
        flags.push(format!("-D__METAL_VERSION__={version}"));
        flags.push(format!("-DMTLC_HARSH={}", u8::from(harsh)));
        flags.push(format!("-DMTLC_HAND_WRITTEN={}", u8::from(is_hand_written)));
        flags.push(format!("-DMTLC_CHECK={}", u8::from(options.check)));
        Self { clang, flags, translation, is_checked: options.check }
    }

    /// A hash of everything that the shared object depends on.
    pub fn key(&self) -> String {
        let file = fs::metadata(self.clang).ok().map(|file| (file.len(), file.modified().ok()));
        let tool = format!("{:?}", (self.clang, file, env::consts::ARCH, &self.flags));
        let mut hasher = blake3::Hasher::new();
        let instrumentation = if self.changes_ir() { INSTRUMENTATION } else { "" };
        for text in HEADERS.map(|(_, text)| text).into_iter().chain([
            &*tool,
            &self.translation.text,
            instrumentation,
        ]) {
            hasher.update(&text.len().to_le_bytes()).update(text.as_bytes());
        }
        hasher.finalize().to_string()
    }

    fn changes_ir(&self) -> bool {
        self.is_checked || self.translation.is_hand_written
    }

    /// Writes the files to `folder`, and returns the arguments with which clang reads them.
    fn prepare(&self, folder: &Path) -> Result<Vec<&str>, Error> {
        HEADERS.iter().try_for_each(|(name, text)| write(folder, name, text))?;
        PARTS.iter().try_for_each(|name| write(folder, name, "#include <metal_stdlib>\n"))?;
        write(folder, INPUT, &self.translation.text)?;
        Ok(self.flags.iter().map(String::as_str).chain([INPUT]).collect())
    }

    /// Runs clang with `arguments` in `folder`, which is empty, and returns what it prints.
    pub fn parse(&self, folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
        self.run(folder, &[&self.prepare(folder)?, arguments])
    }

    /// Compiles in `folder`, which is empty, and returns the path of the shared object there.
    pub fn compile(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let Translation { is_hand_written, may_recurse, .. } = *self.translation;
        let source = self.prepare(folder)?;
        let level = if self.is_checked { "-O1" } else { "-O2" };
        let mut ir = String::new();
        if may_recurse || self.changes_ir() {
            // Without passes, the level decides only whether the IR may be optimised later.
            let level = if self.changes_ir() { level } else { "-O0" };
            let unoptimized = ["-S", "-emit-llvm", level, "-Xclang", "-disable-llvm-passes"];
            let lines = if may_recurse || self.is_checked { "-gline-tables-only" } else { "-g0" };
            ir = self.run(folder, &[&source, &unoptimized, &[lines, "-o-"]])?;
        }
        if is_hand_written {
            // A check reports the accesses that need to be in step.
            let shares_memory = !self.translation.threadgroup_variables.is_empty();
            ir = lockstep::add(&undefined::define(&ir), shares_memory && !self.is_checked);
        } else {
            recursion::check(&ir).map_err(Failure::Rejected)?;
        }
        if self.is_checked {
            ir = check::instrument(&ir, is_hand_written);
        }
        if self.changes_ir() {
            write(folder, IR_INPUT, &ir)?;
            self.run(folder, &[&[level, IR_INPUT], IR_FLAGS, LINK_FLAGS])?;
        } else {
            self.run(folder, &[&source, LINK_FLAGS])?;
        }
        Ok(folder.join("library.so"))
    }

    /// Returns what clang prints.
    fn run(&self, folder: &Path, arguments: &[&[&str]]) -> Result<String, Failure> {
        let mut command = Command::new(self.clang);
        // A clang that is killed leaves its own temporary files.
        command.args(arguments.concat()).current_dir(folder).env("TMPDIR", folder);
        let output = process::output(&mut command, process::patience())
            .map_err(|source| Error::io("run", self.clang, source))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        Err(match diagnostics::first_error(&messages) {
            Some(rejection) => Failure::Rejected(rejection),
            None => Failure::Other(Error::Clang {
                clang: self.clang.to_owned(),
                output: format!("{messages}{}", output.status),
            }),
        })
    }
}

fn write(folder: &Path, name: &str, text: &str) -> Result<(), Error> {
    let path = folder.join(name);
    cleanup::uninterrupted(|| {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, text)
    })
    .map_err(|source| Error::io("write", &path, source))
}

/// Instruction sets are named, not `native`, so that hosts can share a cache.
fn host_flags() -> &'static [&'static str] {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2")
            && has!("fma")
            && has!("f16c")
            && has!("bmi2")
            && has!("lzcnt")
            && has!("movbe")
        {
            return &["-march=x86-64-v3"];
        }
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_frames_are_probed_on_apples_systems_too() {
        let (clang, folder) =
            (mtlc_support::clang::find().unwrap(), cleanup::TempFolder::new("mtlc-").unwrap());
        write(folder.path(), INPUT, "void g(char*); void f() { char large[1000000]; g(large); }")
            .unwrap();
        for (target, probe) in [("arm64", "str\txzr, [sp]"), ("x86_64", "movq\t$0, (%rsp)")] {
            let mut command = Command::new(&clang);
            command
                .args([FLAGS, GENERATED_FLAGS].concat())
                .arg(format!("--target={target}-apple-macos13"))
                .args(["-S", "-o-", INPUT]);
            let output = command.current_dir(folder.path()).output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains(probe), "{output:?}");
        }
    }
}
