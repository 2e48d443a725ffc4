//! The kernels that a file offers to the host.

use std::{collections::HashMap, ops::Range};

use mtlc_interface::Feature;
use mtlc_msl_syntax::{Function, Outline, unescape};
use mtlc_support::{Diagnostic, Result};

use super::{
    features,
    items::{Facts, Items, newer},
    meetings::Meetings,
    templates::{self, Arguments, template_parameters},
};
use crate::text::source::Source;

/// A function that the host can ask for by name.
pub struct Offer<'a> {
    pub name: String,
    /// A definition, or an instantiation.
    pub function: &'a Function<'a>,
}

/// A kernel that mtlc takes.
pub struct Export<'a> {
    pub name: String,
    pub definition: &'a Function<'a>,
    pub instance: Option<Instance<'a>>,
    /// The items that it needs.
    pub reached: Vec<usize>,
    /// The items that its template's arguments name.
    pub argument_uses: Vec<usize>,
    /// A call at which its threads meet.
    pub synchronizes: Option<usize>,
    pub need: Option<(Feature, usize)>,
}

pub struct Instance<'a> {
    pub function: &'a Function<'a>,
    /// Those of the template.
    pub parameters: Range<usize>,
    /// What stands before the template's name, such as `a::`.
    pub qualifiers: Range<usize>,
    pub arguments: Arguments,
}

pub struct Exports<'a> {
    items: &'a Items<'a>,
    meetings: Meetings<'a>,
    templates: HashMap<&'a str, Vec<&'a Function<'a>>>,
    /// In the order of the source.
    pub offers: Vec<Offer<'a>>,
}

impl<'a> Exports<'a> {
    pub fn new(items: &'a Items<'a>, outline: &'a Outline<'a>) -> Self {
        let source = items.source;
        let is_entry = |it: &Function| {
            it.kernel_name.is_some() || features::stage(&source.tokens, it).is_some()
        };
        let is_member = |it: &&Function| {
            items
                .all
                .get(items.at(source.start(it)))
                .is_some_and(|item| item.range.start == source.start(it))
        };
        let mut functions = Vec::from_iter(outline.functions.iter().filter(is_member));
        functions.sort_by_key(|function| function.head.start);
        let mut exports = Self {
            items,
            meetings: Meetings::new(items, outline),
            templates: HashMap::new(),
            offers: Vec::new(),
        };
        for function in functions {
            if template_parameters(source, function).is_some() {
                exports.templates.entry(function.name).or_default().push(function);
                continue;
            }
            let templates =
                exports.templates.get(function.name).filter(|_| function.is_instantiation());
            if is_entry(function) || templates.is_some_and(|all| all.iter().all(|it| is_entry(it)))
            {
                let own = || source.spell(&Vec::from_iter(function.callee.clone()));
                let name = function.kernel_name.as_deref().map_or_else(own, unescape);
                exports.offers.push(Offer { name, function });
            }
        }
        exports
    }

    /// The kernel, or why mtlc does not take it.
    pub fn resolve(&self, offer: &Offer<'a>) -> Result<Export<'a>> {
        let (items, source, function) = (self.items, self.items.source, offer.function);
        let (definition, instance) = match function.is_instantiation() {
            true => self.instantiate(function).map(|(it, instance)| (it, Some(instance)))?,
            false => (function, None),
        };
        let number = items.at(source.start(definition));
        let arguments = instance.iter().flat_map(|it| &it.arguments);
        let arguments = arguments.filter_map(|it| Some(*it.first()?..it.last()? + 1));
        let refusal = features::stage(&source.tokens, definition)
            .or(items.all[number].refusal)
            .or_else(|| arguments.clone().find_map(|range| items.refusal_in(range)));
        if let Some(refusal) = refusal {
            return Err(refuse(source, offer, refusal));
        }

        let own = Vec::from_iter(arguments.map(|range| items.facts_of(range, None)));
        let argument_uses = Vec::from_iter(own.iter().flat_map(|it| &it.uses).copied());
        let roots = argument_uses.iter().chain(&items.facts(number).uses).chain(&items.always);
        let mut reached = items.reach(roots.copied());
        reached.extend(items.assertions_about(&reached));
        let facts = [number].into_iter().chain(reached.iter().copied()).map(|it| items.facts(it));
        let facts: Vec<&Facts> = own.iter().chain(facts).collect();
        let arguments = instance.as_ref().map_or(&[][..], |it| &it.arguments);
        let synchronizes = self.meetings.find(number, &reached, arguments);
        Ok(Export {
            name: offer.name.clone(),
            definition,
            instance,
            synchronizes,
            need: facts.iter().map(|it| it.need).fold(None, newer),
            reached,
            argument_uses,
        })
    }

    fn instantiate(&self, function: &'a Function<'a>) -> Result<(&'a Function<'a>, Instance<'a>)> {
        let (source, name) = (self.items.source, function.name);
        let tokens = &source.tokens;
        let start = function.callee.start;
        let at = function.callee.clone().rfind(|&at| {
            tokens.text(at) == name && tokens.skip_angles(at + 1) == function.callee.end
        });
        let qualifiers = start..at.unwrap_or(start);
        let words = qualifiers.clone().filter(|&at| tokens.is_word(at)).map(|at| tokens.text(at));
        let words = Vec::from_iter(words);
        let named = self.templates.get(name).into_iter().flatten().copied();
        let mut found = Vec::from_iter(named.filter_map(|template| {
            let arguments = templates::arguments(source, template, function)?;
            let (parameters, qualifiers) =
                (template_parameters(source, template)?, qualifiers.clone());
            let instance = Instance { function, parameters, qualifiers, arguments };
            template.namespaces.ends_with(&words).then_some((template, instance))
        }));
        let path = [&function.namespaces[..], &words].concat();
        let preferences: [&dyn Fn(&Function) -> bool; 2] =
            [&|it| it.kernel_name.is_some(), &|it| it.namespaces == path];
        for is_preferred in preferences {
            if found.iter().any(|(template, _)| is_preferred(template)) {
                found.retain(|(template, _)| is_preferred(template));
            }
        }
        match (found.pop(), found.last()) {
            (Some(only), None) => Ok(only),
            (Some((one, _)), Some((other, _))) => Err(source
                .unsupported(
                    start,
                    format!("mtlc cannot tell which template `{name}` this instantiates"),
                )
                .note(source.position(other.callee.start), "it may be this one")
                .note(source.position(one.callee.start), "or this one")
                .help("give them different names")),
            (None, _) => Err(source
                .error(
                    start,
                    format!("no definition of a template `{name}` before this fits its arguments"),
                )
                .help("write all the template's arguments between `<` and `>`")),
        }
    }
}

impl Export<'_> {
    /// The token at which messages about it point.
    pub fn anchor(&self) -> usize {
        self.instance.as_ref().map_or(self.definition, |it| it.function).callee.start
    }
}

fn refuse(source: &Source, offer: &Offer, refusal: features::Refusal) -> Diagnostic {
    let (name, word) = (offer.name.escape_debug(), source.tokens.text(refusal.index));
    let message =
        format!("mtlc does not support {} (`{word}`), which `{name}` uses", refusal.feature);
    let error = source.unsupported(refusal.index, message).help(refusal.way_out());
    match (offer.function.head.start..offer.function.body.end).contains(&refusal.index) {
        true => error,
        false => error.note(source.position(offer.function.callee.start), "it is defined here"),
    }
}
