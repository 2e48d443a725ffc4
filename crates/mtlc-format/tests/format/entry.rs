use mtlc_format::{executable::Executable, plan::Expr};
use mtlc_support::cache::entry::{checksum, decode, encode, read, unseal};
use proptest::{collection::vec, prelude::*, sample::Index};

use crate::{fixed_cases, full_executable};

proptest! {
    #![proptest_config(fixed_cases(256))]

    #[test]
    fn only_a_whole_entry_under_its_own_key_is_read(
        content in vec(any::<u8>(), 0..200),
        position: Index,
        flip in 1..=u8::MAX,
    ) {
        let key = blake3::hash(b"key");
        let mut file = [&content[..], &checksum(key, &content)].concat();
        prop_assert_eq!(unseal(key, file.clone()), Some(content));
        prop_assert_eq!(unseal(blake3::hash(b"other"), file.clone()), None);
        prop_assert_eq!(unseal(key, [&file[..], &[flip]].concat()), None);
        let position = position.index(file.len());
        prop_assert_eq!(unseal(key, file[..position].into()), None);
        file[position] ^= flip;
        prop_assert_eq!(unseal(key, file), None);
    }
}

#[test]
fn content_decodes_only_when_it_is_whole() {
    let content = encode(&full_executable()).unwrap();
    assert_eq!(decode(&content), Some(full_executable()));
    assert!((0..content.len()).all(|length| decode::<Executable>(&content[..length]).is_none()));
}

#[test]
fn content_that_nests_without_end_is_a_miss() {
    // Each level claims four billion operands.
    let level = b"\x81\xa5apply\x81\xa8operands\xdd\xff\xff\xff\xff";
    assert_eq!(decode::<Expr>(&level.repeat(100_000)), None);
}

#[cfg(unix)]
#[test]
fn a_pipe_in_place_of_an_entry_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("entry");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    assert_eq!(read(&path), None);
}
