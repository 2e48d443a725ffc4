//! A program of the OpenCL platform, as `mtlc` builds it and as applications keep its binary.
//!
//! Its kernels have no sizes yet. So it holds what clang made of the source, from which `mtlc compile`
//! makes an executable for each kind of launch.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::opencl::{Assumptions, Hidden};

/// The most that a kernel's arguments by value may have together.
pub const MAX_VALUE_BYTES: usize = 4096;

const MAGIC: &str = "mtlc OpenCL program ";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub stage: Stage,
    /// LLVM IR, as text.
    pub ir: String,
    /// The name and the text of each file that the IR mentions.
    pub files: Vec<(String, String)>,
    pub has_fast_math: bool,
    /// Only an executable lists them.
    pub kernels: Vec<Kernel>,
}

/// OpenCL's types of binaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Object,
    Library,
    Executable,
}

/// What is known of a kernel before any launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub required_size: Option<[u32; 3]>,
    /// As in the source, separated by spaces.
    pub attributes: String,
    /// Whether it can tell one size of work-group from another.
    pub depends_on_group: bool,
    /// The bytes of its own `__local` variables.
    pub local_memory: u64,
    /// The bytes of the private variables that it indexes.
    pub private_memory: u64,
    /// As in a manifest: places among the arguments, which leave out `__local` pointers.
    pub assumes: Assumptions,
    /// The limit that keeps it from running, if one does.
    pub refusal: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    /// As written, without qualifiers.
    pub type_name: String,
    /// The same without typedefs.
    pub base_type: String,
    /// Any of `const`, `restrict` and `volatile`, separated by spaces.
    pub qualifiers: String,
    /// `read_only`, `write_only`, `read_write` or `none`.
    pub access: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Global,
    Constant,
    Local,
    /// Of this many bytes.
    Value(u32),
    Image,
    Sampler,
}

/// What one launch makes of the pointer parameter at `position`, for a kernel that can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KnownPointer {
    pub position: u32,
    /// The position of another pointer, and how many bytes after that it points. Or else it is null.
    pub inside: Option<(u32, u64)>,
}

impl Kernel {
    /// The most constants that a launch needs, unless the values are passed in a buffer.
    pub fn constant_words(&self) -> usize {
        let words = self.parameters.iter().map(|parameter| match parameter.kind {
            Kind::Value(bytes) => bytes.div_ceil(4),
            Kind::Sampler => 1,
            Kind::Image if ["image3d_t", "image2d_array_t"].contains(&&*parameter.base_type) => 4,
            Kind::Image => 2,
            Kind::Global | Kind::Constant | Kind::Local => 0,
        });
        let hidden = [Hidden::GlobalSize, Hidden::GlobalOffset, Hidden::WorkDim].map(Hidden::words);
        words.chain(hidden).map(|words| words as usize).sum()
    }
}

impl Program {
    /// Whether `bytes` claim to be a program.
    pub fn is_in(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC.as_bytes())
    }

    /// A line with the version and a hash, and one of JSON.
    pub fn to_text(&self) -> String {
        let json = serde_json::to_string(self).expect("a program has only strings as keys");
        format!("{MAGIC}{VERSION} {}\n{json}", blake3::hash(json.as_bytes()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let damaged = || "the program's binary is damaged".to_owned();
        let text = str::from_utf8(bytes).ok().and_then(|text| text.strip_prefix(MAGIC));
        let (version, rest) = text.and_then(|text| text.split_once(' ')).ok_or_else(damaged)?;
        if version != VERSION {
            return Err(format!("the program is from mtlc {version}, and this is {VERSION}"));
        }
        let is_whole =
            |(hash, json): &(&str, &str)| blake3::hash(json.as_bytes()).to_hex().as_str() == *hash;
        let (_, json) = rest.trim_end().split_once('\n').filter(is_whole).ok_or_else(damaged)?;
        serde_json::from_str(json).map_err(|_| damaged())
    }
}

/// `POSITION=null` or `POSITION=OTHER+BYTES`.
impl fmt::Display for KnownPointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.inside {
            Some((other, bytes)) => write!(f, "{}={other}+{bytes}", self.position),
            None => write!(f, "{}=null", self.position),
        }
    }
}

impl FromStr for KnownPointer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (position, value) = text.split_once('=')?;
            let inside = match value.split_once('+') {
                Some((other, bytes)) => Some((other.parse().ok()?, bytes.parse().ok()?)),
                None => (value == "null").then_some(None)?,
            };
            Some(Self { position: position.parse().ok()?, inside })
        };
        read().ok_or("expected POSITION=null or POSITION=OTHER+BYTES")
    }
}
