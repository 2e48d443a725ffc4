//! The operators on sequences and optionals. Both exist only while compiling, so lengths and positions
//! must be known then.

use mtlc_ir::Result;

use crate::{
    element::Element,
    known::Number,
    node::{Item, Node},
    size::Size,
    tensor::Tensor,
};

/// The most tensors into which one is split, and the most rounds of a loop that is unrolled.
pub const LONGEST: i64 = 4096;

pub type Translate = fn(&Node<'_>) -> Result<Vec<Item>>;

pub const OPERATORS: &[(&str, Translate)] = &[
    ("Identity", |node| {
        Ok(vec![node.items.first().cloned().ok_or_else(|| node.invalid("input 0 is missing"))?])
    }),
    ("Optional", |node| Ok(vec![node.items.first().cloned().unwrap_or(Item::Nothing)])),
    ("OptionalHasElement", |node| Ok(scalar(node, Element::Bool, contents(node).is_some().into()))),
    ("OptionalGetElement", |node| {
        Ok(vec![contents(node).ok_or_else(|| node.invalid("the optional is empty"))?])
    }),
    ("SequenceEmpty", |_| Ok(vec![Item::Sequence(Vec::new())])),
    ("SequenceConstruct", |node| {
        Ok(vec![Item::Sequence(node.inputs()?.into_iter().cloned().collect())])
    }),
    ("SequenceLength", |node| Ok(scalar(node, Element::I64, node.sequence(0)?.len() as i64))),
    ("SequenceAt", |node| {
        let all = node.sequence(0)?;
        node.input(1)?;
        Ok(vec![Item::Tensor(all[position(node, 1, all.len())?].clone())])
    }),
    ("SequenceInsert", |node| {
        let mut all = node.sequence(0)?.to_vec();
        all.insert(position(node, 2, all.len() + 1)?, node.input(1)?.clone());
        Ok(vec![Item::Sequence(all)])
    }),
    ("SequenceErase", |node| {
        let mut all = node.sequence(0)?.to_vec();
        all.remove(position(node, 1, all.len())?);
        Ok(vec![Item::Sequence(all)])
    }),
    ("SplitToSequence", |node| Ok(vec![Item::Sequence(split(node)?)])),
    ("ConcatFromSequence", |node| Ok(vec![Item::Tensor(join(node)?)])),
];

fn contents(node: &Node<'_>) -> Option<Item> {
    node.items.first().filter(|item| !matches!(item, Item::Nothing)).cloned()
}

fn scalar(node: &Node<'_>, element: Element, number: i64) -> Vec<Item> {
    vec![Item::Tensor(Tensor::of_numbers(node.at, element, &[], &[Number::Int(number.into())]))]
}

/// The one of `count` places that an input names. By default it is the last.
fn position(node: &Node<'_>, input: usize, count: usize) -> Result<usize> {
    let length = node.sequence(0)?.len() as i64;
    let given = match node.optional(input)? {
        Some(tensor) => node.constant_ints(&node.scalar(tensor)?, "a position in a sequence")?[0],
        None => count as i64 - 1,
    };
    let place = usize::try_from(if given < 0 { given + length } else { given }).ok();
    place.filter(|&place| place < count).ok_or_else(|| {
        node.invalid(format!("a sequence of {length} tensors has no position {given}"))
    })
}

fn split(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input, given) = (node.at, node.input(0)?, node.optional(1)?);
    let axis = node.axis(node.int_or("axis", 0)?, input.rank())?;
    let whole = input.sizes[axis];
    let lengths = match given {
        Some(list) if list.rank() > 0 => node.sizes_in(list)?,
        _ => {
            let each = given.map_or(Ok(Size::ONE), |each| node.size_in(each))?;
            node.at_most(1, each, "the length of a part must be positive")?;
            let count = whole.ceil_div(each).fixed().filter(|&count| count <= LONGEST).ok_or_else(
                || {
                    node.unsupported(format!(
                        "the number of parts must be known when compiling, and at most {LONGEST}"
                    ))
                    .help("if it follows from a size of an input, fix that with `--dim NAME=N`")
                },
            )?;
            (0..count).map(|part| each.min(whole - each * part)).collect()
        }
    };
    node.agree(lengths.iter().sum(), whole, "the lengths of the parts and of the axis")?;
    let (keeps_axis, mut start, mut parts) =
        (given.is_some() || node.flag("keepdims", true)?, Size::ZERO, Vec::new());
    for length in lengths {
        node.at_most(0, length, "the length of a part is negative")?;
        parts.push(if keeps_axis {
            input.narrow(at, axis, start, length)
        } else {
            input.row(at, axis, start)
        });
        start = start + length;
    }
    Ok(parts)
}

fn join(node: &Node<'_>) -> Result<Tensor> {
    let (parts, is_stacked) = (node.sequence(0)?, node.flag("new_axis", false)?);
    let rank = parts.first().ok_or_else(|| node.invalid("the sequence is empty"))?.rank();
    node.check(parts.iter().all(|part| part.rank() == rank), || "the tensors differ in rank")?;
    let axis = node.axis(node.required("axis", Node::int)?, rank + usize::from(is_stacked))?;
    let new_axes = Vec::from_iter(is_stacked.then_some(axis));
    node.concat(axis, &Vec::from_iter(parts.iter().map(|part| part.unsqueeze(node.at, &new_axes))))
}
