//! The weights file, in pieces. A model's weights stay in its mapped files until they are written.

use std::{
    cmp::Reverse,
    io::{self, Write},
    sync::OnceLock,
};

use mtlc_format::{element::ElementType, manifest};
use mtlc_onnx::Bytes;
use mtlc_tensor::plan::Weights;
use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// The most bytes between two reports of progress.
const STEP: usize = 16 << 20;

/// A safetensors file.
#[derive(Default)]
pub(crate) struct WeightsFile {
    pieces: Vec<Bytes>,
    hash: OnceLock<String>,
    joined: OnceLock<Vec<u8>>,
}

impl WeightsFile {
    /// The file for `weights`, if there are any. Those that lie in one of `mapped` are not copied.
    pub fn lay_out(weights: &Weights, mapped: &[Bytes]) -> Result<Option<Self>, Error> {
        let mut tensors = Vec::from_iter(weights.tensors());
        if tensors.is_empty() {
            return Ok(None);
        }
        // With the widest elements first, each tensor is aligned.
        tensors.sort_by_key(|weight| (Reverse(dtype(weight.element)), &weight.name));
        let (mut entries, mut pieces, mut end) = (Vec::new(), vec![Bytes::new()], 0);
        for weight in tensors {
            let (bytes, start) = (&*weight.bytes, end);
            end += bytes.len();
            let (dtype, shape) = (dtype(weight.element), weight.shape.clone());
            entries.push((
                weight.name.clone(),
                TensorInfo { dtype, shape, data_offsets: (start, end) },
            ));
            let home = mapped.iter().find(|file| file.as_ptr_range().contains(&bytes.as_ptr()));
            pieces
                .push(home.map_or_else(|| Bytes::copy_from_slice(bytes), |it| it.slice_ref(bytes)));
        }
        let failed =
            |error: String| Error::Internal(format!("cannot lay out the weights: {error}"));
        let metadata = Metadata::new(None, entries).map_err(|error| failed(error.to_string()))?;
        let mut header =
            serde_json::to_vec(&metadata).map_err(|error| failed(error.to_string()))?;
        header.resize(header.len().next_multiple_of(8), b' ');
        pieces[0] = [&(header.len() as u64).to_le_bytes(), &header[..]].concat().into();
        Ok(Some(Self { pieces, ..Self::default() }))
    }

    pub fn len(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    /// The hash by which the manifest names it.
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| {
            let mut hasher = blake3::Hasher::new();
            self.pieces.iter().for_each(|piece| _ = hasher.update(piece));
            manifest::spell_hash(hasher.finalize())
        })
    }

    /// All of it in memory.
    pub fn joined(&self) -> &[u8] {
        self.joined.get_or_init(|| self.pieces.concat())
    }

    /// Whether writing it takes long enough to be worth a second thread.
    pub fn is_large(&self) -> bool {
        self.len() > STEP
    }

    /// `progress` gets the bytes that are done, and all of them.
    pub fn write(&self, file: &mut dyn Write, progress: &dyn Fn(usize, usize)) -> io::Result<()> {
        let (mut done, total) = (0, self.len());
        self.pieces.iter().flat_map(|piece| piece.chunks(STEP)).try_for_each(|part| {
            file.write_all(part)?;
            done += part.len();
            progress(done, total);
            Ok(())
        })
    }
}

impl Serialize for WeightsFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.joined())
    }
}

impl<'de> Deserialize<'de> for WeightsFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes: Vec<u8> = serde_bytes::deserialize(deserializer)?;
        Ok(Self { pieces: vec![bytes.into()], ..Self::default() })
    }
}

fn dtype(element: ElementType) -> Dtype {
    match element {
        ElementType::I1 => Dtype::BOOL,
        ElementType::I8 => Dtype::I8,
        ElementType::I16 => Dtype::I16,
        ElementType::I32 | ElementType::Index => Dtype::I32,
        ElementType::I64 => Dtype::I64,
        ElementType::F16 => Dtype::F16,
        ElementType::BF16 => Dtype::BF16,
        ElementType::F32 => Dtype::F32,
        ElementType::F64 => Dtype::F64,
        other => unreachable!("safetensors has no type for {other}"),
    }
}
