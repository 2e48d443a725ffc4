//! The tensors of a safetensors file.

use std::{
    borrow::Cow,
    collections::HashMap,
    fs::File,
    io::{self, Read},
    ops::Range,
    path::Path,
    sync::Mutex,
};

use mtlc_format::manifest;
use safetensors::{SafeTensors, tensor::Metadata};

use crate::{Error, sync::lock};

/// The most bytes that safetensors allows a header.
const MAX_HEADER: u64 = 100_000_000;

type Tensors = HashMap<String, Vec<u8>>;

pub enum Weights {
    /// A file that the caller gave in memory, and where each tensor is in it.
    Given(Cow<'static, [u8]>, HashMap<String, Range<usize>>),
    /// The tensors that are not yet on the device. They are read and not mapped, because any
    /// process may overwrite or truncate the file, and a mapping would follow that.
    Read(Mutex<Tensors>),
}

impl Weights {
    /// Reads the file at `path`, which must have this hash.
    pub fn open(path: &Path, hash: &str) -> Result<Self, Error> {
        let unreadable = |error| Error::io("read", path, error);
        let file = File::open(path).map_err(unreadable)?;
        let mut reader = Reader { file, hasher: blake3::Hasher::new() };
        let problem = match reader.tensors() {
            Ok(tensors) if manifest::spell_hash(reader.hasher.finalize()) == hash => {
                return Ok(Self::Read(tensors.into()));
            }
            Ok(_) => "belong to another executable, or were altered",
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                "are cut short or damaged, or belong to another executable"
            }
            Err(error) => return Err(unreadable(error)),
        };
        Err(Error::Manifest(format!("{}: these weights {problem}; compile again", path.display())))
    }

    pub fn new(file: Cow<'static, [u8]>) -> Result<Self, Error> {
        let (header, metadata) = SafeTensors::read_metadata(&file)
            .map_err(|error| Error::Manifest(format!("the weights are damaged: {error}")))?;
        let data = size_of::<u64>() + header;
        let tensors = metadata.tensors().into_iter();
        let ranges = tensors
            .map(|(name, info)| (name, data + info.data_offsets.0..data + info.data_offsets.1));
        Ok(Self::Given(file, ranges.collect()))
    }

    /// Gives a tensor to `upload`, if there is one of this name. Once that succeeds, it may be gone.
    pub fn hand_over<T>(
        &self,
        name: &str,
        upload: impl FnOnce(&[u8]) -> Result<T, Error>,
    ) -> Option<Result<T, Error>> {
        match self {
            Self::Given(file, ranges) => file.get(ranges.get(name)?.clone()).map(upload),
            Self::Read(tensors) => {
                let mut tensors = lock(tensors);
                Some(upload(tensors.get(name)?).inspect(|_| drop(tensors.remove(name))))
            }
        }
    }
}

/// Hashes the very bytes that it gives, so that a change while it reads cannot pass.
struct Reader {
    file: File,
    hasher: blake3::Hasher,
}

impl Reader {
    /// The error of a file that is not what it should be is `InvalidData`.
    fn tensors(&mut self) -> io::Result<Tensors> {
        let damaged = || io::Error::from(io::ErrorKind::InvalidData);
        let length = u64::from_le_bytes(self.next(8)?.try_into().map_err(|_| damaged())?);
        if length > MAX_HEADER {
            return Err(damaged());
        }
        let metadata: Metadata =
            serde_json::from_slice(&self.next(length)?).map_err(|_| damaged())?;
        // Parsing has checked that the tensors follow each other without gaps.
        let mut places = Vec::from_iter(metadata.tensors());
        places.sort_by_key(|(_, info)| info.data_offsets);
        let mut tensors = Tensors::new();
        for (name, info) in places {
            let (start, end) = info.data_offsets;
            tensors.insert(name, self.next((end - start) as u64)?);
        }
        if self.file.read(&mut [0])? == 0 { Ok(tensors) } else { Err(damaged()) }
    }

    fn next(&mut self, len: u64) -> io::Result<Vec<u8>> {
        // A damaged header must not take more memory than the file has bytes.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len.min(self.file.metadata()?.len()) as usize)?;
        if (&self.file).take(len).read_to_end(&mut bytes)? as u64 != len {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.hasher.update(&bytes);
        Ok(bytes)
    }
}
