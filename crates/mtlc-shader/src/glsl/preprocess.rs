//! The preprocessor: pp-rs, with `#include` added.
//!
//! Each `#include` is first turned into a pragma. When the preprocessor gives one out, and so shows
//! that no `#if` skips it, the file takes its place and the preprocessor starts again.

use std::{ops::Range, rc::Rc};

use mtlc_support::{Diagnostic, DiagnosticKind, Result};
use pp_rs::{
    pp::Preprocessor,
    token::{PreprocessorError, Punct, TokenValue},
};

use super::{Environment, tokens::Token};
use crate::{File, nesting, text::Parsed};

const INCLUDE: &str = "mtlc_include";
const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 1000;
const MAX_TOKENS: usize = 4_000_000;
const PREDEFINED: [&str; 13] = [
    "VULKAN=100",
    "__VERSION__=460",
    "GL_COMPUTE_SHADER",
    "GL_core_profile",
    "GL_EXT_control_flow_attributes",
    "GL_EXT_scalar_block_layout",
    "GL_GOOGLE_include_directive",
    "GL_KHR_shader_subgroup_arithmetic",
    "GL_KHR_shader_subgroup_ballot",
    "GL_KHR_shader_subgroup_basic",
    "GL_KHR_shader_subgroup_shuffle",
    "GL_KHR_shader_subgroup_shuffle_relative",
    "GL_KHR_shader_subgroup_vote",
];

/// A part of a file.
struct Piece {
    file: Rc<File>,
    range: Range<usize>,
    /// The name that it includes, if it is such a directive.
    includes: Option<String>,
    depth: usize,
}

enum Outcome {
    Done(Vec<Token>),
    /// The piece at `index` is an active `#include`, after these files said `#pragma once`.
    Include {
        index: usize,
        once: Vec<String>,
    },
}

pub(super) fn run(file: File, environment: &mut dyn Environment) -> Result<Vec<Token>> {
    let defines = environment.defines().iter().map(String::as_str);
    let defines: Vec<String> = PREDEFINED.into_iter().chain(defines).map(str::to_owned).collect();
    let mut pieces = cut(file, 0)?;
    let mut count = 0;
    loop {
        let (index, once) = match expand(&pieces, &defines)? {
            Outcome::Done(tokens) => return Ok(tokens),
            Outcome::Include { index, once } => (index, once),
        };
        let Piece { file, range, includes, depth } = &pieces[index];
        let error = |message: String, help: &str| {
            Diagnostic::new(DiagnosticKind::Invalid, Some(file.position(range.start)), message)
                .help(help)
        };
        count += 1;
        if *depth == MAX_INCLUDE_DEPTH || count > MAX_INCLUDES {
            let limits = format!("{MAX_INCLUDE_DEPTH} deep and {MAX_INCLUDES} in all");
            let help = "a file that includes itself needs a guard or `#pragma once`";
            return Err(error(format!("too many includes: the limits are {limits}"), help));
        }
        let included = environment
            .include(includes.as_deref().unwrap_or_default(), &file.name)
            .map_err(|message| error(message, "-I adds a folder to look in"))?;
        let new =
            if once.contains(&included.name) { Vec::new() } else { cut(included, depth + 1)? };
        pieces.splice(index..=index, new);
    }
}

/// Cuts a file into its `#include`s and the text between them.
fn cut(file: File, depth: usize) -> Result<Vec<Piece>> {
    nesting::check(&Parsed { file: &file, locate: &|offset| Some(file.position(offset)) })?;
    let file = Rc::new(file);
    let piece = |range, includes| Piece { file: file.clone(), range, includes, depth };
    let (mut pieces, mut start, mut offset) = (Vec::new(), 0, 0);
    for line in file.text.split_inclusive('\n') {
        if let Some((name, rest)) = included_name(line) {
            let hash = offset + line.len() - line.trim_start().len();
            let end = offset + line.len() - rest.len();
            pieces.extend([piece(start..hash, None), piece(hash..end, Some(name.to_owned()))]);
            start = end;
        }
        offset += line.len();
    }
    pieces.push(piece(start..offset, None));
    Ok(pieces)
}

/// The name in an `#include` line, and what follows it.
fn included_name(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    rest.trim_start().strip_prefix(['"', '<'])?.split_once(['"', '>'])
}

