//! Which functions make threads wait for each other, and where in them a thread is.
//!
//! Functions are known by name alone, so overloads and namesakes count as one. That errs towards
//! more waiting and more tracking, which costs time and never changes a result.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use mtlc_msl_syntax::{Function, Outline, Tokens, is_directive};

use super::edits::Edits;

pub struct Calls<'a> {
    tokens: &'a Tokens<'a>,
    outline: &'a Outline<'a>,
    /// The words in the body of each function and macro.
    mentions: HashMap<&'a str, HashSet<&'a str>>,
    /// Whether a barrier is tracked like a SIMD-group function.
    tracks_barriers: bool,
    /// Whether lanes work on matrices without meeting.
    has_plain_matrices: bool,
    /// Those that reach a SIMD-group function.
    simd: HashSet<&'a str>,
    /// Those that reach a SIMD-group function or a barrier.
    waiting: HashSet<&'a str>,
}

impl<'a> Calls<'a> {
    pub fn new(
        tokens: &'a Tokens<'a>,
        outline: &'a Outline<'a>,
        tracks_barriers: bool,
        has_plain_matrices: bool,
    ) -> Self {
        let mut mentions = HashMap::<_, HashSet<_>>::new();
        for function in &outline.functions {
            let words = tokens.code[function.body.clone()].iter().filter(|token| token.is_word());
            mentions.entry(function.name).or_default().extend(words.map(|token| token.text));
        }
        for directive in tokens.directives.iter().filter(|found| is_directive(found, "define")) {
            if let [_, _, name, body @ ..] = directive.as_slice() {
                mentions.entry(name.text).or_default().extend(body.iter().map(|token| token.text));
            }
        }
        let waiting = reaching(&mentions, |word| is_simd_function(word) || word == BARRIER);
        let simd =
            if tracks_barriers { waiting.clone() } else { reaching(&mentions, is_simd_function) };
        Self { tokens, outline, mentions, tracks_barriers, has_plain_matrices, simd, waiting }
    }

    /// Whether the threads of `kernel` wait for each other. Operators are called without a name.
    pub fn waits(&self, kernel: &Function) -> bool {
        self.waiting.contains(kernel.name) || self.waiting.contains("operator")
    }

    /// Whether some function mentions itself, directly or through others.
    pub fn has_cycle(&self) -> bool {
        let mut remaining: HashSet<&str> = self.mentions.keys().copied().collect();
        loop {
            let is_leaf = |name: &&str| self.mentions[name].is_disjoint(&remaining);
            let leaves: Vec<&str> = remaining.iter().copied().filter(is_leaf).collect();
            if leaves.is_empty() {
                return !remaining.is_empty();
            }
            for leaf in leaves {
                remaining.remove(leaf);
            }
        }
    }

    /// Puts a `scope` around each call and loop that leads to a SIMD-group function. From the
    /// scopes that a thread is in and the iterations of its loops, the scheduler tells which lanes
    /// execute an operation together, and which are behind.
    pub fn track_positions(&self, edits: &mut Edits) {
        for function in self.outline.functions.iter().filter(|found| self.simd.contains(found.name))
        {
            let mut loop_tails = HashSet::new();
            for index in function.body.clone() {
                match self.tokens.text(index) {
                    "for" | "while" if !loop_tails.contains(&index) => {
                        self.track_loop(index, edits)
                    }
                    "do" => loop_tails.extend(self.track_do(index, function.body.end, edits)),
                    word if self.is_simd(word) => self.track_call(index, edits),
                    _ => {}
                }
            }
        }
    }

    fn is_simd(&self, word: &str) -> bool {
        is_simd_function(word) && !(self.has_plain_matrices && word.starts_with("simdgroup_"))
            || self.simd.contains(word)
            || (self.tracks_barriers && word == BARRIER)
    }

    /// Whether the loop at `keyword`, whose body starts at `body`, needs a scope. A body without
    /// braces is assumed to.
    fn enter_loop(&self, keyword: usize, body: usize, edits: &mut Edits) -> bool {
        let tokens = self.tokens;
        let mentions_simd = |mut range: Range<usize>| range.any(|at| self.is_simd(tokens.text(at)));
        let is_tracked = tokens.text(body) != "{" || mentions_simd(keyword..tokens.partner(body));
        if is_tracked {
            // A `for` that runs once can follow a loop pragma, and takes no `else`.
            let scope = format!("for (__mtlc::scope __mtlc_loop({keyword}); __mtlc_loop.once();) ");
            edits.insert_before(keyword, scope);
        }
        is_tracked
    }

    fn track_loop(&self, keyword: usize, edits: &mut Edits) {
        let tokens = self.tokens;
        if tokens.text(keyword + 1) != "(" {
            return;
        }
        let close = tokens.partner(keyword + 1);
        if !self.enter_loop(keyword, close + 1, edits) {
            return;
        }
        let semicolons = tokens.outer(keyword + 2..close).filter(|&at| tokens.text(at) == ";");
        match semicolons.last() {
            Some(last) if last + 1 == close => edits.insert_after(last, ADVANCE),
            Some(last) => edits.insert_after(last, format!("{ADVANCE},")),
            None if tokens.text(keyword) == "while" => {
                edits.insert_after(keyword + 1, format!("{ADVANCE},"));
            }
            // A `for` over a range has no expression that runs in each iteration.
            None => edits.insert_after(close, format!("if ({ADVANCE}, false) {{}} else")),
        }
    }

    /// Returns the index of the loop's `while`.
    fn track_do(&self, keyword: usize, end: usize, edits: &mut Edits) -> Option<usize> {
        let tail = self.tokens.find(keyword..end, &["while"])?;
        if self.enter_loop(keyword, keyword + 1, edits) {
            edits.insert_after(keyword, format!(" if ({ADVANCE}, false) {{}} else"));
        }
        Some(tail)
    }

    fn track_call(&self, name: usize, edits: &mut Edits) {
        let tokens = self.tokens;
        let open = tokens.skip_angles(name + 1);
        let mut start = name;
        while tokens.before(start) == "::" {
            start -= 1;
            if tokens.before(start) == ">" {
                start = tokens.opening_angle(start - 1).unwrap_or(start);
            }
            if tokens.is_word(start - 1) && tokens.before(start) != "return" {
                start -= 1;
            }
        }
        let is_declaration =
            tokens.is_word(start - 1) && !matches!(tokens.before(start), "return" | "else" | "do");
        if tokens.text(open) == "("
            && !is_declaration
            && !matches!(tokens.before(start), "." | "->")
        {
            edits.insert_before(start, format!("({{ __mtlc::scope __mtlc_call({name}); "));
            edits.insert_after(tokens.partner(open), "; })");
        }
    }
}

const BARRIER: &str = "threadgroup_barrier";
const ADVANCE: &str = "__mtlc::host::advance()";

fn is_simd_function(word: &str) -> bool {
    ["simd_", "simdgroup_", "quad_"].iter().any(|prefix| word.starts_with(prefix))
}

/// The names from which a chain of mentions leads to a word for which `is_target` holds.
fn reaching<'a>(
    mentions: &HashMap<&'a str, HashSet<&'a str>>,
    is_target: impl Fn(&str) -> bool,
) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    loop {
        let known = found.len();
        for (name, words) in mentions {
            if !found.contains(name)
                && words.iter().any(|word| is_target(word) || found.contains(word))
            {
                found.insert(*name);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}
