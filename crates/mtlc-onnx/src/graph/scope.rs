//! The names that a node can see.

use std::collections::HashMap;

use mtlc_ir::{Builder, Result};

use crate::{file::Storage, node::Item, proto};

/// A graph or a function that is being translated.
#[derive(Clone)]
pub struct Scope<'a> {
    /// The graph around this one. A function sees none.
    outer: Option<&'a Scope<'a>>,
    values: HashMap<&'a str, Binding<'a>>,
    pub declarations: HashMap<&'a str, &'a proto::Declaration>,
    pub opsets: &'a [proto::Opset],
    /// The attributes of the call of the function that this is in.
    pub arguments: &'a [(&'a str, &'a proto::Attribute)],
    /// How messages name that call.
    pub caller: Option<&'a str>,
    pub depth: usize,
}

/// A constant gets its ops where it is used, so that one which is not used is never read.
#[derive(Clone)]
enum Binding<'a> {
    Item(Item),
    Dense(&'a proto::Tensor),
    Sparse(&'a proto::SparseTensor),
}

impl<'a> Scope<'a> {
    pub fn new(opsets: &'a [proto::Opset], declarations: &'a [proto::Declaration]) -> Self {
        let declarations = declarations.iter().map(|it| (it.name.as_str(), it)).collect();
        let values = HashMap::new();
        Self { outer: None, values, declarations, opsets, arguments: &[], caller: None, depth: 0 }
    }

    /// The scope of a graph inside this one, with its constants.
    pub fn inner(&'a self, graph: &'a proto::Graph) -> Self {
        let dense = graph.initializers.iter().map(|it| (it.name.as_str(), Binding::Dense(it)));
        let sparse = graph.sparse_initializers.iter();
        let sparse =
            sparse.filter_map(|it| Some((it.values.as_ref()?.name.as_str(), Binding::Sparse(it))));
        let declared = graph.declarations.iter().chain(&graph.outputs);
        Self {
            outer: Some(self),
            values: dense.chain(sparse).collect(),
            declarations: declared.map(|it| (it.name.as_str(), it)).collect(),
            depth: self.depth + 1,
            ..*self
        }
    }

    /// Gives `name` a value, and says whether it had none in this graph.
    pub fn define(&mut self, name: &'a str, item: Item) -> bool {
        name.is_empty() || self.values.insert(name, Binding::Item(item)).is_none()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// What `name` stands for, if anything.
    pub fn get(&mut self, at: Builder, storage: &Storage, name: &'a str) -> Result<Option<Item>> {
        let mut scopes = std::iter::successors(Some(&*self), |scope| scope.outer);
        let constant = match scopes.find_map(|scope| scope.values.get(name)) {
            _ if name.is_empty() => return Ok(Some(Item::Nothing)),
            None => return Ok(None),
            Some(Binding::Item(item)) => return Ok(Some(item.clone())),
            Some(Binding::Dense(tensor)) => storage.tensor(at, tensor)?,
            Some(Binding::Sparse(tensor)) => storage.sparse_tensor(at, tensor)?,
        };
        self.define(name, Item::Tensor(constant.clone()));
        Ok(Some(Item::Tensor(constant)))
    }

    /// The attributes of `node`, with the caller's in place of references to them.
    pub fn attributes(&self, node: &'a proto::Node) -> Vec<(&'a str, &'a proto::Attribute)> {
        let resolve = |attribute: &'a proto::Attribute| match attribute.reference.as_str() {
            "" => Some((attribute.name.as_str(), attribute)),
            wanted => {
                let found = self.arguments.iter().find(|(name, _)| *name == wanted)?;
                Some((attribute.name.as_str(), found.1))
            }
        };
        node.attributes.iter().filter_map(resolve).collect()
    }
}
