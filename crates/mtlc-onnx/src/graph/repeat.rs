//! The loop on the host into which `Loop` and `Scan` are translated.

use mtlc_ir::{Builder, Compare, Result, Type, Value};

use super::Translator;
use crate::{node::Node, size::Size, tensor::Tensor};

/// One round: from its number and the carried tensors, to whether to go on, the new carried tensors,
/// and then the tensors to stack.
pub type Round<'a> = dyn Fn(Builder, Size, &[Tensor]) -> Result<(Size, Vec<Tensor>)> + 'a;

/// For each axis, its size if that is the same in every round.
type Shape = Vec<Option<Size>>;

impl Translator<'_> {
    /// Runs at most `limit` rounds, and none unless `starts` holds. Gives the last carried tensors,
    /// and then the stacks, whose first axis counts the rounds.
    pub(super) fn repeat(
        &self,
        node: &Node<'_>,
        (limit, starts): (Option<Size>, Size),
        initial: &[Tensor],
        round: &Round<'_>,
    ) -> Result<Vec<Tensor>> {
        let (at, place) = (node.at, node.at.location());
        let (bound, proceeds) = (limit.map(|limit| limit.value(at)), starts.condition(at));
        let header = [at.context().index(), proceeds.ty()];
        // Sizes are taken to stay as they start, until a round shows otherwise.
        let mut shapes: Vec<Shape> =
            initial.iter().map(|it| it.sizes.iter().copied().map(Some).collect()).collect();
        let (draft, inner, goes_on, results) = loop {
            let types =
                initial.iter().zip(&shapes).map(|(tensor, shape)| type_of(at, tensor, shape));
            let draft = at.op("scf.while").regions(2).build();
            let block =
                draft.region(1).add_block(&Vec::from_iter(header.into_iter().chain(types)), place);
            let inner = Builder::at_end(block, place);
            let carried = initial
                .iter()
                .zip(&shapes)
                .zip(&block.arguments()[2..])
                .map(|((tensor, shape), &value)| {
                    Tensor::partly_known(inner, value, tensor.element, shape)
                })
                .collect::<Vec<_>>();
            let (goes_on, results) =
                round(inner, Size::of_count(inner, block.argument(0)), &carried)?;
            node.check(results.len() >= initial.len(), || "the body has too few outputs")?;
            let mut is_settled = true;
            for ((shape, old), new) in shapes.iter_mut().zip(&carried).zip(&results) {
                if old.element != new.element || old.rank() != new.rank() {
                    return Err(node.unsupported(format!(
                        "a round turns {old} into {new}, and must keep the type and rank"
                    )));
                }
                for (size, &now) in shape.iter_mut().zip(&new.sizes) {
                    is_settled &= size.take_if(|size| *size != now).is_none();
                }
            }
            if is_settled {
                break (draft, inner, goes_on, results);
            }
            self.discarded.borrow_mut().push(draft);
        };

        let (block, (carried, rows)) = (inner.block(), results.split_at(initial.len()));
        let mut firsts = vec![at.index(0), proceeds];
        let mut nexts =
            vec![inner.add(block.argument(0), inner.index(1)), goes_on.condition(inner)];
        for ((first, next), argument) in initial.iter().zip(carried).zip(&block.arguments()[2..]) {
            firsts.push(Builder::before(draft).cast("tensor.cast", first.value, argument.ty()));
            nexts.push(inner.cast("tensor.cast", next.value, argument.ty()));
        }
        for row in rows {
            let lasting =
                row.sizes.iter().map(|&size| (!size.is_defined_inside(draft)).then_some(size));
            let shape = Vec::from_iter([None].into_iter().chain(lasting));
            let ty = type_of(at, row, &shape);
            let sizes = Vec::from_iter(shape.iter().map(|size| size.unwrap_or(Size::ZERO)));
            firsts.push(at.cast("tensor.cast", Tensor::empty(at, row.element, &sizes).value, ty));
            let mut stack =
                Tensor::partly_known(inner, block.add_argument(ty, place), row.element, &shape);
            // An empty stack takes the sizes that only a round knows.
            stack = stack.reshape(inner, &[&stack.sizes[..1], &row.sizes].concat());
            let grown = Tensor::concat(inner, 0, &[stack, row.unsqueeze(inner, &[0])]);
            nexts.push(inner.cast("tensor.cast", grown.value, ty));
            shapes.push(shape);
        }
        inner.op("scf.yield").operands(&nexts).build();

        let types = Vec::from_iter(firsts.iter().copied().map(Value::ty));
        let test = Builder::at_end(draft.region(0).add_block(&types, place), place);
        let values = test.block().arguments();
        let is_within = bound.map(|bound| test.compare(Compare::Slt, values[0], bound));
        let proceeds = test.all(is_within.into_iter().chain([values[1]]));
        test.op("scf.condition").operands(&[proceeds]).operands(&values).build();
        let lasts = at.rebuild(draft, &firsts, &types).results();
        draft.erase();

        let count = limit.filter(|_| starts == 1 && goes_on == 1).map(|limit| limit.max(0));
        let count = count.unwrap_or_else(|| Size::of_count(at, lasts[0]));
        shapes[initial.len()..].iter_mut().for_each(|shape| shape[0] = Some(count));
        let outputs = results.iter().zip(&shapes).zip(&lasts[2..]);
        Ok(outputs
            .map(|((like, shape), &value)| Tensor::partly_known(at, value, like.element, shape))
            .collect())
    }
}

fn type_of(at: Builder, like: &Tensor, shape: &Shape) -> Type {
    like.element.ty(at).tensor(&Vec::from_iter(shape.iter().map(|size| size.and_then(Size::fixed))))
}
