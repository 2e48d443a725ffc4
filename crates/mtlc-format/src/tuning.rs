//! Tuned schedules: what a tuning file says, and what a compilation tells the search.

use std::fmt;

use mtlc_support::{Diagnostic, DiagnosticKind, Position, input::InputFile};
use serde::{Deserialize, Serialize};

/// The hexadecimal digits at the start of a key.
pub const KEY_DIGITS: usize = 16;

const HEADER: &str =
    "# Schedules that `mtlc tune` chose, by GPU and dispatch. Pass this file as --tuning.";
/// Stands for no parameters.
const DEFAULT: &str = "default";

/// A schedule's parameters, in the order in which it asks for them. With none, it is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Choice(pub Vec<(String, i64)>);

impl Choice {
    pub fn get(&self, name: &str) -> Option<i64> {
        self.0.iter().find(|(own, _)| own == name).map(|&(_, value)| value)
    }

    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has every parameter of `other`, with the same value.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|(name, value)| self.get(name) == Some(*value))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = Vec::from_iter(self.0.iter().map(|(name, value)| format!("{name}={value}")));
        f.write_str(&if words.is_empty() { DEFAULT.into() } else { words.join(" ") })
    }
}

/// The choice for one dispatch on one GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// What the device calls itself.
    pub gpu: String,
    /// That of a [`Site`], and for dynamic sizes an `@` and the [`size_class`] of each.
    pub key: String,
    pub choice: Choice,
    /// For people.
    pub comment: String,
    /// Where it stands in its file, counted from 1.
    pub line: u32,
}

impl Entry {
    /// The key of its site, and the classes of sizes that it is for. `None` if those are malformed.
    pub fn site(&self) -> (&str, Option<Vec<i64>>) {
        let Some((key, classes)) = self.key.split_once('@') else {
            return (&self.key, Some(Vec::new()));
        };
        let class = |word: &str| word.parse().ok().filter(|&most| size_class(most) == most);
        (key, classes.split(',').map(class).collect())
    }
}

/// A choice says little about sizes far from those that it was timed at. So it is for the sizes up
/// to a power of four, which this gives, that are larger than a quarter of it.
pub fn size_class(size: i64) -> i64 {
    (0..16).map(|exponent| 1 << (2 * exponent)).find(|&most| most >= size).unwrap_or(1 << 32)
}

/// What a compilation does beyond the default schedules.
#[derive(Clone, Debug, Default)]
pub struct Steering {
    /// Each becomes a variant of its dispatch.
    pub entries: Vec<Entry>,
    /// Whether sites list their candidates, and every dispatch is a choice in its plan.
    pub is_search: bool,
    /// Gives each dispatch a variant for all GPUs, which is a random one of its candidates.
    pub seed: Option<u64>,
}

/// A dispatch, or one of the variants that its schedule gives it: what one entry tunes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// A hash of what the dispatch computes, and after a dot the name of the variant.
    pub key: String,
    /// The places, among the dynamic sizes of its arguments, of those that may differ from each other.
    pub sizes: Vec<usize>,
    /// The kernel that stores its results.
    pub kernel: String,
    /// Its schedule and its inputs.
    pub description: String,
    /// The parameters that it has without tuning.
    pub default: Choice,
    /// In a search: the default and each entry's choice, with the candidates that are near it.
    pub candidates: Vec<(Choice, Vec<Choice>)>,
    /// The places among [`Steering::entries`] of those that it took.
    pub entries: Vec<usize>,
}

impl Site {
    /// The key of the entry for a launch with these dynamic `sizes`.
    pub fn key_at(&self, sizes: &[i64]) -> String {
        let classes =
            self.sizes.iter().filter_map(|&place| Some(size_class(*sizes.get(place)?).to_string()));
        format!("{}@{}", self.key, Vec::from_iter(classes).join(",")).trim_end_matches('@').into()
    }
}

/// The text of a tuning file, and its entries.
#[derive(Clone, Debug, Default)]
pub struct TuningFile {
    lines: Vec<String>,
    has_carriage_returns: bool,
    /// The name and the line of each `[GPU]`.
    pub sections: Vec<(String, u32)>,
    pub entries: Vec<Entry>,
}

