//! The graph's inputs, as arguments and as state.

use std::collections::HashMap;

use mtlc_ir::{Block, Builder, Diagnostic, DiagnosticKind, Op, Result, Type, Value};

use super::flags;
use crate::{element::Element, proto, settings::Settings, size::Size, state, tensor::Tensor};

const REMEDY: &str = "; if the file's names are wrong, compile with --ignore-dim-names";

pub struct Input<'a> {
    pub name: &'a str,
    pub element: Element,
    /// Appends to the function, with a location that names this input.
    pub at: Builder,
    /// For each axis its size if that is fixed, and else its name if it has one.
    axes: Vec<(Option<i64>, Option<&'a str>)>,
    /// If this is state: the place of the output that is its next value.
    pub next: Option<usize>,
}

/// The sizes that have names.
pub type Symbols<'a> = HashMap<&'a str, Size>;

/// The terms of a name such as `past + new`. A number is not believed: exporters write
/// `past_sequence_length + 1` for a mask that is longer by any number of tokens.
fn terms(name: &str) -> Option<impl Iterator<Item = &str>> {
    name.contains('+').then(|| name.split('+').map(str::trim))
}

impl<'a> Input<'a> {
    pub fn new(
        at: Builder,
        declared: &'a proto::Declaration,
        settings: &Settings<'_>,
        next: Option<usize>,
    ) -> Result<Self> {
        let unsupported = |message: &str| {
            Diagnostic::new(DiagnosticKind::Unsupported, at.location().position(), message)
        };
        let tensor = declared
            .tensor()
            .ok_or_else(|| unsupported("an input must be a tensor, and not a sequence or a map"))?;
        let element = Element::numbered(tensor.element.into()).map_err(|why| unsupported(&why))?;
        let sizes = declared.sizes().ok_or_else(|| {
            unsupported("the file does not state its rank").help(
                "give the input a shape when you export the model; its sizes may stay dynamic",
            )
        })?;
        let given = |name: &str| {
            Some(settings.dims.iter().rfind(|dim| dim.0 == name)?.1.min(i64::MAX as u64) as i64)
        };
        let axis = |(axis, size): (usize, &'a proto::Dimension)| {
            let named = flags::names_of_axis(declared, axis, size)
                .iter()
                .rev()
                .find_map(|name| given(name));
            let sum =
                || terms(&size.name)?.try_fold(0i64, |sum, term| sum.checked_add(given(term)?));
            (
                size.fixed().or(named).or_else(sum),
                flags::symbol(size).filter(|_| !settings.ignores_dim_names),
            )
        };
        Ok(Self {
            name: &declared.name,
            element,
            at,
            axes: sizes.iter().enumerate().map(axis).collect(),
            next,
        })
    }

    pub fn ty(&self) -> Type {
        self.element.ty(self.at).tensor(&Vec::from_iter(self.axes.iter().map(|axis| axis.0)))
    }

    /// The tensor of the argument `value`. Its named sizes join `symbols`.
    pub fn argument(&self, value: Value, symbols: &mut Symbols<'a>) -> Tensor {
        let mut tensor = Tensor::of(self.at, value, self.element);
        for (axis, size) in tensor.sizes.iter_mut().enumerate() {
            *size = self.share(axis, *size, symbols);
        }
        tensor
    }

    /// The one size that stands for all with the name of `axis`.
    fn share(&self, axis: usize, size: Size, symbols: &mut Symbols<'a>) -> Size {
        let (None, Some(name)) = self.axes[axis] else { return size };
        let first =
            *symbols.entry(name).or_insert_with(|| size.named(&name.escape_debug().to_string()));
        self.assert(
            size,
            first,
            &format!(
                "axis {axis} is {name:?}, and must be as long as in the inputs before it{REMEDY}"
            ),
        );
        first
    }

    fn assert(&self, a: Size, b: Size, problem: &str) {
        if a != b {
            self.at.assert(a.equals(b).condition(self.at), problem);
        }
    }

    /// Gives `tensor` the sum for each size that is named as a sum of others.
    pub fn add_up(&self, tensor: &mut Tensor, symbols: &Symbols<'a>) {
        for (axis, (size, &(fixed, name))) in tensor.sizes.iter_mut().zip(&self.axes).enumerate() {
            let Some((name, terms)) =
                name.filter(|_| fixed.is_none()).and_then(|it| Some((it, terms(it)?)))
            else {
                continue;
            };
            let sum: Option<Size> = terms.map(|term| symbols.get(term).copied()).sum();
            if let Some(sum) = sum.filter(|sum| sum.fixed().is_none()) {
                self.assert(
                    *size,
                    sum,
                    &format!("axis {axis} must be as long as {name:?}{REMEDY}"),
                );
                *size = sum.named(&name.escape_debug().to_string());
            }
        }
    }

