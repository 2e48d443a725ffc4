//! From the names that users give to identifiers of C.

use std::{collections::HashSet, sync::LazyLock};

/// Longer names are cut.
const MAX_LENGTH: usize = 200;

static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let lines = include_str!("reserved.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace).collect()
});

/// What the C library puts after one function's name to make another's.
const VARIANTS: [&str; 11] =
    ["f", "l", "f32", "f64", "f128", "f32x", "f64x", "64", "_r", "_l", "_unlocked"];

/// How whole families of names start, in the system's libraries and in the runtime.
const FAMILIES: &str = "aio_ argp_ argz_ blake3_ clnt_ cnd_ dispatch_ envz_ epoll_ ether_ fmaximum \
    fminimum gnu_ inet6_ inet_ mach_ mq_ mtx_ ns_ objc_ obstack_ os_ pkey_ pmap_ posix_ pthread_ \
    re_ res_ rust_ sched_ sem_ stdc_ svc thrd_ tss_ xdr";

/// Refuses a prefix that would not stay as it is at the start of a name.
pub fn check_prefix(prefix: &str) -> Result<(), String> {
    let name = format!("{prefix}a");
    if identifier(&name) == name {
        return Ok(());
    }
    Err(format!(
        "{prefix:?} cannot start a name in C; use letters, digits and single underscores, \
         and start with a letter but not with `mtlc_`"
    ))
}

/// `name` as an identifier outside the name spaces of the implementation and of mtlc.
pub fn identifier(name: &str) -> String {
    let mut text = String::new();
    for character in name.chars().take(MAX_LENGTH) {
        if character.is_ascii_alphanumeric() {
            text.push(character);
        } else if !text.ends_with('_') {
            text.push('_');
        }
    }
    let is_free = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.to_ascii_lowercase().starts_with("mtlc_");
    if is_free { text } else { format!("k_{}", text.trim_start_matches('_')) }
}

/// Whether a function of this name could clash with the language or with a macro, or replace a
/// function of the C library in every program that links it.
fn is_reserved(name: &str) -> bool {
    !name.ends_with('_')
        && (is_listed(name)
            || name.ends_with("_t")
            || !name.contains(|letter: char| letter.is_ascii_lowercase())
            || FAMILIES.split(' ').any(|family| name.starts_with(family)))
}

fn is_listed(name: &str) -> bool {
    WORDS.contains(name) || VARIANTS.iter().filter_map(|end| name.strip_suffix(end)).any(is_listed)
}

/// The identifiers of one scope.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// A new identifier that resembles `name`. A reserved one gets a `_`, and a taken one a number.
    pub fn add(&mut self, name: &str) -> String {
        let legal = |name: String| if is_reserved(&name) { name + "_" } else { name };
        let first = legal(identifier(name));
        let stem = first.trim_end_matches('_').to_owned();
        let numbered = (1..).map(|number| legal(format!("{stem}_{number}")));
        let mut candidates = [first].into_iter().chain(numbered);
        candidates.find(|name| self.0.insert(name.clone())).expect("there is no end of numbers")
    }

    /// An identifier for each of `names`. Those that need no change choose first.
    pub fn add_all(&mut self, names: &[String]) -> Vec<String> {
        let is_fine = |name: &str| identifier(name) == name && !is_reserved(name);
        let kept: Vec<_> =
            names.iter().map(|name| is_fine(name) && self.0.insert(name.clone())).collect();
        let choices = names.iter().zip(kept);
        choices.map(|(name, is_kept)| if is_kept { name.clone() } else { self.add(name) }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(names: &str, expected: &str) {
        let names: Vec<_> = names.split(' ').map(String::from).collect();
        assert_eq!(Names::default().add_all(&names).join(" "), expected);
    }

    #[test]
    fn ordinary_names_stay() {
        let names = "add matmul softmax scale sum transpose copy fill main_graph Blur k1";
        check(names, names);
    }

    #[test]
    fn what_c_has_taken_is_avoided() {
        check("main new exp expf64 lgammaf_r free", "main_ new_ exp_ expf64_ lgammaf_r_ free_");
        check("size_t NULL pthread_create mergesort", "size_t_ NULL_ pthread_create_ mergesort_");
        check("mtlc_call MTLC_OK _Exit 2d \u{e9}", "k_mtlc_call k_MTLC_OK k_Exit k_2d k_");
    }

    #[test]
    fn a_name_that_needs_no_change_wins() {
        check("a.b a__b a_b a_b_1 exp exp_", "a_b_2 a_b_3 a_b a_b_1 exp_1 exp_");
    }

    #[test]
    fn a_prefix_must_survive() {
        assert!(["", "app_", "App2"].iter().all(|prefix| check_prefix(prefix).is_ok()));
        assert!(["_", "a-", "1", "a__", "mtlc_"].iter().all(|bad| check_prefix(bad).is_err()));
    }
}
