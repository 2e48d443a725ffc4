//! From the names that users give kernels to the names of MSL functions.

mod reserved;

use std::{collections::HashSet, fmt};

use mtlc_spirv::Error;
use serde::{Deserialize, Serialize};

use crate::cross;

pub(crate) use self::reserved::is_reserved;

/// Longer names are cut, so that tools and file systems take them with room for a suffix.
const MAX_LENGTH: usize = 200;

/// An ASCII identifier that a kernel function may have in MSL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryPointName(String);

impl EntryPointName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for EntryPointName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Chooses an entry point for each of an executable's kernels, given in export order.
///
/// SPIRV-Cross's spelling is kept where it is legal: `a.b` gives `a_b`, `main` gives `main0`. A
/// reserved word that it misses gets a trailing `_`. Where results collide, a name that needed no
/// change keeps its spelling, then the earliest, and the others are numbered: `a_b_1`.
pub fn entry_point_names(
    kernels: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<EntryPointName>, Error> {
    let mut names = Vec::new();
    let mut taken = HashSet::new();
    let mut changed = Vec::new();
    for (index, kernel) in kernels.into_iter().enumerate() {
        let name = make_legal(&to_ascii(kernel.as_ref()).take(MAX_LENGTH).collect::<String>())?;
        if name != kernel.as_ref() || !taken.insert(name.clone()) {
            changed.push(index);
        }
        names.push(name);
    }
    changed.retain(|&index| !taken.insert(names[index].clone()));
    for index in changed {
        let stem = names[index].trim_end_matches('_').to_owned();
        for number in 1.. {
            names[index] = make_legal(&format!("{stem}_{number}"))?;
            if taken.insert(names[index].clone()) {
                break;
            }
        }
    }
    Ok(names.into_iter().map(EntryPointName).collect())
}

/// `name` with `_` for every character that no identifier may hold.
pub(crate) fn to_ascii(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
}

fn make_legal(ascii: &str) -> Result<String, Error> {
    let name = cross::entry_point_spelling(ascii)?;
    Ok(if name.is_empty() || name == "_" {
        "unnamed".to_owned()
    } else if reserved::has_reserved_prefix(&name) {
        format!("k_{}", name.trim_start_matches('_'))
    } else if is_reserved(&name) {
        name + "_"
    } else {
        name
    })
}
