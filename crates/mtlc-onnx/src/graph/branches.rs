//! `If`.

use mtlc_ir::{Builder, Result};

use super::{Scope, Translator, truth};
use crate::{
    node::{Item, Node},
    size::Size,
    tensor::Tensor,
};

const BRANCHES: [&str; 2] = ["then_branch", "else_branch"];

impl Translator<'_> {
    pub(super) fn branch(&self, node: &Node<'_>, scope: &Scope<'_>) -> Result<Vec<Item>> {
        let (at, holds) = (node.at, truth(node, node.at, node.items.first())?);
        let translate =
            |at, number: usize| self.subgraph(at, (node, scope), BRANCHES[number], Vec::new());
        if let Some(number) = holds.fixed() {
            return translate(at, usize::from(number == 0));
        }
        // The types of the results show only once both branches are translated.
        let condition = holds.condition(at);
        let draft = at.op("scf.if").operands(&[condition]).regions(2).build();
        let ends = [0, 1].map(|it| {
            Builder::at_end(draft.region(it).add_block(&[], at.location()), at.location())
        });
        let (mut then, otherwise) = (translate(ends[0], 0)?, translate(ends[1], 1)?);
        node.check(
            then.len() == otherwise.len(),
            || "the branches differ in their number of outputs",
        )?;

        let mut pairs = Vec::new();
        for (number, (a, b)) in then.iter().zip(&otherwise).enumerate() {
            let is_alike =
                |(a, b): (&Tensor, &Tensor)| a.element == b.element && a.rank() == b.rank();
            if std::mem::discriminant(a) != std::mem::discriminant(b)
                || a.tensors().len() != b.tensors().len()
                || !a.tensors().iter().zip(b.tensors()).all(is_alike)
            {
                let problem = format!("output {number} is {a} in one branch and {b} in the other");
                let taken = expected_branch(node, holds, number, [a, b]).ok_or_else(|| {
                    node.unsupported(format!("{problem}, and the choice is made at run time"))
                        .help("if it follows from a size of an input, fix that with `--dim NAME=N`")
                })?;
                self.discarded.borrow_mut().push(draft);
                let message = format!(
                    "{problem}, and only `{}` was compiled; fix the sizes with --dim to get the other",
                    BRANCHES[taken]
                );
                node.require(if taken == 0 { holds } else { holds.negated() }, &message)?;
                return translate(at, taken);
            }
            pairs.extend(a.tensors().iter().cloned().zip(b.tensors().iter().cloned()));
        }
        let common = |(a, b): &(Tensor, Tensor)| {
            Vec::from_iter(a.sizes.iter().zip(&b.sizes).map(|(&a, &b)| (a == b).then_some(a)))
        };
        let shapes = Vec::from_iter(pairs.iter().map(common));
        let types = pairs.iter().zip(&shapes).map(|((a, _), shape)| {
            a.element
                .ty(at)
                .tensor(&Vec::from_iter(shape.iter().map(|size| size.and_then(Size::fixed))))
        });
        let types = Vec::from_iter(types);
        for (number, end) in ends.into_iter().enumerate() {
            let cast = |((a, b), &ty): (&(Tensor, Tensor), _)| {
                end.cast("tensor.cast", [a, b][number].value, ty)
            };
            end.op("scf.yield")
                .operands(&Vec::from_iter(pairs.iter().zip(&types).map(cast)))
                .build();
        }
        let results = at.rebuild(draft, &[condition], &types).results();
        draft.erase();

        let tensors = then.iter_mut().flat_map(Item::tensors_mut);
        for ((tensor, value), shape) in tensors.zip(results).zip(shapes) {
            *tensor = Tensor::partly_known(at, value, tensor.element, &shape);
        }
        Ok(then)
    }
}

/// PyTorch exports `x.squeeze(axis)` of a dynamic axis as a test for one, with branches of different
/// ranks. Only one can be compiled: that of the rank which the file states, or else the squeeze.
fn expected_branch(
    node: &Node<'_>,
    holds: Size,
    output: usize,
    items: [&Item; 2],
) -> Option<usize> {
    let [Item::Tensor(a), Item::Tensor(b)] = items else { return None };
    if a.element != b.element || !holds.is_test_for_one() {
        return None;
    }
    let stated = node.declared_shape(output).map(|shape| shape.len());
    Some(usize::from(stated == Some(b.rank())))
}
