//! What is known of a kernel beside its code: the names and lines of its source.

use std::{collections::HashMap, sync::Arc};

use mtlc_format::{
    element::ElementType,
    executable::{Executable, Pipeline},
    manifest::{
        Argument, Kernel,
        source_map::{Array, SourceMap},
    },
};
use mtlc_msl_syntax::{Lexer, Origins, Token, is_hand_written};

use super::{Object, Site};

/// How many bytes of a line are shown.
const MAX_EXCERPT: usize = 200;

/// The kernel that is checked.
pub struct Subject {
    pub(super) pipeline: Pipeline,
    /// There are none without a manifest.
    bindings: Vec<Binding>,
    /// Whether mtlc compiled it, so that compiling again can give a map.
    has_manifest: bool,
    map: Option<SourceMap>,
    /// The files of the map that the executable embeds.
    files: HashMap<String, Vec<u8>>,
    msl: Arc<str>,
    /// Present if the MSL is hand-written.
    origins: Option<Origins>,
    /// The threadgroup variables of its library.
    variables: Vec<String>,
    /// The bindings that the MSL declares `coherent(device)`.
    coherent: Vec<u32>,
}

struct Binding {
    argument: usize,
    name: Option<String>,
    element_size: Option<u64>,
}

/// A line of the source, or failing that of the MSL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Place {
    /// An index into the map's files.
    file: Option<u32>,
    line: u32,
    column: u32,
}

impl Subject {
    /// A pipeline of `executable`, whose library has this text and these threadgroup variables.
    pub fn new(
        executable: &Executable,
        pipeline: &Pipeline,
        kernel: Option<&Kernel>,
        msl: Arc<str>,
        variables: Vec<String>,
        coherent: Vec<u32>,
    ) -> Self {
        let arguments = kernel.iter().flat_map(|kernel| kernel.arguments.iter().enumerate());
        let bindings = arguments.filter_map(|(argument, kind)| {
            let size = |element: ElementType| element.size() as u64;
            let (name, element_size) = match kind {
                Argument::Buffer(ty) => (None, Some(size(ty.element))),
                Argument::Opaque(buffer) => (buffer.name.clone(), buffer.element.map(size)),
                Argument::Pointer(pointer) => {
                    (Some(pointer.name.clone()), pointer.size.map(u64::from))
                }
                Argument::Image(image) => {
                    (Some(image.name.clone()), image.format.map(|format| format.size() as u64))
                }
                Argument::Scalar { .. } | Argument::Value(_) | Argument::Sampler(_) => return None,
            };
            Some(Binding { argument, name, element_size: element_size.filter(|&size| size > 0) })
        });
        let map = kernel.and_then(|kernel| kernel.source_map.clone());
        let files = executable.source_files.iter();
        let files = files.filter(|file| map.iter().any(|map| map.files.contains(&file.path)));
        Self {
            pipeline: pipeline.clone(),
            bindings: bindings.collect(),
            has_manifest: kernel.is_some(),
            files: files.map(|file| (file.path.clone(), file.content.clone())).collect(),
            map,
            origins: is_hand_written(&msl).then(|| Origins::new(&msl)),
            msl,
            variables,
            coherent,
        }
    }

    pub fn is_hand_written(&self) -> bool {
        is_hand_written(&self.msl)
    }

    /// Whether plain accesses to `object` can pass data between threadgroups.
    pub(super) fn is_coherent(&self, object: Object) -> bool {
        matches!(object, Object::Binding(binding) if self.coherent.contains(&(binding as u32)))
    }

    /// The array of the source that the line accesses, and its number.
    pub(super) fn array_at(&self, site: Site) -> Option<(u16, &Array)> {
        let map = self.map.as_ref()?;
        let number = map.at(site.line)?.array?;
        Some((number as u16, map.arrays.get(number as usize)?))
    }

    pub(super) fn place(&self, site: Site) -> Place {
        let entry = self.map.as_ref().and_then(|map| map.at(site.line));
        match entry.and_then(|entry| entry.at) {
            Some([file, line, column]) => Place { file: Some(file), line, column },
            None => Place { file: None, line: site.line, column: 0 },
        }
    }

