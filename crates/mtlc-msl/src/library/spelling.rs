//! The last pass over a kernel's text: respells it word by word, and refuses what must not be there.

use std::collections::HashSet;

use mtlc_format::target::MathMode;
use mtlc_msl_syntax::{Kind, Lexer, Token};
use mtlc_spirv::Error;
use rspirv::spirv::Op;

/// SPIRV-Cross divides by zero to make these, which fast math may fold to anything.
const HALF_SPECIALS: [(&str, &str); 3] = [
    ("half(1.0 / 0.0)", "as_type<half>(ushort(0x7c00u))"),
    ("half(-1.0 / 0.0)", "as_type<half>(ushort(0xfc00u))"),
    ("half(0.0 / 0.0)", "as_type<half>(ushort(0x7e00u))"),
];

/// How one kernel's words are to be spelled in its library.
pub(super) struct Spelling<'a> {
    /// Goes before each of `own_names`.
    pub(super) prefix: &'a str,
    pub(super) own_names: &'a HashSet<&'a str>,
    /// Kept as it is in the kernel's declaration, though the module may use it for something else.
    pub(super) entry_point: &'a str,
    pub(super) math: MathMode,
    /// Whether the module has the type `half`.
    pub(super) has_half: bool,
    /// Whether its coherent buffers are volatile too.
    pub(super) is_coherent_volatile: bool,
}

impl Spelling<'_> {
    pub(super) fn apply(&self, code: &str) -> Result<String, Error> {
        if !code.is_ascii() {
            return Err(Error::Bug("SPIRV-Cross printed text that is not ASCII".to_owned()));
        }
        let mut out = String::with_capacity(code.len() + code.len() / 8);
        let mut copied = 0;
        for token in Lexer::new(code) {
            match token.kind {
                _ if token.offset < copied => {}
                Kind::Comment => check_comment(token.text)?,
                Kind::Word => {
                    out += &code[copied..token.offset];
                    copied = token.offset
                        + self.write_word(&code[token.offset..], token.text, &mut out)?;
                }
                _ if lacks_suffix(&token) => {
                    out.extend([&code[copied..token.end()], "f"]);
                    copied = token.end();
                }
                _ => {}
            }
        }
        Ok(out + &code[copied..])
    }

    /// Writes the `word` that starts `text`, and returns how many bytes that consumed.
    fn write_word(&self, text: &str, word: &str, out: &mut String) -> Result<usize, Error> {
        let (length, after) = (word.len(), &text[word.len()..]);
        let is_strict = self.math == MathMode::Strict;
        match word {
            _ if word == self.entry_point && out.ends_with("kernel void ") => {}
            "fast" | "precise" if after.starts_with("::") => {
                if is_strict {
                    out.push_str("precise::");
                }
                return Ok(length + 2);
            }
            super::fast_functions::NAMESPACE => {
                out.push_str("fast");
                return Ok(length);
            }
            "coherent" => {
                out.push_str(if self.is_coherent_volatile { "volatile " } else { "" });
                out.push_str("coherent(device)");
                return Ok(length);
            }
            "half" => {
                if let Some((division, bits)) = HALF_SPECIALS.iter().find(|s| text.starts_with(s.0))
                {
                    out.push_str(bits);
                    return Ok(division.len());
                }
            }
            "double" | "double2" | "double3" | "double4" | "goto" => {
                return Err(Error::Bug(format!("SPIRV-Cross printed `{word}`, which MSL lacks")));
            }
            _ if self.own_names.contains(word) => {
                out.push_str(self.prefix);
                out.push_str(word.strip_prefix('_').unwrap_or(word));
                return Ok(length);
            }
            _ if after.starts_with('(') && self.needs_precise_form(word) => {
                if !out.ends_with("::") {
                    out.push_str("precise::");
                }
                // `powr` gives NaN for 0 to the 0 and 1 to the infinity, where `pow` gives one.
                out.push_str(if word == "powr" { "pow" } else { word });
                return Ok(length);
            }
            _ => {}
        }
        out.push_str(word);
        Ok(length)
    }

    /// Whether `function` is wanted from `precise::` and is sure to have `float` arguments.
    /// SPIRV-Cross itself tells `min`, `max` and `clamp` of floats from those of integers.
    fn needs_precise_form(&self, function: &str) -> bool {
        match function {
            // The fast forms fail at ordinary arguments: a zero, or one whose square overflows or
            // cancels.
            "atan2" | "asinh" | "acosh" | "atanh" => true,
            _ if self.math == MathMode::Fast => false,
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" => true,
            "exp" | "exp2" | "log" | "log2" | "powr" | "sqrt" | "rsqrt" | "ldexp" | "fmod" => true,
            "floor" | "ceil" | "trunc" | "round" | "rint" => true,
            "length" | "distance" | "normalize" => true,
            "fract" | "frexp" | "modf" => !self.has_half,
            _ => false,
        }
    }
}

/// One of SPIRV-Cross's helpers, with its numbers spelled as those of kernels are.
pub(super) fn spell_numbers(helper: &str) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for number in Lexer::new(helper).filter(lacks_suffix) {
        out.extend([&helper[copied..number.end()], "f"]);
        copied = number.end();
    }
    out + &helper[copied..]
}

/// Whether this is a float without its `f`. That is a `double` to C++, and calls that mix the two
/// are ambiguous.
fn lacks_suffix(token: &Token) -> bool {
    token.is_number()
        && !token.text.starts_with("0x")
        && token.text.contains(['.', 'e'])
        && token.text.ends_with(|c: char| c.is_ascii_digit())
}

/// SPIRV-Cross leaves a comment in place of an instruction that it does not know.
fn check_comment(text: &str) -> Result<(), Error> {
    let Some(what) = text.strip_prefix("// unimplemented ") else { return Ok(()) };
    let opcode = what.strip_prefix("op ").and_then(|n| n.parse().ok()).and_then(Op::from_u32);
    let feature = opcode.map_or_else(|| what.to_owned(), |op| format!("instruction Op{op:?}"));
    Err(Error::unsupported(feature, "it has no translation to MSL"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No module that passes the checks on the way in is known to give these texts.
    #[test]
    fn dropped_instructions_and_doubles_are_caught() {
        let own_names = &HashSet::new();
        let spelling = Spelling {
            prefix: "",
            own_names,
            entry_point: "k",
            math: MathMode::Fast,
            has_half: false,
            is_coherent_volatile: false,
        };
        let message = |code| spelling.apply(code).unwrap_err().to_string();
        assert_eq!(
            message("{\n    // unimplemented op 5615\n}"),
            "unsupported instruction OpAtomicFMaxEXT: it has no translation to MSL"
        );
        assert_eq!(
            message("// unimplemented GLSL op 47\n"),
            "unsupported GLSL op 47: it has no translation to MSL"
        );
        assert!(message("double2 x;").starts_with("internal compiler error"));
    }
}
