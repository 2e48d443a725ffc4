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
    /// All that is in a namespace or outside any, in no order, but not the namespaces themselves.
    pub members: Vec<Member<'a>>,
    /// With the explicit instantiations of templates.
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

pub struct Member<'a> {
    pub namespaces: Vec<&'a str>,
    pub item: Item<'a>,
}

pub struct Function<'a> {
    pub namespaces: Vec<&'a str>,
    /// `operator` for any operator.
    pub name: &'a str,
    /// Everything before the body.
    pub head: Range<usize>,
    /// Its name as it is written there, such as `a::f<float>`.
    pub callee: Range<usize>,
    pub parameters: Range<usize>,
    /// That of an instantiation is empty, and ends at its `;`.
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
                let queued = scopes.len();
                let (name, next) = outline.read_item(tokens, &scope, start, &mut scopes);
                let range = start..next.min(scope.range.end);
                if !scope.in_struct && scopes.get(queued).is_none_or(|inner| inner.in_struct) {
                    let item = Item { name, range: range.clone() };
                    outline.members.push(Member { namespaces: scope.namespaces.clone(), item });
                }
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
        // A comparison among a template's parameters hides where they end.
        let is_variable =
            has(&["="]).is_some() && has(&["operator"]).is_none() && tokens.text(first) != "<";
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
                let semicolon = tokens.find(body.end + 1..end, &[";"]);
                self.structs.push(Struct { namespaces, name, body });
                return (name, semicolon.map_or(next, |semicolon| semicolon + 1));
            }
        }
        let semicolon = tokens.find(open..end, &[";"]).unwrap_or(end);
        let is_instantiation = tokens.text(start) == "template" && tokens.text(start + 1) != "<";
        if is_instantiation
            && let Some(function) = read_instantiation(tokens, &namespaces, start..semicolon)
        {
            let name = function.name;
            self.functions.push(function);
            return (name, semicolon + 1);
        }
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
    let is_operator = tokens.find(head.clone(), &["operator"]).is_some();
    let (name, callee) = match is_operator {
        true => ("operator", open..open),
        false => callee_before(tokens, open)?,
    };
    let parameters = open + 1..tokens.partner(open);
    let namespaces = namespaces.to_vec();
    let function = Function { namespaces, name, head, callee, parameters, body, kernel_name: None };
    Some(function.named(tokens))
}

/// Reads `template R f<T>(P)` or `template F f<T>`, in which `F` is the function's type.
fn read_instantiation<'a>(
    tokens: &Tokens<'a>,
    namespaces: &[&'a str],
    head: Range<usize>,
) -> Option<Function<'a>> {
    if matches!(tokens.text(head.start + 1), "struct" | "class") {
        return None;
    }
    let last = tokens.outer(head.clone()).filter(|&index| !tokens.is_attribute(index)).last()?;
    let (end, parameters) = match tokens.text(last) {
        "(" => (last, last + 1..tokens.partner(last)),
        _ => (last + 1, head.end..head.end),
    };
    let (name, callee) = callee_before(tokens, end)?;
    let (namespaces, body) = (namespaces.to_vec(), head.end..head.end);
    let function = Function { namespaces, name, head, callee, parameters, body, kernel_name: None };
    Some(function.named(tokens))
}

/// The name that ends before `end`, alone and with its qualifiers and template arguments.
fn callee_before<'a>(tokens: &Tokens<'a>, end: usize) -> Option<(&'a str, Range<usize>)> {
    let after = if tokens.before(end) == ">" { tokens.opening_angle(end - 1)? } else { end };
    let mut start = after.checked_sub(1)?;
    while tokens.before(start) == "::" {
        start -= 1;
        if !tokens.is_word(start.wrapping_sub(1)) || tokens.before(start) == "void" {
            break;
        }
        start -= 1;
    }
    Some((tokens.before(after), start..end))
}

impl Function<'_> {
    /// Whether it is an explicit instantiation of a template.
    pub fn is_instantiation(&self) -> bool {
        self.head.end == self.body.end
    }

    /// The index of the name of its `[[attribute]]`.
    pub fn attribute(&self, tokens: &Tokens, name: &str) -> Option<usize> {
        tokens.attributes(self.head.clone()).find(|&index| tokens.text(index) == name)
    }

    fn named(mut self, tokens: &Tokens) -> Self {
        let host_name = self.attribute(tokens, "host_name");
        let keyword = tokens.find(self.head.start..self.callee.start, &["kernel"]);
        let is_kernel = keyword.or(self.attribute(tokens, "kernel")).is_some();
        let is_named = is_kernel || (self.is_instantiation() && host_name.is_some());
        self.kernel_name = is_named.then(|| match host_name {
            Some(index) => (index + 2..tokens.partner(index + 1))
                .filter_map(|part| tokens.text(part).strip_prefix('"')?.strip_suffix('"'))
                .collect(),
            None => {
                let own = String::from_iter(self.callee.clone().map(|index| tokens.text(index)));
                [&self.namespaces[..], &[own.trim_start_matches(':')]].concat().join("::")
            }
        });
        self
    }
}
