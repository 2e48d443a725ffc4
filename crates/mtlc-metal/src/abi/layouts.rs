//! Reads what clang prints for `-fdump-record-layouts`.

use std::collections::HashMap;

pub struct Layouts<'a> {
    /// Structs of different functions can have one name.
    pub records: Vec<Record<'a>>,
    by_name: HashMap<&'a str, usize>,
}

#[derive(Default)]
pub struct Record<'a> {
    pub name: &'a str,
    pub is_union: bool,
    pub has_bit_fields: bool,
    pub size: u64,
    pub fields: Vec<Field<'a>>,
}

/// A member or a base.
pub struct Field<'a> {
    pub offset: u64,
    pub ty: &'a str,
    /// Empty for a base, and for a struct or a union without one.
    pub name: &'a str,
}

impl<'a> Layouts<'a> {
    pub fn new(dump: &'a str) -> Self {
        let mut records: Vec<Record> = Vec::new();
        for (offset, text) in dump.lines().filter_map(|line| line.split_once(" | ")) {
            let (offset, depth) = (offset.trim(), text.len() - text.trim_start().len());
            match (records.last_mut(), depth) {
                (Some(record), _) if offset.is_empty() => {
                    let size = text.strip_prefix("[sizeof=").and_then(|it| it.split_once(','));
                    record.size = size.and_then(|(it, _)| it.parse().ok()).unwrap_or(record.size);
                }
                (_, 0) => records.push(Record {
                    name: bare(text.trim_end_matches(" (empty)")),
                    is_union: text.starts_with("union "),
                    ..Record::default()
                }),
                (Some(record), 2) => match offset.parse() {
                    Ok(offset) => record.fields.extend(field(offset, &text[2..])),
                    Err(_) => record.has_bit_fields = true,
                },
                _ => {}
            }
        }
        let by_name = records.iter().enumerate().map(|(at, record)| (record.name, at)).collect();
        Self { records, by_name }
    }

    /// The struct that a field's type names.
    pub fn find(&self, ty: &str) -> Option<&Record<'a>> {
        self.by_name.get(bare(ty)).map(|&at| &self.records[at])
    }
}

fn field(offset: u64, text: &str) -> Option<Field<'_>> {
    let text = text.trim_end_matches(" (empty)");
    let (ty, name) = text.rsplit_once(' ')?;
    Some(Field { offset, ty, name: if name == "(base)" { "" } else { name } })
}

/// A type without the words before its name.
pub fn bare(mut ty: &str) -> &str {
    for word in ["const ", "volatile ", "struct ", "class ", "union "] {
        ty = ty.trim_start_matches(word);
    }
    ty
}

/// The template arguments of a type, which are numbers.
pub fn numbers(ty: &str) -> Vec<i64> {
    let inside = ty.split_once('<').map_or("", |(_, rest)| rest.trim_end_matches('>'));
    inside.split(", ").filter_map(|it| it.trim_end_matches(['L', 'U']).parse().ok()).collect()
}