fn expand(pieces: &[Piece], defines: &[String]) -> Result<Outcome> {
    // A token from a define has its offset in that. The blanks keep these apart from the files'.
    let mut text = " ".repeat(defines.iter().map(String::len).max().unwrap_or(0));
    let mut starts = Vec::new();
    for piece in pieces {
        starts.push(text.len());
        match piece.includes {
            Some(_) => text.extend(["#pragma ", INCLUDE]),
            // pp-rs refuses quotes even in the prose of an `#error` or after `#if 0`.
            None => text += &piece.file.text[piece.range.clone()].replace(['"', '\'', '`'], " "),
        }
        if piece.depth > 0 && piece.range.end == piece.file.text.len() {
            text.push('\n');
        }
    }
    let piece_at = |offset: u32| starts.partition_point(|&s| s <= offset as usize).checked_sub(1);
    let place = |offset: u32| {
        let index = piece_at(offset)?;
        let Piece { file, range, .. } = &pieces[index];
        Some((file.clone(), range.end.min(range.start + offset as usize - starts[index])))
    };

    let mut preprocessor = Preprocessor::new(&text);
    for define in defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name || preprocessor.add_define(name, value).is_err() {
            let message = format!("cannot define `{define}`");
            return Err(Diagnostic::new(DiagnosticKind::Invalid, None, message)
                .help("-D takes a name without parameters, and GLSL tokens as its value"));
        }
    }
    let (mut tokens, mut once) = (Vec::<Token>::new(), Vec::new());
    for item in preprocessor {
        let offset = item.as_ref().map_or_else(|(_, at)| at.start, |token| token.location.start);
        let place = place(offset).or_else(|| tokens.last()?.place.clone());
        let here = Token { text: String::new(), place };
        if tokens.len() > MAX_TOKENS {
            return Err(here.error(format!("the shader has more than {MAX_TOKENS} tokens")));
        }
        let text = match item.map_err(|(error, _)| explain(&error, &here))?.value {
            TokenValue::Ident(word) => word,
            TokenValue::Integer(integer) if integer.value > u32::MAX.into() => {
                return Err(explain(&PreprocessorError::IntegerOverflow, &here));
            }
            TokenValue::Integer(integer) if integer.signed => integer.value.to_string(),
            TokenValue::Integer(integer) => format!("{}u", integer.value),
            TokenValue::Float(float) if float.value.is_finite() => format!("{:?}", float.value),
            TokenValue::Float(_) => "uintBitsToFloat(0x7f800000u)".to_owned(),
            TokenValue::Punct(punct) => operator(punct).to_owned(),
            TokenValue::Version(_) | TokenValue::Extension(_) => continue,
            TokenValue::Pragma(pragma) => {
                let word = pragma.tokens.first().map(|token| &token.value);
                if let (Some(TokenValue::Ident(word)), Some(index)) = (word, piece_at(offset)) {
                    if pieces[index].includes.is_some() {
                        return Ok(Outcome::Include { index, once });
                    }
                    once.extend((word == "once").then(|| pieces[index].file.name.clone()));
                }
                continue;
            }
        };
        tokens.push(Token { text, ..here });
    }
    Ok(Outcome::Done(tokens))
}

fn explain(error: &PreprocessorError, at: &Token) -> Diagnostic {
    use PreprocessorError::*;
    at.error(match error {
        ErrorDirective => {
            return at.error("the shader has an `#error`").help("-D defines a macro");
        }
        IntegerOverflow | LineOverflow => "the integer is too large",
        FloatParsingError => "malformed number",
        UnexpectedCharacter => "unexpected character",
        UnexpectedHash => "unsupported `#` or `##`",
        UnexpectedToken(_) => "unexpected token in a directive",
        UnexpectedNewLine | UnexpectedEndOfInput => "the directive or macro call is not complete",
        TooFewDefineArguments | TooManyDefineArguments => "the macro takes other arguments",
        DuplicateParameter => "the macro has two parameters of one name",
        UnknownDirective => "unknown directive",
        DefineRedefined => "the macro is defined already",
        ElifOutsideOfBlock | ElseOutsideOfBlock | EndifOutsideOfBlock => "there is no open `#if`",
        ElifAfterElse | MoreThanOneElse => "the `#if` has had its `#else`",
        UnfinishedBlock => "the `#if` has no `#endif`",
        NotSupported16BitLiteral => "unsupported 16-bit literal",
        NotSupported64BitLiteral => "unsupported 64-bit literal",
        MacroNotDefined => "the macro is not defined",
        RecursionLimitReached => "macros nest too deeply",
        DivisionByZero | RemainderByZero => "division by zero in a directive",
    })
}

#[rustfmt::skip]
fn operator(punct: Punct) -> &'static str {
    use Punct::*;
    match punct {
        AddAssign => "+=", SubAssign => "-=", MulAssign => "*=", DivAssign => "/=",
        ModAssign => "%=", LeftShiftAssign => "<<=", RightShiftAssign => ">>=", AndAssign => "&=",
        XorAssign => "^=", OrAssign => "|=", Increment => "++", Decrement => "--",
        LogicalAnd => "&&", LogicalOr => "||", LogicalXor => "^^", LessEqual => "<=",
        GreaterEqual => ">=", EqualEqual => "==", NotEqual => "!=", LeftShift => "<<",
        RightShift => ">>", LeftBrace => "{", RightBrace => "}", LeftParen => "(",
        RightParen => ")", LeftBracket => "[", RightBracket => "]", LeftAngle => "<",
        RightAngle => ">", Semicolon => ";", Comma => ",", Colon => ":", Dot => ".", Equal => "=",
        Bang => "!", Minus => "-", Tilde => "~", Plus => "+", Star => "*", Slash => "/",
        Percent => "%", Pipe => "|", Caret => "^", Ampersand => "&", Question => "?",
    }
}
