//! The three forms in which executables are stored: bare, after a header, and in a `.vmfb`.

use memchr::memmem;

pub use crate::target::Container;
use crate::{
    decode, encode,
    executable::Executable,
    loader::{self, Violation},
};

/// Starts the header, and is the flatbuffer's file identifier too.
const MAGIC: &[u8] = b"MTL1";
const HEADER_SIZE: usize = 64;
/// Where a flatbuffer has its file identifier.
const IDENTIFIER_OFFSET: usize = 4;

/// One executable in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub executable: Executable,
    pub container: Container,
    /// Where it starts in the file. Only those in a `.vmfb` start after 0.
    pub offset: usize,
    /// Its size in bytes, with the header if it has one.
    pub size: usize,
}

/// Why bytes cannot be read as an executable.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty")]
    Empty,
    #[error("not an MTL1 executable: the identifier `MTL1` is missing")]
    NotMtl1,
    #[error("this is an IREE module, not a single MTL1 executable")]
    IreeModule,
    #[error("this IREE module holds no Metal executable")]
    NoneInModule,
    #[error("this IREE module is cut short")]
    TruncatedModule,
    #[error("the executable is cut short: it needs {needed} bytes and has {present}")]
    Truncated { needed: u64, present: usize },
    #[error("the executable's header has version {0}, and this mtlc reads only version 0")]
    HeaderVersion(u32),
    #[error("the executable is damaged: {0}")]
    Damaged(String),
}

/// Why an executable cannot be written.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("the executable would not load: {0}")]
    Unloadable(Violation),
    #[error("the executable would exceed 2 GiB, the most that a flatbuffer holds")]
    TooLarge,
}

impl Executable {
    /// The bytes of the executable's file. Refuses an executable that a loader would refuse.
    pub fn to_bytes(&self, container: Container) -> Result<Vec<u8>, WriteError> {
        if let Some(violation) = loader::violations(self, container).into_iter().next() {
            return Err(WriteError::Unloadable(violation));
        }
        let builder = encode::encode(self).ok_or(WriteError::TooLarge)?;
        let content = builder.finished_data();
        Ok(match container {
            Container::Bare => content.to_vec(),
            Container::Iree => {
                let mut header = [0; HEADER_SIZE];
                header[..4].copy_from_slice(MAGIC);
                header[8..16].copy_from_slice(&(content.len() as u64).to_le_bytes());
                [&header, content].concat()
            }
        })
    }

    /// Reads an executable in either container. The encoding is verified, and the values are not:
    /// [`loader::violations`] checks those.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ReadError> {
        read_at(bytes, 0).map(|found| found.executable)
    }
}

/// Reads every executable in a file: one in either container, or those of an IREE module in the
/// order in which it stores them. The list is never empty.
pub fn find_executables(bytes: &[u8]) -> Result<Vec<Found>, ReadError> {
    if !is_iree_module(bytes) {
        return Ok(vec![read_at(bytes, 0)?]);
    }
    if !is_whole_module(bytes) {
        return Err(ReadError::TruncatedModule);
    }
    // A module stores executables uncompressed, so a search needs no knowledge of its own schema,
    // which changes between IREE's releases.
    let mut found = Vec::new();
    let mut end = 0;
    for offset in memmem::find_iter(bytes, MAGIC) {
        if offset < end {
            continue;
        }
        // Either mark is enough, so that an executable with one damaged is not passed over.
        let identified_at = offset.checked_sub(HEADER_SIZE + IDENTIFIER_OFFSET);
        if has_magic(bytes, offset + HEADER_SIZE + IDENTIFIER_OFFSET)
            || looks_like_header(&bytes[offset..])
        {
            let next = read_at(bytes, offset)?;
            end = offset + next.size;
            found.push(next);
        } else if identified_at.is_some_and(|at| at >= end && looks_like_header(&bytes[at..])) {
            return Err(ReadError::Damaged("its header does not start with `MTL1`".into()));
        }
    }
    if found.is_empty() {
        return Err(ReadError::NoneInModule);
    }
    Ok(found)
}

/// A module is a flatbuffer with a size prefix, alone or as the first entry of a ZIP archive.
fn is_iree_module(bytes: &[u8]) -> bool {
    let holds = |offset: usize, text: &[u8]| bytes.get(offset..offset + text.len()) == Some(text);
    holds(8, b"IREE") || (holds(0, b"PK\x03\x04") && holds(30, b"module.fb"))
}

/// An archive ends with a record that only a comment may follow. Without an archive, the size prefix
/// covers the module's own flatbuffer, and nothing tells how much data comes after that.
fn is_whole_module(bytes: &[u8]) -> bool {
    const END_RECORD: usize = 22;
    if bytes.starts_with(b"PK\x03\x04") {
        let tail = &bytes[bytes.len().saturating_sub(END_RECORD + usize::from(u16::MAX))..];
        return memmem::find(tail, b"PK\x05\x06").is_some_and(|at| at + END_RECORD <= tail.len());
    }
    let prefixed = bytes.split_first_chunk();
    prefixed.is_some_and(|(size, rest)| u32::from_le_bytes(*size) as usize <= rest.len())
}

/// Whether `bytes` go on after their first four as a header does, as far as they go: with a size
/// among zeros.
fn looks_like_header(bytes: &[u8]) -> bool {
    let is_zero = |start, end| bytes.iter().take(end).skip(start).all(|&byte| byte == 0);
    is_zero(4, 8) && is_zero(12, HEADER_SIZE) && (bytes.len() < 12 || !is_zero(8, 12))
}

fn has_magic(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset..offset + MAGIC.len()) == Some(MAGIC)
}

fn read_at(file: &[u8], offset: usize) -> Result<Found, ReadError> {
    let bytes = &file[offset..];
    let (container, content, size) = if has_magic(bytes, 0) {
        let content = after_header(bytes)?;
        (Container::Iree, content, HEADER_SIZE + content.len())
    } else if has_magic(bytes, IDENTIFIER_OFFSET) {
        (Container::Bare, bytes, bytes.len())
    } else if bytes.is_empty() {
        return Err(ReadError::Empty);
    } else if MAGIC.starts_with(bytes) {
        return Err(ReadError::Truncated { needed: HEADER_SIZE as u64, present: bytes.len() });
    } else if is_iree_module(bytes) {
        return Err(ReadError::IreeModule);
    } else {
        return Err(ReadError::NotMtl1);
    };
    let executable = decode::decode(content).map_err(ReadError::Damaged)?;
    Ok(Found { executable, container, offset, size })
}

/// The flatbuffer that the header at the start of `bytes` announces.
fn after_header(bytes: &[u8]) -> Result<&[u8], ReadError> {
    let truncated = |needed| ReadError::Truncated { needed, present: bytes.len() };
    let (header, rest) =
        bytes.split_first_chunk::<HEADER_SIZE>().ok_or(truncated(HEADER_SIZE as u64))?;
    let version = u32::from_le_bytes(std::array::from_fn(|i| header[4 + i]));
    if version != 0 {
        return Err(ReadError::HeaderVersion(version));
    }
    let size = u64::from_le_bytes(std::array::from_fn(|i| header[8 + i]));
    let content = usize::try_from(size)
        .ok()
        .and_then(|size| rest.get(..size))
        .ok_or(truncated(size.saturating_add(HEADER_SIZE as u64)))?;
    if !has_magic(content, IDENTIFIER_OFFSET) {
        return Err(ReadError::Damaged("no MTL1 flatbuffer follows the header".into()));
    }
    Ok(content)
}
