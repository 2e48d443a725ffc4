//! Finds the functions, structs and variables that a library defines.

use std::ops::Range;

use crate::tokens::Tokens;

/// Words whose parentheses hold no parameters.
const SPECIFIERS: [&str; 3] = ["__attribute__", "alignas", "decltype"];

/// Ranges are of token indices. Those of bracketed parts leave the brackets out.
#[derive(Default)]
pub struct Outline<'a> {
    /// All that is outside any braces, in order.
    pub items: Vec<Item<'a>>,
    pub functions: Vec<Function<'a>>,
    pub structs: Vec<Struct<'a>>,
    /// The other declarations at program scope, each without its `;`.
    pub declarations: Vec<Range<usize>>,
}

/// A definition or a declaration.
pub struct Item<'a> {
    /// What it declares, or the last of those.
    pub name: &'a str,
    /// With its `;` or `}`.
    pub range: Range<usize>,
}

pub struct Function<'a> {
    pub namespaces: Vec<&'a str>,
    /// `operator` for any operator.
    pub name: &'a str,
    /// Everything before the body.
    pub head: Range<usize>,
    pub parameters: Range<usize>,
    pub body: Range<usize>,
    /// The name by which the host knows a kernel. Other functions have none.
    pub kernel_name: Option<String>,
}

pub struct Struct<'a> {
    pub namespaces: Vec<&'a str>,
    pub name: &'a str,
    pub body: Range<usize>,
}

impl<'a> Outline<'a> {
    pub fn new(tokens: &Tokens<'a>) -> Self {
        let mut outline = Self::default();
        let mut scopes = vec![Scope { range: 0..tokens.code.len(), ..Scope::default() }];
        while let Some(scope) = scopes.pop() {
            let mut start = scope.range.start;
            while start < scope.range.end {
                let (name, next) = outline.read_item(tokens, &scope, start, &mut scopes);
                let range = start..next.min(scope.range.end);
                outline.items.extend((scope.range.start == 0).then_some(Item { name, range }));
                start = next;
            }
        }
        outline
    }

    pub fn kernel(&self, name: &str) -> Option<&Function<'a>> {
        self.functions.iter().find(|function| function.kernel_name.as_deref() == Some(name))
    }

    /// The struct that `path`, such as `a::B`, names inside `namespaces`.
    pub fn find_struct(&self, namespaces: &[&str], path: &[&str]) -> Option<&Struct<'a>> {
        let (name, qualifiers) = path.split_last()?;
        let named = || self.structs.iter().filter(|candidate| candidate.name == *name);
        let mut enclosing = (0..=namespaces.len()).rev().map(|depth| &namespaces[..depth]);
        enclosing
            .find_map(|outer| {
                named().find(|found| found.namespaces == [outer, qualifiers].concat())
            })
            // A `using` directive can bring in a struct from any other namespace.
            .or_else(|| named().next())
    }

    /// Records the item at `start` and queues the scope inside it. Returns its name, and where the
    /// next starts.
    fn read_item(
        &mut self,
        tokens: &Tokens<'a>,
        scope: &Scope<'a>,
        start: usize,
        scopes: &mut Vec<Scope<'a>>,
    ) -> (&'a str, usize) {
        if let Some(next) = after_macro(tokens, start).filter(|_| !scope.in_struct) {
            return (tokens.text(start), next);
        }
        let (mut first, end) = (start, scope.range.end);
        while tokens.text(first) == "template" {
            first = tokens.skip_angles(first + 1);
        }
        let open = end_of_head(tokens, first..end);
        let has = |words: &[&str]| {
            tokens.outermost(first..open).find(|&index| words.contains(&tokens.text(index)))
        };
        let name_before = |words: &[&str]| {
            let name = tokens.declared_name(first..has(words).unwrap_or(open));
            name.map_or("", |name| tokens.text(name))
        };
        let is_variable = has(&["="]).is_some() && has(&["operator"]).is_none();
        let mut namespaces = scope.namespaces.clone();

        if tokens.text(open) == "{" && !is_variable {
            let body = open + 1..tokens.partner(open);
            let next = body.end + 1 + usize::from(tokens.text(body.end + 1) == ";");
            let is_linkage = tokens.text(first) == "extern" && first + 2 == open;
            if let Some(keyword) = has(&["namespace"]).or(is_linkage.then_some(first)) {
                let words = (keyword + 1..open).filter(|&index| tokens.is_word(index));
                namespaces.extend(words.map(|index| tokens.text(index)));
                scopes.push(Scope { range: body, namespaces, in_struct: false });
                return (name_before(&[]), next);
            }
            if let Some(function) = read_function(tokens, &namespaces, first..open, body.clone()) {
                let name = function.name;
                self.functions.push(function);
                return (name, next);
            }
            if has(&["struct", "class", "union"]).is_some() {
                let (name, range) = (name_before(&[":", "<", "final"]), body.clone());
                scopes.push(Scope { range, namespaces: namespaces.clone(), in_struct: true });
                self.structs.push(Struct { namespaces, name, body });
                return (name, next);
            }
        }
        let semicolon = tokens.find(open..end, &[";"]).unwrap_or(end);
        if !scope.in_struct {
            self.declarations.push(start..semicolon);
        }
        (name_before(&["=", "("]), semicolon + 1)
    }
}