    /// A message in the form of a compiler's, above its line if that is at hand.
    pub(super) fn paragraph(&self, site: Site, label: &str, message: &str) -> String {
        let Place { file, line, column } = self.place(site);
        let name = file.and_then(|file| self.map.as_ref()?.files.get(file as usize));
        let origin = self.origins.as_ref().and_then(|origins| origins.of(line));
        let (name, number, text) = match (name, origin) {
            (Some(name), _) => (name.clone(), line, self.files.get(name).map(Vec::as_slice)),
            (None, Some((name, number))) => (name.to_owned(), number, Some(self.msl.as_bytes())),
            (None, None) => {
                let name = format!("MSL of library {}", self.pipeline.library_ordinal);
                (name, line, Some(self.msl.as_bytes()))
            }
        };
        let column = if column > 0 { format!(":{column}") } else { String::new() };
        let excerpt = text.and_then(|text| line_of(text, line)).map_or_else(String::new, |text| {
            let text = text.trim_ascii();
            let shown = String::from_utf8_lossy(&text[..text.len().min(MAX_EXCERPT)]);
            let rest = if text.len() > MAX_EXCERPT { "..." } else { "" };
            format!("\n    {}{rest}", shown.replace(char::is_control, " ").replace('\u{feff}', ""))
        });
        format!("{name}:{number}{column}: {label}: {message}{excerpt}")
    }

    /// How to get better places than those in the MSL.
    pub(super) fn advice(&self) -> Option<String> {
        let print = format!("`mtlc inspect --msl {}` prints the MSL", self.pipeline.name);
        match (&self.map, self.has_manifest) {
            _ if self.origins.is_some() => None,
            (Some(map), _) if !map.files.is_empty() => None,
            (Some(_), _) => Some(format!("the input has no lines for this kernel; {print}")),
            (None, true) => Some(format!("for the source's lines and names use `-g 2`; {print}")),
            (None, false) => Some(print),
        }
    }

    /// What to call `object`, as the line at `site` uses it, and the bytes of one of its elements.
    /// No object stands for an array that is not shared.
    pub(super) fn name(&self, object: Option<Object>, site: Site) -> (String, Option<u64>) {
        let array = self.array_at(site).map(|(_, array)| array);
        let element_size = array.map(|array| array.element_size).filter(|&size| size > 0);
        let own_name = array.and_then(|array| array.name.as_deref());
        match object {
            Some(Object::Binding(binding)) => {
                let Some(Binding { argument, name, element_size }) = self.bindings.get(binding)
                else {
                    return (format!("binding {binding}"), None);
                };
                let mapped = self.map.as_ref().and_then(|map| map.bindings.get(binding)?.as_ref());
                let name = match name.as_ref().or(mapped) {
                    Some(name) => format!("`{name}` (argument {argument})"),
                    None => format!("argument {argument}"),
                };
                (name, *element_size)
            }
            Some(Object::Variable(number)) => {
                let name = own_name.unwrap_or_else(|| self.as_in_source(&self.variables[number]));
                (format!("threadgroup variable `{name}`"), element_size)
            }
            None => {
                let name = own_name.or_else(|| Some(self.as_in_source(self.word_at(site)?)));
                (name.map_or("an array".into(), |name| format!("`{name}`")), element_size)
            }
        }
    }

    fn word_at(&self, site: Site) -> Option<&str> {
        let line = self.msl.lines().nth((site.line as usize).checked_sub(1)?)?;
        let rest = line.get((site.column as usize).checked_sub(1)?..)?;
        Lexer::new(rest).next().filter(Token::is_word).map(|word| word.text)
    }

    /// mtlc appends a number to each name, which matters only to a reader of the MSL.
    fn as_in_source<'a>(&self, name: &'a str) -> &'a str {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('_');
        stem.filter(|stem| self.map.is_some() && !stem.is_empty()).unwrap_or(name)
    }
}

fn line_of(text: &[u8], number: u32) -> Option<&[u8]> {
    text.split(|&byte| byte == b'\n').nth((number as usize).checked_sub(1)?)
}
