//! Ranges of buffers: copied, filled, mapped and passed to kernels.

use mtlc_runtime::{
    Buffer, CpuMode, Device, ElementType, Error, Grid, MapMode, Program, RunOptions, Value,
};

use crate::fixture::{device, kernel, scalar};

fn contents(buffer: &Buffer) -> Vec<u8> {
    let mut bytes = vec![0xee; buffer.size()];
    buffer.read(0, &mut bytes).unwrap();
    bytes
}

fn numbered(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

pub fn check_copies_and_fills(device: &Device) {
    let mut model = numbered(24);
    let (buffer, other) =
        (Buffer::with_bytes(device, &model).unwrap(), Buffer::zeroed(device, 19).unwrap());
    for (from, to, len) in [0, 1, 4, 6, 8].into_iter().flat_map(|from| {
        [0, 3, 4, 8].into_iter().flat_map(move |to| [0, 1, 4, 7, 11].map(|len| (from, to, len)))
    }) {
        let source = buffer.range(from, len).unwrap();
        other.fill(&[0xaa]).unwrap();
        other.range(to, len).unwrap().copy_from(&source).unwrap();
        let mut expected = [0xaa; 19];
        expected[to..][..len].copy_from_slice(&model[from..][..len]);
        assert_eq!(contents(&other), expected, "{len} bytes from {from} to {to}");

        buffer.range(to, len).unwrap().copy_from(&source).unwrap();
        model.copy_within(from..from + len, to);
        assert_eq!(contents(&buffer), model, "{len} bytes from {from} to {to}");
        model = numbered(24);
        buffer.write(0, &model).unwrap();
    }

    let mut model = numbered(300_007);
    let buffer = Buffer::with_bytes(device, &model).unwrap();
    for (offset, pattern, count) in
        [(1, &[1, 2, 3][..], 100_001), (8, &[9], 299_998), (6, &[4, 5], 3)]
    {
        let sent = device.statistics().bytes_to_device;
        buffer.range(offset, pattern.len() * count).unwrap().fill(pattern).unwrap();
        assert!(device.statistics().bytes_to_device - sent < 70_000);
        model[offset..][..pattern.len() * count].copy_from_slice(&pattern.repeat(count));
        assert!(contents(&buffer) == model, "{pattern:?} at {offset}");
    }
}

pub fn check_mappings(device: &Device, is_copy: bool) {
    let buffer = Buffer::with_bytes(device, &numbered(64)).unwrap();
    let (part, is_refused) = (buffer.range(5, 7).unwrap(), |outcome| {
        matches!(outcome, Err(Error::Mapped { offset: 5, len: 7 }))
    });

    let mut readers = [0; 2].map(|_| part.map(MapMode::Read).unwrap());
    assert_eq!((readers[0].bytes(), readers[0].is_copy()), (&numbered(12)[5..], is_copy));
    assert_eq!(readers[0].bytes().as_ptr().addr() % 32, 5);
    assert!(readers[1].bytes_mut().is_none());
    assert_eq!(contents(&buffer), numbered(64));
    assert!(is_refused(buffer.write(11, &[0])) && is_refused(part.map(MapMode::Write).map(drop)));
    drop(readers);

    let mut mapping = part.map(MapMode::Write).unwrap();
    mapping.bytes_mut().unwrap()[1] = 99;
    assert!(is_refused(buffer.read(0, &mut [0; 6])) && is_refused(buffer.fill(&[0])));
    buffer.write(12, &[77]).unwrap();
    let mut neighbour = buffer.range(3, 2).unwrap().map(MapMode::Overwrite).unwrap();
    neighbour.bytes_mut().unwrap().fill(88);
    mapping.unmap().unwrap();
    drop(neighbour);
    assert_eq!(contents(&buffer)[2..14], [2, 88, 88, 5, 99, 7, 8, 9, 10, 11, 77, 13]);
}

/// The kernel adds its second array to its first.
pub fn check_arguments(device: &Device) {
    let fixture = kernel("for (int i = 0; i < words[0]; i++) out[i] += as_type<int>(real[i]);");
    let mut executable = fixture.constants(1).executable();
    executable.pipelines[0].immutable_bindings = vec![false, true];
    let module = device.load(Program::from_parts(executable, None, None).unwrap());
    let numbers = Vec::from_iter(0..200i32);
    let bytes = |numbers: &[i32]| Vec::from_iter(numbers.iter().flat_map(|it| it.to_le_bytes()));
    let add = |to: usize, from: usize, count: usize| {
        let buffer = Buffer::with_bytes(device, &bytes(&numbers)).unwrap();
        let array = |at: usize| {
            let range = buffer.range(4 * at, 4 * count).unwrap();
            Value::in_buffer(ElementType::I32, vec![count as u64], &range).unwrap()
        };
        let mut arguments = [array(to), array(from), scalar(ElementType::I32, count as i64)];
        let copied = device.statistics().bytes_copied;
        module.dispatch("k", &mut arguments, Grid::Threadgroups([1; 3]), &RunOptions::default())?;
        let mut expected = numbers.clone();
        (0..count).for_each(|index| expected[to + index] += expected[from + index]);
        assert_eq!(contents(&buffer), bytes(&expected), "{count} from {from} to {to}");
        Ok::<_, Error>(device.statistics().bytes_copied - copied)
    };
    // Ranges at multiples of 256 bytes are used in place, even where they overlap.
    assert_eq!([add(64, 128, 3), add(64, 0, 100), add(192, 0, 0)].map(Result::unwrap), [0; 3]);
    assert_eq!([add(0, 7, 3), add(7, 0, 3), add(5, 5, 3)].map(Result::unwrap), [12, 24, 24]);
    for (to, from) in [(1, 0), (0, 1), (2, 3)] {
        let error = add(to, from, 3).unwrap_err().to_string();
        assert!(error.contains("do not both start at a multiple of 256"), "{error}");
    }
}

#[test]
fn ranges_work_on_the_cpu_device() {
    for device in [CpuMode::Exact, CpuMode::Harsh].map(device) {
        check_copies_and_fills(&device);
        check_mappings(&device, false);
        check_arguments(&device);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ranges_work_on_vulkan() {
    let device = Device::open("vulkan").expect("lavapipe is missing");
    check_copies_and_fills(&device);
    check_mappings(&device, true);
}

#[test]
fn ranges_that_do_not_suit_are_refused() {
    let buffer = Buffer::zeroed(&device(CpuMode::Exact), 12).unwrap();
    let (part, foreign) = (buffer.range(4, 6).unwrap(), Buffer::zeroed(&device(CpuMode::Exact), 6));
    for (outcome, problem) in [
        (part.range(4, 3).map(drop), "3 bytes at offset 4 are not inside a buffer of 6"),
        (part.range(usize::MAX, 2).map(drop), "are not inside"),
        (part.write(5, &[0, 0]), "are not inside"),
        (part.fill(&[]), "a pattern of 0 bytes"),
        (part.fill(&[0; 4]), "a pattern of 4 bytes cannot fill 6"),
        (part.copy_from(&buffer), "it has 12 bytes, and the target 6"),
        (part.copy_from(&foreign.unwrap()), "belongs to another device"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    assert_eq!(part.range(1, 2).unwrap(), buffer.range(5, 2).unwrap());
}
