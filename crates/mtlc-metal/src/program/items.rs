//! The functions, types and variables of a file, and which of them need which.
//!
//! That goes by names alone, so all overloads of a function are kept if one is. A library holds
//! only what its kernels reach: the rest would cost time, and may use what mtlc refuses.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ops::Range,
};

use mtlc_interface::{Feature, Piece};
use mtlc_msl_syntax::{Function, Outline, Tokens};

use super::{
    features::{self, Refusal},
    names, parameters,
};
use crate::text::{
    source::Source,
    writer::{Place, Writer},
};

/// The language calls functions of these names without naming them.
pub const IMPLICIT: [&str; 4] = ["operator", "begin", "end", "get"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Type,
    Variable,
    Function,
    /// Only a call reaches it, and only if nothing else has its name.
    Kernel,
    /// Nothing reaches it.
    Export,
}

pub struct Item<'a> {
    pub range: Range<usize>,
    function: Option<&'a Function<'a>>,
    role: Role,
    pub refusal: Option<Refusal>,
    facts: OnceCell<Facts>,
    piece: OnceCell<Piece>,
}

/// What some tokens use.
#[derive(Default)]
pub struct Facts {
    /// Indices of items.
    pub uses: Vec<usize>,
    /// The newest feature, and its token.
    pub need: Option<(Feature, usize)>,
}

pub struct Items<'a> {
    pub source: &'a Source<'a>,
    /// In the order of the source.
    pub all: Vec<Item<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// Those that every library holds.
    pub always: Vec<usize>,
    assertions: Vec<usize>,
}

impl<'a> Items<'a> {
    pub fn new(source: &'a Source<'a>, outline: &'a Outline<'a>) -> Self {
        let tokens = &source.tokens;
        let functions: HashMap<_, _> =
            outline.functions.iter().map(|f| (source.start(f), f)).collect();
        let mut ranges = Vec::from_iter(outline.members.iter().map(|it| it.item.range.clone()));
        ranges.sort_by_key(|range| range.start);
        let (by_name, always, assertions) = Default::default();
        let mut items = Self { source, all: Vec::new(), by_name, always, assertions };
        for range in ranges {
            let (number, function) = (items.all.len(), functions.get(&range.start).copied());
            let role = role(tokens, range.clone(), function);
            let names = match function {
                Some(function) => vec![function.name],
                None => names::declared(tokens, range.clone()),
            };
            // It may specialize one of Metal's templates, which Metal's functions use.
            let is_foreign = |name: &&str| {
                role == Role::Type
                    && is_specialization(tokens, range.clone(), name)
                    && !items.declares(name)
            };
            let is_implicit = function.is_some_and(|it| IMPLICIT.contains(&it.name));
            if tokens.text(range.start) == "static_assert" {
                items.assertions.push(number);
            } else if role != Role::Export {
                if is_implicit
                    || names.iter().any(is_foreign)
                    || (names.is_empty() && range.len() > 1)
                {
                    items.always.push(number);
                }
                names.iter().for_each(|name| items.by_name.entry(name).or_default().push(number));
            }
            let (facts, piece) = Default::default();
            items.all.push(Item {
                range: range.clone(),
                function,
                role,
                refusal: None,
                facts,
                piece,
            });
            if role != Role::Export {
                items.all[number].refusal = items.refusal_in(range);
            }
        }
        items.always.retain(|&number| items.all[number].refusal.is_none());
        items
    }

    fn declares(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The items that declare `name`.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Item<'a>> {
        self.by_name.get(name).into_iter().flatten().map(|&number| &self.all[number])
    }

    /// Whether a struct of this name has a pointer to a buffer.
    pub fn has_pointer_member(&self, name: &str) -> bool {
        let tokens = &self.source.tokens;
        let bodies = self.named(name).filter(|item| item.role == Role::Type);
        let opens = bodies.filter_map(|item| tokens.find(item.range.clone(), &["{"]));
        opens
            .flat_map(|open| tokens.outer(open + 1..tokens.partner(open)))
            .any(|at| tokens.text(at) == "*" && matches!(tokens.text(at + 2), ";" | "["))
    }

