//! `--emit c-header`: the executable, and what a caller's own Metal code needs to know of it.

use std::fmt::{Display, Write};

use memchr::memmem;

use crate::{
    Contents,
    device::{self, Kernel, Place},
    names::{self, Names},
    text::{self, c_string},
};

/// The header whose file is `NAME.h`. All that it defines starts with `prefix` and `name`.
pub fn c_header(name: &str, prefix: &str, contents: Contents<'_>) -> String {
    let stem = names::identifier(&format!("{prefix}{name}"));
    let text = format!(
        "/* An MTL1 executable and the indices of its arguments, written by mtlc. */\n\n\
         #ifndef MTLC_HEADER_{stem}\n#define MTLC_HEADER_{stem}\n\n"
    );
    let mut header = Header { text, stem, scope: Names::default() };
    let array = header.name("executable");
    header.define("executable_size", contents.bytes.len());
    header.define("library_count", contents.executable.libraries.len());

    for (ordinal, library) in contents.executable.libraries.iter().enumerate() {
        header.text += "\n";
        let source = library.source.as_ref();
        let parts = [
            ("msl", source.map(|it| it.code.as_bytes())),
            ("metallib", library.metallib.as_deref()),
        ];
        for (part, bytes) in parts {
            let bytes = bytes.unwrap_or_default();
            let offset = find_string(contents.bytes, bytes);
            header.define(&format!("library{ordinal}_{part}"), format!("({array} + {offset})"));
            header.define(&format!("library{ordinal}_{part}_size"), bytes.len());
        }
        let version = contents.target.msl_version.code();
        header.define(&format!("library{ordinal}_msl_version"), format!("{version:#x}"));
    }

    let kernels: Vec<_> = device::kernels(contents).collect();
    let wanted = kernels.iter().map(|kernel| format!("{}_{}", header.stem, kernel.pipeline.name));
    let stems = Names::default().add_all(&wanted.collect::<Vec<_>>());
    for (kernel, stem) in kernels.iter().zip(stems) {
        header.stem = stem;
        header.kernel(kernel);
    }
    header.text += "\n";
    text::push_array(&mut header.text, &array, contents.bytes);
    header.text + "\n#endif\n"
}

/// Where `file` has `bytes` and then a zero, as a flatbuffer stores a string.
fn find_string(file: &[u8], bytes: &[u8]) -> usize {
    memmem::find(file, &[bytes, &[0]].concat()).expect("an executable holds its libraries")
}

struct Header {
    text: String,
    /// What the next names start with.
    stem: String,
    scope: Names,
}

impl Header {
    fn name(&mut self, name: &str) -> String {
        self.scope.add(&format!("{}_{name}", self.stem))
    }

    fn define(&mut self, name: &str, value: impl Display) {
        let name = self.name(name);
        let _ = writeln!(self.text, "#define {name} {value}");
    }

    fn kernel(&mut self, kernel: &Kernel<'_>) {
        let pipeline = kernel.pipeline;
        self.text += "\n";
        self.define("name", c_string(&pipeline.name));
        self.define("entry_point", c_string(&pipeline.entry_point));
        self.define("library", pipeline.library_ordinal);
        for (axis, size) in ["x", "y", "z"].into_iter().zip(pipeline.threadgroup_size) {
            self.define(&format!("threads_{axis}"), size);
        }
        self.define("binding_count", pipeline.immutable_bindings.len());
        self.define("constant_count", pipeline.constant_count);
        for (array, place) in kernel.places() {
            match place {
                Place::Binding(index, _) => self.define(&format!("{}_binding", array.name), index),
                Place::Constant(word) => self.define(&format!("{}_constant", array.name), word),
            }
        }
        for (name, word) in &kernel.hidden {
            self.define(&format!("{name}_constant"), word);
        }
    }
}