impl TuningFile {
    pub fn parse(file: &InputFile) -> Result<Self, Diagnostic> {
        let error = |line, offset: usize, message: String| {
            let position = Position { file: file.name.clone(), line, column: offset as u32 + 1 };
            Diagnostic::new(DiagnosticKind::Invalid, Some(position), message)
        };
        if file.bytes.starts_with(b"\xff\xfe") || file.bytes.starts_with(b"\xfe\xff") {
            return Err(error(0, 0, "the tuning file is UTF-16".into()).help("save it as UTF-8"));
        }
        let mut parsed = Self::default();
        for (bytes, line) in file.bytes.split_inclusive(|&byte| byte == b'\n').zip(1..) {
            let text = str::from_utf8(bytes).map_err(|cause| {
                error(line, cause.valid_up_to(), "the tuning file is not UTF-8".into())
            })?;
            parsed.add_line(text, line).map_err(|(word, message)| {
                error(line, word.as_ptr().addr() - text.as_ptr().addr(), message)
                    .help("a tuning file has lines `[GPU]` and `KEY NAME=VALUE...`, as `mtlc tune` writes them")
            })?;
            parsed.has_carriage_returns |= text.ends_with("\r\n");
            parsed.lines.push(text.trim_end_matches(['\r', '\n']).to_owned());
        }
        Ok(parsed)
    }

    /// An error comes with the part of `text` that it is about.
    fn add_line<'a>(&mut self, text: &'a str, line: u32) -> Result<(), (&'a str, String)> {
        let text = text.trim();
        if let Some(rest) = text.strip_prefix('[') {
            let is_end = |at: &usize| rest[at + 1..].trim().chars().next().is_none_or(|c| c == '#');
            let end = rest.match_indices(']').map(|(at, _)| at).find(is_end);
            let name = end.map(|end| rest[..end].trim()).filter(|name| !name.is_empty());
            let name =
                name.ok_or((text, "expected the name of a GPU between `[` and `]`".into()))?;
            self.sections.push((name.into(), line));
            return Ok(());
        }
        let (content, comment) = text.split_once('#').unwrap_or((text, ""));
        let mut words = content.split_whitespace();
        let Some(key) = words.next() else { return Ok(()) };
        let hash = key.split(['.', '@']).next().unwrap_or_default();
        if hash.len() != KEY_DIGITS || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err((
                key,
                format!("expected a dispatch's key of {KEY_DIGITS} hexadecimal digits"),
            ));
        }
        let (gpu, _) =
            self.sections.last().ok_or((key, "this entry is under no `[GPU]`".into()))?;
        if let Some(Entry { line, .. }) = self.entry(gpu, key) {
            return Err((
                key,
                format!("line {line} has an entry for this dispatch and GPU already"),
            ));
        }
        let (words, mut choice) = (Vec::from_iter(words), Choice::default());
        if words.is_empty() {
            return Err((key, format!("expected parameters or `{DEFAULT}` after the key")));
        }
        for &word in words.iter().filter(|_| words != [DEFAULT]) {
            let pair =
                word.split_once('=').and_then(|(name, value)| Some((name, value.parse().ok()?)));
            let (name, value) = pair
                .filter(|(name, _)| !name.is_empty())
                .ok_or((word, "expected NAME=VALUE, with a whole number".into()))?;
            if choice.get(name).is_some() {
                return Err((word, format!("`{}` is set twice", name.escape_debug())));
            }
            choice.0.push((name.into(), value));
        }
        let comment = comment.trim().into();
        self.entries.push(Entry { gpu: gpu.clone(), key: key.into(), choice, comment, line });
        Ok(())
    }

    pub fn entry(&self, gpu: &str, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.gpu == gpu && entry.key == key)
    }

    /// The file's text with `entries`, which are for one GPU, in place of those with their keys. Every
    /// other line stays as it is.
    pub fn merged(&self, entries: &[Entry]) -> String {
        let mut lines = self.lines.clone();
        if lines.is_empty() {
            lines.push(HEADER.into());
        }
        let ending = if self.has_carriage_returns { "\r\n" } else { "\n" };
        let Some(Entry { gpu, .. }) = entries.first() else { return lines.join(ending) + ending };
        let sections = self.sections.iter().filter(|(name, _)| name == gpu).map(|&(_, line)| line);
        let own = self.entries.iter().filter(|entry| entry.gpu == *gpu).map(|entry| entry.line);
        let mut end = sections.chain(own).max().map(|line| line as usize).unwrap_or_else(|| {
            lines.extend([String::new(), format!("[{gpu}]")]);
            lines.len()
        });
        for Entry { key, choice, comment, .. } in entries {
            let text = format!("{key} {choice}  # {}", comment.replace(char::is_control, " "));
            match self.entry(gpu, key) {
                Some(earlier) => lines[earlier.line as usize - 1] = text,
                None => {
                    lines.insert(end, text);
                    end += 1;
                }
            }
        }
        lines.join(ending) + ending
    }
}