    /// The item that starts at a token.
    pub fn at(&self, index: usize) -> usize {
        self.all.partition_point(|item| item.range.start < index)
    }

    /// The first thing that `range` uses and mtlc refuses, perhaps through a type or a function.
    pub fn refusal_in(&self, range: Range<usize>) -> Option<Refusal> {
        let tokens = &self.source.tokens;
        range.filter(|&index| is_free_name(tokens, index)).find_map(|index| {
            let Some(numbers) = self.by_name.get(tokens.text(index)) else {
                return features::refusal(tokens, index);
            };
            let passed_on = |&number: &usize| {
                let Item { role, refusal, .. } = self.all[number];
                let is_used = match role {
                    Role::Type => {
                        !tokens.is_word(index.wrapping_sub(1)) || !ends_declarator(tokens, index)
                    }
                    Role::Variable | Role::Export => false,
                    Role::Function | Role::Kernel => is_call(tokens, index),
                };
                refusal.filter(|_| is_used)
            };
            numbers.iter().map(passed_on).collect::<Option<Vec<_>>>()?.first().copied()
        })
    }

    /// Those of an item.
    pub fn facts(&self, number: usize) -> &Facts {
        let Item { range, function, facts, .. } = &self.all[number];
        facts.get_or_init(|| self.facts_of(range.clone(), *function))
    }

    /// Those of `range`, which may be all or a part of `function`.
    pub fn facts_of(&self, range: Range<usize>, function: Option<&Function>) -> Facts {
        let tokens = &self.source.tokens;
        let mut facts = Facts::default();
        let declared = function.into_iter().flat_map(|it| parameters::parse(self.source, it));
        let mut shadows: HashSet<_> =
            declared.filter_map(|it| Some(tokens.text(it.name?))).collect();
        for index in range {
            let word = tokens.text(index);
            let numbers = self.by_name.get(word).filter(|_| is_free_name(tokens, index));
            let need = numbers.is_none().then(|| features::need(tokens, index)).flatten();
            facts.need = newer(facts.need, need.map(|feature| (feature, index)));
            let Some(numbers) = numbers else { continue };
            if function.is_some_and(|it| it.callee.contains(&index) && word == it.name) {
                continue;
            }
            if let Some(function) = function
                && declares_local(tokens, index)
            {
                // A name that an inner block declares is free again after it.
                let mut outermost = tokens.outer(function.body.clone());
                shadows.extend(outermost.any(|at| at == index).then_some(word));
                continue;
            }
            let has_others = numbers.iter().any(|&number| self.all[number].role != Role::Kernel);
            facts.uses.extend(numbers.iter().filter(|&&number| match self.all[number].role {
                _ if self.all[number].refusal.is_some() => false,
                Role::Kernel => !has_others && is_call(tokens, index) && !is_metals(tokens, index),
                Role::Variable => {
                    tokens.before(index) == "::"
                        || !shadows.contains(word)
                        || is_in_head(function, index)
                }
                _ => true,
            }));
        }
        facts.uses.sort_unstable();
        facts.uses.dedup();
        facts
    }

    /// `roots` and all that they need, in no order.
    pub fn reach(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut is_reached = vec![false; self.all.len()];
        let (mut open, mut reached) = (Vec::from_iter(roots), Vec::new());
        while let Some(number) = open.pop() {
            if !std::mem::replace(&mut is_reached[number], true) {
                reached.push(number);
                open.extend(self.facts(number).uses.iter().filter(|&&used| !is_reached[used]));
            }
        }
        reached
    }

    /// The `static_assert`s that name nothing but `reached`.
    pub fn assertions_about(&self, reached: &[usize]) -> Vec<usize> {
        let is_about = |&number: &usize| {
            self.all[number].refusal.is_none()
                && self.facts(number).uses.iter().all(|used| reached.contains(used))
        };
        self.assertions.iter().copied().filter(is_about).collect()
    }

