//! `Pack` and `Unpack`. Codes are the digits of groups, whose bits lie end to end in words.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Int, Sign::Unsigned};

use super::Operator;
use crate::{element::Element, node::Node, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[("Pack", 29, pack), ("Unpack", 29, unpack)];

struct Packing {
    axis: usize,
    radix: i64,
    /// The codes in a group, and its bits.
    digits: i64,
    group_bits: i64,
    word_bits: i64,
    /// A type that holds a group and a word.
    wide: Element,
}

impl Packing {
    fn of(node: &Node<'_>, word: Element) -> Result<Self> {
        let (radix, digits) = match (node.int("bits")?, node.int("radix")?, node.int("group_size")?)
        {
            (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
            (None, Some(radix @ 2..=256), Some(digits @ 1..=62)) => (radix, digits),
            _ => {
                return Err(
                    node.invalid("expected `bits` from 1 to 8, or `radix` and `group_size`")
                );
            }
        };
        let groups = i64::checked_pow(radix, digits as u32);
        let groups = groups.ok_or_else(|| node.invalid("a group does not fit in 63 bits"))?;
        let is_word = matches!(word, Element::U8 | Element::U32);
        node.check(is_word, || format!("codes are packed in uint8 or uint32, not in {word}"))?;
        let axis = node.axis(node.int_or("axis", -1)?, node.input(0)?.rank())?;
        let group_bits = i64::from((groups - 1).ilog2() + 1);
        let wide = if group_bits < 32 { Element::U32 } else { Element::U64 };
        Ok(Self { axis, radix, digits, group_bits, word_bits: word.bits().into(), wide })
    }

    fn words(&self, codes: Size) -> Size {
        (codes.ceil_div(self.digits) * self.group_bits).ceil_div(self.word_bits)
    }

    /// `source` with `length` elements of type `element` along the axis. `body` gets the position of
    /// one, and a function that reads the source at another. That gives zeros past the end.
    fn along(
        &self,
        at: Builder,
        source: &Tensor,
        (element, length): (Element, Size),
        body: impl FnOnce(Int, &dyn Fn(Int) -> Int) -> Int,
    ) -> Tensor {
        let mut sizes = source.sizes.clone();
        let end = std::mem::replace(&mut sizes[self.axis], length);
        Tensor::generate(at, element, &sizes, |at, indices| {
            let index = |value: Value| Int { at, value };
            let read = |position: Int| {
                let (mut place, last) = (indices.to_vec(), index((end - 1).value(at)));
                place[self.axis] = position.min(Unsigned, last).value;
                let found = index(source.element.cast(at, source.read(at, &place), self.wide));
                position.is(Compare::Ugt, last).select(0, found)
            };
            self.wide.cast(at, body(index(indices[self.axis]), &read).value, element)
        })
    }

    /// Field `number` of `bits` bits, and any bits after it, in a stream whose units have `unit` bits.
    fn field(&self, number: Int, [bits, unit]: [i64; 2], read: &dyn Fn(Int) -> Int) -> Int {
        let wide = |index: Int| Int { value: self.wide.of_index(index.at, index.value), ..index };
        let first = (number * bits).binary("arith.divui", unit);
        let skipped = wide((number * bits).binary("arith.remui", unit));
        let most_skipped = (0..unit).map(|number| number * bits % unit).max().unwrap_or(0);
        // In a tensor, a shift by the width or more gives zero.
        let later = |step: i64| read(first + step) << (skipped.number(step * unit) - skipped);
        (1..=(most_skipped + bits - 1) / unit)
            .fold(read(first) >> skipped, |all, step| all | later(step))
    }
}

fn pack(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, codes) = (node.at, node.input(0)?);
    node.expect_integers(codes)?;
    let word = node.element("output_type")?.unwrap_or(Element::U8);
    let packing = Packing::of(node, word)?;
    let (count, digits) = (codes.sizes[packing.axis], packing.digits);
    let groups = packing.along(at, codes, (packing.wide, count.ceil_div(digits)), |group, read| {
        let digit = |place: i64| read(group * digits + place);
        (0..digits - 1)
            .rfold(digit(digits - 1), |higher, place| higher * packing.radix + digit(place))
    });
    Ok(vec![packing.along(at, &groups, (word, packing.words(count)), |word, read| {
        packing.field(word, [packing.word_bits, packing.group_bits], read)
    })])
}

fn unpack(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, words) = (node.at, node.input(0)?);
    let (packing, count) =
        (Packing::of(node, words.element)?, node.counts_in(&node.scalar(node.input(1)?)?)?[0]);
    node.agree(
        words.sizes[packing.axis],
        packing.words(count),
        "the words and those that the codes need",
    )?;
    Ok(vec![packing.along(at, words, (Element::U8, count), |code, read| {
        let number = code.binary("arith.divui", packing.digits);
        let group = packing.field(number, [packing.group_bits, packing.word_bits], read);
        let group = group & (i64::MAX >> (63 - packing.group_bits));
        if packing.digits == 1 {
            return group;
        }
        let (at, place) = (code.at, code.binary("arith.remui", packing.digits));
        let power = |place: usize| group.number(packing.radix.pow(place as u32)).value;
        let power =
            Int { at, value: at.pick(place.value, 1..packing.digits as usize, power(0), power) };
        group.binary("arith.divui", power).binary("arith.remui", packing.radix)
    })])
}
