//! Follows `#line`, and the markers that clang's preprocessor writes.

/// An index into the files, and a line.
pub type Origin = (usize, u32);

/// Where each line of a text came from.
pub struct Origins {
    pub files: Vec<String>,
    lines: Vec<Origin>,
}

impl Origins {
    pub fn new(text: &str) -> Self {
        let (mut written, mut lines, mut next) = (vec![String::new()], Vec::new(), (0, 1u32));
        for line in text.lines() {
            lines.push(next);
            next.1 = next.1.saturating_add(1);
            if let Some((number, file)) = marker(line) {
                let known = written.iter().position(|known| *known == file);
                next = (known.unwrap_or(written.len()), number);
                written.extend(known.is_none().then_some(file));
            }
        }
        Self { files: written, lines }
    }

    /// That of a line of the text, which counts from 1.
    pub fn origin(&self, line: u32) -> Origin {
        self.lines.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    /// The same with the file's name. There is none before the first marker.
    pub fn of(&self, line: u32) -> Option<(&str, u32)> {
        let (file, line) = self.origin(line);
        (file > 0).then(|| (&*self.files[file], line))
    }
}

/// Reads `#line 7 "file"` or `# 7 "file" 2`.
fn marker(line: &str) -> Option<(u32, String)> {
    let rest = line.strip_prefix('#')?;
    let (number, rest) = rest.trim_start_matches("line").trim_start().split_once(" \"")?;
    Some((number.parse().ok()?, unescape(rest.rsplit_once('"')?.0).replace(char::is_control, " ")))
}

/// The text that the inside of a string of C stands for.
pub fn unescape(text: &str) -> String {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// `text` in ASCII, for the inside of a string of C. Those of `special` are escaped too.
pub fn escape(text: &str, special: &[u8]) -> String {
    let spell = |byte: u8| match byte {
        b' '..=b'~' if !special.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(spell).collect()
}
