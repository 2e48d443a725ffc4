//! GLSL.
//!
//! naga's front end lacks much that compute shaders use, and gives some of what it accepts another
//! meaning. So the shader is preprocessed here and rewritten before naga reads it, and both naga's
//! IR and its SPIR-V are mended afterwards.

mod arrays;
mod builtins;
mod cases;
mod constructors;
mod control;
mod declarations;
mod intrinsics;
mod layout;
mod loads;
mod preprocess;
mod push_constants;
mod selections;
mod specialize;
mod tokens;
mod values;

use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};
use naga::{
    Module, ShaderStage,
    front::glsl::{Error, ErrorKind, Frontend, Options},
    valid::ValidationFlags,
};
use rspirv::binary::Assemble;

use self::tokens::Token;
use super::{Binary, File, Settings, Shader, growth, lower, nesting, text::Parsed};

/// The name of a shader's only entry point.
const MAIN: &str = "main";
/// How often naga may read one shader.
const MOST_ATTEMPTS: usize = 256;

/// The preprocessor's view of the world.
pub trait Environment {
    /// Macros, each `NAME` or `NAME=V`.
    fn defines(&self) -> &[String];
    /// The file that `#include` means by `name` in the file called `from`, or why there is none.
    /// One file always has one name.
    fn include(&mut self, name: &str, from: &str) -> std::result::Result<File, String>;
    /// A command that compiles the shader to SPIR-V with glslang and these further flags.
    fn glslang_command(&self, flags: &str) -> String;
}

/// Translates a compute shader.
pub fn translate(
    file: File,
    environment: &mut dyn Environment,
    settings: &Settings<'_>,
) -> Result<Shader> {
    let mut flags = "";
    translate_with_naga(file, environment, settings, &mut flags).map_err(|mut error| {
        if error.help.is_none() && error.kind != DiagnosticKind::Internal {
            error.help = Some(format!(
                "mtlc reads a part of GLSL; if the shader is valid, run `{}` and give mtlc the .spv \
                 file",
                environment.glslang_command(flags)
            ));
        }
        error
    })
}

/// Sets `flags` to what glslang needs for a shader that was written for OpenGL.
fn translate_with_naga(
    file: File,
    environment: &mut dyn Environment,
    settings: &Settings<'_>,
    flags: &mut &str,
) -> Result<Shader> {
    let mut shader = Shader::default();
    let tokens = preprocess::run(file, environment)?;
    let listing = Listing::new(&tokens);
    let expanded = Parsed { file: &listing.file, locate: &|offset| listing.locate(offset) };
    nesting::check(&expanded)?;
    growth::check(&expanded)?;
    let is_main = |words: &&[Token]| words[0] == "void" && words[1] == MAIN;
    let main = tokens.windows(2).rfind(is_main).and_then(|words| words[1].position());
    let position = main.ok_or_else(|| {
        Diagnostic::new(DiagnosticKind::Invalid, None, "the shader has no `void main()`")
            .help("a compute shader starts there")
    })?;

    let mut declarations = declarations::split(tokens);
    if declarations.iter().any(declarations::Declaration::needs_opengl) {
        *flags = " -R --auto-map-bindings";
    }
    specialize::apply(&mut declarations, settings, &mut shader.specialized)?;
    if !settings.selects((MAIN, &position), None, true, &mut shader.warnings)? {
        return Ok(shader);
    }
    let blocks = declarations::simplify(&mut declarations, settings.is_strict())?;
    let mut tokens = declarations::join(declarations);
    arrays::mend(&mut tokens)?;
    control::mend(&mut tokens)?;
    let mut tokens = values::mend(tokens);
    let borrowed = builtins::declare(&mut tokens);
    let mut tokens = constructors::mend(tokens);
    selections::choose_values(&mut tokens);
    let mut module = parse(&mut tokens)?;

    let listing = Listing::new(&tokens);
    let parsed = Parsed { file: &listing.file, locate: &|offset| listing.locate(offset) };
    loads::narrow(&mut module, &listing.file.text);
    cases::separate(&mut module);
    layout::apply(&mut module, &blocks)?;
    push_constants::disguise(&mut module);
    builtins::return_borrowed(&mut module, &borrowed);
    // GLSL has other layouts than WGSL, and lets several blocks share a binding.
    let checks =
        ValidationFlags::all() - ValidationFlags::STRUCT_LAYOUTS - ValidationFlags::BINDINGS;
    let info = lower::validate(&module, checks, &parsed)?;
    lower::trim(&mut module, info.get_entry_point(0), true, &parsed)?;
    let info = lower::validate(&module, checks, &parsed)?;
    let mut builder = lower::write(&module, &info, &parsed)?;
    push_constants::restore(&mut builder);
    intrinsics::expand(&mut builder)?;
    shader.kernels.push(Binary {
        name: MAIN.to_owned(),
        position,
        words: builder.module().assemble(),
    });
    Ok(shader)
}

/// Changes `tokens` where only an error shows what to mend.
fn parse(tokens: &mut Vec<Token>) -> Result<Module> {
    let mut attempts = 1..MOST_ATTEMPTS;
    loop {
        let listing = Listing::new(tokens);
        let options = Options::from(ShaderStage::Compute);
        let error = match Frontend::default().parse(&options, &listing.file.text) {
            Ok(module) => return Ok(module),
            Err(mut errors) => errors.errors.remove(0),
        };
        let parsed = Parsed { file: &listing.file, locate: &|offset| listing.locate(offset) };
        let refusal = syntax_error(&error, &parsed);
        let last =
            error.meta.to_range().and_then(|span| listing.token_at(span.end.checked_sub(1)?));
        let last = last.filter(|_| attempts.next().is_some());
        if !last.is_some_and(|last| selections::index_lane(tokens, &error, last)) {
            return Err(refusal);
        }
    }
}

fn syntax_error(error: &Error, parsed: &Parsed<'_>) -> Diagnostic {
    let culprit = error.meta.to_range().and_then(|range| parsed.file.text.get(range));
    let message = match (&error.kind, culprit) {
        (ErrorKind::InvalidToken(..), Some(token)) => format!("unexpected `{token}`"),
        (ErrorKind::UnsupportedMatrixWithTwoRowsInStd140 { .. }, _) => {
            "unsupported matrix of two rows in a struct".to_owned()
        }
        (kind, _) => lower::lower_first(&kind.to_string()),
    };
    let message = message.replace(builtins::PREFIX, "");
    Diagnostic::new(DiagnosticKind::Invalid, parsed.position(error.meta), message)
}

/// Tokens as text.
struct Listing<'a> {
    file: File,
    tokens: &'a [Token],
    offsets: Vec<usize>,
}

impl<'a> Listing<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        let (mut text, mut offsets) = ("#version 460\n".to_owned(), Vec::new());
        for token in tokens {
            offsets.push(text.len());
            text.extend([token.text.as_str(), if *token == ";" { "\n" } else { " " }]);
        }
        Self { file: File::new("", text.as_bytes()), tokens, offsets }
    }

    fn token_at(&self, offset: usize) -> Option<usize> {
        self.offsets.partition_point(|&start| start <= offset).checked_sub(1)
    }

    fn locate(&self, offset: usize) -> Option<Position> {
        self.tokens[self.token_at(offset)?].position()
    }
}
