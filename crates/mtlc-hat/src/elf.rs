//! Puts the weights into a library that was linked with a placeholder for them.
//!
//! The assembler and the linker would each copy the weights, which takes several times as long as
//! compiling a model. Where they are a segment of their own at the end of the library's memory, as
//! large data is on x86-64, that segment can grow with no other change.

/// What is linked instead of the weights.
pub const PLACEHOLDER: &[u8] = b"the place of the weights of a HAT package";

/// The alignment of the weights, as weights.c has it.
pub const PAGE: usize = 4096;

/// The start of a little-endian ELF file with 64-bit addresses.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
/// The type of a segment that is loaded.
const LOAD: usize = 1;

/// Where a number is in a header, and its bytes.
type Field = (usize, usize);

/// The start, the size of an entry, and their number.
const SEGMENTS: [Field; 3] = [(32, 8), (54, 2), (56, 2)];
const SECTIONS: [Field; 3] = [(40, 8), (58, 2), (60, 2)];
const SEGMENT_TYPE: Field = (0, 4);
const SEGMENT_OFFSET: Field = (8, 8);
const SEGMENT_ADDRESS: Field = (16, 8);
const SEGMENT_SIZES: [Field; 2] = [(32, 8), (40, 8)];
const SEGMENT_ALIGNMENT: Field = (48, 8);
const SECTION_ADDRESS: Field = (16, 8);
const SECTION_OFFSET: Field = (24, 8);
const SECTION_SIZE: Field = (32, 8);

/// `library`, changed so that the `len` bytes that are written after it take the placeholder's place.
/// It is padded to at least `least` bytes. `None` if the linker did not put the placeholder last.
pub fn make_room(mut library: Vec<u8>, len: usize, least: usize) -> Option<Vec<u8>> {
    let get = |header: usize, (at, size): Field| {
        let bytes = library.get(header.checked_add(at)?..)?.get(..size)?;
        Some(bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    let headers = |table: [Field; 3]| {
        let [start, size, count] = table.map(|field| get(0, field).unwrap_or(0));
        (0..count).map(move |index| start.saturating_add(index * size))
    };
    let loaded = headers(SEGMENTS).filter(|&header| get(header, SEGMENT_TYPE) == Some(LOAD));
    let segment = loaded.max_by_key(|&header| get(header, SEGMENT_ADDRESS))?;
    let (address, offset) = (get(segment, SEGMENT_ADDRESS)?, get(segment, SEGMENT_OFFSET)?);
    let size = get(segment, SEGMENT_SIZES[0])?;
    let section = headers(SECTIONS).find(|&header| {
        (get(header, SECTION_ADDRESS), get(header, SECTION_SIZE)) == (Some(address), Some(size))
    })?;
    let padding = library.get(offset..)?.get(..size)?.strip_suffix(PLACEHOLDER)?.to_vec();
    if !library.starts_with(MAGIC) || get(segment, SEGMENT_SIZES[1]) != Some(size) {
        return None;
    }

    let alignment = get(segment, SEGMENT_ALIGNMENT)?;
    let within_page = address.checked_rem(alignment)?;
    let page = library.len().max(least.saturating_sub(within_page + padding.len()));
    let start = page.checked_next_multiple_of(alignment)? + within_page;
    let len = padding.len() + len;
    library.resize(start, 0);
    library.extend(padding);
    for (header, (at, size), number) in [
        (segment, SEGMENT_OFFSET, start),
        (segment, SEGMENT_SIZES[0], len),
        (segment, SEGMENT_SIZES[1], len),
        (section, SECTION_OFFSET, start),
        (section, SECTION_SIZE, len),
    ] {
        library[header + at..][..size].copy_from_slice(&(number as u64).to_le_bytes());
    }
    Some(library)
}
