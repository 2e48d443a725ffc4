//! `Loop`, `Scan` and `SequenceMap`.

use mtlc_ir::{Builder, Result};

use super::{Scope, Translator, truth};
use crate::{
    element::Element,
    known::Number,
    node::{Item, Node},
    sequences::LONGEST,
    size::Size,
    tensor::Tensor,
};

/// A tensor that `Scan` goes through, or that it stacks: the axis, and whether from its end.
type Direction = (i64, bool);

fn items(tensors: &[Tensor]) -> Vec<Item> {
    tensors.iter().cloned().map(Item::Tensor).collect()
}

fn tensors(node: &Node<'_>, items: &[Item]) -> Result<Vec<Tensor>> {
    let tensor = |item: &Item| match item {
        Item::Tensor(tensor) => Ok(tensor.clone()),
        other => Err(node.invalid(format!("expected a tensor, but found {other}"))),
    };
    items.iter().map(tensor).collect()
}

impl Translator<'_> {
    pub(super) fn general_loop(&self, node: &Node<'_>, scope: &Scope<'_>) -> Result<Vec<Item>> {
        let limit = node.optional(0)?.map(|limit| node.size_in(limit)).transpose()?;
        let starts = match node.optional(1)? {
            Some(_) => truth(node, node.at, node.items.get(1))?,
            None => Size::ONE,
        };
        let (initial, body) =
            (node.items.get(2..).unwrap_or_default(), node.required("body", Node::graph)?);
        let round = |at: Builder, number: Size, carried: Vec<Item>| {
            let scalar = |input: usize, element, number| {
                let is_vector = body
                    .inputs
                    .get(input)
                    .and_then(|it| it.sizes())
                    .is_some_and(|it| it.len() == 1);
                let sizes = vec![Size::ONE; is_vector.into()];
                Item::Tensor(Tensor::of_numbers(at, element, &sizes, &[Number::Int(number)]))
            };
            let inputs = [
                vec![scalar(0, Element::I64, number), scalar(1, Element::Bool, Size::ONE)],
                carried,
            ];
            let mut outputs = self.subgraph(at, (node, scope), "body", inputs.concat())?;
            node.check(outputs.len() > initial.len(), || "the body has too few outputs")?;
            Ok((truth(node, at, outputs.first())?, outputs.split_off(1)))
        };
        if let Ok(initial) = tensors(node, initial) {
            return Ok(items(&self.repeat(
                node,
                (limit, starts),
                &initial,
                &|at, number, carried| {
                    let (goes_on, outputs) = round(at, number, items(carried))?;
                    Ok((goes_on, tensors(node, &outputs)?))
                },
            )?));
        }

        // A sequence exists only while compiling, so a loop that carries one is unrolled.
        let (mut carried, mut goes_on, mut stacks) = (initial.to_vec(), starts, Vec::new());
        for number in 0.. {
            match goes_on
                .and(limit.map_or(Size::ONE, |limit| Size::from(number).less(limit)))
                .fixed()
            {
                Some(0) => break,
                Some(_) if number < LONGEST => {}
                _ => {
                    return Err(node
                        .unsupported(format!("a loop that carries a sequence or an optional needs a number of rounds that is known when compiling, and at most {LONGEST}"))
                        .help("if it follows from a size of an input, fix that with `--dim NAME=N`"));
                }
            }
            (goes_on, carried) = round(node.at, number.into(), carried)?;
            let rows = tensors(node, &carried.split_off(initial.len()))?;
            stacks.resize(rows.len(), Vec::new());
            stacks
                .iter_mut()
                .zip(rows)
                .for_each(|(stack, row)| stack.push(row.unsqueeze(node.at, &[0])));
        }
        for stack in stacks {
            carried.push(Item::Tensor(node.concat(0, &stack)?));
        }
        Ok(carried)
    }

    pub(super) fn scan(&self, node: &Node<'_>, scope: &Scope<'_>) -> Result<Vec<Item>> {
        let is_batched = node.opset < 9;
        if is_batched && node.optional(0)?.is_some() {
            return Err(node.unsupported("mtlc lacks the `sequence_lens` of opset 8"));
        }
        let inputs = tensors(node, node.items.get(is_batched.into()..).unwrap_or_default())?;
        let scanned = usize::try_from(node.required("num_scan_inputs", Node::int)?).ok();
        let carried =
            scanned.filter(|&count| count > 0).and_then(|count| inputs.len().checked_sub(count));
        let carried =
            carried.ok_or_else(|| node.invalid("`num_scan_inputs` does not fit the inputs"))?;
        if !is_batched {
            return Ok(items(&self.scan_one(node, scope, inputs.split_at(carried))?));
        }
        let directions = vec![(0, false); inputs.len()];
        Ok(items(&self.walk(node, &[], (&inputs, &directions), &|at, inputs| {
            self.scan_one(&node.placed(at), scope, inputs.split_at(carried))
        })?))
    }

    fn scan_one(
        &self,
        node: &Node<'_>,
        scope: &Scope<'_>,
        (initial, scanned): (&[Tensor], &[Tensor]),
    ) -> Result<Vec<Tensor>> {
        let directions = |axes, ways, count: usize| -> Result<Vec<Direction>> {
            let (axes, ways) = (
                node.ints(axes)?.unwrap_or(vec![0; count]),
                node.ints(ways)?.unwrap_or(vec![0; count]),
            );
            node.check(axes.len() == count && ways.len() == count, || {
                format!("expected {count} axes and directions")
            })?;
            Ok(axes.into_iter().zip(ways.into_iter().map(|way| way != 0)).collect())
        };
        let ways = if node.opset < 9 { "directions" } else { "scan_input_directions" };
        let inwards = directions("scan_input_axes", ways, scanned.len())?;
        let mut outputs = self.walk(node, initial, (scanned, &inwards), &|at, inputs| {
            tensors(node, &self.subgraph(at, (node, scope), "body", items(&inputs))?)
        })?;
        let stacks = &mut outputs[initial.len()..];
        let outwards = directions("scan_output_axes", "scan_output_directions", stacks.len())?;
        for (stack, (axis, is_reversed)) in stacks.iter_mut().zip(outwards) {
            let (axis, rank) = (node.axis(axis, stack.rank())?, stack.rank());
            if is_reversed {
                let (mut starts, mut steps) = (vec![Size::ZERO; rank], vec![Size::ONE; rank]);
                (starts[0], steps[0]) = (stack.sizes[0] - 1, -Size::ONE);
                *stack = stack.slice(node.at, &starts, &stack.sizes, &steps);
            }
            *stack = stack
                .transpose(node.at, &Vec::from_iter((1..=axis).chain([0]).chain(axis + 1..rank)));
        }
        Ok(outputs)
    }

    /// A round for each slice of `scanned`. `body` gets the carried tensors and then the slices.
    fn walk(
        &self,
        node: &Node<'_>,
        initial: &[Tensor],
        (scanned, directions): (&[Tensor], &[Direction]),
        body: &dyn Fn(Builder, Vec<Tensor>) -> Result<Vec<Tensor>>,
    ) -> Result<Vec<Tensor>> {
        let axes =
            scanned.iter().zip(directions).map(|(tensor, way)| node.axis(way.0, tensor.rank()));
        let axes: Vec<usize> = axes.collect::<Result<_>>()?;
        let mut length = scanned[0].sizes[axes[0]];
        for (tensor, &axis) in scanned.iter().zip(&axes) {
            length = node.agree(length, tensor.sizes[axis], "the lengths of the scanned inputs")?;
        }
        self.repeat(node, (Some(length), Size::ONE), initial, &|at, number, carried| {
            let mut inputs = carried.to_vec();
            for ((tensor, &axis), &(_, is_reversed)) in scanned.iter().zip(&axes).zip(directions) {
                let index = if is_reversed { length - 1 - number } else { number };
                inputs.push(tensor.row(at, axis, index));
            }
            Ok((Size::ONE, body(at, inputs)?))
        })
    }

    pub(super) fn map_sequence(&self, node: &Node<'_>, scope: &Scope<'_>) -> Result<Vec<Item>> {
        let (length, mut outputs) =
            (node.sequence(0)?.len(), vec![Vec::new(); node.output_count()]);
        for index in 0..length {
            let pick = |item: &Item| match item {
                Item::Sequence(all) if all.len() == length => Ok(Item::Tensor(all[index].clone())),
                Item::Sequence(_) => Err(node.invalid("the sequences differ in length")),
                other => Ok(other.clone()),
            };
            let inputs = node.items.iter().map(pick).collect::<Result<_>>()?;
            let results = tensors(node, &self.subgraph(node.at, (node, scope), "body", inputs)?)?;
            node.check(results.len() >= outputs.len(), || "the body has too few outputs")?;
            outputs.iter_mut().zip(results).for_each(|(all, result)| all.push(result));
        }
        Ok(outputs.into_iter().map(Item::Sequence).collect())
    }
}
