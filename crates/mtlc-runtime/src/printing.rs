//! The buffer of a kernel that prints, and the text of its [records](mtlc_format::printing).

mod conversions;

use std::{
    env,
    ffi::{c_int, c_void},
    io::{self, Write},
    ptr,
    sync::{Arc, LazyLock},
};

use mtlc_format::printing::{CAPACITY, DROPPED, HEADER_WORDS, MAX_WORDS, Printed, Prints, USED};

use self::conversions::Argument;
use crate::{
    Error, log,
    session::{Session, Storage},
};

const SIZE_VARIABLE: &str = "MTLC_PRINTF_BUFFER";
const DEFAULT_SIZE: usize = 4 << 20;

/// What takes the text of one dispatch in place of standard output.
pub type Printer = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// The bytes of records that one dispatch can print: `MTLC_PRINTF_BUFFER`, or 4 MiB without it.
pub fn print_buffer_size() -> Result<usize, Error> {
    static SIZE: LazyLock<Result<usize, String>> = LazyLock::new(|| {
        let Some(text) = env::var_os(SIZE_VARIABLE).filter(|text| !text.is_empty()) else {
            return Ok(DEFAULT_SIZE);
        };
        let most = 4 * (MAX_WORDS - HEADER_WORDS);
        let size = text.to_str().and_then(|text| text.parse().ok()).filter(|&size| size <= most);
        size.ok_or_else(|| {
            format!("{SIZE_VARIABLE} is `{}`, not a number of bytes up to {most}", text.display())
        })
    });
    SIZE.clone().map_err(Error::Value)
}

/// Runs `dispatch` with the buffer, waits for it, and prints. A dispatch that is timed prints nothing.
pub fn with_buffer(
    session: &Session<'_>,
    (kernel, prints): (&str, &Prints),
    printer: Option<&Printer>,
    dispatch: impl FnOnce(&Storage) -> Result<(), Error>,
) -> Result<(), Error> {
    if session.is_timing() {
        return dispatch(&session.allocate(4 * HEADER_WORDS)?);
    }
    let capacity = print_buffer_size()? / 4;
    let buffer = session.allocate(4 * (HEADER_WORDS + capacity))?;
    session.write(&buffer, 4 * CAPACITY, &(capacity as u32).to_le_bytes())?;
    let outcome = dispatch(&buffer);
    // What a kernel printed before it failed may say why. After other errors it may still be running.
    if !matches!(outcome, Ok(()) | Err(Error::Fault { .. } | Error::Check { .. })) {
        return outcome;
    }
    let read = |first: usize, count: usize| -> Result<Vec<u32>, Error> {
        let bytes = session.read(&buffer, 4 * first, 4 * count)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    };
    let printed = read(0, HEADER_WORDS).and_then(|header| {
        let text = format(prints, &read(HEADER_WORDS, capacity.min(header[USED] as usize))?);
        match printer {
            Some(printer) => printer(&text),
            None => to_standard_output(&text)?,
        }
        if header[DROPPED] > 0 {
            log::say(format_args!(
                "kernel `{kernel}` filled its {} bytes for printing, and {} calls of printf were \
                 dropped; {SIZE_VARIABLE}=BYTES gives it more",
                4 * capacity,
                header[DROPPED]
            ));
        }
        Ok(())
    });
    outcome.and(printed)
}

fn to_standard_output(text: &[u8]) -> Result<(), Error> {
    unsafe extern "C" {
        fn fflush(stream: *mut c_void) -> c_int;
    }
    if text.is_empty() {
        return Ok(());
    }
    // SAFETY: A null stream means all of them. What a host in C has printed must come first.
    unsafe { fflush(ptr::null_mut()) };
    let mut out = io::stdout().lock();
    match out.write_all(text).and_then(|()| out.flush()) {
        // A reader that has seen enough is no reason to lose the kernel's results.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write", "standard output".as_ref(), error))
        }
        _ => Ok(()),
    }
}

/// The text of `records`, which end at the first word that starts none.
fn format(prints: &Prints, mut records: &[u32]) -> Vec<u8> {
    let strings = prints.strings.iter().flat_map(|string| string.bytes().iter().chain(&[0]));
    let strings: Vec<u8> = strings.copied().collect();
    let string = |offset: u32| {
        let rest = strings.get(offset as usize..).unwrap_or(b"(null)");
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    };
    let mut text = Vec::new();
    while let [number, format, rest @ ..] = records
        && let Some(call) = prints.calls.get((*number as usize).wrapping_sub(1))
        && let Some((mut words, rest)) =
            rest.split_at_checked(call.iter().map(|argument| argument.words()).sum())
    {
        let arguments = call.iter().map(|&argument| {
            let words = words.split_off(..argument.words()).unwrap_or_default();
            match argument {
                Printed::String => Argument::String(string(words[0]), words[0]),
                Printed::Number { element, .. } => Argument::Numbers(element, words),
            }
        });
        conversions::write(&mut text, string(*format), arguments);
        records = rest;
    }
    text
}
