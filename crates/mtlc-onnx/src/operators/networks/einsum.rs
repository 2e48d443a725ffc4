//! `Einsum`, as products of two tensors at a time, from the left.

use std::collections::BTreeMap;

use mtlc_ir::Result;

use super::products::{Factor, contract};
use crate::{node::Node, operators::Operator, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[("Einsum", 12, einsum)];

/// The name of an axis. The order is that of an output which the equation leaves out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// An axis of the ellipsis, counted from its end.
    Dots(isize),
    Letter(u8),
}

type Term = (Tensor, Vec<Label>);

fn einsum(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (inputs, equation) =
        (node.inputs()?, node.required("equation", Node::string)?.replace(' ', ""));
    let element = node.same_element(&inputs)?;
    let misfit = || node.invalid(format!("the equation {equation:?} does not fit the inputs"));
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(a, b)| (a, Some(b)));
    if left.split(',').count() != inputs.len() {
        return Err(misfit());
    }

    let (mut terms, mut sizes) = (Vec::new(), BTreeMap::<Label, Size>::new());
    for (text, &input) in left.split(',').zip(&inputs) {
        let dots = input.rank().saturating_sub(text.replace("...", "").len());
        let labels =
            labels_of(text, dots).filter(|it| it.len() == input.rank()).ok_or_else(misfit)?;
        for (&label, &size) in labels.iter().zip(&input.sizes) {
            let known = sizes.get(&label).copied().unwrap_or(size);
            sizes.insert(label, node.common_sizes(&[&[known], &[size]])?[0]);
        }
        terms.push((input, labels));
    }
    let is_dots = |label: &Label| matches!(label, Label::Dots(_));
    let uses =
        |label: &Label| terms.iter().flat_map(|term| &term.1).filter(|&it| it == label).count();
    let output = match right {
        Some(text) => {
            labels_of(text, sizes.keys().copied().filter(is_dots).count()).ok_or_else(misfit)?
        }
        None => sizes.keys().copied().filter(|label| is_dots(label) || uses(label) == 1).collect(),
    };
    if output != distinct(&output) || !output.iter().all(|label| sizes.contains_key(label)) {
        return Err(misfit());
    }

    let equation = Equation { node, sizes };
    let needed = |labels: &[Label], elsewhere: &[Label]| {
        let is_needed = |label: &Label| output.contains(label) || elsewhere.contains(label);
        Vec::from_iter(distinct(labels).into_iter().filter(is_needed))
    };
    let mut result: Option<Term> = None;
    for (number, (input, labels)) in terms.iter().enumerate() {
        let later = Vec::from_iter(terms[number + 1..].iter().flat_map(|term| term.1.clone()));
        let earlier = result.as_ref().map_or(Vec::new(), |term| term.1.clone());
        let whole = (node.expand(input, &equation.sizes_of(labels))?, labels.clone());
        let term = equation.summed(whole, needed(labels, &[&earlier[..], &later].concat()));
        let kept = if number + 1 == terms.len() {
            output.clone()
        } else {
            needed(&[earlier, term.1.clone()].concat(), &later)
        };
        result = Some(match result {
            Some(so_far) => equation.product([so_far, term], kept),
            None => equation.summed(term, kept),
        });
    }
    Ok(Vec::from_iter(result.map(|term| term.0.cast(node.at, element))))
}

/// The labels of a term whose ellipsis, if it has one, stands for `dots` axes.
fn labels_of(text: &str, dots: usize) -> Option<Vec<Label>> {
    let letters = |text: &str| -> Option<Vec<Label>> {
        text.bytes().map(|byte| byte.is_ascii_alphabetic().then_some(Label::Letter(byte))).collect()
    };
    let Some((before, after)) = text.split_once("...") else { return letters(text) };
    Some(
        [letters(before)?, (-(dots as isize)..0).map(Label::Dots).collect(), letters(after)?]
            .concat(),
    )
}

fn distinct(labels: &[Label]) -> Vec<Label> {
    let is_first = |&(place, label): &(usize, &Label)| !labels[..place].contains(label);
    labels.iter().enumerate().filter(is_first).map(|(_, &label)| label).collect()
}

struct Equation<'a> {
    node: &'a Node<'a>,
    sizes: BTreeMap<Label, Size>,
}

impl Equation<'_> {
    fn sizes_of(&self, labels: &[Label]) -> Vec<Size> {
        labels.iter().map(|label| self.sizes[label]).collect()
    }

    /// A term with only the labels `kept`, in that order.
    fn summed(&self, (x, labels): Term, kept: Vec<Label>) -> Term {
        if labels == kept {
            return (x, kept);
        }
        let (at, loops, sum) =
            (self.node.at, distinct(&[&kept[..], &labels].concat()), x.element.computed());
        let (sizes, operands) = (self.sizes_of(&kept), [x.along(places(&labels, &loops))]);
        let result = match loops.len() - kept.len() {
            0 => Tensor::map(at, x.element, &sizes, &operands, |_, x| x[0]),
            reduced => Tensor::sums(at, sum, &sizes, reduced, &operands, |at, it| {
                x.element.cast(at, it[0], sum)
            }),
        };
        (result, kept)
    }

    fn product(&self, terms: [Term; 2], kept: Vec<Label>) -> Term {
        let loops = distinct(&[&kept[..], &terms[0].1, &terms[1].1].concat());
        let factors = terms.each_ref().map(|(x, labels)| Factor::along(x, places(labels, &loops)));
        let (sum, sizes) = (terms[0].0.element.computed(), self.sizes_of(&kept));
        (contract(self.node.at, sum, &sizes, loops.len() - kept.len(), factors), kept)
    }
}

fn places(labels: &[Label], loops: &[Label]) -> Vec<usize> {
    labels.iter().filter_map(|label| loops.iter().position(|it| it == label)).collect()
}
