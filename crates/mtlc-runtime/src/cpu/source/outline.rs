//! Finds the functions, structs and variables that a library defines.

use std::ops::Range;

use super::tokens::Tokens;

/// Ranges are of token indices. Those of bracketed parts leave the brackets out.
#[derive(Default)]
pub struct Outline<'a> {
    pub functions: Vec<Function<'a>>,
    pub structs: Vec<Struct<'a>>,
    /// The other declarations at program scope, each without its `;`.
    pub declarations: Vec<Range<usize>>,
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
                start = outline.read_item(tokens, &scope, start, &mut scopes);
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

    /// Records the item at `start`, queues the scope inside it, and returns where the next starts.
    fn read_item(
        &mut self,
        tokens: &Tokens<'a>,
        scope: &Scope<'a>,
        start: usize,
        scopes: &mut Vec<Scope<'a>>,
    ) -> usize {
        let end = scope.range.end;
        let first = match tokens.text(start) {
            "template" => tokens.skip_angles(start + 1),
            _ => start,
        };
        let open = tokens.find(first..end, &[";", "{"]).unwrap_or(end);
        let has = |words: &[&str]| tokens.find(first..open, words);
        let is_variable = has(&["="]).is_some() && has(&["operator"]).is_none();
        let mut namespaces = scope.namespaces.clone();

        if tokens.text(open) == "{" && !is_variable {
            let body = open + 1..tokens.partner(open);
            let next = body.end + 1;
            if let Some(keyword) = has(&["namespace"]) {
                let words = (keyword + 1..open).filter(|&index| tokens.is_word(index));
                namespaces.extend(words.map(|index| tokens.text(index)));
                scopes.push(Scope { range: body, namespaces, in_struct: false });
                return next;
            }
            if let Some(function) = read_function(tokens, &namespaces, first..open, body.clone()) {
                self.functions.push(function);
                return next;
            }
            if let Some(keyword) = has(&["struct", "class", "union"]) {
                let bases = has(&[":", "<"]).unwrap_or(open);
                let name = tokens.text(tokens.declared_name(keyword..bases).unwrap_or(keyword));
                let range = body.clone();
                scopes.push(Scope { range, namespaces: namespaces.clone(), in_struct: true });
                self.structs.push(Struct { namespaces, name, body });
                return next;
            }
        }
        let semicolon = tokens.find(open..end, &[";"]).unwrap_or(end);
        if !scope.in_struct {
            self.declarations.push(start..semicolon);
        }
        semicolon + 1
    }
}

#[derive(Default)]
struct Scope<'a> {
    range: Range<usize>,
    namespaces: Vec<&'a str>,
    in_struct: bool,
}

fn read_function<'a>(
    tokens: &Tokens<'a>,
    namespaces: &[&'a str],
    head: Range<usize>,
    body: Range<usize>,
) -> Option<Function<'a>> {
    let open = tokens.outer(head.clone()).find(|&index| {
        let is_call_operator = tokens.before(index) == "operator";
        let is_specifier = matches!(tokens.before(index), "__attribute__" | "alignas" | "decltype");
        tokens.text(index) == "(" && !is_call_operator && !is_specifier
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
