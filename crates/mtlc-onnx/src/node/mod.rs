//! One node that is being translated: its inputs, its attributes, and the checks of both.

mod attributes;
mod axes;
mod broadcast;
mod checks;

use std::{cell::RefCell, collections::HashMap, fmt, slice};

use mtlc_ir::{Block, Builder, Diagnostic, DiagnosticKind, Result, Value};

pub use self::axes::unmarked;
use crate::{element::Element, file::Storage, proto, size::Size, tensor::Tensor};

/// What a name in a graph stands for. Sequences and optionals exist only while compiling: an
/// optional is its contents, or `Nothing`.
#[derive(Clone)]
pub enum Item {
    Tensor(Tensor),
    Sequence(Vec<Tensor>),
    Nothing,
}

impl Item {
    pub fn tensors(&self) -> &[Tensor] {
        match self {
            Self::Tensor(tensor) => slice::from_ref(tensor),
            Self::Sequence(tensors) => tensors,
            Self::Nothing => &[],
        }
    }

    pub fn tensors_mut(&mut self) -> &mut [Tensor] {
        match self {
            Self::Tensor(tensor) => slice::from_mut(tensor),
            Self::Sequence(tensors) => tensors,
            Self::Nothing => &mut [],
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Sequence(tensors) => write!(f, "a sequence of {} tensors", tensors.len()),
            Self::Nothing => f.write_str("an empty optional"),
        }
    }
}

/// What all nodes of a model share.
pub struct Shared<'a> {
    pub storage: &'a Storage,
    /// The integers that each block of the host has read from a tensor.
    pub read: RefCell<HashMap<(Block, Value), Vec<Size>>>,
    /// For each result of a reduction that is a narrow float, its totals in `f32`.
    pub totals: RefCell<HashMap<Value, Tensor>>,
}

#[derive(Clone)]
pub struct Node<'a> {
    /// Where its ops go. Their location names the node, and so do their errors at run time.
    pub at: Builder,
    /// The version of its domain that the model or function imports.
    pub opset: i64,
    /// The operator, without its domain.
    pub operator: &'a str,
    /// `Nothing` for one that is left out.
    pub items: Vec<Item>,
    pub attributes: Vec<(&'a str, &'a proto::Attribute)>,
    pub outputs: &'a [String],
    pub declarations: &'a HashMap<&'a str, &'a proto::Declaration>,
    pub shared: &'a Shared<'a>,
}

impl Node<'_> {
    /// The same node, with its ops and checks at another place, such as the body of a loop.
    pub fn placed(&self, at: Builder) -> Self {
        Self { at, ..self.clone() }
    }

    /// The error for a node that breaks ONNX's rules.
    pub fn invalid(&self, problem: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Invalid, self.at.location().position(), problem)
    }

    /// The error for a valid node that mtlc cannot compile.
    pub fn unsupported(&self, problem: impl Into<String>) -> Diagnostic {
        Diagnostic { kind: DiagnosticKind::Unsupported, ..self.invalid(problem) }
    }

    /// An input that may be left out.
    pub fn optional(&self, number: usize) -> Result<Option<&Tensor>> {
        match self.items.get(number) {
            Some(Item::Tensor(tensor)) => Ok(Some(tensor)),
            Some(Item::Sequence(_)) => {
                Err(self.invalid(format!("input {number} must be a tensor, not a sequence")))
            }
            Some(Item::Nothing) | None => Ok(None),
        }
    }

    pub fn input(&self, number: usize) -> Result<&Tensor> {
        self.optional(number)?.ok_or_else(|| self.invalid(format!("input {number} is missing")))
    }

    pub fn sequence(&self, number: usize) -> Result<&[Tensor]> {
        match self.items.get(number) {
            Some(Item::Sequence(tensors)) => Ok(tensors),
            _ => Err(self.invalid(format!("input {number} must be a sequence"))),
        }
    }

    /// An input that must have `rank` axes.
    pub fn ranked(&self, number: usize, rank: usize) -> Result<&Tensor> {
        let input = self.input(number)?;
        self.check(input.rank() == rank, || {
            format!("input {number} must have rank {rank}, but is {input}")
        })?;
        Ok(input)
    }

    /// All inputs, of which there is at least one and none is left out.
    pub fn inputs(&self) -> Result<Vec<&Tensor>> {
        (0..self.items.len().max(1)).map(|number| self.input(number)).collect()
    }

    /// The number of outputs, with those that are left out in the middle.
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Whether the node has this output. An operator may give more than are wanted; they cost
    /// nothing at run time unless they have assertions.
    pub fn wants(&self, output: usize) -> bool {
        self.outputs.get(output).is_some_and(|name| !name.is_empty())
    }

    /// The shape that the file states for an output. Files are often wrong about sizes, so it is
    /// only for a rank that nothing else gives.
    pub fn declared_shape(&self, output: usize) -> Option<Vec<Option<i64>>> {
        let declaration = self.declarations.get(self.outputs.get(output)?.as_str())?;
        Some(declaration.sizes()?.iter().map(proto::Dimension::fixed).collect())
    }

    /// The elements of a short list of integers, such as a shape. They are constants or expressions
    /// of sizes where that is known. Otherwise the host reads them at run time.
    pub fn sizes_in(&self, list: &Tensor) -> Result<Vec<Size>> {
        self.check(list.element.is_integer(), || format!("expected integers, but found {list}"))?;
        if let Some(numbers) = list.constant_ints() {
            return Ok(numbers.into_iter().map(Size::from).collect());
        }
        let count =
            list.count().fixed().filter(|count| (0..=crate::known::MOST_ELEMENTS).contains(count));
        let count = count.ok_or_else(|| {
            self.unsupported(format!("the length of {list} must be short and known when compiling"))
                .help("if it follows from a size of an input, fix that with `--dim NAME=N`")
        })?;
        let (at, key) = (self.at, (self.at.block(), list.value));
        if let Some(known) = list.cast(at, Element::I64).known() {
            return Ok(known.iter().filter_map(|number| number.int()).collect());
        }
        let mut read = self.shared.read.borrow_mut();
        let sizes = read.entry(key).or_insert_with(|| {
            let flat = list.reshape(at, &[count.into()]);
            let element =
                |index| list.element.cast(at, flat.read(at, &[at.index(index)]), Element::I64);
            (0..count).map(|index| Size::of(at, element(index))).collect()
        });
        Ok(sizes.clone())
    }

    /// Likewise, for a tensor of one element.
    pub fn size_in(&self, scalar: &Tensor) -> Result<Size> {
        Ok(self.sizes_in(&self.scalar(scalar)?)?[0])
    }

    /// A tensor of one element, with rank 0.
    pub fn scalar(&self, tensor: &Tensor) -> Result<Tensor> {
        for &size in &tensor.sizes {
            self.require(size.equals(1), &format!("expected one element, but found {tensor}"))?;
        }
        Ok(tensor.reshape(self.at, &[]))
    }

    /// The integers of an input that mtlc needs when compiling. Messages call it `what`.
    pub fn constant_ints(&self, list: &Tensor, what: &str) -> Result<Vec<i64>> {
        list.constant_ints().ok_or_else(|| {
            self.unsupported(format!("mtlc needs {what} as integers that are known when compiling"))
        })
    }

    /// `tensor` as it was before a reduction rounded it, if it is the result of one.
    pub fn unrounded(&self, tensor: &Tensor) -> Option<Tensor> {
        self.shared.totals.borrow().get(&tensor.value).cloned()
    }
}
