//! OpenCL's build options as flags of `mtlc`.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

use mtlc_format::opencl_program::Stage;

/// The options of `clLinkProgram` that only allow something, and need no flag of `mtlc`.
const PERMISSIONS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-unsafe-math-optimizations",
];

/// The flags for `clBuildProgram` and `clCompileProgram`, or what is wrong. `mtlc` checks those that
/// start with `-cl-`.
pub fn for_compiling(options: &[u8]) -> Result<Vec<OsString>, String> {
    let (mut words, mut flags) = (words(options).into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let (flag, value) = match &word[..] {
            b"-g" | b"-O0" | b"-O1" | b"-O2" | b"-O3" => continue,
            // As the specification spells it among the options for linking.
            b"-cl-no-signed-zeroes" => continue,
            [b'-', letter @ (b'D' | b'I'), rest @ ..] => {
                let value = if rest.is_empty() { words.next() } else { Some(rest.to_vec()) };
                let value = value.filter(|value| !value.is_empty());
                let value = value.ok_or_else(|| format!("-{} needs a value", *letter as char))?;
                (if *letter == b'D' { "--define=" } else { "--include=" }, value)
            }
            _ => ("--opencl-option=", word),
        };
        flags.push(OsString::from_vec([flag.as_bytes(), &value].concat()));
    }
    // Other platforms look there for `<name>` too.
    flags.push("--include=.".into());
    Ok(flags)
}

/// What `clLinkProgram` is to make, unless its options are wrong.
pub fn for_linking(options: &[u8]) -> Option<Stage> {
    let words = words(options);
    let is_library = words.iter().any(|word| word == b"-create-library");
    let is_known = |word: &Vec<u8>| match &word[..] {
        b"-create-library" | b"-enable-link-options" => is_library,
        word => PERMISSIONS.iter().any(|known| known.as_bytes() == word),
    };
    words.iter().all(is_known).then_some(if is_library {
        Stage::Library
    } else {
        Stage::Executable
    })
}

pub fn flushes_denormals(options: &[u8]) -> bool {
    words(options).iter().any(|word| word == b"-cl-denorms-are-zero")
}

/// Double quotes keep spaces together, and a backslash makes a quote or a space plain. Single quotes
/// stay, for a macro that is a character, and so does any other backslash.
fn words(options: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<Vec<u8>>, false);
    let mut bytes = options.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if byte.is_ascii_whitespace() && !is_quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => word.push(bytes.next_if(|next| b"\" ".contains(next)).unwrap_or(byte)),
            _ => word.push(byte),
        }
    }
    words.extend(word);
    words
}
