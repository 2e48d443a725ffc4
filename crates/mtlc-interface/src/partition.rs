//! Groups kernels into partitions, each of which becomes one library.
//!
//! Names alone decide, so reordering the input changes nothing and editing a kernel moves no other.

use std::collections::BTreeMap;

use mtlc_format::target::Partitioning;

/// The most work in one automatic partition, counted in hand-written kernels. Each partition costs
/// two runs of Apple's tools, and is compiled by one worker.
const CAPACITY: usize = 16;
/// The id of the partition that holds all kernels, and the stem of those that it splits into.
const PRIMARY: &str = "primary";

/// What decides a kernel's partition.
pub struct Member<'a> {
    /// No other member has it.
    pub name: &'a str,
    /// The work of compiling it, counted in hand-written kernels.
    pub weight: usize,
    /// The partition that the source puts it in.
    pub pin: Option<&'a str>,
}

/// The kernels of each partition, by its id.
pub fn group<T>(kernels: Vec<(T, Member<'_>)>, how: Partitioning) -> BTreeMap<String, Vec<T>> {
    let (mut groups, mut free) = (BTreeMap::<_, Vec<T>>::new(), Vec::new());
    for (kernel, Member { name, weight, pin }) in kernels {
        let id = match (pin, how) {
            (Some(id), _) => id.to_owned(),
            (None, Partitioning::Kernel) => format!("kernel.{name}"),
            (None, Partitioning::Module) => PRIMARY.to_owned(),
            (None, _) => {
                free.push((kernel, weight, blake3::hash(name.as_bytes())));
                continue;
            }
        };
        groups.entry(id).or_default().push(kernel);
    }
    split(free, String::new(), &mut groups);
    groups
}

/// Halves a group by the next bit of its names' hashes until it fits.
fn split<T>(
    kernels: Vec<(T, usize, blake3::Hash)>,
    bits: String,
    groups: &mut BTreeMap<String, Vec<T>>,
) {
    let bit = bits.len();
    if kernels.iter().map(|(_, weight, _)| weight).sum::<usize>() > CAPACITY && bit < 256 {
        let (ones, zeros) = kernels
            .into_iter()
            .partition(|(.., hash)| hash.as_bytes()[bit / 8] >> (bit % 8) & 1 == 1);
        split(zeros, format!("{bits}0"), groups);
        split(ones, format!("{bits}1"), groups);
    } else if !kernels.is_empty() {
        let id = if bits.is_empty() { PRIMARY.to_owned() } else { format!("{PRIMARY}.{bits}") };
        groups.entry(id).or_default().extend(kernels.into_iter().map(|(kernel, ..)| kernel));
    }
}
