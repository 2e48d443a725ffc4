//! A node's attributes. Each getter gives `None` for one that is absent, and refuses another kind.

use mtlc_ir::Result;

use super::Node;
use crate::{element::Element, proto, tensor::Tensor};

/// The names of ONNX's kinds of attribute, from 1 on.
const KINDS: [&str; 11] = [
    "a float",
    "an integer",
    "a string",
    "a tensor",
    "a graph",
    "floats",
    "integers",
    "strings",
    "tensors",
    "graphs",
    "a sparse tensor",
];

impl<'a> Node<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.attributes.iter().any(|(known, _)| *known == name)
    }

    fn attribute(&self, name: &str, kind: &str) -> Result<Option<&'a proto::Attribute>> {
        let Some(&(_, found)) = self.attributes.iter().find(|(known, _)| *known == name) else {
            return Ok(None);
        };
        let is_right =
            found.kind == 0 || KINDS.get((found.kind as usize).wrapping_sub(1)) == Some(&kind);
        self.check(is_right, || format!("attribute `{name}` must be {kind}"))?;
        Ok(Some(found))
    }

    /// What `getter` gives for an attribute that must be there: `node.required("to", Node::int)`.
    pub fn required<T>(
        &self,
        name: &str,
        getter: impl FnOnce(&Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        getter(self, name)?.ok_or_else(|| self.invalid(format!("attribute `{name}` is missing")))
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.attribute(name, "an integer")?.map(|it| it.int.unwrap_or(0)))
    }

    pub fn int_or(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.int(name)?.unwrap_or(default))
    }

    /// Whether an integer is not zero.
    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name)?.map_or(default, |number| number != 0))
    }

    pub fn ints(&self, name: &str) -> Result<Option<Vec<i64>>> {
        Ok(self.attribute(name, "integers")?.map(|it| it.ints.clone()))
    }

    pub fn float(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.attribute(name, "a float")?.map(|it| it.float.unwrap_or(0.0).into()))
    }

    pub fn float_or(&self, name: &str, default: f64) -> Result<f64> {
        Ok(self.float(name)?.unwrap_or(default))
    }

    pub fn floats(&self, name: &str) -> Result<Option<Vec<f64>>> {
        let found = self.attribute(name, "floats")?;
        Ok(found.map(|it| it.floats.iter().map(|&number| number.into()).collect()))
    }

    pub fn string(&self, name: &str) -> Result<Option<&'a str>> {
        let found = self.attribute(name, "a string")?;
        found.map(|it| self.text(name, it.string.as_deref().unwrap_or_default())).transpose()
    }

    /// A string that must be one of `cases`. The first is the default.
    pub fn case(&self, name: &str, cases: &[&'static str]) -> Result<&'static str> {
        let given = self.string(name)?.unwrap_or(cases[0]);
        cases.iter().copied().find(|&case| case == given).ok_or_else(|| {
            self.invalid(format!(
                "attribute `{name}` is {given:?}, and not one of {}",
                cases.join(", ")
            ))
        })
    }

    pub fn strings(&self, name: &str) -> Result<Option<Vec<&'a str>>> {
        let found = self.attribute(name, "strings")?;
        found.map(|it| it.strings.iter().map(|bytes| self.text(name, bytes)).collect()).transpose()
    }

    /// An integer that names an element type.
    pub fn element(&self, name: &str) -> Result<Option<Element>> {
        self.int(name)?
            .map(|it| Element::numbered(it).map_err(|why| self.unsupported(why)))
            .transpose()
    }

    pub fn tensor(&self, name: &str) -> Result<Option<Tensor>> {
        let found = self.attribute(name, "a tensor")?.and_then(|it| it.tensor.as_ref());
        found.map(|tensor| self.shared.storage.tensor(self.at, tensor)).transpose()
    }

    pub fn sparse_tensor(&self, name: &str) -> Result<Option<Tensor>> {
        let found =
            self.attribute(name, "a sparse tensor")?.and_then(|it| it.sparse_tensor.as_ref());
        found.map(|tensor| self.shared.storage.sparse_tensor(self.at, tensor)).transpose()
    }

    pub fn graph(&self, name: &str) -> Result<Option<&'a proto::Graph>> {
        Ok(self.attribute(name, "a graph")?.and_then(|it| it.graph.as_deref()))
    }

    fn text(&self, name: &str, bytes: &'a [u8]) -> Result<&'a str> {
        str::from_utf8(bytes).map_err(|_| self.invalid(format!("attribute `{name}` is not UTF-8")))
    }
}