    /// The text of an item.
    pub fn piece(&self, number: usize) -> Piece {
        let Item { range, function, role, piece, .. } = &self.all[number];
        let write = || {
            let (tokens, mut writer) = (&self.source.tokens, Writer::new(self.source));
            let mut start = range.start;
            if let Some(kernel) = function.filter(|_| *role == Role::Kernel)
                && tokens.text(start) != "template"
            {
                // Its own name is that of its adapted copy.
                writer.at(start).push(&format!("[[host_name(\"spvCalled{number}\")]] kernel void"));
                start = kernel.callee.start;
            }
            writer.copy(start..range.end).finish(Place::At(range.start))
        };
        piece.get_or_init(write).clone()
    }

    /// What is between the items: the braces of namespaces, and pragmas.
    pub fn frame(&self) -> Vec<Piece> {
        let count = self.source.tokens.code.len();
        let starts = self.all.iter().map(|item| item.range.start).chain([count]);
        let ends = [0].into_iter().chain(self.all.iter().map(|item| item.range.end));
        let gaps = ends.zip(starts).map(|(from, to)| {
            let mut writer = Writer::new(self.source);
            writer.pragmas_before(from);
            if from < to {
                writer.copy(from..to).pragmas_before(to);
            }
            writer.finish(Place::Before(to))
        });
        gaps.filter(|piece| !piece.text.is_empty()).collect()
    }
}

/// The need with the later version, or else the first.
pub fn newer<T>(a: Option<(Feature, T)>, b: Option<(Feature, T)>) -> Option<(Feature, T)> {
    let version = |need: &Option<(Feature, T)>| need.as_ref().map(|it| it.0.version());
    if version(&b) > version(&a) { b } else { a }
}

fn role(tokens: &Tokens, range: Range<usize>, function: Option<&Function>) -> Role {
    let has =
        |words: &[&str]| tokens.outermost(range.clone()).any(|at| words.contains(&tokens.text(at)));
    match function {
        Some(it) if it.is_instantiation() || features::stage(tokens, it).is_some() => Role::Export,
        Some(it) if it.kernel_name.is_some() => Role::Kernel,
        Some(_) => Role::Function,
        None if has(&["typedef", "using", "struct", "class", "union", "enum"]) => Role::Type,
        None if has(&["kernel"])
            || tokens.attributes(range.clone()).any(|at| tokens.text(at) == "kernel") =>
        {
            Role::Export
        }
        None if has(&["constant", "constexpr"]) && (has(&["="]) || !has(&["("])) => Role::Variable,
        None if has(&["sampler"]) => Role::Variable,
        None => Role::Function,
    }
}

fn is_specialization(tokens: &Tokens, range: Range<usize>, name: &str) -> bool {
    let mut head = tokens.outermost(range).take_while(|&index| tokens.text(index) != "{");
    head.any(|index| tokens.text(index) == name && tokens.text(index + 1) == "<")
}

fn declares_local(tokens: &Tokens, index: usize) -> bool {
    tokens.is_word(index.wrapping_sub(1))
        && !matches!(tokens.before(index), "return" | "else" | "do")
        && tokens.text(index + 1) == "="
        && tokens.text(index + 2) != "="
}

fn is_in_head(function: Option<&Function>, index: usize) -> bool {
    function.is_some_and(|it| index < it.parameters.start)
}

fn is_free_name(tokens: &Tokens, index: usize) -> bool {
    tokens.is_word(index) && !matches!(tokens.before(index), "." | "->")
}

fn is_metals(tokens: &Tokens, index: usize) -> bool {
    tokens.before(index) == "::" && matches!(tokens.before(index - 1), "metal" | "fast" | "precise")
}

fn is_call(tokens: &Tokens, index: usize) -> bool {
    tokens.text(tokens.skip_angles(index + 1)) == "("
}

fn ends_declarator(tokens: &Tokens, index: usize) -> bool {
    matches!(tokens.text(index + 1), "=" | ";" | "," | ")" | "[")
}
