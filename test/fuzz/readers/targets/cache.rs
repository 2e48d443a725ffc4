//! Cache entries. An input is an entry's content, and gets the right checksum here.

#![no_main]

use std::fmt::Debug;

use libfuzzer_sys::fuzz_target;
use mtlc_format::{
    executable::{Executable, Library},
    manifest::{Argument, Frame, Manifest, Requirements},
    target::Container,
};
use mtlc_fuzz_readers::conclude;
use mtlc_support::cache::entry;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

fuzz_target!(|content: &[u8]| conclude(check(content)));

fn check(content: &[u8]) -> Result<(), String> {
    let key = blake3::hash(b"key");
    assert_eq!(entry::unseal(key, content.into()), None);
    let mut file = [content, &entry::checksum(key, content)].concat();
    let unsealed = entry::unseal(key, file.clone()).expect("the checksum is right");
    assert_eq!(unsealed, content);
    assert_eq!(entry::unseal(blake3::hash(b"another key"), file.clone()), None);
    let position = usize::from(u16::from_le_bytes(*file.last_chunk().unwrap())) % file.len();
    assert_eq!(entry::unseal(key, file[..position].into()), None);
    file[position] ^= 1;
    assert_eq!(entry::unseal(key, file), None);

    if let Some(Products { executable, manifest, .. }) = decode(&unsealed) {
        // What a hit goes on to do.
        if let Ok(bytes) = executable.to_bytes(Container::Bare) {
            Executable::from_bytes(&bytes).expect("what is written can be read");
        }
        manifest.to_json();
        return Ok(());
    }
    decode::<(CompiledLibrary, Anchors)>(&unsealed).map(drop).ok_or("it does not decode".into())
}

fn decode<T: Debug + DeserializeOwned + PartialEq + Serialize>(content: &[u8]) -> Option<T> {
    let value = entry::decode(content)?;
    // In a few spellings, a value nests less than in the one that is written.
    if let Some(again) = entry::decode::<T>(&entry::encode(&value).unwrap()) {
        assert_eq!(again, value);
    }
    Some(value)
}

// The compiler's own types are in crates that link MLIR. Their decoders are derived, as are these.

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Products {
    executable: Executable,
    manifest: Manifest,
    weights: Option<ByteBuf>,
    spirv: Vec<(String, Spirv)>,
    library_names: Vec<String>,
    ir: Option<String>,
    warnings: Vec<Diagnostic>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct CompiledLibrary {
    library: Library,
    kernels: Vec<CompiledKernel>,
    warnings: Vec<Diagnostic>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct CompiledKernel {
    interface: Interface,
    spirv: Spirv,
    schedule: Option<String>,
    lowered_ir: Option<String>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Interface {
    threadgroup_size: [u32; 3],
    arguments: Vec<Argument>,
    immutable_bindings: Vec<bool>,
    constant_count: u32,
    requires: Requirements,
    frame: Option<Frame>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Spirv {
    words: Vec<u32>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Diagnostic {
    message: String,
    position: Option<Position>,
    notes: Vec<(Option<Position>, String)>,
    help: Option<String>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Position {
    file: String,
    line: u32,
    column: u32,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Anchors {
    places: Vec<Vec<usize>>,
    unknown: Vec<usize>,
}
