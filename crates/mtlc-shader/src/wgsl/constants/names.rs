//! What the names of a shader stand for.

use std::collections::HashMap;

use super::value::{Type, Value};

#[derive(Clone)]
pub(super) enum Entity {
    Value(Value),
    Type(Type),
}

/// `None` is any other thing, such as a variable or a function.
pub(super) type Meaning = Option<Entity>;

pub(super) enum Global<'a> {
    /// With its keyword, and the token after its name.
    Unread(&'a str, usize),
    Read(Meaning),
}

#[derive(Default)]
pub(super) struct Names<'a> {
    pub(super) globals: HashMap<&'a str, Global<'a>>,
    /// The innermost is the last.
    pub(super) scopes: Vec<HashMap<&'a str, Meaning>>,
}

impl<'a> Names<'a> {
    pub(super) fn open(&mut self) {
        self.scopes.push(HashMap::new());
    }

    pub(super) fn close(&mut self) {
        self.scopes.pop();
    }

    pub(super) fn declare(&mut self, names: Vec<(&'a str, Meaning)>) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.extend(names);
        }
    }

    pub(super) fn local(&self, name: &str) -> Option<&Meaning> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }
}