    /// The state as the graph sees it, and as it is loaded. State that is still empty takes the
    /// sizes that it shares with the `arguments`, such as the batch.
    pub fn load(&self, arguments: &Symbols<'a>, symbols: &mut Symbols<'a>) -> (Tensor, Value) {
        let (at, ty) = (self.at, self.ty());
        state::declare(at, self.name, ty);
        let held = Tensor::of(at, state::load(at, self.name, ty), self.element);
        let (mut sizes, mut grows) = (held.sizes.clone(), false);
        for (axis, size) in sizes.iter_mut().enumerate().filter(|(_, size)| size.fixed().is_none())
        {
            let given = self.axes[axis]
                .1
                .and_then(|name| arguments.get(name))
                .filter(|it| it.fixed().is_none());
            grows |= given.is_none();
            *size = given.copied().unwrap_or_else(|| self.share(axis, *size, symbols));
        }
        let is_shared =
            |axis: &usize| self.axes[*axis].1.is_some_and(|name| arguments.contains_key(name));
        let shared = Vec::from_iter(
            (0..sizes.len()).filter(is_shared).filter(|&axis| sizes[axis] != held.sizes[axis]),
        );
        if shared.is_empty() {
            return (Tensor { sizes, ..held }, held.value);
        }
        let is_empty = held.sizes.iter().fold(Size::ZERO, |any, size| any.or(size.equals(0)));
        for axis in shared {
            let message = format!(
                "axis {axis} of this state is {}, which cannot change until a reset",
                sizes[axis]
            );
            at.assert(is_empty.or(held.sizes[axis].equals(sizes[axis])).condition(at), &message);
        }
        if grows {
            return (held.reshape(at, &sizes), held.value);
        }
        let value = at.either(is_empty.condition(at), ty, |at, is_empty| {
            if is_empty { Tensor::empty(at, self.element, &sizes).value } else { held.value }
        });
        (Tensor { value, element: self.element, sizes }, held.value)
    }

    /// Makes `next` the state, which [`load`](Self::load) gave as `seen` and `loaded`.
    pub fn store(
        &self,
        next: &Tensor,
        (seen, loaded): (&Tensor, Value),
        arguments: &Symbols<'a>,
    ) -> Result {
        let at = self.at;
        let differ = |(a, b): (&Size, &Size)| a.fixed().zip(b.fixed()).is_some_and(|(a, b)| a != b);
        if next.element != self.element
            || next.rank() != seen.rank()
            || next.sizes.iter().zip(&seen.sizes).any(differ)
        {
            let message = format!("this is {seen}, and cannot keep an output that is {next}");
            return Err(Diagnostic::new(
                DiagnosticKind::Invalid,
                at.location().position(),
                message,
            )
            .help(
                "the axis along which a cache grows must be dynamic, so do not fix it with `--dim`",
            ));
        }
        self.store_value(at, next.value, (seen, loaded), arguments);
        Ok(())
    }

    /// Each branch of an `If` stores its own value, so that the passes see what it does to the state.
    fn store_value(
        &self,
        at: Builder,
        mut next: Value,
        (seen, loaded): (&Tensor, Value),
        arguments: &Symbols<'a>,
    ) {
        while let Some(cast) = next.defined_by("tensor.cast") {
            next = cast.operand(0);
        }
        let choice = next.defined_by("scf.if").filter(|op| op.block() == at.block());
        if let Some(choice) = choice.filter(|_| next != seen.value) {
            let place = choice.results().iter().position(|&result| result == next).unwrap_or(0);
            for end in choice.blocks().into_iter().map(Block::terminator) {
                let inside = Builder::before(end).located(at.location());
                self.store_value(inside, end.operand(place), (seen, loaded), arguments);
            }
            return;
        }
        // Optimum's merged decoders give a batch of none for a cache that a branch leaves alone.
        let is_placeholder = |(size, axis): (Option<i64>, &(_, Option<&str>))| {
            size == Some(0) && axis.1.is_some_and(|name| arguments.contains_key(name))
        };
        let is_left_alone =
            next == seen.value || next.ty().shape().into_iter().zip(&self.axes).any(is_placeholder);
        if is_left_alone && at.block() != self.at.block() {
            return;
        }
        // The passes let a cache grow in place if the load itself is what it is appended to.
        let concat = |value: Value| value.defined_by("tensor.concat");
        let appends = std::iter::successors(concat(next), |op: &Op| {
            concat(op.operand(0)).filter(|inner| inner.int("dim") == op.int("dim"))
        });
        if let Some(first) = appends.last().filter(|op| op.operand(0) == seen.value) {
            let axis = first.int("dim").unwrap_or(0) as usize;
            if self.axes[axis].0.is_none() && seen.value.defined_by("scf.if").is_none() {
                first.set_operand(0, loaded);
            }
        }
        state::store(at, self.name, at.cast("tensor.cast", next, self.ty()));
    }
}