#[derive(Default)]
struct Scope<'a> {
    range: Range<usize>,
    namespaces: Vec<&'a str>,
    in_struct: bool,
}

/// Where the next item starts, if that at `start` is a macro's call without a `;`. Outside a struct,
/// no declaration starts with its name.
fn after_macro(tokens: &Tokens, start: usize) -> Option<usize> {
    let is_call = tokens.is_word(start) && tokens.text(start + 1) == "(";
    let next = (is_call && !SPECIFIERS.contains(&tokens.text(start)))
        .then(|| tokens.partner(start + 1) + 1)?;
    (!matches!(tokens.text(next), ";" | "{")).then_some(next)
}

/// The first `;` or `{` in `range`, except the braces of a constructor's initializers.
fn end_of_head(tokens: &Tokens, range: Range<usize>) -> usize {
    let (mut has_parameters, mut has_initializers) = (false, false);
    let found = tokens.outer(range.clone()).find(|&index| {
        let (before, text) = (tokens.before(index), tokens.text(index));
        has_parameters |= text == "(" && !SPECIFIERS.contains(&before);
        has_initializers |= has_parameters && text == ":";
        text == ";" || (text == "{" && (!has_initializers || matches!(before, ")" | "}")))
    });
    found.unwrap_or(range.end)
}

fn read_function<'a>(
    tokens: &Tokens<'a>,
    namespaces: &[&'a str],
    head: Range<usize>,
    body: Range<usize>,
) -> Option<Function<'a>> {
    let open = tokens.outermost(head.clone()).find(|&index| {
        let before = tokens.before(index);
        tokens.text(index) == "(" && before != "operator" && !SPECIFIERS.contains(&before)
    })?;
    let name = match tokens.before(open) {
        _ if tokens.find(head.clone(), &["operator"]).is_some() => "operator",
        ">" => tokens.before(tokens.opening_angle(open - 1)?),
        name => name,
    };

    let attribute = |name| tokens.attributes(head.clone()).find(|&at| tokens.text(at) == name);
    let is_kernel = tokens.find(head.clone(), &["kernel"]).or(attribute("kernel")).is_some();
    let kernel_name = is_kernel.then(|| match attribute("host_name") {
        Some(index) => tokens.text(index + 2).trim_matches('"').to_owned(),
        None => [namespaces, &[name]].concat().join("::"),
    });
    let parameters = open + 1..tokens.partner(open);
    Some(Function { namespaces: namespaces.to_vec(), name, head, parameters, body, kernel_name })
}
