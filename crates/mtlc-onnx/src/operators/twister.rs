//! MT19937, by Matsumoto and Nishimura. It is NumPy's generator, and so that of ONNX's own evaluator.
//! Each block of words follows from the one before, so the host runs a dispatch for each.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Int, Sign::Unsigned};

use super::networks::iterate;
use crate::{
    element::Element::{I64, U32},
    node::Node,
    size::Size,
    tensor::{Tensor, build},
};

/// The words of a block.
const BLOCK: i64 = 624;
/// A word is made of the one this far back, and of two that are a block back.
const LAG: i64 = 227;
/// The bits of a fraction, which are those of a double.
pub const FRACTION_BITS: u32 = 53;

/// The numerators of the first fractions that the `i32` value `seed` gives. They are zeros unless
/// the truth `is_needed` holds.
pub fn numerators(node: &Node<'_>, seed: Value, sizes: &[Size], is_needed: Size) -> Result<Tensor> {
    let (at, count) = (node.at, sizes.iter().product::<Size>());
    let blocks = count.ceil_div(BLOCK / 2);
    let start = [seeded(at, seed), Tensor::empty(at, U32, &[blocks, BLOCK.into()])];
    let end = iterate(node, is_needed.select(blocks, 0), &start, |node, round, held| {
        let block = twisted(node.at, &held[0]);
        let row = block.unsqueeze(node.at, &[0]);
        Ok(vec![block, held[1].with_part(node.at, &[round, Size::ZERO], &row)])
    })?;
    let pairs =
        end[1].reshape(at, &[blocks * (BLOCK / 2), 2.into()]).narrow(at, 0, 0.into(), count);
    let [high, low] = [0, 1].map(|half| pairs.row(at, 1, half.into()));
    let numerators = Tensor::map(at, I64, &[count], &[high.each(), low.each()], |at, words| {
        let word = |value| tempered(Int { at, value }).resize(Unsigned, 64);
        (((word(words[0]) >> 5) << 26) | (word(words[1]) >> 6)).value
    });
    Ok(numerators.reshape(at, sizes))
}

fn seeded(at: Builder, seed: Value) -> Tensor {
    Tensor::generate(at, U32, &[BLOCK.into()], |at, place| {
        let bounds = [at.index(0), place[0], at.index(1)];
        let steps = at.for_loop(bounds, &[seed], |at, step, word| {
            let [word, step] = [word[0], U32.of_index(at, step)].map(|value| Int { at, value });
            vec![((word ^ (word >> 30)) * 1_812_433_253 + step + 1).value]
        });
        steps.result(0)
    })
}

/// The block after `old`. Where a word is made of new ones, those are computed again.
fn twisted(at: Builder, old: &Tensor) -> Tensor {
    Tensor::generate(at, U32, &old.sizes, |at, _| {
        let place = Int { at, value: build::loop_counter(at, 0) };
        let word = |place: Int| Int {
            at,
            value: old.read(at, &[place.binary("arith.remui", BLOCK).value]),
        };
        let mixed = |first: Int, second: Int| {
            let joined = (first & i64::from(i32::MIN)) | (second & i64::from(i32::MAX));
            (joined >> 1) ^ ((joined & 1) * i64::from(0x9908_b0df_u32.cast_signed()))
        };
        let fixed = |number| word(place.number(number));
        let new_first = fixed(BLOCK - LAG) ^ mixed(fixed(0), fixed(1));
        let next = place.is(Compare::Eq, BLOCK - 1).select(new_first, word(place + 1));
        let mut new = word(place.binary("arith.remui", LAG) + (BLOCK - LAG));
        for back in [LAG, 2 * LAG] {
            let earlier = place + (BLOCK - back);
            let term = mixed(word(earlier), word(earlier + 1));
            new = new ^ place.is(Compare::Ult, back).select(0, term);
        }
        (new ^ mixed(word(place), next)).value
    })
}

fn tempered(mut word: Int) -> Int {
    word = word ^ (word >> 11);
    word = word ^ ((word << 7) & i64::from(0x9d2c_5680_u32.cast_signed()));
    word = word ^ ((word << 15) & i64::from(0xefc6_0000_u32.cast_signed()));
    word ^ (word >> 18)
}
